"""The one test of gaps between scores. docs/method.md explains each step.

benchmarks/studies/verdicts.py measures its false alarms, coverage and power.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr

from foldboard.benchmarks.records import Difference, Verdict
from foldboard.benchmarks.scoring.intervals import ALPHA, Variance

DEFAULT_MARGIN = 0.01  # of the better score's error
# A row also trains the other folds' models. In simulation, that made a gap's true variance
# 0.9 to 1.6 times what the units show.
SHARED_TRAINING = 1.3
# This quantile of a variance from a few folds is near its mean, and ignores one unstable model.
TYPICAL = 0.6
# Where the folds scatter as the units predict, that counts for this many more degrees of freedom.
# Set on the study's design runs: more gains little power, and covers less with noisy nets.
AGREEMENT_DEGREES = 4


@dataclass(frozen=True)
class Gap:
    """One score minus another, and two estimates of its variance."""

    delta: float
    by_units: Variance  # precise, but blind to training noise
    by_folds: Variance  # holds training noise too, but rests on a few numbers
    margin: float


def judge(
    gaps: Sequence[Gap], *, higher_is_better: bool, unseen: int = 0, least_alpha: float = 0.0
) -> list[Difference]:
    """Intervals and verdicts for gaps that are looked at together, with `unseen` others.

    The gaps that are not yet confirmed share `ALPHA`, until no more get confirmed (Holm).
    """
    variances = _candidate_variances(gaps)
    sizes = np.abs([gap.delta for gap in gaps])
    unconfirmed = len(gaps)
    while True:
        alpha = max(ALPHA / max(unconfirmed + unseen, 1), least_alpha)
        half_widths = [max(variance.half_width(alpha) for variance in own) for own in variances]
        left = int(np.sum(sizes <= half_widths))
        if left >= unconfirmed:
            break
        unconfirmed = left
    return [
        _difference(gap, half_width, higher_is_better)
        for gap, half_width in zip(gaps, half_widths, strict=True)
    ]


@cache
def tukey_alpha(rows: int) -> float:
    """The level for each pair at which a board of equal rows has a false alarm at `ALPHA`."""
    if rows <= 2:
        return ALPHA
    # scipy.stats has the distribution of this range, but takes half a second to import.
    lowest, ranges = np.linspace(-8, 8, 321), np.linspace(2, 9, 351)
    density = np.exp(-(lowest**2) / 2) / np.sqrt(2 * np.pi)
    others_within = (ndtr(lowest + ranges[:, None]) - ndtr(lowest)) ** (rows - 1)
    all_within = rows * np.trapezoid(density * others_within, lowest)
    critical_range = np.interp(1 - ALPHA, all_within, ranges)
    return float(2 * ndtr(-critical_range / np.sqrt(2)))


def _candidate_variances(gaps: Sequence[Gap]) -> list[tuple[Variance, Variance]]:
    """For each gap, its own variance, and the one it has if it is as noisy as the typical gap."""
    ratios = [gap.by_folds.value / gap.by_units.value for gap in gaps if gap.by_units.value > 0]
    ratio = max(float(np.quantile(ratios or [0.0], TYPICAL)), np.finfo(float).eps)
    independent_gaps = np.sqrt(len(gaps))  # the pairs of a board share their rows
    candidates = []
    for gap in gaps:
        units, folds = gap.by_units, gap.by_folds
        own = Variance(max(SHARED_TRAINING * units.value, folds.value), units.degrees)
        degrees = folds.degrees * independent_gaps + AGREEMENT_DEGREES / ratio**2
        if units.value > 0:
            candidates.append((own, Variance(ratio * units.value, degrees)))
        else:  # such as two constant predictions
            candidates.append((own, folds))
    return candidates


def _difference(gap: Gap, half_width: float, higher_is_better: bool) -> Difference:
    """The verdict follows from the interval and the margin alone."""
    verdict: Verdict
    if abs(gap.delta) + half_width <= gap.margin:
        verdict = "tied"
    elif abs(gap.delta) <= half_width:
        verdict = "unclear"
    else:
        verdict = "better" if (gap.delta > 0) == higher_is_better else "worse"
    return Difference(
        delta=gap.delta,
        ci_low=gap.delta - half_width,
        ci_high=gap.delta + half_width,
        detectable=half_width,
        margin=gap.margin,
        verdict=verdict,
    )
