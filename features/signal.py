"""Quick tests of whether a column's levels say anything about the labels."""

import numpy as np

QUIET_Z = 3.3  # about one useless column in 500 passes this


def _as_z(chi_squared: float, degrees: int) -> float:
    """Wilson and Hilferty's normal approximation."""
    spread = 2 / (9 * degrees)
    return float(((chi_squared / degrees) ** (1 / 3) - 1 + spread) / np.sqrt(spread))


def _counts_and_rates(codes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(codes)
    return counts, np.bincount(codes, labels) / counts


def level_signal(codes: np.ndarray, labels: np.ndarray) -> float:
    """z for "the target rate differs by level, or trends with it". Codes are 0..k-1."""
    counts, rates = _counts_and_rates(codes, labels)
    if len(counts) < 2 or labels.var() == 0:
        return 0.0
    by_level = _as_z(counts @ (rates - labels.mean()) ** 2 / labels.var(), len(counts) - 1)
    return max(by_level, abs(np.corrcoef(codes, labels)[0, 1]) * np.sqrt(len(codes)))


def number_signal(values: np.ndarray, labels: np.ndarray) -> float:
    """`level_signal` of a number's sixths, with blanks as one more level."""
    step = 1 + len(values) // 20_000
    values, labels = values[::step], labels[::step]
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    middles = np.cumsum(counts) - counts / 2  # equal values stay together
    sixths = np.where(np.isnan(values), 6, 6 * middles[codes] // len(values))
    return level_signal(np.unique(sixths, return_inverse=True)[1], labels)


def mutings(numbers: dict[str, np.ndarray], labels: np.ndarray) -> dict[str, float]:
    """What to divide each quiet number by, so that hundreds of them cannot drown the others.

    They are kept, since they may matter together. More rows can bear more of them.
    """
    bearable = max(20, len(labels) / 100)
    if len(numbers) <= bearable:
        return {}
    quiet = [name for name, values in numbers.items() if number_signal(values, labels) < QUIET_Z]
    return dict.fromkeys(quiet, (len(quiet) / bearable) ** 0.5) if len(quiet) > bearable else {}


def _lumpy(counts: np.ndarray) -> bool:
    """Among hundreds of codes, many a one is far more common than both of its neighbours."""
    peaks = counts[1:-1] > 5 * np.maximum(counts[:-2], counts[2:]) + 5
    return len(counts) > 200 and peaks.sum() > max(20, 0.005 * len(counts))


def acts_as_category(values: np.ndarray, labels: np.ndarray) -> bool:
    """True for a number whose neighbouring values have unrelated counts or target rates."""
    head = values[:20_000]
    if len(np.unique(head)) > len(head) / 2:
        return False
    known = ~np.isnan(values)
    counts, rates = _counts_and_rates(
        np.unique(values[known], return_inverse=True)[1], labels[known]
    )
    if _lumpy(counts) and (values[known] % 1 == 0).all():
        return True
    counts, rates = counts[counts > 1], rates[counts > 1]
    if len(counts) < 4 or labels.var() == 0:
        return False
    bends = rates[1:-1] - (rates[:-2] + rates[2:]) / 2
    # Where a rare class gathers, rates are noisier than the whole table's variance says.
    nearby = np.convolve(rates * counts, np.ones(41), "full") / np.convolve(
        counts, np.ones(41), "full"
    )
    variance = np.maximum(nearby * (1 - nearby), labels.var())[21:-21]
    noise = variance * (1 / counts[1:-1] + (1 / counts[:-2] + 1 / counts[2:]) / 4)
    chi_squared = float(np.sum(bends**2 / noise))
    # Overlapping bends halve the degrees of freedom. The second test keeps out the curvature
    # that any smooth column shows once there are enough rows.
    surprising = _as_z(chi_squared / 2, max(1, len(bends) // 2)) > 3.5
    return surprising and chi_squared - len(bends) > 0.002 * len(values)
