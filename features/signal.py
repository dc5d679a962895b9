"""Quick tests of whether a column says anything about the target.

`targets` is always [outputs, rows], as `Targets.values` gives it.
"""

import numpy as np
import pandas as pd

from foldboard.features.targets import Targets
from foldboard.features.task import Task

SAMPLE_ROWS = 20_000
QUANTILE_BINS = 6
WEAK_Z = 3.3  # about one useless column in 500 passes this
# So many weak numbers do a net or a linear model no harm, or one for so many rows if that is more.
HARMLESS_WEAK, ROWS_A_WEAK = 20, 100

# A code's count is a peak at over PEAK times its neighbours', plus PEAK.
PEAK, MANY_CODES, LEAST_PEAKS, LEAST_PEAK_SHARE = 5, 200, 20, 0.005
NEIGHBOURS = 20  # values on each side, from which a value's noise is estimated
JAGGED_Z = 3.5
LEAST_JAGGED_SHARE = 0.002  # of the target's variance; a smooth column's curvature explains less


def column_signal(column: pd.Series, task: Task, labels: np.ndarray) -> float:
    """z for "this typed column alone says something about the labels"."""
    targets = Targets(task, labels).values
    if column.dtype.kind in "iufM":
        return number_signal(column.rank().to_numpy(), targets)
    return level_signal(pd.factorize(column, use_na_sentinel=False)[0], targets)


def level_signal(codes: np.ndarray, targets: np.ndarray) -> float:
    """z for "the target's mean differs by level, or trends with it". Codes are 0..k-1."""
    counts = np.bincount(codes)
    strongest = 0.0
    for target in targets:
        if len(counts) > 1 and (variance := target.var()):
            means = np.bincount(codes, target) / counts
            by_level = _as_z(counts @ (means - target.mean()) ** 2 / variance, len(counts) - 1)
            trend = abs(np.corrcoef(codes, target)[0, 1]) * np.sqrt(len(codes))
            strongest = max(strongest, by_level, trend)
    return _best_of(strongest, len(targets))


def number_signal(values: np.ndarray, targets: np.ndarray) -> float:
    """`level_signal` of a number's quantile bins, with blanks as one more level."""
    step = 1 + len(values) // SAMPLE_ROWS
    values, targets = values[::step], targets[:, ::step]
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    middles = np.cumsum(counts) - counts / 2  # equal values stay together
    bins = np.where(np.isnan(values), QUANTILE_BINS, QUANTILE_BINS * middles[codes] // len(values))
    return level_signal(np.unique(bins, return_inverse=True)[1], targets)


def shrinkages(numbers: dict[str, np.ndarray], targets: np.ndarray) -> dict[str, float]:
    """What to divide each weak number by, so that hundreds of them cannot drown the others.

    They are kept, since they may matter together. More rows can bear more of them.
    """
    harmless = max(HARMLESS_WEAK, targets.shape[1] / ROWS_A_WEAK)
    if len(numbers) <= harmless:
        return {}
    weak = [name for name, values in numbers.items() if number_signal(values, targets) < WEAK_Z]
    return dict.fromkeys(weak, (len(weak) / harmless) ** 0.5) if len(weak) > harmless else {}


def acts_as_category(values: np.ndarray, targets: np.ndarray) -> bool:
    """True for a number whose neighbouring values have unrelated counts or target means."""
    head = values[:SAMPLE_ROWS]
    if len(np.unique(head)) > len(head) / 2:
        return False
    codes, levels = pd.factorize(values, sort=True)
    known = slice(None) if codes.min() >= 0 else codes >= 0
    codes = codes[known]
    counts = np.bincount(codes)
    if _has_peaks(counts) and (levels % 1 == 0).all():
        return True
    repeated = counts > 1
    if repeated.sum() < 4:
        return False
    for target in targets:
        if variance := target.var():
            sums, squares = (np.bincount(codes, w)[repeated] for w in _powers(target[known]))
            chi_squared = _jaggedness(counts[repeated], sums, squares, variance)
            bends = len(sums) - 2
            # Overlapping bends halve the degrees of freedom.
            z = _best_of(_as_z(chi_squared / 2, max(1, bends // 2)), len(targets))
            if z > JAGGED_Z and chi_squared - bends > LEAST_JAGGED_SHARE * len(values):
                return True
    return False


def _powers(target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return target, target * target


def _has_peaks(counts: np.ndarray) -> bool:
    """Whether, among hundreds of codes, many a one is far more common than both its neighbours."""
    peaks = counts[1:-1] > PEAK * np.maximum(counts[:-2], counts[2:]) + PEAK
    enough = max(LEAST_PEAKS, LEAST_PEAK_SHARE * len(counts))
    return len(counts) > MANY_CODES and peaks.sum() > enough


def _jaggedness(
    counts: np.ndarray, sums: np.ndarray, squares: np.ndarray, variance: float
) -> float:
    """Chi-squared for how far each value's target mean is from midway between its neighbours'."""
    means = sums / counts
    bends = means[1:-1] - (means[:-2] + means[2:]) / 2
    # Where a rare class gathers, means are noisier than the whole table's variance says.
    rows, total, total_squares = (
        np.convolve(tally, np.ones(2 * NEIGHBOURS + 1))[NEIGHBOURS + 1 : -NEIGHBOURS - 1]
        for tally in (counts, sums, squares)
    )
    local_variance = np.maximum(total_squares / rows - (total / rows) ** 2, variance)
    noise = local_variance * (1 / counts[1:-1] + (1 / counts[:-2] + 1 / counts[2:]) / 4)
    return float(np.sum(bends**2 / noise))


def _as_z(chi_squared: float, degrees: int) -> float:
    """Wilson and Hilferty's normal approximation. Exact tails underflow, and could not rank."""
    variance = 2 / (9 * degrees)
    return float(((chi_squared / degrees) ** (1 / 3) - 1 + variance) / np.sqrt(variance))


def _best_of(z: float, tests: int) -> float:
    """The z of a single test that is about as surprising as the best of several."""
    return float(np.sqrt(max(max(z, 0) ** 2 - 2 * np.log(tests), 0)))
