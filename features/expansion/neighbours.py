"""What the nearest training rows did, in the space of the most important numbers."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np

from foldboard.features.targets import Targets

if TYPE_CHECKING:
    from scipy.spatial import KDTree

MOST_NUMBERS = 10  # a k-d tree is slow in more dimensions
IMPORTANCE_POWER = 0.25  # a number's weight in the distance; gains are too uneven as they are
LARGEST_Z = 5
COUNTS = (1, 4, 16)  # of neighbours, for each of which there is a mean
APPROXIMATION = 0.5  # a neighbour may be this share further away than the true one, for speed
SCREENING_ROWS = 3000
LEAST_Z = 4  # for "a row errs as its neighbours do"; the search is too dear to keep without that


class Neighbours(msgspec.Struct, frozen=True, dict=True):
    numbers: list[int]  # of the columns of `x`
    centres: list[float]
    scales: list[float]
    weights: list[float]
    points: bytes  # [training rows, numbers], little-endian float32
    values: bytes  # [outputs, training rows], the same

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        numbers: list[int],
        importance: np.ndarray,
        errors: np.ndarray,
        targets: Targets,
    ) -> tuple[Self | None, list[np.ndarray]]:
        """The neighbours, if they explain the errors, and the training rows' cross-fitted blocks.

        `x` is [columns, rows], `importance` [columns] and `errors` [outputs, rows].
        """
        numbers = [i for i in numbers if importance[i]][:MOST_NUMBERS]
        if len(numbers) < 2:
            return None, []
        chosen = x[numbers].astype(np.float64)
        low, centres, high = np.nanquantile(chosen, [0.16, 0.5, 0.84], axis=1)
        scales = np.where(high > low, (high - low) / 2, np.nanstd(chosen, axis=1) + 1e-30)
        weights = (importance[numbers] / importance[numbers].max()) ** IMPORTANCE_POWER
        space = cls(numbers, centres.tolist(), scales.tolist(), weights.tolist(), b"", b"")
        points = space._placed(x)
        if not _explain(points, errors, targets):
            return None, []
        values = targets.values[: len(errors)].astype("<f4")
        fitted = msgspec.structs.replace(space, points=points.tobytes(), values=values.tobytes())
        return fitted, [_cross_fitted(points, values, targets, np.arange(len(points)))]

    @property
    def names(self) -> list[str]:
        outputs = range(1, len(self._search[1]) + 1)
        means = [f"({count} nearest) mean {output}" for count in COUNTS for output in outputs]
        return [*means, "(nearest) distance"]

    def transform(self, x: np.ndarray) -> list[np.ndarray]:
        """One block, [inputs, rows]."""
        return [_nearest(*self._search, self._placed(x))]

    def _placed(self, x: np.ndarray) -> np.ndarray:
        """[rows, numbers]: scaled, bounded and weighted, with a blank at the centre."""
        z = (x[self.numbers].T - np.array(self.centres)) / self.scales
        z[np.isnan(z)] = 0
        return (z.clip(-LARGEST_Z, LARGEST_Z) * self.weights).astype("<f4", order="C")

    @cached_property
    def _search(self) -> tuple[KDTree, np.ndarray]:
        points = np.frombuffer(self.points, "<f4").reshape(-1, len(self.numbers))
        return _tree(points), np.frombuffer(self.values, "<f4").reshape(-1, len(points))


def _tree(points: np.ndarray) -> KDTree:
    from scipy.spatial import KDTree

    return KDTree(points, balanced_tree=False)


def _nearest(tree: KDTree, values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """[counts * outputs + 1, rows]: the neighbours' means, then the distance to the nearest."""
    distances, found = tree.query(points, max(COUNTS), eps=APPROXIMATION)
    running = values[:, found].cumsum(axis=2)
    means = [running[:, :, count - 1] / count for count in COUNTS]
    return np.vstack([*means, distances[:, 0]], dtype=np.float32)


def _cross_fitted(
    points: np.ndarray, values: np.ndarray, targets: Targets, rows: np.ndarray
) -> np.ndarray:
    """`_nearest` for these training rows, among those that each may learn from; else NaN."""
    inputs = np.full((len(COUNTS) * len(values) + 1, len(rows)), np.nan, np.float32)
    for in_fold, known in _folds(targets, rows):
        tree = _tree(points[known])
        inputs[:, in_fold] = _nearest(tree, values[:, known], points[rows[in_fold]])
    return inputs


def _folds(targets: Targets, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each fold: which of `rows` are in it, and which of all rows it may learn from."""
    for fold in np.unique(targets.folds[rows]):
        known = targets.folds != fold if targets.times is None else targets.folds < fold
        if known.sum() >= max(COUNTS):
            yield targets.folds[rows] == fold, known


def _explain(points: np.ndarray, errors: np.ndarray, targets: Targets) -> bool:
    """Whether rows err as their few nearest neighbours do, far beyond chance."""
    rows = np.arange(0, len(points), 1 + len(points) // SCREENING_ROWS)
    centred = errors - errors.mean(axis=1, keepdims=True)
    outputs = len(errors)
    few_nearest = _cross_fitted(points, centred, targets, rows)[outputs : 2 * outputs]
    products = np.nansum(few_nearest * centred[:, rows], axis=0)
    return bool(products.sum() > LEAST_Z * np.linalg.norm(products))
