"""Search on one half of the rows, confirm on the other, then place thresholds with all of them."""

from collections.abc import Iterator

import lightgbm as lgb
import numpy as np

from foldboard.features.discovery.search import Candidate, Scanner
from foldboard.features.discovery.simplify import simplest
from foldboard.features.discovery.thresholds import (
    WINDOW_ROWS,
    Rows,
    best_cut,
    confirms,
    place,
    spread,
    window,
)
from foldboard.features.folds import stratified_folds
from foldboard.features.matrix import Matrix
from foldboard.features.rules import Rule

LEAST_VALUES = 20  # on fewer, every step between values looks like a jump
LEAST_ROWS = 400
BOTH_WAYS_ROWS = 12_000  # below this, each half is searched in turn
MOST_COLUMNS = 1000
MOST_RULES = 12


def find_rules(
    numbers: dict[str, np.ndarray],
    labels: np.ndarray,
    sample: np.ndarray,
    matrix: Matrix,
    groups: np.ndarray | None,
    seed: int,
) -> list[Rule]:
    """`matrix` and `groups` are those of the rows that `sample` picks."""
    position = {name: i for i, name in enumerate(matrix.names)}
    names = [
        n for n in numbers if n in position and len(np.unique(numbers[n][sample])) >= LEAST_VALUES
    ]
    halves = stratified_folds(labels[sample], 2, seed, groups)
    if (
        len(names) < 2
        or len(sample) < LEAST_ROWS
        or np.bincount(2 * halves + labels[sample], minlength=4).min() < 10
    ):
        return []
    expected, gains = _trees(matrix, labels[sample], halves, seed)
    names = sorted(
        sorted(names, key=lambda name: -gains[0][position[name]])[:MOST_COLUMNS],
        key=position.__getitem__,
    )
    rows = Rows(
        np.array([numbers[name][sample] for name in names], np.float64), labels[sample], expected
    )

    found: dict[Candidate, list[float]] = {}
    for half in (0, 1) if len(sample) < BOTH_WAYS_ROWS else (0,):
        importance = gains[half][[position[name] for name in names]]
        for candidate, confirmed in _confirmed(
            rows[halves == half], rows[halves != half], importance
        ):
            if candidate not in found and _echoes(candidate, found):
                continue
            plainest, thresholds = simplest(candidate, confirmed, rows)
            if thresholds and (plainest in found or not _echoes(plainest, found)):
                found.setdefault(plainest, []).extend(thresholds)
    rules = [
        _final_rule(
            candidate, thresholds, rows, [names[i] for i in candidate.columns], numbers, labels
        )
        for candidate, thresholds in found.items()
    ]
    return [rule for rule in rules if rule.thresholds][:MOST_RULES]


def _echoes(candidate: Candidate, found: dict[Candidate, list[float]]) -> bool:
    return any(len(set(candidate.columns) & set(other.columns)) > 1 for other in found)


def _confirmed(
    searched: Rows, held_out: Rows, importance: np.ndarray
) -> Iterator[tuple[Candidate, list[float]]]:
    typical = np.nan_to_num(np.nanmedian(searched.x[:, :20_000], axis=1))
    scanner = Scanner(
        np.where(np.isnan(searched.x), typical[:, None], searched.x),
        searched.labels,
        searched.expected,
    )
    for candidate in scanner.shortlist(importance):
        rough = [threshold for strength, threshold in scanner.jumps(candidate) if strength > 6]
        placed = [place(candidate.value(searched.x), searched, threshold) for threshold in rough]
        if confirmed := [
            threshold for threshold in placed if confirms(candidate, held_out, threshold)
        ]:
            yield candidate, confirmed


def _trees(
    matrix: Matrix, labels: np.ndarray, halves: np.ndarray, seed: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each row's probability from the other half, and each feature's gain in each half."""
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
        stop = lgb.early_stopping(5, verbose=False)
        trees = lgb.train(
            settings,
            table.subset(fit.tolist()),
            60,
            [table.subset(other.tolist())],
            callbacks=[stop],
        )
        expected[other] = trees.predict(matrix.values[other], num_threads=1)
        gains.append(trees.feature_importance("gain"))
    return expected, gains


def _final_rule(
    candidate: Candidate,
    thresholds: list[float],
    sample: Rows,
    columns: list[str],
    numbers: dict[str, np.ndarray],
    labels: np.ndarray,
) -> Rule:
    rule = Rule(candidate.operation, columns, [float(f"{w:.5g}") for w in candidate.weights])
    value = rule.value(numbers)
    sampled = rule.value(
        {name: sample.x[i] for name, i in zip(columns, candidate.columns, strict=True)}
    )
    width = spread(sampled)
    for threshold in sorted(place(sampled, sample, rough) for rough in thresholds):
        if len(labels) > len(sampled):  # the rows outside the sample sharpen it further
            near = window(value, threshold, 0.05 * width, 60 * len(labels) // len(sampled))
            cut = best_cut(value[near], labels[near], np.ones(len(near))) if len(near) else None
            threshold = cut[1] if cut else threshold
        near = window(value, threshold, 0.2 * width, WINDOW_ROWS)
        sides = [labels[near][side] for side in (value[near] <= threshold, value[near] > threshold)]
        if min(map(len, sides)) and all(threshold > t + 0.15 * width for t in rule.thresholds):
            rule.thresholds.append(threshold)
            rule.steps.append([float(side.mean()) for side in sides])
    return rule
