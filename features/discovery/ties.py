"""Find pairs of columns that are equal on many rows, where it matters when they are not.

An amount billed and the amount paid are such a pair. Their difference is one point for most rows,
which the scan for jumps along a line can miss, and the trees may use neither column.
"""

from typing import NamedTuple

import numpy as np

from foldboard.features.discovery.candidates import Sample

SCREENING_ROWS = 300
LEAST_TIED_SHARE = 0.2  # columns of 20 values or more seldom agree this often by chance
MOST_PAIRS = 200
LEAST_SIDE_ROWS = 10
CONFIRMING_Z = 4.5  # one in 150,000 by chance, and there are two tests a pair


class Tie(NamedTuple):
    z: float
    columns: tuple[int, int]
    thresholds: list[float]  # on the first column minus the second: just below 0, just above it


def find_ties(sample: Sample) -> list[Tie]:
    """The pairs whose difference's sign explains the trees' errors, strongest first."""
    errors = sample.target - sample.expected
    ties = []
    for first, second in _often_tied(sample.x):
        difference = sample.x[first] - sample.x[second]
        sides = [side for side in (difference < 0, difference > 0) if side.any()]
        zs = [_gap_z(errors[side], errors[difference == 0], errors.var()) for side in sides]
        thresholds = [
            float(min(difference[side], key=abs)) / 2
            for side, z in zip(sides, zs, strict=True)
            if z > CONFIRMING_Z
        ]
        if thresholds:
            ties.append(Tie(max(zs), (first, second), thresholds))
    return sorted(ties, reverse=True)


def _often_tied(x: np.ndarray) -> list[tuple[int, int]]:
    """The pairs that agree on many rows, leaving aside a column's commonest value, such as 0."""
    few = x[:, :: 1 + x.shape[1] // SCREENING_ROWS].copy()
    for column in few:
        values, counts = np.unique(column, return_counts=True)
        column[column == values[counts.argmax()]] = np.nan
    pairs = []
    for first, column in enumerate(few):
        shares = (few[first + 1 :] == column).mean(axis=1)
        pairs += [(first, first + 1 + int(i)) for i in np.flatnonzero(shares >= LEAST_TIED_SHARE)]
    return pairs[:MOST_PAIRS]


def _gap_z(apart: np.ndarray, tied: np.ndarray, least_variance: float) -> float:
    """z for "these two sets of errors have different means"."""
    if min(len(apart), len(tied)) < LEAST_SIDE_ROWS:
        return 0.0
    variance = sum(max(errors.var(), least_variance) / len(errors) for errors in (apart, tied))
    return float(abs(apart.mean() - tied.mean()) / np.sqrt(variance + 1e-12))
