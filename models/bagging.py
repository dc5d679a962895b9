"""The members of a model: fits that are averaged, each stopped on its own held-out rows."""

from collections.abc import Mapping

import numpy as np

from foldboard.features.folds import Holdout, inner_splits
from foldboard.features.matrix import Matrix
from foldboard.features.task import Task

LARGE_ROWS = 60_000  # from here on, speed decides the defaults more than variance does
SMALL_ROWS = 2000  # below this, a tenth of the rows is too few to stop on
SMALL_PARTS, USUAL_PARTS = 5, 10  # a member holds out one of so many parts
STOPPING_ROWS = 12_000  # the most that a large table gives up
USUAL_FEATURES = 150  # a wider table costs as much as one with more rows
TOO_SLOW = "too slow for a table of this size; name one in --models to run it"


def by_size(rows: int, settings: Mapping[int, float]) -> float:
    """A setting for this many rows, between those given for other sizes."""
    return float(np.interp(np.log(rows), np.log(list(settings)), list(settings.values())))


def member_splits(
    task: Task, rows: Matrix, labels: np.ndarray, *, seed: int, most_members: int, bagged_rows: int
) -> list[Holdout]:
    """A split for each member. Small tables can afford several and need them; large ones get one.

    Members times rows stays within `bagged_rows`. Pseudo-labelled rows are never stopped on.
    """
    count = len(labels)
    parts = SMALL_PARTS if count < SMALL_ROWS else max(USUAL_PARTS, count // STOPPING_ROWS)
    affordable = bagged_rows / max(count, rows.values.size / USUAL_FEATURES)
    members = int(np.clip(affordable, 1, min(parts, most_members)))
    labelled = count - rows.pseudo_labelled
    strata = task.strata(labels[:labelled])
    splits = inner_splits(strata, rows.groups, rows.times, count=members, parts=parts, seed=seed)
    return [(np.append(fit, np.arange(labelled, count)), stop) for fit, stop in splits]
