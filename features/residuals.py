"""A small tree model, whose errors are searched for what it missed, and a test on those errors."""

from typing import NamedTuple

import numpy as np

from foldboard.features.levels import PRIOR_ROWS

ROUNDS, PATIENCE = 60, 5
ROWS_A_LEAF, LEAST_LEAVES, MOST_LEAVES = 1000, 6, 31
# Quick and coarse: the trees only have to take out the plain effects.
SETTINGS = {
    "learning_rate": 0.2,
    "max_bin": 127,
    "lambda_l2": 5,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


class TreeFit(NamedTuple):
    expected: np.ndarray  # [rows]: by the trees of the other half
    gains: np.ndarray  # [halves, features]


def fit_halves(
    values: np.ndarray, target: np.ndarray, halves: np.ndarray, *, is_rate: bool, seed: int
) -> TreeFit:
    """Fit each half of the rows, and predict the other."""
    import lightgbm as lgb

    settings = SETTINGS | {
        "objective": "binary" if is_rate else "regression",
        "num_leaves": int(np.clip(len(target) // ROWS_A_LEAF, LEAST_LEAVES, MOST_LEAVES)),
        "seed": seed,
    }
    table = lgb.Dataset(values, target, params=settings)
    expected, gains = np.empty(len(target)), []
    for half in (0, 1):
        fit, other = np.flatnonzero(halves == half), np.flatnonzero(halves != half)
        trees = lgb.train(
            settings,
            table.subset(fit.tolist()),
            ROUNDS,
            [table.subset(other.tolist())],
            callbacks=[lgb.early_stopping(PATIENCE, verbose=False)],
        )
        expected[other] = trees.predict(values[other], num_threads=1)
        gains.append(trees.feature_importance("gain"))
    return TreeFit(expected, np.array(gains))


def agreement(cells: np.ndarray, powers: tuple[np.ndarray, ...]) -> tuple[float, float]:
    """How far rows of one cell err the same way, and its standard deviation by chance.

    `cells` is [rows] of codes, and `powers` the errors to the first, second and fourth.
    """
    sums, squares, fourths = (np.bincount(cells, power) for power in powers)
    shrunk = 1 / (np.bincount(cells) + PRIOR_ROWS)
    variance = 2 * abs((squares**2 - fourths) @ shrunk**2)
    return float((sums**2 - squares) @ shrunk), float(np.sqrt(variance)) + 1e-12
