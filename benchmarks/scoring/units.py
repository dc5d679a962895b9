"""The independent units of the scored rows: groups, sets of copies, or the rows themselves."""

import numpy as np

from foldboard.features.task import Binary, Task

# From the number of groups to a factor on their variance. With few, each is also a large part of
# the other folds' training rows. Set so that groups with unlike effects are covered in simulation.
GROUPS, FEW_GROUPS_FACTOR = (10, 60), (1.5, 1)


class Units:
    """Sums rows' influences by unit. Its arrays hold the scored rows, one fold after another."""

    def __init__(
        self, task: Task, labels: np.ndarray, fold_sizes: list[int], units: np.ndarray | None
    ) -> None:
        folds = len(fold_sizes)
        self._fold_sizes = fold_sizes
        self._members = None if units is None else np.unique(units, return_inverse=True)[1]
        if self._members is not None and self._members.max() in (0, len(labels) - 1):
            self._members = None  # each row is its own unit, or the score is that of one group

        self.count: float = len(labels)  # in effect: uneven units count for less
        if self._members is not None:
            self._row_weights = np.repeat(1 / (folds * np.array(fold_sizes)), fold_sizes)
            unit_weights = np.bincount(self._members, self._row_weights)
            self.count = _effective_count(unit_weights)
            factor = np.interp(self.count, GROUPS, FEW_GROUPS_FACTOR)
            # A heavy unit pulls the mean towards itself, which hides part of its distance.
            self._unit_scales = np.sqrt(factor / (1 - unit_weights))
        if isinstance(task, Binary):  # the rarer class decides how well a variance is known
            self.count = min([self.count, *(self._count_of(labels == c) for c in (0, 1))])
        means_fitted = folds if self._members is None else 1  # see `influence`
        self.degrees = max(1.0, self.count - means_fitted)

    @property
    def are_rows(self) -> bool:
        return self._members is None

    def influence(self, row_influence: np.ndarray, fold_scores: np.ndarray) -> np.ndarray:
        """[units]: each one's share of the error of the folds' mean."""
        if self._members is None:
            return row_influence
        # A fold's influences sum to zero, so a unit that fills a fold would show none. Give back
        # the fold's own distance from the mean.
        distances = np.repeat(fold_scores - fold_scores.mean(), self._fold_sizes)
        summed = np.bincount(self._members, row_influence + distances * self._row_weights)
        return summed * self._unit_scales

    def _count_of(self, mask: np.ndarray) -> float:
        if not mask.any():
            return self.count
        if self._members is None:
            return int(mask.sum())
        return _effective_count(np.bincount(self._members[mask]))


def _effective_count(sizes: np.ndarray) -> float:
    """The number of equal units that would give as precise a mean (Kish)."""
    return float(sizes.sum() ** 2 / np.sum(sizes**2))
