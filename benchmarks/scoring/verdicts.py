"""The one test of a gap between two scores. docs/method.md explains each step."""

from functools import cache

import numpy as np
from scipy.special import ndtr

from foldboard.benchmarks.records import Difference, Verdict
from foldboard.benchmarks.scoring.intervals import ALPHA, Variance

DEFAULT_MARGIN = 0.01  # of the better score's error
SHARED_TRAINING = 1.3


def gap_variances(by_units: list[Variance], by_folds: list[Variance]) -> list[Variance]:
    """The variance of each of several gaps that are looked at together."""
    variances = []
    for units, folds in zip(by_units, by_folds, strict=True):
        sampling = SHARED_TRAINING * units.value
        training = max(0.0, folds.value - sampling)
        total = sampling + training
        if total == 0:
            variances.append(units)
            continue
        share = training / total
        variances.append(Variance(total, min(units.degrees, folds.degrees / max(share**2, 1e-9))))
    return variances


@cache
def alpha_of_a_pair(rows: int) -> float:
    """The level for each pair of a board, at which equal rows all pass but for `ALPHA` (Tukey)."""
    if rows <= 2:
        return ALPHA
    # scipy.stats has this distribution, but takes half a second to import.
    lowest, ranges = np.linspace(-8, 8, 321), np.linspace(2, 9, 351)
    density = np.exp(-(lowest**2) / 2) / np.sqrt(2 * np.pi)
    others_within = (ndtr(lowest + ranges[:, None]) - ndtr(lowest)) ** (rows - 1)
    all_within = rows * np.trapezoid(density * others_within, lowest)
    critical_range = np.interp(1 - ALPHA, all_within, ranges)
    return float(2 * ndtr(-critical_range / np.sqrt(2)))


def judged(delta: float, half_width: float, margin: float, higher_is_better: bool) -> Difference:
    """A gap with its interval, and the verdict that follows from that interval alone."""
    verdict: Verdict
    if abs(delta) + half_width <= margin:
        verdict = "tied"
    elif abs(delta) <= half_width:
        verdict = "unclear"
    else:
        verdict = "better" if (delta > 0) == higher_is_better else "worse"
    return Difference(
        delta=delta,
        ci_low=delta - half_width,
        ci_high=delta + half_width,
        detectable=half_width,
        margin=margin,
        verdict=verdict,
    )
