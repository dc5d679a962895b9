"""oof.parquet: every row's fold, label and out-of-fold predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldboard.benchmarks.analysis.experiment import Row
from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.data.target import Target

PLAIN_INTEGER = r"(0|[1-9]\d{0,17})"


def columns_for(name: str, target: Target) -> list[str]:
    """A leaderboard row's columns: one, or one a class."""
    return [name] if target.task.outputs == 1 else [f"{name}:{label}" for label in target.classes]


def shared_columns(dataset: Dataset) -> pd.DataFrame:
    """`fold`, `target` and the id, for the user's own rows: not those of --extra."""
    table, target = dataset.table, dataset.target
    own = len(dataset.source_rows)
    folds, labels = table.folds[:own], table.labels[:own]
    fold = pd.Series(folds, dtype="Int64" if (folds < 0).any() else "int64")
    if target.task.outputs > 1:
        labels = np.array(target.classes)[labels]
    elif target.task.has_classes:
        labels = labels.astype(int)
    frame = pd.DataFrame({"fold": fold.where(fold >= 0), "target": labels})
    if dataset.ids is not None:
        ids = dataset.ids.iloc[:own]
        # Plain whole numbers lose nothing as integers, and then join to the user's own table.
        if ids.dtype == "str" and ids.str.fullmatch(PLAIN_INTEGER).all():
            ids = ids.astype("int64[pyarrow]").astype("int64")
        frame.insert(2, _id_name(dataset, frame.columns), ids.array)
    return frame


def out_of_fold(dataset: Dataset, rows: Sequence[Row]) -> pd.DataFrame:
    shared = shared_columns(dataset)
    predicted = {
        name: row.predictions[: len(shared), output] if row.score else np.nan
        for row in rows
        for output, name in enumerate(columns_for(row.name, dataset.target))
    }
    shared = shared.rename(columns={name: f"{name} (id)" for name in predicted})
    return pd.concat([shared, pd.DataFrame(predicted, shared.index)], axis="columns")


def _id_name(dataset: Dataset, taken: pd.Index) -> str:
    name = str(dataset.id_column)
    return f"{name} (id)" if name in taken else name
