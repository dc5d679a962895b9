"""Early stopping and temperature scaling, on a member's held-out rows."""

import numpy as np

from foldboard.features.task import Task
from foldboard.models.nets.settings import Plan

TIE_ERRORS = 2  # paired standard errors, within which two epochs' held-out losses are a tie
# Temperature scaling multiplies the logits by one of these. A net is rarely underconfident.
INVERSE_TEMPERATURES = 0.8 ** np.arange(10)


class EarlyStopping:
    """Follows one member's epochs, keeps the best one's weights, and says when to stop."""

    def __init__(self, task: Task, plan: Plan) -> None:
        self._task, self._patience, self._averaged = task, plan.patience, plan.averaging > 0
        self._least = np.array([np.inf])  # each row's loss, in the best epoch
        self._epochs_since_least = 0
        self.weights: list[np.ndarray] = []
        self.inverse_temperature = 1.0
        self.curve: list[float] = []  # the mean loss of each epoch

    def see(self, weights: list[np.ndarray], margins: np.ndarray, response: np.ndarray) -> None:
        """Take an epoch's weights, and the margins [rows, outputs] that they give."""
        losses, factor = calibrated_losses(self._task, margins, response)
        self.curve.append(float(losses.mean()))
        self._epochs_since_least += 1
        if losses.mean() < self._least.mean():
            self._least, self._epochs_since_least = losses, 0
        # Unaveraged weights settle as the rate falls, so a later epoch wins a near tie.
        error = 0 if self._averaged else np.std(losses - self._least) / np.sqrt(len(losses))
        if not self.weights or losses.mean() <= self._least.mean() + TIE_ERRORS * error:
            self.weights, self.inverse_temperature = weights, factor

    @property
    def stops(self) -> bool:
        # Without averaging a plateau is mostly noise, and ends as the rate falls.
        return self._averaged and self._epochs_since_least >= self._patience


def calibrated_losses(
    task: Task, margins: np.ndarray, response: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each row's loss after temperature scaling (Guo and others, 2017), and the factor chosen.

    A net grows overconfident well before it ranks worse, and a factor mends overconfidence.
    """
    least, chosen = task.losses(margins.astype(np.float64), response), 1.0
    for factor in INVERSE_TEMPERATURES[1:] if task.has_classes else ():
        losses = task.losses(factor * margins, response)
        if losses.mean() >= least.mean():
            break  # the loss is convex in the factor
        least, chosen = losses, float(factor)
    return least, chosen
