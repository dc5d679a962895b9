"""Assemble a run's dataset: its columns, labels, folds, extra rows and test table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foldboard.benchmarks.data import columns, extra, ids, user_view
from foldboard.benchmarks.data.columns import TypedColumns, take
from foldboard.benchmarks.data.frames import as_ids, empty_rows
from foldboard.benchmarks.data.giveaways import giveaways
from foldboard.benchmarks.data.independence import Folding, Splitter
from foldboard.benchmarks.data.labels import Labelling, read_target
from foldboard.benchmarks.data.names import find_column
from foldboard.benchmarks.data.roles import Roles, assign_roles
from foldboard.benchmarks.data.schema import Schema
from foldboard.benchmarks.data.sources import Source, Sources
from foldboard.benchmarks.data.splitting import Split, own_split
from foldboard.benchmarks.data.table import Table
from foldboard.benchmarks.data.target import Target
from foldboard.benchmarks.digests import content_digest, digest
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.records import Identity
from foldboard.features.errors import InputError
from foldboard.features.sets import FeatureName

__all__ = ["Dataset", "assign_roles", "load"]

TRUTH = "true_probability"  # a column that only the stand-in has
IDENTIFYING_ROWS = 10_000  # with every label, enough to tell one table from another


@dataclass(frozen=True)
class Dataset:
    """A run's data, and the account of how it was read."""

    name: str
    table: Table  # what workers get
    target: Target
    schema: Schema  # of the columns that are learnt from
    full_schema: Schema  # of all in `table.as_typed`, if that was asked for
    features: FeatureName
    split: Split
    units: np.ndarray | None  # [rows]: rows with one number are not independent
    id_column: str | None
    ids: pd.Series | None  # of the table's own rows, as are the next three
    source_rows: np.ndarray  # their positions in the user's table
    segments: pd.Series | None  # the --by column, typed
    true_probabilities: np.ndarray | None  # known only for the stand-in
    has_test: bool  # whether or not this run reads it
    test_ids: pd.Series | None
    left_out: dict[str, str]  # column to reason
    giveaways: dict[str, str]  # column to reason
    notes: list[str]
    identity: Identity  # of the table before any row was left out
    whole: Callable[[], Dataset | None]  # on all rows, where --rows took a sample


@dataclass
class TestTable:
    """The test table as written, read once and only if it is needed."""

    source: Source | None

    @cached_property
    def rows(self) -> pd.DataFrame:
        assert self.source is not None
        return self.source.read()

    def column(self, name: str) -> pd.Series | None:
        """The column of this name, in any letter case, if there is one."""
        names = self.source.names if self.source else []
        alike = [each for each in names if each.casefold() == name.casefold()]
        return self.rows[name if name in alike else alike[0]] if alike else None


def load(
    sources: Sources,
    roles: Roles,
    options: Options,
    *,
    with_test: bool,
    with_as_typed: bool = False,
    shuffle: bool = True,
) -> Dataset:
    """Read the tables and split the rows.

    `with_test` types the test table, and `with_as_typed` keeps the tables as the user typed
    them. Without `shuffle`, folds are consecutive blocks.
    """
    raw, source_rows = _filled_rows(sources.train)
    truth = raw.pop(TRUTH).to_numpy() if sources.generated else None
    identity = _identity(sources, raw, roles.target)
    typed = columns.type_columns(raw, roles, options)
    labelling, labels, notes = _labels(raw, typed, sources, roles, options)
    task = labelling.target.task

    labelled = np.flatnonzero(~np.isnan(labels))
    kept = _sample(labelled, options)
    if len(kept) < len(labelled):
        notes.append(f"a random sample of {len(kept):,} of the {len(labelled):,} rows")
    raw, labels = take(raw, kept), labelling.as_labels(labels[kept])

    test = TestTable(sources.test)
    evidence = typed.evidence.of_rows(kept)
    folding = Splitter(raw, evidence, task, labels, roles, options, shuffle, test.column).fold()
    left_out = _left_out(typed, folding, roles)
    schema = typed.schema.only(name for name in typed.table.columns if name not in left_out)
    table = folding.table(
        task, take(typed.table[list(schema.formats)], kept), schema.encoders, labels
    )
    found_giveaways = giveaways(table.rows, task, labels, folding.look_alikes)
    notes = [*typed.notes, *notes, *folding.notes]

    extra_raw = None
    if sources.extra is not None:
        extra_raw, extra_labels, label_notes = extra.read_extra(sources.extra, labelling)
        table, reading_notes = extra.with_extra_rows(
            table, folding, schema, raw, extra_raw, extra_labels, sources.extra.label
        )
        notes += label_notes + reading_notes
    table, leak_notes = extra.without_leaks(table)
    notes += leak_notes

    id_column = roles.id or _likeliest_id(left_out, sources)
    test_raw = test_ids = None
    if with_test and sources.test is not None:
        test_raw, where = test.rows, sources.test.label
        test_columns, test_notes = schema.read(test_raw, where)
        table = replace(table, test=pd.DataFrame(test_columns, copy=False))
        test_ids = _test_ids(test_raw, id_column, where)
        notes += test_notes

    full_schema = typed.schema
    if with_as_typed:
        visible = raw.drop(columns=[roles.target, *roles.drop])
        full_schema = user_view.full_schema(visible, typed.schema, options.decimal)
        table = user_view.with_as_typed(table, full_schema, visible, extra_raw, test_raw, left_out)

    def whole() -> Dataset | None:
        if len(kept) == len(labelled):
            return None
        flags = {"with_test": with_test, "with_as_typed": with_as_typed, "shuffle": shuffle}
        return load(sources, roles, replace(options, rows=None), **flags)

    return Dataset(
        name=sources.name,
        table=table,
        target=labelling.target,
        schema=schema,
        full_schema=full_schema,
        features=typed.features,
        split=folding.split,
        units=extra.followed_by_singles(folding.units, len(table.labels) - len(labels)),
        id_column=id_column,
        ids=as_ids(raw[id_column]) if id_column in raw.columns else None,
        source_rows=source_rows[kept],
        segments=_segments(raw, typed.schema, roles, options),
        true_probabilities=None if truth is None else truth[kept],
        has_test=sources.test is not None,
        test_ids=test_ids,
        left_out=left_out,
        giveaways=found_giveaways,
        notes=notes,
        identity=identity,
        whole=whole,
    )


def _filled_rows(source: Source) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows that are not blank, and their positions."""
    raw = source.read()
    filled = np.delete(np.arange(len(raw)), empty_rows(raw))
    if not len(filled):
        raise InputError(f"{source.label} has no rows.")
    return take(raw, filled), filled


def _identity(sources: Sources, raw: pd.DataFrame, target: str) -> Identity:
    path = sources.train.path
    sample = raw.drop(columns=target).iloc[:: 1 + len(raw) // IDENTIFYING_ROWS]
    return Identity(
        origin="" if path is None else digest([bytes(path.resolve())]),
        labels=content_digest(raw[target].rename(None)),
        columns={str(name): content_digest(cells.rename(None)) for name, cells in sample.items()},
    )


def _labels(
    raw: pd.DataFrame, typed: TypedColumns, sources: Sources, roles: Roles, options: Options
) -> tuple[Labelling, np.ndarray, list[str]]:
    folds = options.folds if roles.fold is None else len(own_split(raw[roles.fold]).names)
    submitted = sources.sample.names[1:] if sources.sample else []
    return read_target(
        raw[roles.target], typed.target_format, options, folds=folds, submitted=submitted
    )


def _sample(rows: np.ndarray, options: Options) -> np.ndarray:
    if options.rows is None or options.rows >= len(rows):
        return rows
    return np.sort(np.random.default_rng(options.seed).choice(rows, options.rows, replace=False))


def _left_out(typed: TypedColumns, folding: Folding, roles: Roles) -> dict[str, str]:
    """Each column that is not learnt from, with the reason."""
    left_out, entity = dict(typed.left_out), folding.entity
    if entity and entity.looks_like_id and entity.name not in (roles.id, *roles.drop, *roles.kinds):
        left_out[entity.name] = columns.THE_GROUPS
    if all(name in left_out for name in typed.table.columns):
        reasons = ", ".join(f"{name} ({reason})" for name, reason in left_out.items())
        raise InputError(f"No column is left to learn from: {reasons or 'it has only the target'}.")
    return left_out


def _likeliest_id(left_out: dict[str, str], sources: Sources) -> str | None:
    """An id, or else a row number, that the test table has too."""
    names = [
        name
        for wanted in (ids.AN_ID, ids.A_ROW_NUMBER)
        for name, reason in left_out.items()
        if reason == wanted or (reason == columns.THE_GROUPS and name.lower() == "id")
    ]
    return next((name for name in names if not sources.test or name in sources.test.names), None)


def _test_ids(raw: pd.DataFrame, id_column: str | None, where: str) -> pd.Series:
    if id_column is None:
        return pd.Series(np.arange(len(raw)))
    return as_ids(raw[find_column(id_column, list(raw.columns), where)])


def _segments(
    raw: pd.DataFrame, schema: Schema, roles: Roles, options: Options
) -> pd.Series | None:
    if (name := roles.segment) is None:
        return None
    format = schema.formats.get(name) or columns.format_or_category(raw[name], options.decimal)
    return columns.typed_column(raw[name], format)
