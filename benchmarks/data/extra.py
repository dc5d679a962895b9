"""Rows that are trained on and never scored: those of --extra, and a user's fold -1."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from foldboard.benchmarks.data.columns import typed_column
from foldboard.benchmarks.data.frames import without_empty_rows
from foldboard.benchmarks.data.groups import group_numbers
from foldboard.benchmarks.data.independence import Folding
from foldboard.benchmarks.data.labels import MOST_STRAYS, Labelling
from foldboard.benchmarks.data.names import find_column
from foldboard.benchmarks.data.schema import Schema
from foldboard.benchmarks.data.sources import Source
from foldboard.benchmarks.data.splitting import purge
from foldboard.benchmarks.data.table import Table
from foldboard.benchmarks.data.times import instants
from foldboard.features.copies import joined, unlikely_repeats
from foldboard.features.errors import InputError
from foldboard.features.folds import NEVER_SCORED
from foldboard.features.near_copies import near_pairs


def read_extra(source: Source, labelling: Labelling) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """The extra table's labelled rows as written, their labels, and notes."""
    raw, name = without_empty_rows(source.read()), labelling.target.name
    cells = raw.pop(find_column(name, source.names, source.label))
    labels = labelling.read(cells)
    known = ~np.isnan(labels)
    strange = ", ".join(map(repr, cells[~known].dropna().astype("str").unique()[:3]))
    if strange and (~known & cells.notna()).mean() > MOST_STRAYS:
        raise InputError(f"{source.label} has labels that the main table lacks: {strange}.")
    if not known.any():
        raise InputError(f"{source.label} has no labelled rows.")
    notes = []
    if not known.all():
        such_as = f" ({strange})" if strange else ""
        notes.append(f"{(~known).sum():,} extra rows without a known label are left out{such_as}")
    return raw[known].reset_index(drop=True), labelling.as_labels(labels[known]), notes


def with_extra_rows(
    table: Table,
    folding: Folding,
    schema: Schema,
    own_raw: pd.DataFrame,
    raw: pd.DataFrame,
    labels: np.ndarray,
    where: str,
) -> tuple[Table, list[str]]:
    """The table with the extra rows `raw` after its own, and notes on reading them."""
    columns, notes = schema.read(raw, where)
    rows = {name: _stacked(table.rows[name], pd.Series(columns[name])) for name in table.rows}
    own, added = len(table.labels), len(labels)
    groups = followed_by_singles(table.groups, added)
    if (name := folding.group_column) is not None and name in raw.columns:
        cells = pd.concat([own_raw[name].astype(object), raw[name].astype(object)])
        groups = joined(groups, group_numbers(cells))
    folds = np.append(table.folds, np.full(added, NEVER_SCORED, table.folds.dtype))
    purged = np.zeros((len(folding.split.names), own + added), bool)
    if table.purged is not None:
        purged[:, :own] = table.purged

    times = None
    if table.times is not None:
        extra_times = _extra_times(folding, raw, where)
        times = np.append(table.times, extra_times)
        for fold in range(len(purged)):
            purged[fold, own:] = extra_times >= times[folds == fold].min()
    longer = replace(
        table,
        rows=pd.DataFrame(rows, copy=False),
        labels=np.append(table.labels, labels),
        folds=folds,
        extra=np.arange(own + added) >= own,
        groups=groups,
        repeats=followed_by_singles(table.repeats, added),
        times=times,
        purged=purged,
    )
    return longer, notes


def without_leaks(table: Table) -> tuple[Table, list[str]]:
    """Keep each unscored row from the folds that score its copy, near-copy or group.

    No label is read, so a fold's training rows do not depend on that fold's labels.
    """
    unscored = table.training_only
    if not unscored.any():
        return table, []
    alike = joined(near_pairs(table.rows).clusters(1), unlikely_repeats(table.rows))
    leaks = purge(table.folds, [alike, table.groups])
    assert alike is not None
    # Inner splits must not part an unscored row from its copies either.
    involved = np.isin(alike, alike[unscored])
    ties = np.where(involved, alike, len(alike) + np.arange(len(alike)))
    if np.bincount(ties).max() > 1:
        table = replace(table, groups=joined(table.groups, ties))
    if leaks is None or not (leaks := leaks & unscored).any():
        return table, []
    note = (
        f"{leaks.any(axis=0).sum():,} extra rows repeat a scored row, nearly repeat it or share "
        "its group; they do not train its fold"
    )
    return replace(table, purged=leaks if table.purged is None else table.purged | leaks), [note]


def _stacked(own: pd.Series, extra: pd.Series) -> pd.Series:
    if isinstance(own.dtype, pd.CategoricalDtype):
        return pd.Series(union_categoricals([own, extra]))
    return pd.concat([own, extra], ignore_index=True)


def followed_by_singles(numbers: np.ndarray | None, added: int) -> np.ndarray | None:
    """Group numbers for a table with `added` more rows, each of which stands alone."""
    if numbers is None:
        return None
    return np.append(numbers, numbers.max() + 1 + np.arange(added))


def _extra_times(folding: Folding, raw: pd.DataFrame, where: str) -> np.ndarray:
    """The extra rows' times. In file order, they come before the table's own."""
    if folding.clock is None:
        return np.full(len(raw), -1)
    name, format = folding.clock
    return instants(typed_column(raw[find_column(name, list(raw.columns), where)], format))
