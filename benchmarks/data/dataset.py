"""Assemble a run's dataset: roles, labels, kinds, ids, copies and folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from benchmarks.data import schema as columns
from benchmarks.data.files import find_column
from benchmarks.data.giveaways import giveaways
from benchmarks.data.labels import UNLABELLED, read_labels
from benchmarks.data.schema import Schema
from benchmarks.data.sources import Sources
from benchmarks.data.splitting import Split, group_numbers, joined, split_rows
from benchmarks.engine.code import Code
from benchmarks.engine.jobs import Table
from benchmarks.options import Options
from features import writeup
from features.copies import copies, unlikely_repeats
from features.errors import InputError


@dataclass(frozen=True)
class Roles:
    """The columns that are not ordinary features, by their names in the table."""

    target: str
    id: str | None
    group: str | None
    fold: str | None
    time: str | None
    drop: list[str]
    kinds: dict[str, str]


@dataclass(frozen=True)
class Dataset:
    name: str
    table: Table  # what workers get
    schema: Schema
    split: Split
    features: Literal["writeup", "raw", "auto"]
    groups: np.ndarray | None  # rows that are not independent
    ids: pd.Series | None
    test_ids: pd.Series | None
    true_probabilities: np.ndarray | None  # known only for the stand-in
    left_out: dict[str, str]  # column to reason
    notes: list[str]
    giveaways: dict[str, str]


def assign_roles(sources: Sources, options: Options) -> Roles:
    """From the headers alone."""
    names = sources.train.names

    def find(wanted: str | None) -> str | None:
        return None if wanted is None else find_column(wanted, names, sources.train.label)

    test_names = sources.test.names if sources.test else []
    target = find(options.target) or _infer_target(sources)
    id_name = (
        find_column(options.id, [*dict.fromkeys([*names, *test_names])], sources.train.label)
        if options.id
        else None
    )
    test_only = _missing(test_names, names)
    if id_name is None and sources.sample_header:
        id_name = next(
            (n for n in [*names, *test_only] if not _missing([n], sources.sample_header[:1])), None
        )
    if id_name is None and len(test_only) == 1 and columns.ID_NAME.search(test_only[0]):
        id_name = test_only[0]
    roles = Roles(
        target,
        id_name,
        find(options.group),
        find(options.fold_column),
        find(options.time) if isinstance(options.time, str) else None,
        [find(name) or name for name in options.drop],
        {find(name) or name: kind for name, kind in options.kind.items()},
    )
    if target in (roles.id, roles.group, roles.fold, roles.time, *roles.drop):
        raise InputError(f"{target!r} is the target, so it cannot have another role too.")
    return roles


def _missing(names: Sequence[str], others: Sequence[str]) -> list[str]:
    present = {name.casefold() for name in others}
    return [name for name in names if name.casefold() not in present]


def _infer_target(sources: Sources) -> str:
    names = sources.train.names
    for candidates in (
        [name for name in names if not _missing([name], (sources.sample_header or [])[1:])],
        _missing(names, sources.test.names) if sources.test else [],
        [name for name in names if name.casefold() == "target"],
    ):
        if len(candidates) == 1:
            return candidates[0]
    listed = ", ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])
    raise InputError(
        f"Name the column to predict with --target. {sources.train.label} has: {listed}"
    )


def load(sources: Sources, roles: Roles, options: Options, *, with_test: bool) -> Dataset:
    raw = columns.without_empty_rows(sources.train.read())
    if raw.empty:
        raise InputError(f"{sources.train.label} has no rows.")
    truth = raw.pop("true_probability").to_numpy() if sources.generated else None
    labels, meaning = read_labels(raw[roles.target], options.positive)

    left_out = dict.fromkeys(roles.drop, "dropped")
    for name, role in (
        (roles.id, "the id"),
        (roles.group, "the groups"),
        (roles.fold, "the folds"),
    ):
        if name is not None and name in raw.columns:
            left_out[name] = role
    candidates = raw.drop(columns=[roles.target, *left_out])
    kinds = columns.infer_kinds(candidates, roles.kinds, options.decimal)
    table, unused = columns.convert_all(candidates, kinds)
    notes = [
        f"{name}: {n:,} unreadable or infinite cells are missing" for name, n in unused.items()
    ]

    id_name = roles.id
    for name in table.columns:
        if table[name].iloc[:1000].nunique(dropna=False) == 1 == table[name].nunique(dropna=False):
            left_out[name] = "empty" if table[name].isna().all() else "constant"
        elif name not in roles.kinds and (reason := columns.id_reason(name, table[name])):
            left_out[name] = reason
            if id_name is None and (not sources.test or name in sources.test.names):
                id_name = name
    features = _feature_set(options, table)
    if features == "writeup":
        left_out = {n: why for n, why in left_out.items() if n not in writeup.SOURCE_COLUMNS}
        kinds["f_27"], table["f_27"] = "letters", columns.convert(raw["f_27"], "letters")[0]
    kinds = {name: kind for name, kind in kinds.items() if name not in left_out}
    if not kinds:
        raise InputError("No column is left to learn from: " + _reasons(left_out) + ".")
    table = table[list(kinds)]

    kept = np.flatnonzero(labels != UNLABELLED)
    if len(kept) < len(raw):
        notes.append(f"{len(raw) - len(kept):,} rows without a label are left out")
    if options.rows and options.rows < len(kept):
        notes.append(f"a random sample of {options.rows:,} of the {len(kept):,} rows")
        kept = np.sort(
            np.random.default_rng(options.seed).choice(kept, options.rows, replace=False)
        )
    special = raw[[n for n in raw.columns if n in (id_name, roles.group, roles.fold, roles.time)]]
    if len(kept) < len(raw):
        table, special = (part.iloc[kept].reset_index(drop=True) for part in (table, special))
        labels = labels[kept]
    del raw, candidates

    repeats = unlikely_repeats(table)
    copied = copies(repeats, labels)
    if copied is not None:
        where = "" if roles.fold else "; copies stay in one fold"
        notes.append(f"{len(copied) - len(np.unique(copied)):,} rows repeat another{where}")
    own_groups = group_numbers(special[roles.group]) if roles.group else None
    groups = joined(own_groups, copied)
    split = split_rows(labels, groups, options, special.get(roles.fold), special.get(roles.time))

    function, added = None, {}
    if options.feature_function is not None:
        function = Code.of(options.feature_function)
        extra = columns.added_by(function, table)
        added = columns.infer_kinds(extra, {}, ".")
        table = table.assign(**columns.convert_all(extra, added)[0])

    header = sources.sample_header or [id_name or "row", roles.target]
    schema = Schema(roles.target, meaning, id_name, kinds, header, function, added)
    test = test_ids = None
    if with_test and sources.test:
        test, test_ids = schema.read(sources.test.read(), sources.test.label)
    return Dataset(
        sources.name,
        Table(table, labels, split.folds, split.in_time_order, own_groups, repeats, test),
        schema,
        split,
        features,
        groups,
        columns.as_ids(special[id_name]) if id_name in special.columns else None,
        test_ids,
        truth,
        left_out,
        notes,
        giveaways(table, labels),
    )


def _reasons(left_out: dict[str, str]) -> str:
    return (
        ", ".join(f"{name} ({reason})" for name, reason in left_out.items())
        or "it has only the target"
    )


def _feature_set(options: Options, table: pd.DataFrame) -> Literal["writeup", "raw", "auto"]:
    fits = writeup.applies_to(table.columns) and all(
        table[n].dtype.kind in "iuf" for n in writeup.RAW
    )
    fits = fits and bool(table["f_27"].iloc[:100].astype("str").str.strip().str.len().eq(10).any())
    if options.features == "writeup" and not fits:
        raise InputError("--features writeup needs the competition's columns, f_00 to f_30.")
    return options.features or ("writeup" if fits else "auto")
