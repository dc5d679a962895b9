"""A small matrix with a known signal, and labels of each task for it."""

import numpy as np

from foldboard.features.matrix import BOTH, LEFT, RIGHT, Matrix
from foldboard.features.task import Binary, Multiclass, Regression
from foldboard.models.registry import adapter_of

TASKS = {"binary": Binary(), "multiclass": Multiclass(3), "regression": Regression()}


def matrix(values, form="tree"):
    """Four numbers and a category of three levels, which the dense form takes as a number."""
    levels = np.array([0, 0, 0, 0, 0 if form == "dense" else 3])
    branches = np.array([LEFT, RIGHT, LEFT, RIGHT, BOTH])
    return Matrix(values, list("abcde"), levels, branches, np.arange(5))


def sample(task, rows=400, seed=0):
    """Values and labels. The first two numbers and the category carry the signal."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 5)).astype(np.float32)
    values[:, 4] = rng.integers(0, 3, rows)
    signal = 2 * values[:, 0] - values[:, 1] + values[:, 4] - 1 + rng.normal(0, 0.5, rows)
    if not task.has_classes:
        return values, signal
    return values, np.digitize(signal, [0] if task.outputs == 1 else [-1, 1])


def fitted(name, task, rows, labels, settings=None, *, seed=0, trial=True):
    model = adapter_of(name)(task, settings or {}, seed=seed, trial=trial)
    model.fit(rows, labels)
    return model
