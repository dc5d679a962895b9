"""Search on one half of the rows, confirm on the other, then place thresholds with all of them."""

from dataclasses import dataclass

import lightgbm as lgb
import numpy as np

from features.discovery.search import Candidate, Scanner, nudged
from features.folds import stratified_folds
from features.matrix import Matrix
from features.rules import Rule

LEAST_VALUES = 20  # on fewer, every step between values looks like a jump
LEAST_ROWS = 400
MOST_COLUMNS = 1000
MOST_RULES = 12
CONFIRMING_Z = 3.7
AS_GOOD = 0.93  # of a fitted sum's gain, for a plainer one to replace it
WINDOW_ROWS = 1500  # on each side of a threshold, at most


@dataclass(frozen=True)
class Rows:
    x: np.ndarray  # [columns, rows]
    labels: np.ndarray
    expected: np.ndarray  # by trees that did not see the row

    def __getitem__(self, chosen: np.ndarray) -> "Rows":
        return Rows(np.ascontiguousarray(self.x[:, chosen]), self.labels[chosen], self.expected[chosen])


def find_rules(
    numbers: dict[str, np.ndarray], labels: np.ndarray, sample: np.ndarray, matrix: Matrix, groups: np.ndarray | None, seed: int
) -> list[Rule]:
    """`matrix` and `groups` are those of the rows that `sample` picks."""
    names = [n for n in numbers if n in matrix.names and len(np.unique(numbers[n][sample[:5000]])) >= LEAST_VALUES]
    halves = stratified_folds(labels[sample], 2, seed, groups)
    if len(names) < 2 or len(sample) < LEAST_ROWS or np.bincount(2 * halves + labels[sample], minlength=4).min() < 10:
        return []
    expected, gains = _trees(matrix, labels[sample], halves, seed)
    position = {name: i for i, name in enumerate(matrix.names)}
    names = sorted(sorted(names, key=lambda name: -gains[position[name]])[:MOST_COLUMNS], key=position.__getitem__)
    x = np.array([numbers[name][sample] for name in names], np.float64)
    everything = Rows(x, labels[sample], expected)
    searched, held_out = everything[halves == 0], everything[halves == 1]
    filled = np.where(np.isnan(searched.x), np.nanmedian(x[:, :20_000], axis=1)[:, None], searched.x)
    scanner = Scanner(np.nan_to_num(filled), searched.labels, searched.expected)

    rules: list[Rule] = []
    for candidate in scanner.shortlist(gains[[position[name] for name in names]]):
        columns = [names[i] for i in candidate.columns]
        if len(rules) == MOST_RULES or any(len(set(columns) & set(rule.columns)) > 1 for rule in rules):
            continue
        rough = [threshold for strength, threshold in scanner.jumps(candidate) if strength > 8]
        placed = [_place(candidate.value(searched.x), searched, threshold)[1] for threshold in rough]
        confirmed = [threshold for threshold in placed if _confirms(candidate, held_out, threshold)]
        if confirmed and candidate.fitted:
            candidate, confirmed = _polished(candidate, confirmed, everything)
        elif confirmed and candidate.operation == "ratio":
            candidate, confirmed = _right_way_up(candidate, confirmed, everything)
        if confirmed and len(candidate.columns) > 1:
            columns = [names[i] for i in candidate.columns]
            rules.append(_final_rule(candidate, confirmed, everything, columns, numbers, labels))
    return rules


def _trees(matrix: Matrix, labels: np.ndarray, halves: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's probability from the other half, and each feature's gain in the searched half."""
    settings = {
        "objective": "binary",
        "learning_rate": 0.2,
        "num_leaves": int(np.clip(len(labels) // 1000, 6, 31)),
        "max_bin": 127,
        "lambda_l2": 5,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    table = lgb.Dataset(matrix.values, labels, params=settings)
    expected, gains = np.empty(len(labels)), []
    for half in (0, 1):
        fit, other = np.flatnonzero(halves == half), np.flatnonzero(halves != half)
        stop = [lgb.early_stopping(5, verbose=False)]
        trees = lgb.train(settings, table.subset(fit.tolist()), 60, [table.subset(other.tolist())], callbacks=stop)
        expected[other] = trees.predict(matrix.values[other], num_threads=1)
        gains.append(trees.feature_importance("gain"))
    return expected, gains[0]


def _spread(value: np.ndarray) -> float:
    low, high = np.nanquantile(np.where(np.isfinite(value), value, np.nan)[:20_000], [0.1, 0.9])
    return float(high - low) / 2.5


def _window(value: np.ndarray, threshold: float, reach: float, most: int) -> np.ndarray:
    """Rows within `reach` of the threshold, in order of value: up to `most` on each side."""
    near = np.flatnonzero(np.abs(value - threshold) <= reach)
    near = near[np.argsort(value[near], kind="stable")]
    middle = int(np.searchsorted(value[near], threshold, side="right"))
    return near[max(0, middle - most) : middle + most]


def _doubt(expected: np.ndarray) -> np.ndarray:
    """A rule shows in the rows that other columns leave undecided."""
    return expected * (1 - expected) + 0.01


def _best_cut(value: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float] | None:
    """For sorted values: (the share of squared error removed, the cut that removes most)."""
    left = np.cumsum(weights)[:-1]
    possible = np.diff(value) > 1e-9 * np.abs(value[1:])  # equal but for rounding is equal
    if not possible.any():
        return None
    centred = labels - np.average(labels, weights=weights)
    gains = possible * np.cumsum(weights * centred)[:-1] ** 2 * (1 / left + 1 / (weights.sum() - left))
    cut = int(gains.argmax())
    return float(gains[cut]), float(value[cut] + value[cut + 1]) / 2


def _place(value: np.ndarray, rows: Rows, threshold: float) -> tuple[float, float]:
    near = _window(value, threshold, 0.4 * _spread(value), WINDOW_ROWS)
    cut = _best_cut(value[near], rows.labels[near], _doubt(rows.expected[near])) if len(near) else None
    return cut or (0.0, threshold)


def _confirms(candidate: Candidate, rows: Rows, threshold: float) -> bool:
    """A line on each side of the threshold must show a real break, not a steep slope."""
    value = candidate.value(rows.x)
    near = _window(value, threshold, 0.7 * _spread(value), WINDOW_ROWS)
    above = value[near] > threshold
    if min(above.sum(), (~above).sum()) < 6:
        return False
    labels, weights = rows.labels[near].astype(float), _doubt(rows.expected[near])
    distance = (value[near] - threshold) / np.ptp(value[near])
    design = np.column_stack([above, np.ones(len(near)), distance, above * distance])
    jump, error = _first_coefficient(design, labels, weights)
    plain = np.average(labels[above], weights=weights[above]) - np.average(labels[~above], weights=weights[~above])
    if abs(jump) < CONFIRMING_Z * error or jump * plain < 0.6 * plain**2 or abs(jump) < 0.05:
        return False
    # It must also say something that the trees, cutting one column at a time, did not.
    gain, error = _first_coefficient(np.column_stack([design[:, :3], rows.expected[near]]), labels, weights)
    return bool(gain * np.sign(jump) > 2.5 * error)


def _first_coefficient(design: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """By weighted least squares, with its sandwich standard error."""
    solver = np.linalg.pinv((design.T * weights) @ design) @ (design.T * weights)
    residuals = labels - design @ (solver @ labels)
    return float(solver[0] @ labels), float(np.sqrt(solver[0] ** 2 @ (residuals**2 + 0.03)))


def _final_rule(
    candidate: Candidate, thresholds: list[float], sample: Rows, columns: list[str], numbers: dict[str, np.ndarray], labels: np.ndarray
) -> Rule:
    rule = Rule(candidate.operation, columns, [float(f"{w:.5g}") for w in candidate.weights])
    value = rule.value(numbers)
    sampled = rule.value({name: sample.x[i] for name, i in zip(columns, candidate.columns, strict=True)})
    spread = _spread(sampled)
    for threshold in sorted(_place(sampled, sample, rough)[1] for rough in thresholds):
        if len(labels) > len(sampled):  # the rows outside the sample sharpen it further
            near = _window(value, threshold, 0.05 * spread, 60 * len(labels) // len(sampled))
            cut = _best_cut(value[near], labels[near], np.ones(len(near))) if len(near) else None
            threshold = cut[1] if cut else threshold
        near = _window(value, threshold, 0.2 * spread, WINDOW_ROWS)
        sides = [labels[near][side] for side in (value[near] <= threshold, value[near] > threshold)]
        if min(map(len, sides)) and all(threshold > t + 0.05 * spread for t in rule.thresholds):
            rule.thresholds.append(threshold)
            rule.steps.append([float(side.mean()) for side in sides])
    return rule


def _polished(candidate: Candidate, thresholds: list[float], rows: Rows) -> tuple[Candidate, list[float]]:
    """Fit the weights finely, on the rows near the thresholds; prefer plain ones if as good."""
    value = candidate.value(rows.x)
    bands = [rows[_window(value, t, 0.3 * _spread(value), 2 * WINDOW_ROWS)] for t in thresholds]

    def fit(trial: Candidate) -> tuple[float, list[float]]:
        cuts = []
        for band, threshold in zip(bands, thresholds, strict=True):
            value = trial.value(band.x)
            order = np.argsort(value)
            cuts.append(_best_cut(value[order], band.labels[order], _doubt(band.expected[order])) or (0, threshold))
        return sum(gain for gain, _ in cuts), [cut for _, cut in cuts]

    best = fit(candidate)
    for factor in (1.1, 1.05, 1.02, 1.01, 1.005, 1.002, 1.001):
        for _ in range(4):
            result, trial = max(((fit(c), c) for c in nudged(candidate, factor)), key=lambda t: t[0][0])
            if result[0] <= best[0]:
                break
            best, candidate = result, trial
    for i in range(len(candidate.columns)):  # a term that changes nothing goes
        weights = np.delete(candidate.weights, i)
        columns = tuple(np.delete(candidate.columns, i).tolist())
        shorter = Candidate("sum", columns, tuple((weights / weights[0]).tolist()))
        if (result := fit(shorter))[0] > AS_GOOD * best[0]:
            return _polished(shorter, result[1], rows) if len(columns) > 1 else (shorter, [])
    plain = Candidate("sum", candidate.columns, tuple(np.sign(candidate.weights).tolist()))
    if np.allclose(plain.weights, candidate.weights, rtol=0.3) and (result := fit(plain))[0] > AS_GOOD * best[0]:
        return plain, result[1]
    return candidate, best[1]


def _right_way_up(ratio: Candidate, thresholds: list[float], rows: Rows) -> tuple[Candidate, list[float]]:
    """`a / b > t` and `b / a < 1 / t` have one boundary, but differ where a sign changes."""
    near_zero = 0.03 * _spread(ratio.value(rows.x))  # there it is a cut on the numerator alone
    thresholds = [threshold for threshold in thresholds if abs(threshold) > near_zero]
    inverse = Candidate("ratio", ratio.columns[::-1]), [1 / threshold for threshold in thresholds]
    forms = sorted([(ratio, thresholds), inverse], key=lambda form: form[0].columns)

    def explained(form: tuple[Candidate, list[float]]) -> float:
        cells = np.searchsorted(np.sort(form[1]), form[0].value(rows.x))
        sums = np.bincount(cells, rows.labels - rows.labels.mean())
        return float(np.sum(sums**2 / np.maximum(np.bincount(cells), 1)))

    return forms[int(explained(forms[1]) > 1.01 * explained(forms[0]))]
