"""Find the rows that leak into each other: those of one entity, and near-copies.

Either is a way to number the rows. It becomes a group when rows with one number share a label
far more than other rows do.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldboard.benchmarks.data.ids import ID_NAME, NUMBERING_NAME, are_serials
from foldboard.features.copies import FEW_REPEATS, Outcomes, joined, surplus_rows
from foldboard.features.kinds import canonical, distinct_text
from foldboard.features.near_copies import MOST_COLUMNS, near_pairs
from foldboard.features.task import Task

ENTITY_NAME = re.compile(
    r"(customer|client|user|patient|subject|participant|account|member|person|student|employee"
    r"|household|device|session|speaker|email)[\W_]?(name|code|ref)?$",
    re.IGNORECASE,
)
SCREENED_ROWS = 30_000  # a larger table is searched only where a sample shows something
LEAST_Z = 4.5  # not passed by chance among 10,000 columns
LEAST_SURPLUS = 0.1  # of the rows repeat an entity; fewer can add little to a score
RECURRING = 0.5  # of later rows have a known entity, and then a score on known entities is fair
LARGEST_CLUSTER = 0.2  # of the rows; no fold could hold more

# Agreement is 0 where a group's labels are as varied as the table's, and 1 where they are equal.
# Managers and cabins, which are honest categories, reach 0.3. A car's model fixes its price
# far more than that, so a number must be all but the same, unless the column looks like an id.
ID_AGREEMENT, CLASS_AGREEMENT, NUMBER_AGREEMENT = 0.35, 0.6, 0.99
ONE_LABEL_EACH = 0.95
# An ordinary category has few values or large ones. Limits for an id, and for any other column:
LEAST_GROUPS = {True: 30, False: 100}
SMALL_GROUP = {True: 20, False: 10}  # rows, on average
ONE_LABEL_GROUP = {True: np.inf, False: 30}  # the same, where each group has one label


@dataclass(frozen=True)
class Entity:
    """A column whose many small groups each share a label."""

    name: str
    looks_like_id: bool
    agreement: float


def group_numbers(column: pd.Series) -> np.ndarray:
    """Number the rows by their value, however it is spelt. A row with a blank stands alone."""
    codes, text = distinct_text(column)
    numbers = pd.factorize(canonical(text).replace("", np.nan))[0][codes]
    return np.where(numbers < 0, len(text) + np.arange(len(numbers)), numbers)


def find_entity(
    columns: pd.DataFrame, ids: Collection[str], task: Task, labels: np.ndarray
) -> Entity | None:
    """The column that most likely names a customer, a patient or the like.

    `ids` are the columns already known to be ids or row numbers.
    """
    sample = _screened_rows(len(labels))
    sampled, outcomes = Outcomes(task, labels[sample]), Outcomes(task, labels)
    found = []
    for name, column in columns.items():
        if column.dtype.kind == "M":
            continue
        codes = _codes(column.iloc[sample])
        if codes.max() + 1 < min(LEAST_GROUPS.values()):
            continue
        looks_like_id = name in ids or _looks_like_id(str(name), column)
        smooth = column.dtype.kind in "iuf" and not looks_like_id
        least = ID_AGREEMENT if looks_like_id else _least_agreement(task)
        agreement = _agreement(codes, sampled, smooth=smooth)
        if agreement >= least and len(sample) < len(labels):
            codes = _codes(column)
            agreement = _agreement(codes, outcomes, smooth=smooth)
        if agreement >= least and _many_small_groups(codes, agreement, looks_like_id):
            found.append(Entity(str(name), looks_like_id, agreement))
    return max(found, key=lambda entity: (entity.looks_like_id, entity.agreement), default=None)


def recurs(earlier: pd.Series, later: pd.Series) -> bool:
    """Whether most later rows have a value that an earlier row has."""
    numbers = group_numbers(pd.concat([earlier.astype(object), later.astype(object)]))
    return bool(np.isin(numbers[len(earlier) :], numbers[: len(earlier)]).mean() >= RECURRING)


def find_near_copies(
    columns: pd.DataFrame, copies: np.ndarray | None, task: Task, labels: np.ndarray
) -> np.ndarray | None:
    """Number the rows so that near-copies share a number, where many do beyond `copies`."""
    sample = _screened_rows(len(labels))
    if len(sample) < len(labels):
        # A row's copy is in the sample only as often as any row is.
        least = FEW_REPEATS * len(sample) / len(labels)
        known = None if copies is None else copies[sample]
        if _near_copies(columns.iloc[sample], known, task, labels[sample], least) is None:
            return None
    return _near_copies(columns, copies, task, labels, FEW_REPEATS)


def _near_copies(
    columns: pd.DataFrame, copies: np.ndarray | None, task: Task, labels: np.ndarray, least: float
) -> np.ndarray | None:
    """The loosest sense of near-copy whose labels agree, if it adds `least` of the rows."""
    pairs, outcomes = near_pairs(columns), Outcomes(task, labels)
    alone = np.arange(len(labels))
    known = alone if copies is None else copies
    for most_differences in (MOST_COLUMNS, 1, 0):
        clusters = joined(pairs.clusters(most_differences), known)
        assert clusters is not None
        too_large = np.bincount(clusters)[clusters] > LARGEST_CLUSTER * len(labels)
        clusters = np.where(too_large, len(labels) + known, clusters)
        added = surplus_rows(clusters) - surplus_rows(known)
        if added < least * len(labels):
            continue
        scatter = outcomes.scatter_within(clusters) - outcomes.scatter_within(known)
        agreement = _beyond_chance(scatter / added, outcomes.variance, added, outcomes)
        if agreement >= _least_agreement(task):
            return clusters
    return None


def _screened_rows(rows: int) -> np.ndarray:
    if rows <= SCREENED_ROWS:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, SCREENED_ROWS, replace=False))


def _least_agreement(task: Task) -> float:
    return CLASS_AGREEMENT if task.has_classes else NUMBER_AGREEMENT


def _codes(column: pd.Series) -> np.ndarray:
    """Number the values, numbers in their order; -1 for a blank."""
    return pd.factorize(column, sort=column.dtype.kind in "iuf")[0]


def _looks_like_id(name: str, column: pd.Series) -> bool:
    head = column.iloc[:200].dropna()
    named = any(pattern.search(name) for pattern in (ID_NAME, NUMBERING_NAME, ENTITY_NAME))
    if column.dtype.kind in "iuf":
        return named and bool((head.astype(float) % 1 == 0).all())
    return named or are_serials(head)


def _agreement(codes: np.ndarray, outcomes: Outcomes, *, smooth: bool) -> float:
    """How much rows with one code share a label.

    A strong number makes equal values agree, but its neighbouring values too. So for a column
    that may be `smooth`, only agreement beyond that of neighbours counts.
    """
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    rows = shuffled[np.argsort(codes[shuffled], kind="stable")]
    first, second = rows[:-1], rows[1:]
    same = codes[first] == codes[second]
    if same.all() or not same.any():
        return 0.0
    usual, pairs = outcomes.variance, int(same.sum())
    if smooth:
        usual = min(usual, outcomes.disagreement(first[~same], second[~same]))
        pairs = min(pairs, int((~same).sum()))
    return _beyond_chance(outcomes.disagreement(first[same], second[same]), usual, pairs, outcomes)


def _beyond_chance(disagreement: float, usual: float, pairs: int, outcomes: Outcomes) -> float:
    """The agreement of this many pairs, or 0 where chance could have given it."""
    if usual == 0:
        return 0.0
    agreement = 1 - disagreement / usual
    # Unequal classes are counted, so their number varies as Poisson's does.
    informative_pairs = pairs * usual if outcomes.are_classes else pairs / 2
    return agreement if agreement * np.sqrt(informative_pairs) >= LEAST_Z else 0.0


def _many_small_groups(codes: np.ndarray, agreement: float, looks_like_id: bool) -> bool:
    sizes = np.bincount(codes[codes >= 0])
    largest_mean = (ONE_LABEL_GROUP if agreement >= ONE_LABEL_EACH else SMALL_GROUP)[looks_like_id]
    return bool(
        len(sizes) >= LEAST_GROUPS[looks_like_id]
        and sizes.mean() <= largest_mean
        and sizes.max() <= LARGEST_CLUSTER * len(codes)
        and np.sum(sizes - 1) >= LEAST_SURPLUS * len(codes)
    )
