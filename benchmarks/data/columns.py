"""Type the training table's columns, and choose those to learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from foldboard.benchmarks.data.ids import id_reason
from foldboard.benchmarks.data.roles import Roles
from foldboard.benchmarks.data.schema import Schema, Typed
from foldboard.benchmarks.options import Options
from foldboard.features import writeup
from foldboard.features.errors import InputError
from foldboard.features.kinds import AnyFormat, Date, Number, Text, infer_format
from foldboard.features.sets import FeatureName

DROPPED, THE_ID, THE_GROUPS, THE_FOLDS = "dropped", "the id", "the groups", "the folds"
EMPTY, CONSTANT = "empty", "constant"
HEAD_ROWS = 1000  # most columns show here that they vary
WRITEUP_LETTERS, WRITEUP_WIDTH = "f_27", 10


@dataclass(frozen=True)
class Evidence:
    """The columns that folds may depend on: as they are read without --kind and --drop."""

    features: pd.DataFrame  # what copies have in common
    ids: pd.DataFrame  # ids and row numbers, which may yet name an entity
    formats: dict[str, AnyFormat]  # of the features, and of the --time column

    def of_rows(self, rows: np.ndarray) -> Self:
        return replace(self, features=take(self.features, rows), ids=take(self.ids, rows))


@dataclass(frozen=True)
class TypedColumns:
    """Every column that could be a feature, and why some are not."""

    schema: Schema
    table: pd.DataFrame
    left_out: dict[str, str]  # column to reason
    notes: list[str]
    features: FeatureName
    target_format: AnyFormat | None  # if the target holds numbers
    evidence: Evidence


def take(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """These rows, given in order, with a default index."""
    return table if len(rows) == len(table) else table.iloc[rows].reset_index(drop=True)


def type_columns(raw: pd.DataFrame, roles: Roles, options: Options) -> TypedColumns:
    """Infer each column's kind, and find the constants and ids."""
    taken = {roles.id: THE_ID, roles.group: THE_GROUPS, roles.fold: THE_FOLDS}
    left_out = dict.fromkeys(roles.drop, DROPPED)
    left_out |= {name: taken[name] for name in raw.columns if name in taken}
    # The target is typed with the others, since they may show its decimal mark.
    has_two_labels = options.task != "regression" and raw[roles.target].nunique() <= 2
    candidates = raw.drop(columns=[*left_out, *[roles.target] * has_two_labels])
    typed = Schema.infer(candidates, roles.kinds, options.decimal)
    features = _feature_set(options, typed.table.drop(columns=roles.target, errors="ignore"))
    if features == "writeup" and typed.schema.kinds[WRITEUP_LETTERS] != "letters":
        typed = Schema.infer(
            candidates, roles.kinds | {WRITEUP_LETTERS: "letters"}, options.decimal
        )
    target_format = typed.schema.formats.get(roles.target)
    typed = Typed(
        typed.schema.only(name for name in typed.table.columns if name != roles.target),
        typed.table.drop(columns=roles.target, errors="ignore"),
        [note for note in typed.notes if not note.startswith(f"{roles.target}: ")],
    )

    fixed = set(writeup.SOURCE_COLUMNS if features == "writeup" else ())
    reasons = {
        name: reason
        for name, kind in typed.schema.kinds.items()
        if name not in fixed and (reason := _useless(name, typed.table[name], kind))
    }
    left_out |= {
        name: reason
        for name, reason in reasons.items()
        if name not in roles.kinds or reason in (EMPTY, CONSTANT)
    }
    return TypedColumns(
        typed.schema,
        typed.table,
        left_out,
        typed.notes,
        features,
        target_format if isinstance(target_format, Number) else None,
        _evidence(raw, typed, reasons, roles, options.decimal),
    )


def format_or_category(
    column: pd.Series, decimal: str | None, kind: str | None = None
) -> AnyFormat:
    """The format of a column that is not learnt from, so that doubt about it stops no run."""
    try:
        return infer_format(column, kind, decimal)
    except InputError:
        return infer_format(column, "category")


def typed_column(column: pd.Series, format: AnyFormat) -> pd.Series:
    """A column's values in this format."""
    return pd.Series(format.read(column)[0], name=column.name)


def _useless(name: str, column: pd.Series, kind: str) -> str | None:
    """Why nothing can be learnt from this typed column."""
    if column.iloc[:HEAD_ROWS].nunique(dropna=False) == 1 == column.nunique(dropna=False):
        return EMPTY if column.isna().all() else CONSTANT
    return id_reason(name, column, kind)


def _evidence(
    raw: pd.DataFrame, typed: Typed, reasons: Mapping[str, str], roles: Roles, decimal: str | None
) -> Evidence:
    features, ids, formats = {}, {}, {}
    for name in raw.columns:
        if name in (roles.target, roles.group, roles.fold):
            continue
        if name == roles.id:
            ids[name] = raw[name]
            continue
        format = typed.schema.formats.get(name)
        # --kind may have said whether the day or the month comes first, and that must stand.
        if format is not None and (name not in roles.kinds or isinstance(format, Date)):
            column, reason = typed.table[name], reasons.get(name)
        else:
            format = format_or_category(raw[name], decimal)
            column = typed_column(raw[name], format)
            reason = _useless(name, column, format.kind)
        # A name or a remark that differs on every row does not make a copy a new row.
        is_remark = isinstance(format, Text) and column.nunique() == len(column)
        if reason is None and not is_remark:
            features[name], formats[name] = column, format
        elif reason not in (None, EMPTY, CONSTANT):
            ids[name] = column
    if roles.time is not None:
        formats[roles.time] = typed.schema.formats.get(roles.time) or infer_format(
            raw[roles.time], roles.kinds.get(roles.time), decimal
        )
    index = pd.RangeIndex(len(raw))
    return Evidence(
        pd.DataFrame(features, index, copy=False), pd.DataFrame(ids, index, copy=False), formats
    )


def _feature_set(options: Options, table: pd.DataFrame) -> FeatureName:
    """The one asked for; by default the write-up's on the competition's columns."""
    fits = (
        writeup.applies_to(table.columns)
        and all(table[name].dtype.kind in "iuf" for name in writeup.RAW)
        and table[WRITEUP_LETTERS].iloc[:HEAD_ROWS].astype("str").str.len().eq(WRITEUP_WIDTH).any()
    )
    if options.features == "writeup" and not fits:
        raise InputError("--features writeup needs the competition's columns, f_00 to f_30.")
    return options.features or ("writeup" if fits else "auto")
