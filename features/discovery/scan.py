"""Scan one candidate's values for a jump in what a small tree model gets wrong.

Trees follow smooth effects and cuts along one column. Where a threshold runs across columns they
leave errors of one sign just below it, and of the other just above.
"""

from typing import NamedTuple

import numpy as np

from foldboard.features.discovery.candidates import LEAST_WEIGHT, Candidate, Sample
from foldboard.features.rules import combine

BINS = 256
WINDOWS = np.array([1, 2, 4, 8, 16])[:, None]  # in bins, on each side of a threshold
SEPARATION = 18  # bins between two jumps: more than the widest window
SQUASH = 3  # standard deviations from the centre that get half of the bins
LARGEST_Z = 1e6
LARGEST_VALUE = 1e30
TAME_Z = 4  # columns are clipped here for their covariance
RIDGE = 1e-3
QUANTILE_ROWS = 20_000
ROUGH_QUANTILE_ROWS = 1000
DECILE_RANGE = 2.5  # standard deviations between a normal distribution's outer deciles
CHANCE_STRENGTH = 10  # z squared; the best of a few hundred edges comes near it by chance

_EDGES = np.arange(1, BINS)
_STARTS, _ENDS = np.maximum(_EDGES - WINDOWS, 0), np.minimum(_EDGES + WINDOWS, BINS)


class Jump(NamedTuple):
    strength: float  # z squared
    threshold: float


class Scanner:
    def __init__(self, sample: Sample) -> None:
        x = _with_medians_for_blanks(sample.x)
        self.errors = sample.target - sample.expected
        low, self.centres, high = np.quantile(x[:, :QUANTILE_ROWS], [0.16, 0.5, 0.84], axis=1)
        self.scales = np.where(high > low, (high - low) / 2, x.std(axis=1) + 1e-30)
        self.scaled = _standardised(x, self.centres[:, None], self.scales[:, None])

        tame = np.clip(self.scaled, -TAME_Z, TAME_Z)
        self.covariance = np.atleast_2d(np.cov(tame))
        with_target = tame @ (sample.target - sample.target.mean()) / len(sample.target)
        self.slopes = np.linalg.solve(self.covariance + RIDGE * np.eye(len(x)), with_target)

        # Rows that the trees are rightly sure of say nothing, and are most of an easy table.
        telling = (sample.variances > LEAST_WEIGHT) | (np.abs(self.errors) > 0.5)
        self._x, self._scaled = (np.ascontiguousarray(a[:, telling]) for a in (x, self.scaled))
        self._errors, self._variances = self.errors[telling], sample.variances[telling]

    def strength(self, candidate: Candidate) -> float:
        """The strongest jump's z squared, and what the second has beyond chance."""
        first, second = self.jumps(candidate)
        return first.strength + max(0, second.strength - CHANCE_STRENGTH)

    def jumps(self, candidate: Candidate) -> list[Jump]:
        """The two strongest separate jumps."""
        standardise = self._sum if candidate.operation == "sum" else self._product_or_ratio
        z, centre, spread = standardise(candidate)
        strengths = self._edge_strengths(_bin_of(z).astype(np.intp))
        if candidate.operation == "ratio":  # at zero it is a cut on the numerator alone
            zero = int(_bin_of(-centre / spread)) - 1
            strengths[max(0, zero - 2) : zero + 4] = 0
        jumps = []
        for _ in range(2):
            peak = int(strengths.argmax())
            threshold = _value_at(peak + 1, centre, spread)
            jumps.append(Jump(float(strengths[peak]), threshold))
            strengths[max(0, peak - SEPARATION) : peak + SEPARATION + 1] = 0
        return jumps

    def _sum(self, candidate: Candidate) -> tuple[np.ndarray, float, float]:
        """The standardised values, with their centre and spread, which follow from the columns'."""
        columns, weights = np.array(candidate.columns), np.array(candidate.weights)
        centre = weights @ self.centres[columns]
        weights = weights * self.scales[columns]
        spread = np.sqrt(weights @ self.covariance[columns[:, None], columns] @ weights) + 1e-30
        terms = [self._scaled[i] for i in candidate.columns]
        return combine("sum", terms, (weights / spread).tolist()), centre, spread

    def _product_or_ratio(self, candidate: Candidate) -> tuple[np.ndarray, float, float]:
        """The standardised values, with their centre and spread, taken from a few of them."""
        value = candidate.value(self._x)
        if not np.isfinite(value).all():
            value = np.nan_to_num(value, posinf=LARGEST_VALUE, neginf=-LARGEST_VALUE)
        few = np.sort(value[:: 1 + len(value) // ROUGH_QUANTILE_ROWS]) if len(value) else [0.0]
        low, centre, high = (few[round(share * (len(few) - 1))] for share in (0.1, 0.5, 0.9))
        spread = (high - low) / DECILE_RANGE + 1e-30
        return _standardised(value, centre, spread), centre, spread

    def _edge_strengths(self, bins: np.ndarray) -> np.ndarray:
        """[edges]: z squared for the gap between the errors on an edge's sides, at its widest."""
        errors_below, errors_above = _window_sums(bins, self._errors)
        # Adding one shrinks the mean error of a window with few rows.
        below, above = (sums + 1 for sums in _window_sums(bins, self._variances))
        gap = errors_above / above - errors_below / below
        return (gap**2 / (1 / above + 1 / below)).max(axis=0)


def _window_sums(bins: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[windows, edges] twice: the rows' weight just below each edge, and just above it."""
    running = np.zeros(BINS + 2)
    np.bincount(bins, weights, BINS + 1).cumsum(out=running[1:])
    at_edges = running[1:BINS]
    return at_edges - running.take(_STARTS), running.take(_ENDS) - at_edges


def _bin_of(z: np.ndarray | float) -> np.ndarray:
    """Squashing gives long tails wide bins, and keeps narrow ones where the rows are."""
    return (z / (SQUASH + np.abs(z)) + 1) * (BINS / 2)


def _value_at(edge: int, centre: float, spread: float) -> float:
    """The inverse of `_bin_of`, in the candidate's own units."""
    squashed = edge / (BINS / 2) - 1
    return float(centre + spread * SQUASH * squashed / (1 - abs(squashed)))


def _standardised(
    x: np.ndarray, centre: np.ndarray | float, spread: np.ndarray | float
) -> np.ndarray:
    return ((x - centre) / spread).clip(-LARGEST_Z, LARGEST_Z).astype(np.float32)


def _with_medians_for_blanks(x: np.ndarray) -> np.ndarray:
    blank = np.isnan(x)
    if not blank.any():
        return x
    medians = np.nan_to_num(np.nanmedian(x[:, :QUANTILE_ROWS], axis=1))
    return np.where(blank, medians[:, None], x)
