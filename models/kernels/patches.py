"""The posterior mean. Many rows are halved into patches of near rows, each solved exactly."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from foldboard.features.folds import stratified_folds
from foldboard.models.kernels.kernel import Kernel, block_height
from foldboard.models.kernels.learning import Sample

OVERLAP = 0.05  # the share of the rows that each half takes from beyond the cut
DIRECTION_ROWS = 2000  # enough to find the direction of most spread
HELD_OUT_FOLDS = 20
KEPT_PATCHES = 16  # placed and ready, in a loaded model


@dataclass(frozen=True)
class Cuts:
    """A full binary tree, in which the children of cut i are 2i + 1 and 2i + 2."""

    directions: np.ndarray  # [cuts, inputs]
    thresholds: np.ndarray  # [cuts]

    def patch_of(self, values: np.ndarray) -> np.ndarray:
        """[rows]"""
        nodes = np.zeros(len(values), int)
        for cut, direction in enumerate(self.directions):
            here = nodes == cut
            nodes[here] = 2 * cut + 1 + (_along(values[here], direction) > self.thresholds[cut])
        return nodes - len(self.thresholds)


@dataclass(frozen=True)
class Posterior:
    kernel: Kernel
    cuts: Cuts
    training: np.ndarray  # [training rows, inputs]
    patches: np.ndarray  # [patches, rows of a patch]: positions in `training`
    weights: np.ndarray  # [patches, rows of a patch, outputs]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """[rows, outputs], in float64: in float32, rounding depends on how many rows are scored."""
        means, patch_of = np.empty((len(values), self.weights.shape[2])), self.cuts.patch_of(values)
        for patch in np.unique(patch_of):
            rows, known = np.flatnonzero(patch_of == patch), self._placed(patch)
            weights, height = self.weights[patch].astype(np.float64), block_height(known)
            for start in range(0, len(rows), height):
                block = rows[start : start + height]
                points = self.kernel.place(values[block].astype(np.float64))
                means[block] = self.kernel.covariance(points, known) @ weights
        return means

    @cached_property
    def _placed(self) -> Callable[[int], np.ndarray]:
        kernel, training, patches = self.kernel, self.training, self.patches
        return lru_cache(KEPT_PATCHES)(lambda i: kernel.place(training[patches[i]].astype(float)))


def fit_posterior(
    kernel: Kernel, sample: Sample, patch_rows: int, *, hold_out: bool
) -> tuple[Posterior, np.ndarray]:
    """The posterior, and with `hold_out` each row's mean had its fold been left out."""
    from scipy.linalg.lapack import spotrs

    cuts, patches = _cut(kernel, sample.values, patch_rows)
    home, held_out, weights = cuts.patch_of(sample.values), np.full_like(sample.targets, np.nan), []
    for patch, rows in enumerate(patches):
        own = sample[rows]
        covariance = kernel.training_covariance(kernel.place(own.values - own.values.mean(axis=0)))
        factor = kernel.factorise(covariance, own.groups)
        weights.append(spotrs(factor, own.targets, lower=True)[0])
        if hold_out:
            # Equal rows on a cut all go one way, yet some may be only in the other patch.
            wanted = (home[rows] == patch) | np.isnan(held_out[rows, 0])
            held_out[rows[wanted]] = _held_out(own, factor, weights[-1])[wanted]
    return Posterior(kernel, cuts, sample.values, np.array(patches), np.array(weights)), held_out


def _held_out(sample: Sample, factor: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Cross-validation without refitting: equation 5.12 of Rasmussen and Williams, for blocks."""
    from scipy.linalg.lapack import strtri

    root, _ = strtri(factor, lower=True, overwrite_c=True)
    folds = stratified_folds(np.zeros(len(weights)), HELD_OUT_FOLDS, 0, sample.groups)
    means = sample.targets.copy()
    for fold in np.unique(folds):
        columns = root[:, folds == fold]
        means[folds == fold] -= np.linalg.solve(columns.T @ columns, weights[folds == fold])
    return means


def _cut(kernel: Kernel, values: np.ndarray, patch_rows: int) -> tuple[Cuts, list[np.ndarray]]:
    """Halve the rows where they spread most, until every patch is small enough."""
    directions, thresholds, patches = [], [], [np.arange(len(values), dtype=np.int32)]
    while len(patches[0]) > patch_rows:
        rows = patches.pop(0)
        directions.append(
            _widest_direction(kernel, values[rows[:: 1 + len(rows) // DIRECTION_ROWS]])
        )
        along = _along(values[rows], directions[-1])
        thresholds.append(np.median(along))
        ordered, kept = rows[np.argsort(along, kind="stable")], int(len(rows) * (0.5 + OVERLAP)) + 1
        patches += [ordered[:kept], ordered[-kept:]]
    return Cuts(np.reshape(directions, (-1, values.shape[1])), np.array(thresholds)), patches


def _widest_direction(kernel: Kernel, values: np.ndarray) -> np.ndarray:
    """[inputs]: the first principal component in the narrow term's scales."""
    from sklearn.utils.extmath import randomized_svd

    scales = kernel.scales[-1]
    return randomized_svd((values - values.mean(axis=0)) * scales, 1, random_state=0)[2][0] * scales


def _along(values: np.ndarray, direction: np.ndarray) -> np.ndarray:
    # Unlike a matrix product, einsum adds a row's terms in the same order in any batch.
    return np.einsum("ij,j->i", values, direction, dtype=float)
