"""The standardised target that models are fitted to, whatever its unit and offset."""

import msgspec
import numpy as np

from foldboard.features.task import Regression, Task


class TargetScale(msgspec.Struct, frozen=True):
    """A number's centre and spread. The default changes nothing, and is what classes get.

    Libraries hold labels in float32 and compare gains with fixed tolerances, so they learn
    nothing from a target of 1e-6, or of 1e9 plus noise.
    """

    centre: float = 0
    spread: float = 1

    @classmethod
    def of(cls, task: Task, labels: np.ndarray, *, centred: bool = True) -> TargetScale:
        """The median and the typical error of a constant. `centred=False` keeps zero at zero."""
        if not isinstance(task, Regression):
            return cls()
        median = np.median(labels)
        spread = np.std(labels) if task.loss == "squared" else np.mean(np.abs(labels - median))
        return cls(float(median) if centred else 0, float(spread) or 1)

    def standardise(self, labels: np.ndarray) -> np.ndarray:
        return labels if self == TargetScale() else (labels - self.centre) / self.spread

    def restore(self, margins: np.ndarray) -> np.ndarray:
        """Standardised margins on the scale of the labels, in float64."""
        return margins.astype(np.float64) * self.spread + self.centre
