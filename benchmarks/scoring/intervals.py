"""The interval of one score. docs/method.md explains each step."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, expit, logit, ndtri, stdtrit

from foldboard.benchmarks.scoring.metrics import Metric

ALPHA = 0.05
# In standard errors from chance: a model has learnt mostly noise up to the first, and hardly any
# from the second. Set by simulation of linear models with weak signals.
MOSTLY_NOISE, HARDLY_NOISE = 4, 7
UNLIKE_FOLDS = 0.01  # the level at which folds differ by more than their rows explain
# From a mean's skewness to how far its interval is stretched on the worse side. The squares of
# 1,000 normal errors give 0.09. Set so that RMSE covers with t(3) or lognormal errors.
SKEWNESS, STRETCH = (0.1, 0.45), (1, 4)
LARGEST_LOG_RATIO = 5  # of an interval's end to the error itself; keeps the end finite


@dataclass(frozen=True)
class Variance:
    """An estimate of a variance, and how well it is known."""

    value: float
    degrees: float  # of freedom

    def half_width(self, alpha: float = ALPHA) -> float:
        """Of Student's two-sided interval."""
        return float(stdtrit(self.degrees, 1 - alpha / 2) * np.sqrt(self.value))


def sum_of_squares(influence: np.ndarray) -> float:
    """Summed in float64, whatever the influences are stored as."""
    return float(np.einsum("i,i", influence, influence, dtype=np.float64))


def from_influence(influence: np.ndarray, most_degrees: float) -> Variance:
    """The variance that independent units show. The fewer carry it, the less well it is known."""
    variance = sum_of_squares(influence)
    if variance == 0:
        return Variance(0.0, most_degrees)
    unevenness = sum_of_squares(influence**2 / variance) - 1 / len(influence)
    satterthwaite = 2 / unevenness if unevenness > 0 else most_degrees
    return Variance(variance, min(most_degrees, satterthwaite))


def from_folds(fold_scores: np.ndarray) -> Variance:
    """The variance of the folds' mean, as their own scatter shows it."""
    folds = len(fold_scores)
    if folds == 1:
        return Variance(0.0, 1)
    return Variance(float(fold_scores.var(ddof=1)) / folds, folds - 1)


def folds_are_unlike(folds: Variance, units: Variance) -> bool:
    """Whether the folds scatter by more than their units explain."""
    return bool(folds.value * folds.degrees > units.value * chdtri(folds.degrees, UNLIKE_FOLDS))


def variance_near_chance(gain: float, variance: float) -> float:
    """What to add to a score's variance, given its gain over chance and that gain's variance.

    A model that has learnt mostly noise scores by pairs of rows that happen to agree. Each pair
    counts twice, once in each row's fold, which doubles the gain's variance.
    """
    if variance == 0:
        return 0.0
    standard_errors = abs(gain) / np.sqrt(variance)
    return variance * float(np.interp(standard_errors, [MOSTLY_NOISE, HARDLY_NOISE], [1, 0]))


def heavy_tail_end(metric: Metric, value: float, influence: np.ndarray) -> float:
    """How bad an unbounded metric may be, where a few large errors suggest larger unseen ones."""
    if np.isfinite(metric.worst) or (standard_error := np.sqrt(sum_of_squares(influence))) == 0:
        return value
    worse = np.sign(metric.worst)
    standardised = worse * influence / standard_error
    stretch = np.interp(standardised**2 @ standardised, SKEWNESS, STRETCH)
    return float(value + worse * stretch * ndtri(1 - ALPHA / 2) * standard_error)


def around(metric: Metric, value: float, half_width: float, units: float) -> tuple[float, float]:
    """The interval's ends, laid out on a scale on which they stay within the metric's range."""
    error, span = metric.error(value), metric.error(metric.worst)
    sides = np.array([-1.0, 1.0])
    if half_width == 0 and 0 < error < span:
        return value, value
    if np.isinf(span):
        log_ratio = min(half_width / error, LARGEST_LOG_RATIO) if error > 0 else 0
        errors = error * np.exp(sides * log_ratio)
    elif 0 < error < span:
        share = error / span
        errors = span * expit(logit(share) + sides * half_width / (error * (1 - share)))
    else:  # every unit was right, or none; the rule of three bounds how many others there are
        errors = np.clip(error + sides * span * min(0.5, 3 / units), 0, span)
    ends = metric.perfect + np.sign(metric.worst - metric.perfect) * errors
    return float(ends.min()), float(ends.max())
