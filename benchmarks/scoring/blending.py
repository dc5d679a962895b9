"""Combine several models' predictions, [models, rows, outputs]."""

import numpy as np

from foldboard.benchmarks.scoring.scorer import Scorer
from foldboard.features.task import Binary, Multiclass, Regression, Task

# In log likelihood: it decides on a hundred rows, and not on a million. On 15 public tables, 2 to 7
# did best, and 60 cost 1% of the error.
PULL_TO_EQUAL = 7
MOST_STEPS = 30
SMALLEST_STEP = 1e-3  # in a weight
NO_VOTES = 1e-3  # stands for a class's probability of 0: half a vote in a forest of 500 trees
HOPELESS = 100  # times the best member's loss: a regression's member beyond it gets no weight
WILD = 10  # median deviations of the members from their median, for one row


def blend(task: Task, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[rows, outputs]: the weighted mean of the margins. Members without weight have no say."""
    used = weights > 0
    margins = _margins(task, predictions[used])
    if isinstance(task, Regression):
        margins = _tamed(margins)
    return task.inverse_link(np.tensordot(weights[used] / weights.sum(), margins, axes=1))


def fit_weights(task: Task, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[models]: non-negative weights that sum to one, and minimise the task's own loss."""
    if not len(labels):
        return np.full(len(predictions), 1 / len(predictions))
    margins, response = _margins(task, predictions), task.response(labels)
    if isinstance(task, Regression):
        return _regression_weights(task, margins - response[:, None])
    return _newton(task, margins, response)


def cross_fitted(predictions: np.ndarray, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
    """The ensemble [rows, outputs], and weights [folds, models]. No fold has a say in its own."""
    blended, fold_weights = np.full(predictions.shape[1:], np.nan), []
    for fold, rows in enumerate(scorer.fold_rows):
        seen = scorer.rows_to_learn_from(fold)
        fold_weights.append(fit_weights(scorer.task, predictions[:, seen], scorer.labels[seen]))
        blended[rows] = blend(scorer.task, predictions[:, rows], fold_weights[-1])
    return blended, np.array(fold_weights)


def rank_average(predictions: np.ndarray, scorer: Scorer) -> np.ndarray:
    """[rows, 1]: the mean of binary members' ranks within each fold."""
    blended = np.full(predictions.shape[1:], np.nan)
    for rows in scorer.fold_rows:
        blended[rows] = mean_rank(predictions[:, rows])
    return blended


def mean_rank(predictions: np.ndarray) -> np.ndarray:
    """[rows, 1]: the mean of binary members' ranks among these rows, from 0 to 1."""
    ranks = np.array([midranks(member[:, 0]) for member in predictions])
    return (np.full(len(ranks), 1 / len(ranks)) @ ranks)[:, None]


def midranks(values: np.ndarray) -> np.ndarray:
    """Each value's share of the values below it; ties count half."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[codes]


def _margins(task: Task, predictions: np.ndarray) -> np.ndarray:
    if isinstance(task, Multiclass):  # a probability of 0 would be a veto on that class
        predictions = np.where(predictions == 0, NO_VOTES, predictions)
    return task.link(predictions)


def _tamed(margins: np.ndarray) -> np.ndarray:
    """Hold back a member that extrapolates far from all the others on a row."""
    median = np.median(margins, axis=0)
    # Members can agree closely by luck, so a wild one must also be off by the value's own size.
    limit = WILD * np.median(np.abs(margins - median), axis=0) + np.abs(median)
    return np.clip(margins, median - limit, median + limit)


def _regression_weights(task: Regression, residuals: np.ndarray) -> np.ndarray:
    """Fit in units of the best member's error, so that the target's scale changes nothing."""
    zeros = np.zeros(residuals.shape[1])
    losses = np.array([task.losses(member, zeros).mean() for member in residuals])
    usable = losses <= HOPELESS * losses.min()
    weights = usable / usable.sum()
    if losses.min() > 0:
        # In these units the loss is minus the log likelihood of normal or Laplace errors.
        unit = np.sqrt(2 * losses.min()) if task.loss == "squared" else losses.min()
        weights[usable] = _newton(task, residuals[usable] / unit, zeros)
    return weights


def _newton(task: Task, margins: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Minimise the loss plus the pull towards equal weights, by Newton steps."""
    models = len(margins)
    margins = np.ascontiguousarray(margins)
    equal = np.full(models, 1 / models)

    def loss(weights: np.ndarray) -> float:
        fit = task.losses(np.tensordot(weights, margins, axes=1), response).sum()
        return float(fit + PULL_TO_EQUAL * np.sum((weights - equal) ** 2) / 2)

    weights, current = equal, loss(equal)
    for _ in range(MOST_STEPS):
        slope, curvature = _derivatives(task, margins, response, weights)
        slope += PULL_TO_EQUAL * (weights - equal)
        curvature += PULL_TO_EQUAL * np.eye(models)
        # Binary weights are fitted at any sum and scaled afterwards, which keeps the rows' order.
        lowest = _lowest_point(weights, slope, curvature, sum_to_one=not isinstance(task, Binary))
        step = lowest - weights
        while np.abs(step).max() > SMALLEST_STEP and (trial := loss(weights + step)) > current:
            step /= 2
        if np.abs(step).max() <= SMALLEST_STEP:
            break
        weights, current = weights + step, trial
    return weights / weights.sum() if weights.sum() > 0 else equal


def _derivatives(
    task: Task, margins: np.ndarray, response: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The loss's slope [models] and curvature [models, models] in the weights."""
    flat = margins.reshape(len(margins), -1)
    blended = np.tensordot(weights, margins, axes=1)
    if isinstance(task, Regression):
        errors = blended[:, 0] - response
        if task.loss == "squared":
            return 2 * flat @ errors, 2 * flat @ flat.T
        return flat @ np.sign(errors), flat @ flat.T  # the curvature expected of Laplace errors
    chances = task.inverse_link(blended)
    slope = flat @ (chances - task.as_outputs(response)).ravel()
    if isinstance(task, Binary):
        return slope, (flat * (chances * (1 - chances)).ravel()) @ flat.T
    row_means = np.einsum("mro,ro->mr", margins, chances)
    return slope, (flat * chances.ravel()) @ flat.T - row_means @ row_means.T


def _lowest_point(
    weights: np.ndarray, slope: np.ndarray, curvature: np.ndarray, *, sum_to_one: bool
) -> np.ndarray:
    """The non-negative weights that minimise a quadratic, given its derivatives at `weights`."""
    from scipy.optimize import nnls

    root = np.linalg.cholesky(curvature)
    design, wanted = root.T, root.T @ weights - np.linalg.solve(root, slope)
    if sum_to_one:  # as one more equation, which far outweighs the others
        heavy = 1e4 * np.abs(design).max()
        design, wanted = np.vstack([design, np.full(len(weights), heavy)]), np.append(wanted, heavy)
    return nnls(design, wanted)[0]
