"""From typed rows to what a model takes: the user's transformer, then the feature recipe."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from foldboard.benchmarks.data.names import find_columns
from foldboard.benchmarks.data.schema import Schema
from foldboard.benchmarks.usercode.code import Code
from foldboard.benchmarks.usercode.features import FittedTransformer
from foldboard.features.matrix import Matrix
from foldboard.features.recipe import Recipe
from foldboard.features.rows import Columns
from foldboard.models.contract import Files

RECIPE_FILE = "features.json"
SELECTION_FILE = "columns.json"
TRANSFORMER_FILE = "transformer.pkl"
ADDED_FILE = "added.json"
INPUT_FILES = (RECIPE_FILE, SELECTION_FILE, TRANSFORMER_FILE, ADDED_FILE)
NOISE_COLUMN = "(noise)"

type ModelInput = Matrix | pd.DataFrame


@dataclass(frozen=True)
class Rows:
    """The same rows, as foldboard reads them and, where users' code needs it, as typed."""

    columns: Columns
    as_typed: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, chosen: slice | np.ndarray) -> Rows:
        columns = {name: values[chosen] for name, values in self.columns.items()}
        if self.as_typed is None:
            return Rows(columns)
        return Rows(columns, self.as_typed.iloc[chosen].reset_index(drop=True))

    def with_added(self, added: pd.DataFrame, schema: Schema) -> Rows:
        """These rows with the columns that the user's code made of them."""
        columns = {**self.columns, **schema.read(added, "The added features").columns}
        return Rows(columns, None if self.as_typed is None else self.as_typed.assign(**added))


class Selection(msgspec.Struct, frozen=True):
    """The columns that a Pipeline gets of the user's table."""

    columns: list[str]
    # A Pipeline may name an ablated column, so that is held at one value and not removed.
    held_constant: dict[str, Any] = {}
    noise: bool = False

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        found = find_columns(self.columns, list(table.columns), "The table")
        chosen = table[list(found.values())].set_axis(self.columns, axis="columns")
        for name, value in self.held_constant.items():
            chosen[name] = pd.Series(value, chosen.index, chosen[name].dtype)
        if self.noise:
            chosen[NOISE_COLUMN] = np.random.default_rng(len(chosen)).standard_normal(len(chosen))
        return chosen


@dataclass(frozen=True)
class Inputs:
    """Everything that was fitted between the rows and one model."""

    recipe: Recipe | Selection
    transformer: FittedTransformer | None = None
    added: Schema | None = None  # of the transformer's columns

    def transform(self, rows: Rows) -> ModelInput:
        if self.transformer and self.added:
            assert rows.as_typed is not None
            rows = rows.with_added(self.transformer.apply(rows.as_typed), self.added)
        if isinstance(self.recipe, Recipe):
            return self.recipe.transform(rows.columns)
        assert rows.as_typed is not None
        return self.recipe.transform(rows.as_typed)

    def save(self) -> Files:
        name = RECIPE_FILE if isinstance(self.recipe, Recipe) else SELECTION_FILE
        files = {name: msgspec.json.encode(self.recipe)}
        if self.transformer:
            files[TRANSFORMER_FILE] = self.transformer.save()
            files[ADDED_FILE] = msgspec.json.encode(self.added)
        return files

    @classmethod
    def load(cls, files: Files, transformer: Code | None) -> Inputs:
        if RECIPE_FILE in files:
            inputs = cls(msgspec.json.decode(files[RECIPE_FILE], type=Recipe))
        else:
            inputs = cls(msgspec.json.decode(files[SELECTION_FILE], type=Selection))
        if transformer is None:
            return inputs
        return replace(
            inputs,
            transformer=FittedTransformer.load(transformer, files[TRANSFORMER_FILE]),
            added=msgspec.json.decode(files[ADDED_FILE], type=Schema),
        )


def model_files(files: Files) -> Files:
    """Of a fit's files, those that its model wrote."""
    return {name: content for name, content in files.items() if name not in INPUT_FILES}
