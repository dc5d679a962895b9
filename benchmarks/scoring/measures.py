"""The arithmetic of the metrics: a value, and each row's influence on it.

A row's influence is its share of the value's sampling error, so the squares sum to the variance.
Measures of predictions take labels [rows] and predictions [rows, outputs]. Measures of decided
classes take a confusion matrix [true, decided], and give the influence of one row of each cell.
"""

import numpy as np

Measured = tuple[float, np.ndarray]

SMALLEST_PROBABILITY = np.finfo(np.float64).eps  # where scikit-learn's log loss clips


def mean_of(values: np.ndarray) -> Measured:
    """The mean of one value a row."""
    mean = float(values.mean())
    return mean, (values - mean) / len(values)


def placements(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's share of the other class that it is rightly ordered against (DeLong)."""
    codes = np.unique(scores, return_inverse=True)[1]
    positives, negatives = np.bincount(codes, labels), np.bincount(codes, 1 - labels)
    negatives_below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    positives_below = (np.cumsum(positives) - positives / 2) / positives.sum()
    return np.where(labels == 1, negatives_below[codes], 1 - positives_below[codes])


def auc(labels: np.ndarray, predictions: np.ndarray) -> Measured:
    """The share of pairs of a positive and a negative row in the right order; ties count half."""
    placed = placements(predictions[:, 0], labels)
    value = float(placed[labels == 1].mean())
    class_sizes = np.bincount(labels)
    # Centring on the rows' own AUC uses up a row of each class.
    scale = np.sqrt(class_sizes * np.maximum(class_sizes - 1, 1))
    return value, (placed - value) / scale[labels]


def auc_against_the_rest(labels: np.ndarray, predictions: np.ndarray) -> Measured:
    """The mean of each class's AUC against all others, over the classes that occur."""
    classes = np.unique(labels)
    value, influence = 0.0, np.zeros(len(labels))
    for label in classes:
        class_auc, class_influence = auc((labels == label).astype(np.int8), predictions[:, [label]])
        value += class_auc
        influence += class_influence
    return value / len(classes), influence / len(classes)


def average_precision(labels: np.ndarray, predictions: np.ndarray) -> Measured:
    """The mean, over the positive rows, of the precision at a cut just below each."""
    cut = np.unique(-predictions[:, 0], return_inverse=True)[1]  # 0 is the highest
    positives_at, flagged = np.bincount(cut, labels), np.cumsum(np.bincount(cut))
    precision = np.cumsum(positives_at) / flagged
    recall_gained = positives_at / positives_at.sum()
    value = float(recall_gained @ precision)

    def from_own_cut_down(values: np.ndarray) -> np.ndarray:
        return np.cumsum(values[::-1])[::-1][cut]

    as_a_positive = labels * (precision[cut] - value) / positives_at.sum()
    raises_precision = labels * from_own_cut_down(recall_gained / flagged)
    dilutes_precision = from_own_cut_down(recall_gained * precision / flagged)
    return value, as_a_positive + raises_precision - dilutes_precision


def log_loss(labels: np.ndarray, predictions: np.ndarray) -> Measured:
    """Minus the mean logarithm of the true class's probability."""
    if predictions.shape[1] == 1:
        of_true_class = np.where(labels == 1, predictions[:, 0], 1 - predictions[:, 0])
    else:
        of_true_class = predictions[np.arange(len(labels)), labels]
    return mean_of(-np.log(np.clip(of_true_class, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)))


def mean_squared_error(labels: np.ndarray, predictions: np.ndarray) -> Measured:
    """For probabilities, this is the Brier score."""
    return mean_of((predictions[:, 0] - labels) ** 2)


def rmse(labels: np.ndarray, predictions: np.ndarray) -> Measured:
    """The root of the mean squared error."""
    squared, influence = mean_squared_error(labels, predictions)
    root = float(np.sqrt(squared))
    return root, influence / (2 * root) if root > 0 else influence


def rmsle(labels: np.ndarray, predictions: np.ndarray) -> Measured:
    """The RMSE of log(1 + value); a negative prediction counts as zero."""
    return rmse(np.log1p(labels), np.log1p(np.maximum(predictions, 0)))


def mae(labels: np.ndarray, predictions: np.ndarray) -> Measured:
    """The mean absolute error."""
    return mean_of(np.abs(predictions[:, 0] - labels))


def r2(labels: np.ndarray, predictions: np.ndarray) -> Measured:
    """The share of the labels' variance that the predictions explain."""
    squared, squared_influence = mean_squared_error(labels, predictions)
    variance, variance_influence = mean_of((labels - labels.mean()) ** 2)
    unexplained = squared / variance
    return 1 - unexplained, (unexplained * variance_influence - squared_influence) / variance


def map_at(labels: np.ndarray, predictions: np.ndarray, top: int) -> Measured:
    """The mean of one over the true class's rank, or of 0 where it is not in the `top`."""
    own = predictions[np.arange(len(labels)), labels][:, None]
    listed_earlier = np.arange(predictions.shape[1]) < labels[:, None]
    rank = 1 + np.sum((predictions > own) | ((predictions == own) & listed_earlier), axis=1)
    return mean_of(np.where(rank <= top, 1 / rank, 0))


def confusion_matrix(labels: np.ndarray, decided: np.ndarray, classes: int) -> np.ndarray:
    """[true, decided]: the number of rows."""
    cells = labels.astype(np.intp) * classes + decided
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes).astype(np.float64)


def accuracy(confusion: np.ndarray) -> Measured:
    """The share of rows that get their own class."""
    value = float(np.trace(confusion) / confusion.sum())
    return value, (np.eye(len(confusion)) - value) / confusion.sum()


def balanced_accuracy(confusion: np.ndarray) -> Measured:
    """The mean recall of the classes that occur."""
    true = confusion.sum(axis=1)
    classes, sizes = np.count_nonzero(true), np.where(true > 0, true, 1)
    recall = np.diag(confusion) / sizes
    # Centring on a class's own recall uses up one of its rows.
    scale = classes * np.sqrt(sizes * np.maximum(sizes - 1, 1))
    return float(recall.sum() / classes), (np.eye(len(true)) - recall[:, None]) / scale[:, None]


def _weighted_f1(confusion: np.ndarray, class_weights: np.ndarray) -> Measured:
    true_or_decided = confusion.sum(axis=1) + confusion.sum(axis=0)
    sizes = np.where(true_or_decided > 0, true_or_decided, 1)
    class_f1 = 2 * np.diag(confusion) / sizes
    hit, size = 2 * class_weights / sizes, class_weights * class_f1 / sizes
    return float(class_weights @ class_f1), np.diag(hit) - size[:, None] - size[None, :]


def f1(confusion: np.ndarray) -> Measured:
    """The harmonic mean of the positive class's precision and recall."""
    return _weighted_f1(confusion, np.array([0.0, 1.0]))


def macro_f1(confusion: np.ndarray) -> Measured:
    """The mean F1 of the classes that occur or are decided on."""
    occurs = confusion.sum(axis=1) + confusion.sum(axis=0) > 0
    return _weighted_f1(confusion, occurs / occurs.sum())


def mcc(confusion: np.ndarray) -> Measured:
    """Matthews' coefficient: the correlation of the true and the decided class, of two."""
    true, decided = confusion.sum(axis=1), confusion.sum(axis=0)
    if not (true.all() and decided.all()):
        return 0.0, np.zeros((2, 2))
    signs = np.array([-1, 1])
    true_standardised = (signs * np.sqrt(true[::-1] / true))[:, None]
    decided_standardised = (signs * np.sqrt(decided[::-1] / decided))[None, :]
    product = true_standardised * decided_standardised
    value = float(np.clip(np.sum(confusion * product) / confusion.sum(), -1, 1))
    spread = (true_standardised**2 + decided_standardised**2) / 2
    return value, (product - value * spread) / confusion.sum()


def quadratic_kappa(confusion: np.ndarray) -> Measured:
    """One minus the squared distance of true and decided class, over what chance would give."""
    shares, positions = confusion / confusion.sum(), np.arange(len(confusion))
    true, decided = shares.sum(axis=1), shares.sum(axis=0)
    distance = (positions[:, None] - positions[None, :]) ** 2
    observed, by_chance = np.sum(shares * distance), true @ distance @ decided
    if by_chance == 0:
        return 0.0, np.zeros_like(shares)
    ratio = float(observed / by_chance)
    chance_influence = (distance @ decided)[:, None] + (true @ distance)[None, :] - 2 * by_chance
    influence = (ratio * chance_influence - (distance - observed)) / by_chance
    return 1 - ratio, influence / confusion.sum()
