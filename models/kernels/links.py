"""From labels to the numbers that a Gaussian process fits, and from its means to margins."""

import warnings
from typing import Self

import msgspec
import numpy as np

from foldboard.features.task import Regression, Task
from foldboard.models.linear import class_weights, linear_margins

LEAST_SHARE = 0.03  # a lower mean says no more than that the class is unlikely
QUANTILES = 257


class Link(msgspec.Struct, frozen=True):
    """Classes are fitted as indicators. A median is fitted on ranks, which outliers cannot pull."""

    centres: list[float]  # [outputs]
    spread: float
    quantiles: list[float] = []  # of the labels, under the absolute loss
    calibration: list[list[float]] = []  # a logistic regression on `_evidence`, for classes

    @classmethod
    def fit(cls, task: Task, labels: np.ndarray) -> tuple[Self, np.ndarray]:
        """The link, not yet calibrated, and the standardised targets, [rows, outputs]."""
        targets, quantiles = task.as_outputs(labels), []
        if isinstance(task, Regression) and task.loss == "absolute":
            from scipy.stats import rankdata

            targets = (rankdata(targets, axis=0) - 0.5) / len(labels)
            quantiles = np.quantile(labels, np.linspace(0, 1, QUANTILES)).tolist()
        centres, spread = targets.mean(axis=0), float(np.sqrt(targets.var(axis=0).mean())) or 1.0
        standardised = ((targets - centres) / spread).astype(np.float32)
        return cls(centres.tolist(), spread, quantiles), standardised

    def calibrated(self, held_out: np.ndarray, labels: np.ndarray) -> Self:
        """With the probabilities that training rows' held-out means turned out to deserve."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        evidence, outputs = self._evidence(held_out.astype(np.float64)), len(self.centres)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            weights = class_weights(LogisticRegression(), evidence, labels, outputs)
        return msgspec.structs.replace(self, calibration=weights.tolist())

    def margins(self, means: np.ndarray) -> np.ndarray:
        """[rows, outputs]"""
        if self.calibration:
            return linear_margins(self._evidence(means), np.array(self.calibration))
        restored = means * self.spread + self.centres
        if self.quantiles:
            return np.interp(restored, np.linspace(0, 1, len(self.quantiles)), self.quantiles)
        return restored

    def _evidence(self, means: np.ndarray) -> np.ndarray:
        """The means and, of more than two classes, the logarithm of each one's share."""
        if means.shape[1] == 1:
            return means  # so that calibration keeps the rows' order
        shares = means * self.spread + self.centres
        return np.hstack([means, np.log(shares.clip(LEAST_SHARE, 1))])
