"""Predict with fitted models, a block of rows at a time. Jobs and saved models share this."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldboard.benchmarks.engine.inputs import Inputs, Rows
from foldboard.models.contract import Model

BLOCK_ROWS = 50_000  # keeps a wide matrix of a large test table within tens of megabytes


def predict(inputs: Inputs, models: Sequence[Model], rows: Rows) -> np.ndarray:
    """[models, rows, outputs], from models that take the same inputs."""
    count = len(rows)
    if count > BLOCK_ROWS:
        blocks = (rows[start : start + BLOCK_ROWS] for start in range(0, count, BLOCK_ROWS))
        return np.concatenate([predict(inputs, models, block) for block in blocks], axis=1)
    given: Any = inputs.transform(rows)  # a Pipeline takes a DataFrame in place of a Matrix
    return np.array([_checked(model, model.predict(given), count) for model in models])


def _checked(model: Model, predictions: np.ndarray, count: int) -> np.ndarray:
    if predictions.shape != (count, model.task.outputs):
        raise ValueError(f"predicted shape {predictions.shape} for {count} rows")
    model.task.check(predictions)
    return predictions
