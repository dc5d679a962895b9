"""The four kinds of job, and what each does in a worker."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import numpy as np
import pandas as pd

from foldboard.benchmarks.data.table import Part, Table
from foldboard.benchmarks.engine import preparing
from foldboard.benchmarks.engine.inputs import Inputs, model_files
from foldboard.benchmarks.engine.predicting import predict
from foldboard.benchmarks.engine.preparing import FeaturePlan, Prepared
from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.benchmarks.engine.trials import draw_trials, free_settings
from foldboard.benchmarks.limits import release_memory
from foldboard.features.matrix import Matrix
from foldboard.features.rules import Structure
from foldboard.models.contract import Files, History, Model, TableSize

FEATURE_LIBRARIES = ("numpy", "pandas", "pyarrow", "scipy", "scikit-learn")
LARGE_TABLE_ROWS = 100_000  # from here, memory left over from encoding adds to the peak


class Facts(msgspec.Struct, omit_defaults=True):
    """What a job found besides predictions."""

    structure: Structure | None = None
    history: History | None = None
    pseudo_labelled: int = 0
    teacher_seconds: float = 0.0  # of the fit that a prediction, or a student, rests on
    trials: list[dict[str, Any]] = []  # settings to try


@dataclass
class Outcome:
    predictions: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))  # [rows, outputs]
    facts: Facts = field(default_factory=Facts)
    files: Files = field(default_factory=dict)  # the fitted inputs and model
    seconds: float = 0.0


@dataclass(frozen=True)
class Failure:
    reason: str
    timed_out: bool = False
    bad_input: bool = False  # the user can mend it, and the reason says how


class Job(ABC):
    """A frozen dataclass, whose `repr` names all of its inputs."""

    reads_test: ClassVar[bool] = False
    model: ModelSpec | None
    keep: bool = False  # whether its outcome must have the fitted files

    @abstractmethod
    def run(self, table: Table, needed: list[Outcome]) -> Outcome:
        """Do the work, given the outcomes of `needs`."""

    @property
    def needs(self) -> list[Job]:
        return []

    @property
    def kind(self) -> str:
        """The same for jobs that take about as long, such as one model's folds and seeds."""
        return f"{type(self).__name__} {self.model}"

    @property
    def imports(self) -> tuple[str, ...]:
        return self.model.description.imports if self.model else ()

    @property
    def libraries(self) -> tuple[str, ...]:
        return FEATURE_LIBRARIES + (self.model.description.libraries if self.model else ())

    @property
    def sources(self) -> list[Path]:
        return self.model.sources if self.model else []


@dataclass(frozen=True)
class Inspect(Job):
    """Check a model's settings, and draw the settings of its tuning trials."""

    model: ModelSpec
    trials: int = 0
    seed: int = 0

    def run(self, table: Table, needed: list[Outcome]) -> Outcome:
        model = self.model.build(table.task, seed=self.seed)
        model.check_settings()
        space = getattr(model, "search_space", None)  # a plug-in's
        if self.trials and (declared := self.model.description.search_space):
            space = declared(size_of(table))
        if not (self.trials and space):
            return Outcome()
        drawn = draw_trials(space, self.trials, self.seed)
        trials = [free_settings(trial, self.model, table.task) for trial in drawn]
        return Outcome(facts=Facts(trials=trials))


@dataclass(frozen=True)
class Discover(Job):
    """Find one part's rules and branches, for all models to share."""

    plan: FeaturePlan
    part: Part
    seed: int
    model: None = field(default=None, repr=False)

    @property
    def imports(self) -> tuple[str, ...]:
        return ("foldboard.features.discovery", "lightgbm")

    @property
    def libraries(self) -> tuple[str, ...]:
        return (*FEATURE_LIBRARIES, "lightgbm")

    def run(self, table: Table, needed: list[Outcome]) -> Outcome:
        from foldboard.features.discovery import discover

        rows = preparing.transformed(table, self.plan, self.part).rows
        return Outcome(facts=Facts(discover(self.plan.features, rows, seed=self.seed)))


@dataclass(frozen=True)
class Fit(Job):
    """Fit one model on one part's training rows, and predict the rows that the part scores."""

    model: ModelSpec
    plan: FeaturePlan
    part: Part
    seed: int
    discovery: Discover | None = None
    teacher: Predict | None = None
    keep: bool = field(default=False, repr=False)  # not in the key: it changes no prediction

    @property
    def needs(self) -> list[Job]:
        return [job for job in (self.discovery, self.teacher) if job]

    @property
    def kind(self) -> str:
        if self.part.inner is not None:
            return f"trial {self.model.adapter or self.model.code}"
        return f"{'student' if self.teacher else 'fit'} {self.model}"

    def run(self, table: Table, needed: list[Outcome]) -> Outcome:
        model = self.model.build(table.task, seed=self.seed, trial=self.part.inner is not None)
        structure = needed[0].facts.structure if self.discovery else None
        prepared = self._prepare(table, model, structure or Structure())
        labelled = len(prepared.labels)
        if self.teacher:
            prepared = _with_pseudo_labels(prepared, table, needed[-1].predictions)
        if labelled > LARGE_TABLE_ROWS:
            release_memory()
        given: Any = prepared.given  # a Pipeline takes a DataFrame in place of a Matrix
        model.fit(given, prepared.labels)

        facts = Facts(history=model.history, pseudo_labelled=len(prepared.labels) - labelled)
        facts.teacher_seconds = needed[-1].facts.teacher_seconds if self.teacher else 0.0
        outcome, inputs = Outcome(facts=facts), prepared.inputs
        del prepared, given
        if len(scored := table.scored_rows(self.part)):
            [outcome.predictions] = predict(inputs, [model], preparing.all_rows(table)[scored])
        if self.keep:
            outcome.files = model.save() | inputs.save()
        return outcome

    def _prepare(self, table: Table, model: Model, structure: Structure) -> Prepared:
        if self.model.code is None:
            form = self.model.description.form
            return preparing.prepare_matrix(table, self.plan, self.part, form, structure)

        from foldboard.models import plugin

        assert isinstance(model, plugin.Adapter) and table.as_typed is not None
        model.choose_form(table.as_typed[preparing.learnable_columns(table, self.model.code)])
        if model.form == "table":
            return preparing.prepare_table(table, self.plan, self.part, self.model.code)
        shared = preparing.prepare_matrix(table, self.plan, self.part, model.form, structure)
        # A plug-in may write into what it is given.
        return Prepared(shared.inputs, copy.deepcopy(shared.given), shared.labels.copy())


@dataclass(frozen=True)
class Predict(Job):
    """Predict the test rows from a fit's saved files."""

    reads_test: ClassVar[bool] = True
    fit: Fit

    @property
    def model(self) -> ModelSpec:  # type: ignore[override]
        return self.fit.model

    @property
    def needs(self) -> list[Job]:
        return [self.fit]

    def run(self, table: Table, needed: list[Outcome]) -> Outcome:
        files = needed[0].files
        model = self.model.build(table.task, seed=self.fit.seed)
        model.load(model_files(files))
        inputs = Inputs.load(files, self.fit.plan.transformer)
        [predictions] = predict(inputs, [model], preparing.test_rows(table))
        return Outcome(predictions, Facts(teacher_seconds=needed[0].seconds))


def size_of(table: Table) -> TableSize:
    return TableSize(
        len(table.rows), table.rows.shape[1], table.task.outputs, table.task.has_classes
    )


def _with_pseudo_labels(prepared: Prepared, table: Table, taught: np.ndarray) -> Prepared:
    """Add the test rows that the teacher is sure of, with its labels."""
    assert table.task.has_classes
    confident, labels = table.task.pseudo_labels(taught)  # type: ignore[union-attr]
    if not confident.any():
        return prepared
    more = prepared.inputs.transform(preparing.test_rows(table)[confident])
    if isinstance(prepared.given, Matrix):
        assert isinstance(more, Matrix)
        given = prepared.given.with_pseudo_labelled(more)
    else:
        given = pd.concat([prepared.given, more], ignore_index=True)
    return Prepared(prepared.inputs, given, np.append(prepared.labels, labels))
