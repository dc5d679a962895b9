"""Place a threshold, and test whether the target really jumps there."""

from dataclasses import dataclass

import numpy as np

from foldboard.features.discovery.search import Candidate

CONFIRMING_Z = 3.7
WINDOW_ROWS = 1500  # on each side of a threshold, at most


@dataclass(frozen=True)
class Rows:
    x: np.ndarray  # [columns, rows]
    labels: np.ndarray
    expected: np.ndarray  # by trees that did not see the row

    def __getitem__(self, chosen: np.ndarray) -> "Rows":
        return Rows(
            np.ascontiguousarray(self.x[:, chosen]), self.labels[chosen], self.expected[chosen]
        )


def spread(value: np.ndarray) -> float:
    low, high = np.nanquantile(np.where(np.isfinite(value), value, np.nan)[:20_000], [0.1, 0.9])
    return float(high - low) / 2.5


def window(value: np.ndarray, threshold: float, reach: float, most: int) -> np.ndarray:
    """Rows within `reach` of the threshold, in order of value: up to `most` on each side."""
    near = np.flatnonzero(np.abs(value - threshold) <= reach)
    near = near[np.argsort(value[near], kind="stable")]
    middle = int(np.searchsorted(value[near], threshold, side="right"))
    return near[max(0, middle - most) : middle + most]


def doubt(expected: np.ndarray) -> np.ndarray:
    """A rule shows in the rows that other columns leave undecided."""
    return expected * (1 - expected) + 0.01


def best_cut(
    value: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[float, float] | None:
    """For sorted values: (the share of squared error removed, the cut that removes most)."""
    left = np.cumsum(weights)[:-1]
    possible = np.diff(value) > 1e-9 * np.abs(value[1:])  # equal but for rounding is equal
    if not possible.any():
        return None
    centred = labels - np.average(labels, weights=weights)
    gains = (
        possible * np.cumsum(weights * centred)[:-1] ** 2 * (1 / left + 1 / (weights.sum() - left))
    )
    cut = int(gains.argmax())
    return float(gains[cut]), float(value[cut] + value[cut + 1]) / 2


def place(value: np.ndarray, rows: Rows, threshold: float) -> float:
    near = window(value, threshold, 0.4 * spread(value), WINDOW_ROWS)
    cut = (
        best_cut(value[near], rows.labels[near], doubt(rows.expected[near])) if len(near) else None
    )
    return cut[1] if cut else threshold


def confirms(candidate: Candidate, rows: Rows, threshold: float) -> bool:
    """A line on each side of the threshold must show a real break, not a steep slope."""
    value = candidate.value(rows.x)
    near = window(value, threshold, 0.7 * spread(value), WINDOW_ROWS)
    above = value[near] > threshold
    if min(above.sum(), (~above).sum()) < 6:
        return False
    labels, weights = rows.labels[near].astype(float), doubt(rows.expected[near])
    distance = (value[near] - threshold) / np.ptp(value[near])
    design = np.column_stack([above, np.ones(len(near)), distance, above * distance])
    jump, error = _first_coefficient(design, labels, weights)
    plain = np.average(labels[above], weights=weights[above]) - np.average(
        labels[~above], weights=weights[~above]
    )
    if abs(jump) < CONFIRMING_Z * error or jump * plain < 0.6 * plain**2 or abs(jump) < 0.05:
        return False
    # It must also say something that the trees, cutting one column at a time, did not.
    gain, error = _first_coefficient(
        np.column_stack([design[:, :3], rows.expected[near]]), labels, weights
    )
    return bool(gain * np.sign(jump) > 2.5 * error)


def _first_coefficient(
    design: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """By weighted least squares, with its sandwich standard error."""
    solver = np.linalg.pinv((design.T * weights) @ design) @ (design.T * weights)
    residuals = labels - design @ (solver @ labels)
    return float(solver[0] @ labels), float(np.sqrt(solver[0] ** 2 @ (residuals**2 + 0.03)))
