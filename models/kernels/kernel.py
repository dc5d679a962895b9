"""The covariance of two rows: a sum of Matérn 3/2 terms, each with its own idea of distance."""

from dataclasses import dataclass

import numpy as np

CACHED_PAIRS = 60_000  # of rows at a time, so that each pass over them stays in the cache
JITTERS = 10.0 ** np.arange(-4, 2)  # tried in turn as extra noise, in units of a row's variance


@dataclass(frozen=True)
class Kernel:
    scales: np.ndarray  # [terms, inputs]: one over each length scale
    mixing: np.ndarray  # [inputs, inputs], applied after the scales; empty for a wide table
    variances: np.ndarray  # [terms]
    group_variance: float = 0.0  # what training rows of one group share, and a new row does not
    noise_variance: float = 0.0

    def place(self, values: np.ndarray) -> np.ndarray:
        """[terms, rows, inputs]: the rows, in the spaces where distances are measured."""
        scaled = values * self.scales[:, None]
        return scaled @ self.mixing if self.mixing.size else scaled

    def covariance(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """[rows, other rows], of placed rows and without noise."""
        return np.tensordot(self.variances, matern(distances(points, others)), axes=1)

    def training_covariance(self, points: np.ndarray) -> np.ndarray:
        """[rows, rows]: the upper triangle of `covariance`, which is all that `factorise` reads."""
        count = points.shape[1]
        upper, height = np.zeros((count, count), np.float32), block_height(points)
        for start in range(0, count, height):
            block = slice(start, start + height)
            upper[block, start:] = self.covariance(points[:, block], points[:, start:])
        return upper

    def factorise(self, covariance: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        """The lower Cholesky factor of the training rows' covariance, with groups and noise."""
        from scipy.linalg.lapack import spotrf

        variance = self.variances.sum() + self.group_variance + self.noise_variance
        if groups is not None:
            covariance = covariance + np.float32(self.group_variance) * same_group(groups)
        for jitter in JITTERS:  # in float32, rounding can make near copies look impossible
            np.fill_diagonal(covariance, variance * (1 + jitter))
            factor, failed = spotrf(covariance.T, lower=True)
            if not failed:
                return factor
        raise FloatingPointError("the kernel is not positive definite")


def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[terms, rows, other rows], from [terms, rows, inputs] and [terms, other rows, inputs]."""
    squares = (-2 * points) @ others.mT
    squares += np.vecdot(points, points)[:, :, None]
    squares += np.vecdot(others, others)[:, None]
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def matern(distance: np.ndarray) -> np.ndarray:
    correlation = np.exp(-distance)
    correlation *= 1 + distance
    return correlation


def same_group(groups: np.ndarray) -> np.ndarray:
    return groups[:, None] == groups


def block_height(others: np.ndarray) -> int:
    """How many rows to compare with these placed ones at a time. Wide rows repay taller blocks."""
    _, count, inputs = others.shape
    return max(CACHED_PAIRS // count, min(inputs, count), 1)
