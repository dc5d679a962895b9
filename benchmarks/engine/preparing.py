"""Fit the inputs on one part's training rows. A worker keeps small ones for its next jobs."""

import weakref
from collections import OrderedDict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldboard.benchmarks.data.schema import Schema
from foldboard.benchmarks.data.table import Part, Table
from foldboard.benchmarks.engine.inputs import Inputs, ModelInput, Rows, Selection
from foldboard.benchmarks.usercode.code import Code
from foldboard.benchmarks.usercode.features import FittedTransformer, UserFeatures
from foldboard.features.matrix import Form, Matrix
from foldboard.features.recipe import FeatureSet, Recipe
from foldboard.features.rows import TrainingRows, columns_of
from foldboard.features.rules import Structure

KEPT_BYTES = 200e6  # of matrices, in each worker
LARGEST_KEPT_BYTES = 25e6  # a larger matrix takes far longer to train on than to build


@dataclass(frozen=True)
class FeaturePlan:
    """Which rows and features a job learns from."""

    features: FeatureSet
    transformer: Code | None = None  # the user's, fitted inside the part
    with_extra: bool = True


@dataclass(frozen=True)
class Prepared:
    inputs: Inputs
    given: ModelInput  # the training rows, as the model takes them
    labels: np.ndarray


@dataclass(frozen=True)
class Transformed:
    """A part's training rows, after the user's transformer if there is one."""

    rows: TrainingRows
    as_typed: pd.DataFrame | None
    transformer: FittedTransformer | None = None
    added: Schema | None = None


def all_rows(table: Table) -> Rows:
    return Rows(columns_of(table.rows), table.as_typed)


def test_rows(table: Table) -> Rows:
    assert table.test is not None
    return Rows(columns_of(table.test), table.test_as_typed)


def transformed(table: Table, plan: FeaturePlan, part: Part) -> Transformed:
    rows = table.training(part, with_extra=plan.with_extra)
    if table.as_typed is None:
        return Transformed(rows, None)
    positions = table.training_rows(part, with_extra=plan.with_extra)
    as_typed = table.as_typed.iloc[positions].reset_index(drop=True)
    if plan.transformer is None:
        return Transformed(rows, as_typed)
    transformer, added = UserFeatures(plan.transformer, in_fold=True).fit(as_typed, rows.labels)
    typed = Schema.infer(added, {}, ".")
    rows = replace(
        rows,
        table=rows.table.assign(**typed.table),
        encoders={**rows.encoders, **typed.schema.encoders},
    )
    return Transformed(rows, as_typed.assign(**added), transformer, typed.schema)


def learnable_columns(table: Table, model: Code) -> list[str]:
    """The user's columns less ids, groups and folds, which a model gets only if it names them."""
    assert table.as_typed is not None
    return [n for n in table.as_typed.columns if n not in table.unlearnable or model.mentions(n)]


def prepare_table(table: Table, plan: FeaturePlan, part: Part, model: Code) -> Prepared:
    """For a Pipeline, which encodes the user's table itself."""
    training = transformed(table, plan, part)
    assert training.as_typed is not None
    added = list(training.added.formats) if training.added else []
    columns = list(dict.fromkeys([*learnable_columns(table, model), *added]))
    ablated = training.as_typed[[name for name in columns if name in plan.features.without]]
    constants = {str(name): column.mode(dropna=False).iloc[0] for name, column in ablated.items()}
    selection = Selection(columns, constants, plan.features.noise)
    inputs = Inputs(selection, training.transformer, training.added)
    return Prepared(inputs, selection.transform(training.as_typed), training.rows.labels)


def prepare_matrix(
    table: Table, plan: FeaturePlan, part: Part, form: Form, structure: Structure
) -> Prepared:
    """For every other model. Models, seeds and trials on one part share the result."""
    key = repr((plan, part, form, structure))
    if kept := _KEPT.get(table, key):
        return kept
    training = transformed(table, plan, part)
    recipe, matrix = Recipe.fit(training.rows, plan.features, form, structure)
    inputs = Inputs(recipe, training.transformer, training.added)
    prepared = Prepared(inputs, matrix, training.rows.labels)
    _KEPT.put(key, prepared, matrix)
    return prepared


class _Kept:
    """The matrices that were last used, all of one table."""

    def __init__(self) -> None:
        self._table: weakref.ref[Table] | None = None
        self._entries: OrderedDict[str, tuple[Prepared, int]] = OrderedDict()

    def get(self, table: Table, key: str) -> Prepared | None:
        if self._table is None or self._table() is not table:
            self._table = weakref.ref(table)
            self._entries.clear()
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: str, prepared: Prepared, matrix: Matrix) -> None:
        if matrix.values.nbytes <= LARGEST_KEPT_BYTES:
            self._entries[key] = prepared, matrix.values.nbytes
        while sum(size for _, size in self._entries.values()) > KEPT_BYTES:
            self._entries.popitem(last=False)


_KEPT = _Kept()
