"""What the runner asks of a model."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Literal

import numpy as np

from features.matrix import Form, Matrix

Preset = Literal["default", "writeup"]


class Model(ABC):
    """Trains on one thread, repeats for a seed, and never sees the scored rows' labels."""

    form: Form = "dense"

    def __init__(self, *, seed: int, preset: Preset, settings: dict[str, Any]) -> None:
        self.seed = seed
        self.preset = preset
        self.settings = settings  # typed inline by the user; they override the defaults
        self.history: dict[str, list[float]] = {}  # for the report's learning curve

    @abstractmethod
    def fit(self, rows: Matrix, labels: np.ndarray) -> None: ...

    @abstractmethod
    def predict(self, rows: Matrix) -> np.ndarray:
        """[rows]: the probability of the positive class."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def load(self, folder: Path) -> None: ...


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """In float64: float32 probabilities tie near 1, and ties cost AUC."""
    return 1 / (1 + np.exp(-np.clip(logits.astype(np.float64), -700, 700)))
