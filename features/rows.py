"""Typed rows, as the feature module takes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from foldboard.features.task import Task

EncoderName = Literal["number", "category", "date", "letters", "text"]

# One column. A number is a NumPy array with NaN for missing, and a date one of datetime64[us].
# A category is a `pd.Categorical` of text. Letters and free text are pandas arrays of dtype `str`.
type Values = np.ndarray | pd.api.extensions.ExtensionArray
# Not a DataFrame, which costs more to build than one row costs to score.
Columns = Mapping[str, Values]


def columns_of(table: pd.DataFrame) -> dict[str, Values]:
    """A typed DataFrame's columns, without copying them."""
    return {
        str(name): column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        for name, column in table.items()
    }


@dataclass(frozen=True)
class TrainingRows:
    """All that may be learnt from: one part's rows with their labels."""

    table: pd.DataFrame  # typed, with a default index
    encoders: Mapping[str, EncoderName]  # of each column
    task: Task
    labels: np.ndarray  # [rows], already as `task.response` gives them
    groups: np.ndarray | None = None  # [rows]: what an inner split must keep together
    times: np.ndarray | None = None  # [rows]: an inner split holds out the latest
