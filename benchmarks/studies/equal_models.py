"""Simulated tables, and cheap trained models that are truly equal on them.

Each family fits nine models to a fold: eight equal ones, and a last one that also lacks the bonus
column. It returns their margins, [models, scored rows].
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

EQUAL_MODELS = 8  # as many as there are interchangeable columns
BONUS = EQUAL_MODELS  # the position of the bonus column, and of the model that lacks it
SLOPE, INTERACTION, INTERCEPT = 0.45, 0.2, -0.8  # an AUC near 0.78, and a third positive
GROUP_ROWS = 10

TREES = {"objective": "binary", "num_leaves": 8, "learning_rate": 0.5, "max_bin": 15}
TREE_ROUNDS = 12
HIDDEN_UNITS, NET_STEPS, NET_BATCH, NET_RATE = 12, 80, 128, 1.5

Family = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Simulated:
    columns: np.ndarray  # [rows, 9]
    labels: np.ndarray
    groups: np.ndarray | None


def simulate(rows: int, bonus_slope: float, grouped: bool, rng: np.random.Generator) -> Simulated:
    """A table whose first eight columns matter alike. A group shares half of their variance."""
    columns = rng.standard_normal((rows, BONUS + 1), np.float32)
    noise, groups = rng.logistic(size=rows), None
    if grouped:
        groups = np.arange(rows) // GROUP_ROWS
        shared = rng.standard_normal((groups[-1] + 1, BONUS + 2), np.float32)[groups]
        columns, noise = (columns + shared[:, :-1]) * 0.5**0.5, noise + shared[:, -1]
    alike = columns[:, :BONUS]
    effects = SLOPE * alike + INTERACTION * alike * np.roll(alike, 1, axis=1)
    log_odds = INTERCEPT + effects.sum(axis=1) + bonus_slope * columns[:, BONUS]
    return Simulated(columns, (log_odds + noise > 0).astype(np.int8), groups)


def _columns_seen() -> np.ndarray:
    """[models, columns]: each model lacks one of the interchangeable columns."""
    seen = ~np.eye(BONUS + 1, dtype=bool)
    seen[BONUS, EQUAL_MODELS - 1] = False
    return seen


def linear(
    training: np.ndarray, labels: np.ndarray, scored: np.ndarray, _: np.random.Generator
) -> np.ndarray:
    """Least squares; each model lacks another column."""
    centred = training - training.mean(axis=0)
    gram, moments = centred.T @ centred, labels @ centred
    slopes = np.zeros((BONUS + 1, BONUS + 1))
    for model, seen in enumerate(_columns_seen()):
        slopes[model, seen] = np.linalg.solve(gram[seen][:, seen], moments[seen])
    return slopes @ scored.T


def trees(
    training: np.ndarray, labels: np.ndarray, scored: np.ndarray, _: np.random.Generator
) -> np.ndarray:
    """A small LightGBM; each model lacks another column."""
    import lightgbm

    settings = TREES | {"verbose": -1, "num_threads": 1, "force_col_wise": True}
    binned = lightgbm.Dataset(training, labels, params=settings)
    boosters = [
        lightgbm.train(
            settings | {"feature_contri": seen.astype(int).tolist()}, binned, TREE_ROUNDS
        )
        for seen in _columns_seen()
    ]
    return np.array([model.predict(scored, raw_score=True, num_threads=1) for model in boosters])


def nets(
    training: np.ndarray, labels: np.ndarray, scored: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """One hidden layer, by SGD; the models differ only in their first weights and their batches."""
    models = BONUS + 1
    training, scored = (np.insert(rows, BONUS + 1, 1, axis=1) for rows in (training, scored))
    seen = np.ones((models, BONUS + 2, 1), np.float32)
    seen[BONUS, BONUS] = 0
    hidden = seen * rng.standard_normal((models, BONUS + 2, HIDDEN_UNITS), np.float32) / 4
    output = rng.standard_normal((models, HIDDEN_UNITS, 1), np.float32) / 4
    for step in range(NET_STEPS):
        picked = rng.integers(len(labels), size=(models, NET_BATCH))
        batch = training[picked]  # [models, batch, columns]
        active = np.maximum(batch @ hidden, 0)
        errors = 1 / (1 + np.exp(-active @ output)) - labels[picked][..., None]
        errors *= NET_RATE * (1 - step / NET_STEPS) / NET_BATCH
        hidden -= seen * (batch.mT @ (errors * output.mT * (active > 0)))
        output -= active.mT @ errors
    return (np.maximum(scored @ hidden, 0) @ output)[..., 0]
