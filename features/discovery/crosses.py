"""Find pairs of features whose combinations have target means of their own."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from foldboard.features.feature import Category, FeatureValues
from foldboard.features.residuals import agreement
from foldboard.features.targets import Targets

MOST_CROSSES = 12
MOST_CROSSED = 24  # features, those with the largest effects
MOST_NUMBER_LEVELS = 40
CONFIRMING_Z = 4  # a few hundred pairs are tried
NEWTON_STEPS = 6  # a ridge logistic regression has all but converged by then


def find_crosses(
    values: dict[str, FeatureValues],
    categories: set[str],
    scores: list[dict[str, np.ndarray]],
    targets: Targets,
    rows: np.ndarray,
) -> list[list[str]]:
    """Pairs with a category in them, strongest first, judged on `rows`.

    `scores` has, for each output, one number a feature, from which an additive model is fitted.
    """
    if not categories:
        return []
    found: dict[frozenset[str], tuple[float, list[str]]] = {}
    for its_scores, target in zip(scores, targets.values, strict=False):
        x = np.column_stack([np.ones(len(rows)), *(score[rows] for score in its_scores.values())])
        fit = _logistic_fit if targets.task.has_classes else _linear_fit
        weights, errors = fit(x, target[rows])
        effects = dict(zip(its_scores, np.abs(weights[1:]) * x[:, 1:].std(axis=0), strict=True))
        ranked = sorted(effects, key=lambda name: -effects[name])
        codes = _crossable({name: values[name] for name in ranked}, categories, rows)
        for gain, pair in _confirmed_pairs(codes, categories, errors):
            found[frozenset(pair)] = max((gain, pair), found.get(frozenset(pair), (0, pair)))
    return [pair for _, pair in sorted(found.values(), reverse=True)[:MOST_CROSSES]]


def _logistic_fit(x: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A ridge logistic regression's weights and errors."""
    weights = np.zeros(x.shape[1])
    for _ in range(NEWTON_STEPS):
        chance = expit(x @ weights)
        curvature = (x.T * (chance * (1 - chance))) @ x + np.eye(len(weights))
        weights += np.linalg.solve(curvature, x.T @ (target - chance) - weights)
    return weights, target - expit(x @ weights)


def _linear_fit(x: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A ridge regression's weights and errors."""
    weights = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ target)
    return weights, target - x @ weights


def _crossable(
    values: dict[str, FeatureValues], categories: set[str], rows: np.ndarray
) -> dict[str, np.ndarray]:
    """The codes of the first features whose levels recur."""
    crossable = {}
    for name, column in values.items():
        plain = column.compact().codes if isinstance(column, Category) else column
        codes, levels = pd.factorize(plain[rows], use_na_sentinel=False)
        if len(levels) <= (len(rows) / 2 if name in categories else MOST_NUMBER_LEVELS):
            crossable[name] = codes
        if len(crossable) == MOST_CROSSED:
            break
    return crossable


def _confirmed_pairs(
    codes: dict[str, np.ndarray], categories: set[str], errors: np.ndarray
) -> list[tuple[float, list[str]]]:
    """(gain, pair) where a pair's cells explain more of the errors than its two features do."""
    powers = errors, errors**2, errors**4
    alone = {name: max(0, agreement(column, powers)[0]) for name, column in codes.items()}
    confirmed = []
    for first, second in combinations(codes, 2):
        if first in categories or second in categories:
            cells = pd.factorize(codes[first] * len(errors) + codes[second])[0]
            gain, noise = agreement(cells, powers)
            gain -= alone[first] + alone[second]
            if gain > CONFIRMING_Z * noise:
                confirmed.append((gain, [first, second]))
    return confirmed
