"""Did my change help? Each row against the same model in an earlier run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import asdict

from foldboard.benchmarks.analysis.experiment import Row
from foldboard.benchmarks.analysis.leaderboard import model_name
from foldboard.benchmarks.analysis.out_of_fold import columns_for, shared_columns
from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.records import BoardRow, Change, Changes, Leaderboard
from foldboard.benchmarks.saved import results
from foldboard.benchmarks.scoring.scorer import Scorer
from foldboard.features.errors import InputError


@dataclass(frozen=True)
class EarlierRun:
    rows: list[BoardRow]  # those with a score, best first
    predictions: dict[str, np.ndarray]  # [rows, outputs], by the row's name

    @classmethod
    def read(cls, folder: Path, dataset: Dataset) -> EarlierRun:
        """Read a run's predictions; `InputError` says why, if its rows or folds differ."""
        board = results.read_record(folder / results.file_name(Leaderboard), Leaderboard)
        theirs = results.read_out_of_fold(folder)
        if reason := _difference(board, theirs, dataset):
            raise InputError(f"The run in {folder} cannot be compared with this one: {reason}.")
        scored = np.flatnonzero(dataset.table.folds >= 0)
        predictions = {}
        for row in board.rows:
            columns = columns_for(row.name, dataset.target)
            if row.status == "ok" and set(columns) <= set(theirs.columns):
                values = np.full((len(dataset.table.labels), len(columns)), np.nan)
                values[scored] = theirs.loc[theirs["fold"].notna(), columns]
                predictions[row.name] = values
        return cls([row for row in board.rows if row.name in predictions], predictions)

    def counterpart(self, row: Row) -> str | None:
        """The row of the same name or, failing that, the best one of the same model."""
        if row.name in self.predictions:
            return row.name
        return next((old.name for old in self.rows if old.model == model_name(row)), None)


def changes(rows: Sequence[Row], earlier: EarlierRun, scorer: Scorer, against: str) -> Changes:
    pairs = {
        row.name: (row.score, scorer.score(earlier.predictions[name]))
        for row in rows
        if row.score and (name := earlier.counterpart(row))
    }
    gaps = scorer.differences(list(pairs.values()))
    changed = [
        Change(name=name, before=before.value, after=after.value, **asdict(gap))
        for (name, (after, before)), gap in zip(pairs.items(), gaps, strict=True)
    ]
    return Changes(against=against, rows=changed)


def is_repeat(rows: Sequence[Row], earlier: EarlierRun) -> bool:
    """Whether every row that the earlier run had predicts what it did then."""
    return all(
        np.array_equal(row.predictions, earlier.predictions[name], equal_nan=True)
        for row in rows
        if row.score and (name := earlier.counterpart(row))
    )


def _difference(board: Leaderboard, theirs: pd.DataFrame, dataset: Dataset) -> str | None:
    ours = shared_columns(dataset)
    if board.task != dataset.target.task.name:
        return f"its task was {board.task}"
    ours, theirs = (frame[frame["fold"].notna()].reset_index(drop=True) for frame in (ours, theirs))
    if len(theirs) != len(ours):
        return f"it scored {len(theirs):,} rows, and this one scores {len(ours):,}"
    for name in ours.columns.intersection(theirs.columns).drop("fold"):
        if not np.array_equal(ours[name].astype("str"), theirs[name].astype("str")):
            return f"its rows have other values of {name!r}, or are in another order"
    if moved := int((ours["fold"] != theirs["fold"]).sum()):
        return (
            f"{moved:,} rows were in another fold ({board.settings.split}, seed "
            f"{board.settings.seed}). Give both the same fold options, or a --fold-column"
        )
    return None
