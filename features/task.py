"""What is predicted: two classes, several classes or a number.

Labels are [rows]: a class's number, counted from 0, or the number itself. Predictions are
[rows, outputs]. Margins have the same shape, on the scale where models add up their evidence.
"""

from typing import ClassVar, Literal

import msgspec
import numpy as np

TaskName = Literal["binary", "multiclass", "regression"]
TASK_NAMES: tuple[TaskName, ...] = ("binary", "multiclass", "regression")

CONFIDENT = 0.98  # a teacher's probability, from which a test row is pseudo-labelled
LEAST_PROBABILITY = 1e-9  # keeps logarithms finite
LARGEST_MARGIN = 700  # float64's exponential overflows soon after
REGRESSION_STRATA = 10  # each fold gets its share of each tenth of the target


class _Task(msgspec.Struct, frozen=True, tag_field="task"):
    name: ClassVar[TaskName]
    has_classes: ClassVar[bool] = True

    @property
    def outputs(self) -> int:
        return 1

    def response(self, labels: np.ndarray) -> np.ndarray:
        """The labels as features and models are fitted to them."""
        return labels

    def as_outputs(self, labels: np.ndarray) -> np.ndarray:
        """[rows, outputs]: 1 for a row's own class and 0 for the others, or its number."""
        return labels.astype(np.float64)[:, None]

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """[rows]: small whole numbers, which every fold should hold in equal shares."""
        return labels

    def average(self, predictions: np.ndarray) -> np.ndarray:
        """The mean of several fits' predictions, [fits, rows, outputs]."""
        return np.mean(predictions, axis=0)

    def check(self, predictions: np.ndarray) -> None:
        """Raise `ValueError` unless these can be this task's predictions."""
        if np.isnan(predictions).any():
            raise ValueError("predicted NaN")
        if self.has_classes and (predictions.min() < 0 or predictions.max() > 1):
            raise ValueError("predicted values outside 0 to 1, so not probabilities")
        if np.isinf(predictions).any():
            raise ValueError("predicted an infinite value")


class Binary(_Task, frozen=True, tag="binary"):
    """One output, the probability of label 1."""

    name: ClassVar[TaskName] = "binary"

    @property
    def classes(self) -> int:
        return 2

    def link(self, predictions: np.ndarray) -> np.ndarray:
        """Predictions to margins: the log odds."""
        chances = np.clip(predictions, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return np.log(chances / (1 - chances))

    def inverse_link(self, margins: np.ndarray) -> np.ndarray:
        """Margins to predictions, in float64: float32 ties near 1, and ties cost AUC."""
        margins = np.clip(margins.astype(np.float64), -LARGEST_MARGIN, LARGEST_MARGIN)
        return 1 / (1 + np.exp(-margins))

    def losses(self, margins: np.ndarray, response: np.ndarray) -> np.ndarray:
        """[rows]: the log loss."""
        return np.logaddexp(0, margins[:, 0]) - response * margins[:, 0]

    def pseudo_labels(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows a teacher is sure of, and the labels that it gives those."""
        confident = np.abs(predictions[:, 0] - 0.5) >= CONFIDENT - 0.5
        return confident, (predictions[confident, 0] > 0.5).astype(np.int8)


class Multiclass(_Task, frozen=True, tag="multiclass"):
    """An output a class; a row's probabilities sum to one."""

    name: ClassVar[TaskName] = "multiclass"
    classes: int

    @property
    def outputs(self) -> int:
        return self.classes

    def as_outputs(self, labels: np.ndarray) -> np.ndarray:
        return np.eye(self.classes)[labels]

    def link(self, predictions: np.ndarray) -> np.ndarray:
        """Predictions to margins: the logarithms."""
        return np.log(np.maximum(predictions, LEAST_PROBABILITY))

    def inverse_link(self, margins: np.ndarray) -> np.ndarray:
        """Margins to predictions: the softmax."""
        odds = np.exp(margins.astype(np.float64) - margins.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def losses(self, margins: np.ndarray, response: np.ndarray) -> np.ndarray:
        """[rows]: the log loss."""
        return np.logaddexp.reduce(margins, axis=1) - margins[np.arange(len(margins)), response]

    def pseudo_labels(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows a teacher is sure of, and the labels that it gives those."""
        confident = predictions.max(axis=1) >= CONFIDENT
        return confident, predictions[confident].argmax(axis=1).astype(np.int16)


class Regression(_Task, frozen=True, tag="regression"):
    """One output, the number itself."""

    name: ClassVar[TaskName] = "regression"
    has_classes: ClassVar[bool] = False
    logarithmic: bool = False  # models are fitted to log(1 + label), as RMSLE asks
    loss: Literal["squared", "absolute"] = "squared"  # absolute gives the median, as MAE asks

    def response(self, labels: np.ndarray) -> np.ndarray:
        return self.link(labels)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        below = np.searchsorted(np.sort(labels), labels)
        return np.unique(below * REGRESSION_STRATA // len(labels), return_inverse=True)[1]

    def average(self, predictions: np.ndarray) -> np.ndarray:
        return self.inverse_link(np.mean(self.link(np.asarray(predictions)), axis=0))

    def link(self, predictions: np.ndarray) -> np.ndarray:
        """Predictions to margins, which are on the scale of `response`."""
        return np.log1p(np.maximum(predictions, 0)) if self.logarithmic else predictions

    def inverse_link(self, margins: np.ndarray) -> np.ndarray:
        """Margins to predictions."""
        margins = margins.astype(np.float64)
        return np.expm1(np.clip(margins, 0, LARGEST_MARGIN)) if self.logarithmic else margins

    def losses(self, margins: np.ndarray, response: np.ndarray) -> np.ndarray:
        """[rows]: the squared or absolute error."""
        errors = margins[:, 0] - response
        return errors**2 if self.loss == "squared" else np.abs(errors)


Task = Binary | Multiclass | Regression
