"""Find pairs of columns whose combinations have target rates of their own."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

MOST_CROSSES = 12
MOST_CROSSED = 24  # columns
MOST_NUMBER_LEVELS = 40
CONFIRMING_Z = 4


def find_crosses(
    values: dict[str, np.ndarray | pd.Categorical],
    categories: set[str],
    scores: dict[str, np.ndarray],
    labels: np.ndarray,
) -> list[list[str]]:
    """Each pair has a category in it. `scores` is one number a column, for an additive fit."""
    if not categories:
        return []
    x = np.column_stack([np.ones(len(labels)), *scores.values()])
    weights = np.zeros(x.shape[1])
    for _ in range(6):  # Newton steps of a ridge logistic regression
        chance = expit(x @ weights)
        curvature = (x.T * (chance * (1 - chance))) @ x + np.eye(len(weights))
        weights += np.linalg.solve(curvature, x.T @ (labels - chance) - weights)
    errors = labels - expit(x @ weights)

    effects = dict(zip(scores, np.abs(weights[1:]) * x[:, 1:].std(axis=0), strict=True))
    codes = {}
    for name in sorted(scores, key=lambda name: -effects[name]):
        column, levels = pd.factorize(values[name], use_na_sentinel=False)
        if len(levels) <= (len(labels) / 2 if name in categories else MOST_NUMBER_LEVELS):
            codes[name] = column
        if len(codes) == MOST_CROSSED:
            break

    def gain(cells: np.ndarray) -> tuple[float, float]:
        """How far rows of one cell err the same way, and what chance would give."""
        sums, squares, fourths = (np.bincount(cells, e) for e in (errors, errors**2, errors**4))
        shrunk = 1 / (np.bincount(cells) + 5)
        total = float((sums**2 - squares) @ shrunk)
        return total, float(np.sqrt(2 * abs((squares**2 - fourths) @ shrunk**2))) + 1e-12

    alone = {name: max(0, gain(column)[0]) for name, column in codes.items()}
    found = []
    for first, second in combinations(codes, 2):
        if {first, second} & categories:
            total, noise = gain(pd.factorize(codes[first] * len(labels) + codes[second])[0])
            total -= alone[first] + alone[second]
            if total > CONFIRMING_Z * noise:
                found.append((total, [first, second]))
    return [pair for _, pair in sorted(found, reverse=True)[:MOST_CROSSES]]
