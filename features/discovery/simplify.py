"""Of the forms that draw much the same boundary, take the plainest that fits as well."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from foldboard.features.discovery.search import Candidate, nudged
from foldboard.features.discovery.thresholds import WINDOW_ROWS, Rows, best_cut, doubt, spread, window

AS_GOOD = 0.9  # of the best form's gain, for a plainer one to replace it


def simplest(
    candidate: Candidate, thresholds: list[float], rows: Rows
) -> tuple[Candidate, list[float]]:
    """No thresholds come back when one column alone does as well."""
    value = candidate.value(rows.x)
    bands = [rows[window(value, t, 0.4 * spread(value), 2 * WINDOW_ROWS)] for t in thresholds]

    def fit(form: Candidate) -> tuple[float, list[float]]:
        cuts = []
        for band in bands:
            value = np.nan_to_num(form.value(band.x), posinf=1e38, neginf=-1e38)
            order = np.argsort(value)
            cuts.append(best_cut(value[order], band.labels[order], doubt(band.expected[order])))
        return sum(cut[0] for cut in cuts if cut), [cut[1] for cut in cuts if cut]

    best = fit(candidate)
    for factor in (1.1, 1.05, 1.02, 1.01, 1.005, 1.002, 1.001) if candidate.fitted else ():
        for _ in range(4):
            result, trial = max(
                ((fit(c), c) for c in nudged(candidate, factor)), key=lambda t: t[0][0]
            )
            if result[0] <= best[0]:
                break
            best, candidate = result, trial
    for form in _plainer(candidate):
        result = fit(form)
        if result[0] > (0.6 if _alike(form, candidate, rows) else AS_GOOD) * best[0]:
            return (form, []) if len(form.columns) == 1 else simplest(form, result[1], rows)
    if candidate.operation == "ratio":
        return _right_way_up(candidate, best[1], rows)
    return candidate, best[1]


def _alike(first: Candidate, second: Candidate, rows: Rows) -> bool:
    """Two temperatures in kelvin have a ratio that orders rows just as their difference does."""
    if len(second.columns) > 2 or second.fitted:
        return False
    ranks = [rankdata(np.nan_to_num(form.value(rows.x[:, :5000]))) for form in (first, second)]
    return bool(abs(np.corrcoef(ranks)[0, 1]) > 0.995)


def _plainer(candidate: Candidate) -> Iterator[Candidate]:
    columns = candidate.columns
    yield from (Candidate("sum", (column,), (1.0,)) for column in columns)
    if len(columns) == 3:
        for i in range(3):
            weights = np.delete(candidate.weights, i)
            yield Candidate(
                "sum", columns[:i] + columns[i + 1 :], tuple((weights / weights[0]).tolist())
            )
        if candidate.fitted:
            yield Candidate("sum", columns, tuple(np.sign(candidate.weights).tolist()))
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
    ratio: Candidate, thresholds: list[float], rows: Rows
) -> tuple[Candidate, list[float]]:
    """`a / b > t` and `b / a < 1 / t` have one boundary, but differ where a sign changes."""
    near_zero = 0.03 * spread(ratio.value(rows.x))  # there it is a cut on the numerator alone
    thresholds = [threshold for threshold in thresholds if abs(threshold) > near_zero]
    inverse = Candidate("ratio", ratio.columns[::-1]), [1 / threshold for threshold in thresholds]
    forms = sorted([(ratio, thresholds), inverse], key=lambda form: form[0].columns)

    def explained(form: tuple[Candidate, list[float]]) -> float:
        cells = np.searchsorted(np.sort(form[1]), form[0].value(rows.x))
        sums = np.bincount(cells, rows.labels - rows.labels.mean())
        return float(np.sum(sums**2 / np.maximum(np.bincount(cells), 1)))

    return forms[int(explained(forms[1]) > 1.01 * explained(forms[0]))]
