"""Assemble a run's dataset: labels, kinds, ids, copies and folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldboard.benchmarks.data import schema as columns
from foldboard.benchmarks.data.giveaways import giveaways
from foldboard.benchmarks.data.labels import UNLABELLED, read_labels
from foldboard.benchmarks.data.roles import Roles
from foldboard.benchmarks.data.schema import A_ROW_NUMBER, AN_ID, ROW_NUMBER, Schema
from foldboard.benchmarks.data.sources import Sources
from foldboard.benchmarks.data.splitting import Split, group_numbers, split_rows
from foldboard.benchmarks.usercode.code import Code
from foldboard.benchmarks.engine.jobs import Table
from foldboard.benchmarks.options import Options
from foldboard.features import writeup
from foldboard.features.copies import copies, joined, unlikely_repeats
from foldboard.features.errors import InputError
from foldboard.features.kinds import convert
from foldboard.features.recipe import FeatureName


@dataclass(frozen=True)
class Dataset:
    name: str
    table: Table  # what workers get
    schema: Schema
    split: Split
    features: FeatureName
    groups: np.ndarray | None  # rows that are not independent
    ids: pd.Series | None
    has_test: bool  # whether or not this run reads it
    test_ids: pd.Series | None
    true_probabilities: np.ndarray | None  # known only for the stand-in
    left_out: dict[str, str]  # column to reason
    notes: list[str]
    giveaways: dict[str, str]


@dataclass(frozen=True)
class _Typed:
    table: pd.DataFrame
    kinds: dict[str, str]
    left_out: dict[str, str]
    unused_cells: dict[str, int]
    features: FeatureName


def load(sources: Sources, roles: Roles, options: Options, *, with_test: bool) -> Dataset:
    raw = columns.without_empty_rows(sources.train.read())
    if raw.empty:
        raise InputError(f"{sources.train.label} has no rows.")
    truth = raw.pop("true_probability").to_numpy() if sources.generated else None
    labels, meaning = read_labels(raw[roles.target], options.positive)
    typed = _type_columns(raw, roles, options)
    notes = [
        f"{name}: {n:,} unreadable or infinite cells are missing"
        for name, n in typed.unused_cells.items()
    ]
    id_name = roles.id or _likeliest_id(typed.left_out, sources)
    special = raw[[n for n in raw.columns if n in (id_name, roles.group, roles.fold, roles.time)]]
    table = typed.table
    del raw

    kept = _rows_to_keep(labels, options, notes)
    if len(kept) < len(labels):
        table, special = (part.iloc[kept].reset_index(drop=True) for part in (table, special))
        labels = labels[kept]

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

    header = sources.sample_header or [id_name or ROW_NUMBER, roles.target]
    schema = Schema(roles.target, meaning, id_name, typed.kinds, header, function, added)
    test = test_ids = None
    if with_test and sources.test:
        test, test_ids = schema.read(sources.test.read(), sources.test.label)
    return Dataset(
        name=sources.name,
        table=Table(table, labels, split.folds, split.in_time_order, own_groups, repeats, test),
        schema=schema,
        split=split,
        features=typed.features,
        groups=groups,
        ids=columns.as_ids(special[id_name]) if id_name in special.columns else None,
        has_test=sources.test is not None,
        test_ids=test_ids,
        true_probabilities=truth,
        left_out=typed.left_out,
        notes=notes,
        giveaways=giveaways(table, labels),
    )


def _type_columns(raw: pd.DataFrame, roles: Roles, options: Options) -> _Typed:
    taken = {roles.id: "the id", roles.group: "the groups", roles.fold: "the folds"}
    left_out = dict.fromkeys(roles.drop, "dropped")
    left_out |= {name: taken[name] for name in raw.columns if name in taken}
    candidates = raw.drop(columns=[roles.target, *left_out])
    kinds = columns.infer_kinds(candidates, roles.kinds, options.decimal)
    table, unused = columns.convert_all(candidates, kinds)

    features = _feature_set(options, table)
    if features == "writeup":
        kinds["f_27"], table["f_27"] = "letters", convert(raw["f_27"], "letters")[0]
    for name, column in table.items():
        if features == "writeup" and name in writeup.SOURCE_COLUMNS:
            continue
        if column.iloc[:1000].nunique(dropna=False) == 1 == column.nunique(dropna=False):
            left_out[name] = "empty" if column.isna().all() else "constant"
        elif name not in roles.kinds and (reason := columns.id_reason(name, column)):
            left_out[name] = reason
    kinds = {name: kind for name, kind in kinds.items() if name not in left_out}
    if not kinds:
        reasons = ", ".join(f"{name} ({reason})" for name, reason in left_out.items())
        raise InputError(f"No column is left to learn from: {reasons or 'it has only the target'}.")
    return _Typed(table[list(kinds)], kinds, left_out, unused, features)


def _likeliest_id(left_out: dict[str, str], sources: Sources) -> str | None:
    names = [
        name for reason in (AN_ID, A_ROW_NUMBER) for name, why in left_out.items() if why == reason
    ]
    return next((name for name in names if not sources.test or name in sources.test.names), None)


def _rows_to_keep(labels: np.ndarray, options: Options, notes: list[str]) -> np.ndarray:
    kept = np.flatnonzero(labels != UNLABELLED)
    if len(kept) < len(labels):
        notes.append(f"{len(labels) - len(kept):,} rows without a label are left out")
    if options.rows and options.rows < len(kept):
        notes.append(f"a random sample of {options.rows:,} of the {len(kept):,} rows")
        rng = np.random.default_rng(options.seed)
        kept = np.sort(rng.choice(kept, options.rows, replace=False))
    return kept


def _feature_set(options: Options, table: pd.DataFrame) -> FeatureName:
    fits = writeup.applies_to(table.columns) and all(
        table[n].dtype.kind in "iuf" for n in writeup.RAW
    )
    fits = fits and bool(table["f_27"].iloc[:100].astype("str").str.strip().str.len().eq(10).any())
    if options.features == "writeup" and not fits:
        raise InputError("--features writeup needs the competition's columns, f_00 to f_30.")
    return options.features or ("writeup" if fits else "auto")
