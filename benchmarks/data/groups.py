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
from foldboard.features.near_copies import (
    JITTER_BINS,
    MOST_COLUMNS,
    binned,
    near_pairs,
    nearest_strangers,
)
from foldboard.features.task import Task

ENTITY_NAME = re.compile(
    r"(customer|client|user|patient|subject|participant|account|member|person|student|employee"
    r"|household|device|session|speaker|email|cust|buyer|borrower|player)[\W_]?(name|code|ref)?$",
    re.IGNORECASE,
)
SCREENED_ROWS = 30_000  # a larger table is searched only where a sample shows something
SEARCHED_NUMBERS = 200  # past this column, a number is searched only if it looks like an id
LEAST_Z = 4.5  # not passed by chance among so many columns
HEAD_ROWS = 200  # that show whether values look like ids
PAIRS_A_GROUP = 10  # at most, so that one large group does not speak for all
LARGEST_GROUP = 0.2  # of the rows; no fold could hold more
LEAST_GROUPS = 30
GROUPS_A_ROW = 10  # "many small groups": ten times as many groups as each has rows
RECURRING = 0.5  # of later rows have a known entity, and then a score on known entities is fair

# Agreement is 0 where a group's labels are as varied as other rows', and 1 where they are equal.
ONE_LABEL_EACH = 0.95
NEAR_AGREEMENT = 0.6  # honest tables' similar rows reach 0.4, unless their labels are easy
EASY_LABELS = 0.5  # a row's nearest other row disagrees less than this, against any other row
ASKED_ROWS = 1000  # near-copies that are compared with their nearest other rows


@dataclass(frozen=True)
class Bar:
    """What a column must show to be an entity."""

    class_agreement: float
    number_agreement: float
    group_rows: int  # at most, on average
    one_label_size: float  # the same where each group has one label, as a share of the groups
    repeating_share: float  # of the rows, at least


# Honest ids, such as a manager's, reach an agreement of 0.3. A strong code reaches 0.7, and a
# car's model all but fixes its price, so a column that does not look like an id must show more.
ID_BAR = Bar(
    class_agreement=0.35,
    number_agreement=0.5,
    group_rows=20,
    one_label_size=np.inf,
    repeating_share=0.1,
)
OTHER_BAR = Bar(
    class_agreement=0.8,
    number_agreement=0.99,
    group_rows=10,
    one_label_size=0.25,
    repeating_share=0.3,
)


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


def entity_numbers(column: pd.Series) -> np.ndarray:
    """`group_numbers`, but a row with a placeholder stands alone too."""
    numbers = group_numbers(column)
    return np.where(_too_large(numbers), numbers.max() + 1 + np.arange(len(numbers)), numbers)


def find_entity(
    columns: pd.DataFrame,
    ids: Collection[str],
    texts: Collection[str],
    task: Task,
    labels: np.ndarray,
) -> Entity | None:
    """The column that most likely names a customer, a patient or the like.

    `ids` are the columns already known to be ids or row numbers; `texts` hold free text.
    """
    sample = _screened_rows(len(labels))
    sampled, outcomes = Outcomes(task, labels[sample]), Outcomes(task, labels)
    found = []
    for place, (name, column) in enumerate(columns.items()):
        looks_like_id = name in ids or _looks_like_id(str(name), column)
        smooth = column.dtype.kind in "iuf" and not looks_like_id
        if column.dtype.kind == "M" or (smooth and place >= SEARCHED_NUMBERS):
            continue
        codes = _codes(column.iloc[sample])
        if codes.max() + 1 < LEAST_GROUPS:
            continue
        bar = ID_BAR if looks_like_id else OTHER_BAR
        least = bar.class_agreement if task.has_classes else bar.number_agreement
        if name in texts:  # "Love it" is a strong title, however often it is written
            least = max(least, ONE_LABEL_EACH)
        agreement = _agreement(codes, sampled, smooth=smooth)
        if agreement >= least and len(sample) < len(labels):
            codes = _codes(column)
            agreement = _agreement(codes, outcomes, smooth=smooth)
        if agreement >= least and _many_small_groups(codes, bar, agreement):
            found.append(Entity(str(name), looks_like_id, agreement))
    return max(found, key=lambda entity: (entity.looks_like_id, entity.agreement), default=None)


def recurs(earlier: pd.Series, later: pd.Series) -> bool:
    """Whether most later rows have a value that an earlier row has."""
    numbers = entity_numbers(pd.concat([earlier.astype(object), later.astype(object)]))
    return bool(np.isin(numbers[len(earlier) :], numbers[: len(earlier)]).mean() >= RECURRING)


def find_near_copies(
    columns: pd.DataFrame, copies: np.ndarray | None, task: Task, labels: np.ndarray
) -> np.ndarray | None:
    """Number the rows so that near-copies share a number, where many do beyond `copies`."""
    known = np.arange(len(labels)) if copies is None else copies
    sample = _screened_rows(len(labels))
    fraction = len(sample) / len(labels)  # a row's copy is in the sample only so often
    for jittered in (False, True):
        found = _near_copies(
            columns.iloc[sample],
            known[sample],
            Outcomes(task, labels[sample]),
            FEW_REPEATS * fraction,
            jittered=jittered,
        )
        if found is not None and fraction < 1:
            outcomes = Outcomes(task, labels)
            found = _near_copies(columns, known, outcomes, FEW_REPEATS, jittered=jittered)
        if found is not None:
            return found
    return None


def _near_copies(
    columns: pd.DataFrame, known: np.ndarray, outcomes: Outcomes, least: float, *, jittered: bool
) -> np.ndarray | None:
    """The loosest clusters whose labels agree, if they add `least` of the rows to the `known`.

    With `jittered`, numbers that are merely close count as equal. Honest neighbours are close
    too, so the labels must then be all but the same.
    """
    pairs = near_pairs(binned(columns, JITTER_BINS) if jittered else columns)
    if len(pairs.first) < least * len(known):
        return None
    for most_differences in (MOST_COLUMNS, 1, 0):
        clusters = joined(pairs.clusters(most_differences), known)
        assert clusters is not None
        clusters = np.where(_too_large(clusters), len(known) + known, clusters)
        added = surplus_rows(clusters) - surplus_rows(known)
        if added < least * len(known):
            continue
        within = (outcomes.scatter_within(clusters) - outcomes.scatter_within(known)) / added
        if within > (1 - NEAR_AGREEMENT) * outcomes.variance:
            continue
        # Where labels are easy to predict, any similar row agrees, and a copy adds nothing.
        linked_rows = np.flatnonzero(np.bincount(clusters)[clusters] > np.bincount(known)[known])
        asked = np.random.default_rng(0).permutation(linked_rows)[:ASKED_ROWS]
        usual = outcomes.disagreement(asked, nearest_strangers(columns, asked, clusters))
        agreement = _beyond_chance(within, usual, min(added, len(asked)), outcomes)
        are_easy = usual < EASY_LABELS * outcomes.variance
        if agreement >= (ONE_LABEL_EACH if are_easy or jittered else NEAR_AGREEMENT):
            return clusters
    return None


def _screened_rows(rows: int) -> np.ndarray:
    if rows <= SCREENED_ROWS:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, SCREENED_ROWS, replace=False))


def _codes(column: pd.Series) -> np.ndarray:
    """Number the values, numbers in their order; -1 for a blank."""
    codes = pd.factorize(column, sort=column.dtype.kind in "iuf")[0]
    return np.where(_too_large(codes + 1), -1, codes)


def _too_large(groups: np.ndarray) -> np.ndarray:
    """Mask of the rows whose value is so common that it stands for none, as `guest` does."""
    return np.bincount(groups)[groups] > LARGEST_GROUP * len(groups)


def _looks_like_id(name: str, column: pd.Series) -> bool:
    named = any(pattern.search(name) for pattern in (ID_NAME, NUMBERING_NAME, ENTITY_NAME))
    if column.dtype.kind in "iuf":
        return named and bool((column.iloc[:HEAD_ROWS].dropna().astype(float) % 1 == 0).all())
    return named or are_serials(column.iloc[:HEAD_ROWS].dropna())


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
    place_in_group = np.arange(len(first)) - np.searchsorted(codes[first], codes[first])
    counted = same & (place_in_group < PAIRS_A_GROUP)
    usual, pairs = outcomes.variance, int(counted.sum())
    if smooth:
        usual = min(usual, outcomes.disagreement(first[~same], second[~same]))
        pairs = min(pairs, int((~same).sum()))
    within = outcomes.disagreement(first[counted], second[counted])
    return _beyond_chance(within, usual, pairs, outcomes)


def _beyond_chance(disagreement: float, usual: float, pairs: int, outcomes: Outcomes) -> float:
    """The agreement of this many pairs, or 0 where chance could have given it."""
    if usual == 0:
        return 0.0
    agreement = 1 - disagreement / usual
    # Unequal classes are counted, so their number varies as Poisson's does.
    informative_pairs = pairs * usual if outcomes.are_classes else pairs / 2
    return agreement if agreement * np.sqrt(informative_pairs) >= LEAST_Z else 0.0


def _many_small_groups(codes: np.ndarray, bar: Bar, agreement: float) -> bool:
    sizes = np.bincount(codes[codes >= 0])
    sizes = sizes[sizes > 0]
    are_small = sizes.mean() <= min(bar.group_rows, len(sizes) / GROUPS_A_ROW)
    if agreement >= ONE_LABEL_EACH:  # no ordinary category fixes the label
        are_small = sizes.mean() <= bar.one_label_size * len(sizes)
    enough_repeat = np.sum(sizes - 1) >= bar.repeating_share * len(codes)
    return bool(len(sizes) >= LEAST_GROUPS and enough_repeat and are_small)
