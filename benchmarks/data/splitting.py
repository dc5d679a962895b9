"""Give each row its fold, and refuse folds that cannot be scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldboard.features.errors import InputError
from foldboard.features.folds import (
    NEVER_SCORED,
    shares_a_group,
    stratified_folds,
    time_folds,
    unshuffled_folds,
)
from foldboard.features.kinds import canonical, distinct_text
from foldboard.features.task import Binary, Task

MOST_FOLDS = 100


@dataclass(frozen=True)
class Split:
    """The folds of a table's own rows."""

    folds: np.ndarray  # [rows]
    names: list[str]
    description: str
    times: np.ndarray | None = None  # [rows], when the folds are in time order
    purged: np.ndarray | None = None  # [folds, rows]: mask of the rows that would leak into a fold

    @property
    def in_time_order(self) -> bool:
        return self.times is not None


def own_split(column: pd.Series) -> Split:
    """The folds that a column names. Its fold -1 is never scored."""
    codes, text = distinct_text(column)
    cells = canonical(text).to_numpy()
    names = sorted(set(cells[np.unique(codes)]) - {str(NEVER_SCORED)}, key=lambda n: (len(n), n))
    if "" in names:
        raise InputError(f"The fold column {column.name!r} has blank cells.")
    folds = pd.Index(names).get_indexer(pd.Index(cells)).astype(np.int16)[codes]
    if not 2 <= len(names) <= MOST_FOLDS:
        raise InputError(
            f"The fold column {column.name!r} needs 2 to {MOST_FOLDS} folds, not {len(names):,}."
        )
    return Split(folds, names, f"{len(names)} folds from {column.name}")


def check_own_split(split: Split, task: Task, labels: np.ndarray) -> None:
    """Refuse the user's folds if one cannot be trained or scored."""
    if problem := _problem(split, task, labels):
        raise InputError(f"{problem} Merge it with another fold.")


def shuffled_split(
    task: Task, labels: np.ndarray, groups: np.ndarray | None, count: int, seed: int
) -> Split:
    """Stratified folds: `count` of them, or as many as the groups allow."""
    _check_enough_rows(task, labels, count)
    if groups is not None and groups.min() == groups.max():
        raise InputError("All rows are in one group, so there is nothing to split.")
    strata = task.strata(labels)

    def make(folds: int) -> Split:
        return _numbered(stratified_folds(strata, folds, seed, groups), folds, "stratified folds")

    advice = "Use fewer --folds." if groups is None else "Too few groups hold each class."
    return _most_folds(make, count, task, labels, advice)


def unshuffled_split(
    task: Task, labels: np.ndarray, groups: np.ndarray | None, count: int
) -> Split:
    """Consecutive blocks of the file."""
    _check_enough_rows(task, labels, count)
    split = _numbered(unshuffled_folds(len(labels), count, groups), count, "unshuffled folds")
    if problem := _problem(split, task, labels):
        raise InputError(
            f"{problem} --preset writeup does not shuffle; shuffle the file or use the default."
        )
    return split


def time_split(
    task: Task,
    labels: np.ndarray,
    times: np.ndarray,
    groups: Sequence[np.ndarray | None],
    count: int,
) -> Split:
    """Folds in time order. Earlier rows of a fold's own groups are purged from its training."""
    if times.min() == times.max():
        raise InputError("Every row has the same time, so there is no order to keep.")

    def make(most: int) -> Split:
        folds = time_folds(times, most)
        filled = int(folds.max()) + 1
        names = [str(k) for k in range(filled)]
        return Split(folds, names, f"{filled} folds in time order", times, purge(folds, groups))

    advice = "A fold trains on earlier rows only."
    if any(each is not None for each in groups):
        advice = "A fold trains on the earlier rows of other groups, so groups must come and go."
    return _most_folds(make, count, task, labels, advice)


def purge(folds: np.ndarray, groups: Sequence[np.ndarray | None]) -> np.ndarray | None:
    """[folds, rows]: mask of the rows outside each fold that share any kind of group with it."""
    purged = np.zeros((int(folds.max()) + 1, len(folds)), bool)
    for fold in range(len(purged)):
        inside = folds == fold
        for each in groups:
            purged[fold] |= shares_a_group(each, inside) & ~inside
    return purged if purged.any() else None


def _numbered(folds: np.ndarray, count: int, words: str) -> Split:
    return Split(folds, [str(k) for k in range(count)], f"{count} {words}")


def _most_folds(
    make: Callable[[int], Split], count: int, task: Task, labels: np.ndarray, advice: str
) -> Split:
    """The split with the most folds, up to `count`, that can all be trained and scored."""
    for folds in range(count, 1, -1):
        split = make(folds)
        problem = _problem(split, task, labels)
        if problem is None:
            return split
    raise InputError(f"Not even 2 folds can be made. {problem} {advice}")


def _problem(split: Split, task: Task, labels: np.ndarray) -> str | None:
    """Why some fold cannot be trained or scored."""
    if len(split.names) < 2:
        return "There are too few different times."
    variety = "both classes" if isinstance(task, Binary) else "two different labels"
    for fold, name in enumerate(split.names):
        scored = labels[split.folds == fold]
        if not len(scored):
            return f"Fold {name} has no rows."
        if isinstance(task, Binary) and scored.min() == scored.max():
            return f"Fold {name} does not have both classes."
    for fold, name in enumerate(split.names):
        trains = split.folds < fold if split.in_time_order else split.folds != fold
        trained = labels[trains if split.purged is None else trains & ~split.purged[fold]]
        if not len(trained) or trained.min() == trained.max():
            return f"The rows that train fold {name} do not have {variety}."
    return None


def _check_enough_rows(task: Task, labels: np.ndarray, count: int) -> None:
    counts = {"rows": len(labels) // 2}  # a fold's interval needs two
    if isinstance(task, Binary):
        counts = {"positive rows": int(labels.sum()), "negative rows": int((labels == 0).sum())}
    for what, folds in counts.items():
        if folds < count:
            rows = folds if isinstance(task, Binary) else len(labels)
            advice = f"Pass --folds {folds}." if folds > 1 else "More are needed."
            raise InputError(f"{rows} {what} cannot fill {count} folds. {advice}")
