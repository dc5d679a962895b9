"""From probabilities to classes: a threshold for two classes, or a weight for each of several."""

import msgspec
import numpy as np

from foldboard.benchmarks.scoring.measures import confusion_matrix
from foldboard.benchmarks.scoring.metrics import Metric
from foldboard.features.task import Task

QUANTILES_A_CLASS = 50  # candidate thresholds; a step moves a class's recall by 2%
RARITY_POWERS = (0.25, 0.5, 0.75, 1.0)  # 1 gives the best balanced accuracy, if calibrated
LEAST_GAIN = 0.01  # of the error; for less, the plain decision is as good
# In standard errors. The best of many candidates nearly always shows some gain by luck.
CLEAR_GAIN = 2.5


class Decision(msgspec.Struct, frozen=True):
    """How a saved model picks labels. The default is the cut at 0.5, or the likeliest class."""

    threshold: float = 0.5  # a binary probability above it is positive
    class_weights: tuple[float, ...] = ()  # multiply a multiclass row's probabilities

    def classes(self, predictions: np.ndarray, top: int = 1) -> np.ndarray:
        """[rows, top]: class numbers, the first choice first."""
        if predictions.shape[1] == 1:
            positive = predictions[:, 0] > self.threshold
            return np.column_stack([positive, ~positive][:top]).astype(np.intp)
        weighted = predictions * self.class_weights if self.class_weights else predictions
        if top == 1:
            return weighted.argmax(axis=1)[:, None]
        return np.argsort(-weighted, axis=1, kind="stable")[:, :top]


def fit_decision(
    task: Task, metric: Metric, labels: np.ndarray, predictions: np.ndarray
) -> Decision:
    """The decision that suits the metric on these rows.

    The candidate that scores best on the labels is partly luck. So this takes the one that would
    be best if the probabilities were true, unless the labels clearly speak for another.
    """
    binary = task.outputs == 1
    if metric.of_confusion is None or not (binary or metric.weighs_classes):
        return Decision()
    if not len(labels) or labels.min() == labels.max():
        return Decision()
    candidates, expected, observed = (_thresholds if binary else _weightings)(labels, predictions)
    expected_values = np.array([metric.of_confusion(confusion)[0] for confusion in expected])
    observed_values = np.array([metric.of_confusion(confusion)[0] for confusion in observed])

    gain = expected_values.max() - expected_values[0]
    worthwhile = gain > LEAST_GAIN * (metric.perfect - expected_values[0])
    if_calibrated = candidates[expected_values.argmax() if worthwhile else 0]
    by_labels = candidates[observed_values.argmax()]

    best, best_influence = metric.measure(labels, by_labels.classes(predictions)[:, 0])
    value, influence = metric.measure(labels, if_calibrated.classes(predictions)[:, 0])
    standard_error = np.linalg.norm(best_influence - influence)
    return by_labels if best - value > CLEAR_GAIN * standard_error else if_calibrated


# The candidates, the plain decision first, and the confusion matrix of each: as expected from the
# probabilities, and as observed on the labels.
Candidates = tuple[list[Decision], np.ndarray, np.ndarray]


def _thresholds(labels: np.ndarray, predictions: np.ndarray) -> Candidates:
    chances = predictions[:, 0]
    levels = np.linspace(0, 1, QUANTILES_A_CLASS + 1)
    quantiles = np.unique([np.quantile(chances[labels == label], levels) for label in (0, 1)])
    below_all = np.nextafter(quantiles[0], -np.inf)
    cuts = np.unique([0.5, below_all, *(quantiles[1:] + quantiles[:-1]) / 2])
    cuts_passed = np.searchsorted(cuts, chances)
    nearest_first = np.argsort(np.abs(cuts - 0.5), kind="stable")  # a tie goes to the plainer cut

    def confusions(positive: np.ndarray) -> np.ndarray:
        """[cuts, true, decided], where a row counts as `positive` of a positive row."""
        shares = (1 - positive, positive)
        counts = [np.bincount(cuts_passed, share, len(cuts) + 1) for share in shares]
        below = np.cumsum(counts, axis=1).T  # [cuts + 1, true]
        return np.stack([below[:-1], below[-1] - below[:-1]], axis=-1)[nearest_first]

    candidates = [Decision(threshold=cut) for cut in cuts[nearest_first].tolist()]
    return candidates, confusions(np.clip(chances, 0, 1)), confusions(labels)


def _weightings(labels: np.ndarray, predictions: np.ndarray) -> Candidates:
    classes = predictions.shape[1]
    sizes = np.bincount(labels, minlength=classes)
    rarity = sizes.max() / np.where(sizes > 0, sizes, sizes.max())
    weighted = [Decision(class_weights=tuple((rarity**power).tolist())) for power in RARITY_POWERS]
    candidates, expected, observed = [Decision(), *weighted], [], []
    for candidate in candidates:
        decided = candidate.classes(predictions)[:, 0]
        expected.append([np.bincount(decided, chances, classes) for chances in predictions.T])
        observed.append(confusion_matrix(labels, decided, classes))
    return candidates, np.array(expected), np.array(observed)
