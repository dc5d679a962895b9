"""What the runner asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from foldboard.features.matrix import Form, Matrix
from foldboard.features.task import TASK_NAMES, Task, TaskName

Settings = Mapping[str, Any]  # as the user typed them; they override the defaults
Files = dict[str, bytes]  # a fitted model, by file name
# As scikit-learn's RandomizedSearchCV takes it: a list or a SciPy distribution a setting.
SearchSpace = Mapping[str, Any]


@dataclass(frozen=True)
class TableSize:
    rows: int
    columns: int
    outputs: int
    has_classes: bool = True


@dataclass(frozen=True, kw_only=True)
class Description:
    """What a model needs and can do. Reading it imports none of its libraries."""

    libraries: tuple[str, ...]  # distributions, whose versions are in its jobs' keys
    imports: tuple[str, ...]  # modules that a worker loads before it starts the clock
    form: Form
    tasks: tuple[TaskName, ...] = TASK_NAMES
    is_baseline: bool = False  # too weak for a blend of equal weights
    is_default_student: bool = False  # the `pseudo` variant trains it again
    uses_branches: Callable[[Settings], bool] = lambda _: False
    # Why `--models all` leaves it out on a table of this size; None where it pays its way.
    too_costly: Callable[[TableSize], str | None] = lambda _: None
    search_space: Callable[[TableSize], SearchSpace] | None = None


class History(msgspec.Struct):
    """A net's learning curve, a value an epoch."""

    rate: list[float] = []
    loss: list[float] = []
    held_out_loss: list[float] = []


class Model(ABC):
    """Trains on one thread, repeats for a seed, and never sees the scored rows' labels.

    A loaded model predicts in the caller's process, from several threads at once.
    """

    def __init__(self, task: Task, settings: Settings, *, seed: int, trial: bool = False) -> None:
        """A `trial` only ranks settings against others, so it may average fewer members."""
        self.task, self.settings, self.seed, self.trial = task, settings, seed, trial
        self.history: History | None = None

    def check_settings(self) -> None:  # noqa: B027  (a model may have none to check)
        """Raise `InputError` for a setting that is unknown, out of range or not honoured."""

    @abstractmethod
    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        """Learn [rows] labels, which are as `task.response` gives them."""

    @abstractmethod
    def predict(self, rows: Matrix) -> np.ndarray:
        """[rows, outputs] in float64, as `task.inverse_link` gives them."""

    @abstractmethod
    def save(self) -> Files: ...

    @abstractmethod
    def load(self, files: Files) -> None: ...
