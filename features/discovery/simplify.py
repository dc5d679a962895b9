"""Of the forms that draw much the same boundary, take the plainest that fits as well."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldboard.features.discovery.candidates import Candidate, Sample
from foldboard.features.discovery.thresholds import (
    PLACING_DISTANCE,
    WINDOW_ROWS,
    best_cut,
    spread,
    window,
)
from foldboard.features.rules import LARGEST

AS_GOOD = 0.9  # of the best form's gain, for a plainer one to replace it
AS_GOOD_IF_ALIKE = 0.6
ALIKE_CORRELATION = 0.995  # Spearman's
ALIKE_ROWS = 5000
TUNING_FACTORS = (1.1, 1.05, 1.02, 1.01, 1.005, 1.002, 1.001)
TUNING_STEPS = 4  # with each factor
NEAR_ZERO = 0.03  # spreads; there a ratio's threshold is a cut on the numerator alone
INVERTING_GAIN = 1.01  # the columns' own order wins a near tie


class Fitted(NamedTuple):
    candidate: Candidate
    gain: float
    thresholds: list[float]


def simplest(
    candidate: Candidate, thresholds: list[float], sample: Sample
) -> tuple[Candidate, list[float]]:
    """The plainest form and its thresholds; none when one column alone does as well."""
    value = candidate.value(sample.x)
    distance = PLACING_DISTANCE * spread(value)
    bands = [sample[window(value, t, distance, 2 * WINDOW_ROWS)] for t in thresholds]
    best = _fit(candidate, bands)
    if candidate.is_fitted:
        best = _tuned(best, bands)
    for form in _plainer(best.candidate):
        plainer = _fit(form, bands)
        alike = _alike(form, best.candidate, sample)
        if plainer.gain > (AS_GOOD_IF_ALIKE if alike else AS_GOOD) * best.gain:
            if len(form.columns) == 1:
                return form, []
            return simplest(form, plainer.thresholds, sample)
    if candidate.operation == "ratio":
        return _right_way_up(candidate, best.thresholds, sample)
    return best.candidate, best.thresholds


def _fit(form: Candidate, bands: list[Sample]) -> Fitted:
    """The form's best cut in each band of rows around a threshold."""
    cuts = []
    for band in bands:
        value = np.nan_to_num(form.value(band.x), posinf=LARGEST, neginf=-LARGEST)
        order = np.argsort(value)
        if cut := best_cut(value[order], band.target[order], band.weights(order)):
            cuts.append(cut)
    return Fitted(form, sum(cut.gain for cut in cuts), [cut.threshold for cut in cuts])


def _tuned(best: Fitted, bands: list[Sample]) -> Fitted:
    """The sum after hill climbing on its weights, in ever smaller steps."""
    for factor in TUNING_FACTORS:
        for _ in range(TUNING_STEPS):
            trials = (_fit(form, bands) for form in best.candidate.neighbours(factor))
            trial = max(trials, key=lambda fitted: fitted.gain)
            if trial.gain <= best.gain:
                break
            best = trial
    return best


def _alike(plainer: Candidate, other: Candidate, sample: Sample) -> bool:
    """Whether both order the rows alike, as the ratio and difference of two kelvin readings do."""
    if len(other.columns) > 2 or other.is_fitted:
        return False
    x = sample.x[:, :ALIKE_ROWS]
    values = pd.DataFrame(np.nan_to_num([plainer.value(x), other.value(x)]).T)
    return bool(abs(values.rank().corr().to_numpy()[0, 1]) > ALIKE_CORRELATION)


def _plainer(candidate: Candidate) -> Iterator[Candidate]:
    """The plainer forms of the same columns, plainest first."""
    columns = candidate.columns
    yield from (Candidate("sum", (column,), (1.0,)) for column in columns)
    if len(columns) == 3:
        for i in range(3):
            others = columns[:i] + columns[i + 1 :]
            yield Candidate.weighted_sum(others, np.delete(candidate.weights, i))
        if candidate.is_fitted:
            yield Candidate.weighted_sum(columns, np.sign(candidate.weights))
    else:
        pair = tuple(sorted(columns))
        forms = [
            Candidate("sum", pair, (1.0, 1.0)),
            Candidate("sum", pair, (1.0, -1.0)),
            Candidate("product", pair),
            Candidate("ratio", pair),
        ]
        yield from (form for form in forms if form.complexity < candidate.complexity)


def _right_way_up(
    ratio: Candidate, thresholds: list[float], sample: Sample
) -> tuple[Candidate, list[float]]:
    """The ratio or its inverse, whichever explains more.

    `a / b > t` and `b / a < 1 / t` have one boundary, but differ where a sign changes.
    """
    near_zero = NEAR_ZERO * spread(ratio.value(sample.x))
    thresholds = [threshold for threshold in thresholds if abs(threshold) > near_zero]
    inverse = Candidate("ratio", ratio.columns[::-1]), [1 / threshold for threshold in thresholds]
    in_order, swapped = sorted([(ratio, thresholds), inverse], key=lambda form: form[0].columns)
    better = _explained(*swapped, sample) > INVERTING_GAIN * _explained(*in_order, sample)
    return swapped if better else in_order


def _explained(form: Candidate, thresholds: list[float], sample: Sample) -> float:
    """The target's sum of squares between the thresholds' steps."""
    steps = np.searchsorted(np.sort(thresholds), form.value(sample.x))
    sums = np.bincount(steps, sample.target - sample.target.mean())
    return float(np.sum(sums**2 / np.maximum(np.bincount(steps), 1)))
