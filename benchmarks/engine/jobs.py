"""The three kinds of job, and what each does in a worker."""

import json
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.benchmarks.limits import release_memory
from foldboard.features.copies import copies, joined
from foldboard.features.matrix import Matrix
from foldboard.features.recipe import FeatureSet, Recipe
from foldboard.features.rules import Structure
from foldboard.models.contract import Model, Preset

CONFIDENT = 0.02  # a test row is pseudo-labelled when its teacher is this close to 0 or 1
SCORING_ROWS = 200_000


@dataclass(frozen=True)
class Table:
    """What a worker knows of the data. Only `training` lets labels out."""

    rows: pd.DataFrame
    labels: np.ndarray
    folds: np.ndarray
    in_time_order: bool = False
    groups: np.ndarray | None = None
    repeats: np.ndarray | None = None
    test: pd.DataFrame | None = None

    def training(self, fold: int | None) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
        """Rows, labels and groups to fit on; with no fold, all of them."""
        chosen = np.ones(len(self.folds), bool)
        if fold is not None:
            chosen = self.folds < fold if self.in_time_order else self.folds != fold
        labels = np.array(self.labels[chosen])
        groups, repeats = (None if a is None else a[chosen] for a in (self.groups, self.repeats))
        return (
            self.rows[chosen].reset_index(drop=True),
            labels,
            joined(groups, copies(repeats, labels)),
        )


@dataclass
class Outcome:
    predictions: np.ndarray = field(default_factory=lambda: np.empty(0))
    details: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # the fitted features and model
    seconds: float = 0.0


@dataclass(frozen=True)
class Failure:
    reason: str
    timed_out: bool = False


@dataclass(frozen=True)
class Discover:
    """Find one fold's rules and branches, for all models to share."""

    features: FeatureSet
    fold: int | None
    seed: int

    @property
    def needs(self) -> list["Job"]:
        return []

    def run(self, table: Table, _: list[Outcome]) -> Outcome:
        from foldboard.features.discovery import discover

        structure = discover(self.features, *table.training(self.fold), seed=self.seed)
        return Outcome(details=asdict(structure))


@dataclass(frozen=True)
class Fit:
    """Fit one model on one fold's training rows, and predict the fold."""

    model: ModelSpec
    features: FeatureSet
    preset: Preset
    fold: int | None
    seed: int
    discovery: Discover | None = None
    teacher: "Score | None" = None
    keep: bool = field(default=False, repr=False)  # not in the key: it changes no prediction

    @property
    def needs(self) -> list["Job"]:
        return [job for job in (self.discovery, self.teacher) if job]

    def run(self, table: Table, needed: list[Outcome]) -> Outcome:
        model = _new_model(self.model, self.seed, self.preset)
        structure = Structure.from_dict(needed[0].details) if self.discovery else Structure()
        rows, labels, groups = table.training(self.fold)
        recipe, matrix = Recipe(self.features, model.form, structure).fit(rows, labels, groups)
        del rows
        if self.teacher and table.test is not None:
            guesses = needed[-1].predictions
            confident = np.abs(guesses - 0.5) >= 0.5 - CONFIDENT
            matrix = matrix.with_guessed(recipe.transform(table.test[confident]))
            labels = np.append(labels, guesses[confident] > 0.5)
        outcome = Outcome(details={"pseudo_labelled": matrix.guessed})
        release_memory()
        model.fit(matrix, labels)
        del matrix
        outcome.details["history"] = model.history
        if self.fold is not None:
            outcome.predictions = _predict(recipe, model, table.rows[table.folds == self.fold])
        if self.keep:
            outcome.files = _saved(recipe, model)
        return outcome


@dataclass(frozen=True)
class Score:
    """Predict the test rows from a fit's saved files."""

    model: ModelSpec
    preset: Preset
    fit: Fit | None  # None when the files come from a run folder
    files: dict[str, bytes] = field(default_factory=dict)

    @property
    def needs(self) -> list["Job"]:
        return [self.fit] if self.fit else []

    def run(self, table: Table, needed: list[Outcome]) -> Outcome:
        files = needed[0].files if needed else self.files
        model = _new_model(self.model, 0, self.preset)
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            model.load(Path(folder))
        assert table.test is not None
        return Outcome(
            _predict(Recipe.from_dict(json.loads(files["features.json"])), model, table.test)
        )


Job = Discover | Fit | Score


def _new_model(spec: ModelSpec, seed: int, preset: Preset) -> Model:
    plugged_in = [spec.code.load()] if spec.code else []
    return spec.import_adapter()(*plugged_in, seed=seed, preset=preset, settings=spec.settings)


def _predict(recipe: Recipe, model: Model, rows: pd.DataFrame) -> np.ndarray:
    starts = range(0, len(rows), SCORING_ROWS)
    blocks = (recipe.transform(rows.iloc[i : i + SCORING_ROWS]) for i in starts)
    return np.concatenate([_checked(model.predict(block), block) for block in blocks])


def _checked(predictions: np.ndarray, rows: Matrix) -> np.ndarray:
    if predictions.shape != (len(rows.values),):
        raise ValueError(f"predicted shape {predictions.shape} for {len(rows.values)} rows")
    if np.isnan(predictions).any():
        raise ValueError("predicted NaN")
    if predictions.min() < 0 or predictions.max() > 1:
        raise ValueError("predicted values outside 0 to 1, so not probabilities")
    return predictions


def _saved(recipe: Recipe, model: Model) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder))
        files = {file.name: file.read_bytes() for file in sorted(Path(folder).iterdir())}
    return files | {"features.json": json.dumps(asdict(recipe)).encode()}
