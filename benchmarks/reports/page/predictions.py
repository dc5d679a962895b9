"""Picks the out-of-fold predictions to draw, and the charts that suit the task."""

import numpy as np
import pandas as pd

from foldboard.benchmarks.records import Leaderboard
from foldboard.benchmarks.reports.charts import COLOURS, Confusion, Plot
from foldboard.benchmarks.reports.page import classification, regression
from foldboard.benchmarks.reports.tables.board import scored_rows


def figures(board: Leaderboard, oof: pd.DataFrame) -> list[Plot | Confusion]:
    """Charts of the best row that is not a row of ranks, which are no probabilities."""
    rows = scored_rows(board.rows)
    best = next((row for row in rows if row.blend != "rank"), None)
    if best is None:
        return []
    scored = oof["fold"].notna().to_numpy()

    def column(name: str) -> np.ndarray:
        return oof[name].to_numpy(np.float64)[scored]

    if board.task == "regression":
        return [*regression.residuals(best.name, column("target"), column(best.name))]

    if board.task == "multiclass":
        classes = board.data.classes
        labels = pd.Index(classes).get_indexer(oof["target"].astype(str))[scored]
        chances = np.column_stack([column(f"{best.name}:{label}") for label in classes])
        return classification.of_many_classes(best.name, classes, labels, chances)

    positive = column("target") == 1
    threshold = best.threshold if isinstance(best.threshold, float) else None
    return [
        *classification.of_two_classes(best.name, positive, column(best.name), threshold),
        *classification.roc(positive, ((row.name, column(row.name)) for row in rows[:COLOURS])),
    ]
