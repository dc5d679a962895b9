"""Combine several models' predictions."""

from typing import Literal

import numpy as np
from scipy.special import expit, logit

from foldboard.benchmarks.scoring.statistics import Scorer, midranks

Scale = Literal["probability", "logit", "rank"]
PULL_TO_EQUAL = 20  # in log likelihood: it decides on a hundred rows, and not on a million


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, 1e-9, 1 - 1e-9))


def blend(predictions: np.ndarray, weights: np.ndarray, scale: Scale) -> np.ndarray:
    """[models, rows] to their weighted mean on that scale, from 0 to 1."""
    if scale == "rank":
        predictions = np.array([midranks(row) for row in predictions])
    weights = weights / weights.sum()
    return expit(weights @ _logits(predictions)) if scale == "logit" else weights @ predictions


def fit_weights(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Non-negative weights of the logits that fit best, by Newton steps; they sum to one."""
    from scipy.optimize import nnls

    logits, count = _logits(predictions), len(predictions)
    pull = PULL_TO_EQUAL * np.eye(count)

    def loss(weights: np.ndarray) -> float:
        margin = weights @ logits
        fit = np.sum(np.logaddexp(0, margin) - labels * margin)
        return float(fit + PULL_TO_EQUAL * np.sum((weights - 1 / count) ** 2) / 2)

    weights = np.full(count, 1 / count)
    current = loss(weights)
    for _ in range(30):
        chance = expit(weights @ logits)
        slope = logits @ (chance - labels) + pull @ (weights - 1 / count)
        curvature = (logits * (chance * (1 - chance))) @ logits.T + pull
        root = np.linalg.cholesky(curvature)
        step = nnls(root.T, root.T @ weights - np.linalg.solve(root, slope))[0] - weights
        while np.abs(step).max() > 1e-3 and (trial := loss(weights + step)) > current:
            step /= 2
        if np.abs(step).max() <= 1e-3:
            break
        weights, current = weights + step, trial
    return weights / weights.sum() if weights.sum() > 0 else np.full(count, 1 / count)


def cross_fitted(predictions: np.ndarray, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
    """The ensemble, and [folds, models] weights. No fold has a say in its own."""
    blended, all_weights = np.full(predictions.shape[1], np.nan), []
    for fold, rows in enumerate(scorer.fold_rows):
        others = scorer.fold_rows[:fold] + (
            [] if scorer.in_time_order else scorer.fold_rows[fold + 1 :]
        )
        seen = np.concatenate([rows[:0], *others])
        all_weights.append(fit_weights(predictions[:, seen], scorer.labels[seen]))
        blended[rows] = blend(predictions[:, rows], all_weights[-1], "logit")
    return blended, np.array(all_weights)


def rank_average(predictions: np.ndarray, scorer: Scorer) -> np.ndarray:
    blended = np.full(predictions.shape[1], np.nan)
    for rows in scorer.fold_rows:
        blended[rows] = blend(predictions[:, rows], np.ones(len(predictions)), "rank")
    return blended
