"""Place a threshold, and test whether the target really jumps there.

Distances from a threshold are in spreads of the candidate's value.
"""

from typing import NamedTuple

import numpy as np

from foldboard.features.discovery.candidates import Sample
from foldboard.features.discovery.scan import DECILE_RANGE, QUANTILE_ROWS

WINDOW_ROWS = 1500  # on each side of a threshold, at most
PLACING_DISTANCE = 0.4
CONFIRMING_DISTANCE = 0.7
CONFIRMING_Z = 3.7  # one in 5,000 by chance, and a shortlist has up to 160 thresholds
BEYOND_TREES_Z = 2.5
LEAST_SIDE_ROWS = 6
LEAST_JUMP = 0.05
LEAST_JUMP_SHARE = 0.6  # of the gap between the two sides' means; the rest is slope
LEAST_VARIANCE = 0.03  # of a row, so that a few rows that fit exactly prove nothing
ROUNDING = 1e-9  # values that differ by less than this share are equal


class Cut(NamedTuple):
    gain: float  # the weighted squared error that it removes
    threshold: float


def spread(value: np.ndarray) -> float:
    """A robust standard deviation of the finite values."""
    head = value[:QUANTILE_ROWS]
    finite = head[np.isfinite(head)]
    if not len(finite):
        return np.nan
    low, high = np.quantile(finite, [0.1, 0.9])
    return float(high - low) / DECILE_RANGE


def window(value: np.ndarray, threshold: float, distance: float, most: int) -> np.ndarray:
    """Rows within `distance` of the threshold, in order of value: up to `most` on each side."""
    near = np.flatnonzero(np.abs(value - threshold) <= distance)
    near = near[np.argsort(value[near], kind="stable")]
    middle = int(np.searchsorted(value[near], threshold, side="right"))
    return near[max(0, middle - most) : middle + most]


def best_cut(value: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Cut | None:
    """The cut of sorted values that removes most squared error; None if they are all equal."""
    possible = np.diff(value) > ROUNDING * np.abs(value[1:])
    if not possible.any():
        return None
    left = np.cumsum(weights)[:-1]
    centred = target - np.average(target, weights=weights)
    left_sums = np.cumsum(weights * centred)[:-1]
    gains = possible * left_sums**2 * (1 / left + 1 / (weights.sum() - left))
    best = int(gains.argmax())
    return Cut(float(gains[best]), float(value[best] + value[best + 1]) / 2)


def place(value: np.ndarray, sample: Sample, threshold: float) -> float:
    """The best cut near a rough threshold."""
    near = window(value, threshold, PLACING_DISTANCE * spread(value), WINDOW_ROWS)
    cut = best_cut(value[near], sample.target[near], sample.weights(near))
    return cut.threshold if cut else threshold


def confirms(value: np.ndarray, sample: Sample, threshold: float) -> bool:
    """Whether a line on each side of the threshold shows a real break, and not a steep slope."""
    near = window(value, threshold, CONFIRMING_DISTANCE * spread(value), WINDOW_ROWS)
    above = value[near] > threshold
    if min(above.sum(), (~above).sum()) < LEAST_SIDE_ROWS:
        return False
    target, weights = sample.target[near], sample.weights(near)
    distance = (value[near] - threshold) / np.ptp(value[near])
    step_and_line = [above, np.ones(len(near)), distance]

    jump, error = _first_coefficient([*step_and_line, above * distance], target, weights)
    upper, lower = (np.average(target[side], weights=weights[side]) for side in (above, ~above))
    gap = upper - lower
    if abs(jump) < max(CONFIRMING_Z * error, LEAST_JUMP) or jump * gap < LEAST_JUMP_SHARE * gap**2:
        return False
    # It must also say something that the trees, cutting one column at a time, did not.
    new, error = _first_coefficient([*step_and_line, sample.expected[near]], target, weights)
    return bool(new * np.sign(jump) > BEYOND_TREES_Z * error)


def _first_coefficient(
    terms: list[np.ndarray], target: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """The first term's weighted least-squares coefficient, and its sandwich standard error."""
    design = np.column_stack(terms)
    solver = np.linalg.pinv((design.T * weights) @ design) @ (design.T * weights)
    residuals = target - design @ (solver @ target)
    variance = solver[0] ** 2 @ (residuals**2 + LEAST_VARIANCE)
    return float(solver[0] @ target), float(np.sqrt(variance))
