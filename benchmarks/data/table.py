"""What a worker knows of the data, and the one way to its rows and labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldboard.features.copies import copies, joined
from foldboard.features.folds import NEVER_SCORED, shares_a_group, stratified_folds, time_folds
from foldboard.features.rows import EncoderName, TrainingRows
from foldboard.features.task import Task

INNER_FOLDS = 3  # a tuning trial costs this many fits


@dataclass(frozen=True)
class Part:
    """Which rows train a model, and which it is scored on."""

    fold: int | None  # None trains on all rows, and scores none
    inner: int | None = None  # one of INNER_FOLDS splits of that fold's training rows


@dataclass(frozen=True)
class Table:
    """The typed rows, with their labels and folds. Only `training` lets labels out to a model."""

    task: Task
    rows: pd.DataFrame  # typed; the rows of --extra come last
    encoders: Mapping[str, EncoderName]
    labels: np.ndarray  # [rows]
    folds: np.ndarray  # [rows]; NEVER_SCORED for a row that only trains
    in_time_order: bool = False  # a fold then trains on earlier folds only
    extra: np.ndarray | None = None  # [rows]: mask of the rows of --extra
    test: pd.DataFrame | None = None
    as_typed: pd.DataFrame | None = None  # as the user typed it, for their own code
    test_as_typed: pd.DataFrame | None = None
    unlearnable: tuple[str, ...] = ()  # as_typed's ids, row numbers, groups and folds
    groups: np.ndarray | None = None  # [rows]: what an inner split keeps together
    repeats: np.ndarray | None = None  # [rows]: equal rows; copies, if a part's labels agree
    times: np.ndarray | None = None  # [rows], in time order
    purged: np.ndarray | None = None  # [folds, rows]: mask of the rows that would leak into a fold

    @property
    def training_only(self) -> np.ndarray:
        """Mask of the rows that `with_extra=False` leaves out: --extra, and a user's fold -1."""
        if not self.in_time_order:
            return self.folds == NEVER_SCORED
        return np.zeros(len(self.folds), bool) if self.extra is None else self.extra

    def training_rows(self, part: Part, *, with_extra: bool = True) -> np.ndarray:
        """Positions of the rows that this part trains on."""
        if part.inner is None:
            rows = self._outer_training_rows(part.fold)
        else:
            rows = self._inner_split(part.fold, part.inner)[0]
        return rows if with_extra else rows[~self.training_only[rows]]

    def scored_rows(self, part: Part) -> np.ndarray:
        """Positions of the rows that this part predicts."""
        if part.inner is not None:
            return self._inner_split(part.fold, part.inner)[1]
        if part.fold is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.folds == part.fold)

    def training(self, part: Part, *, with_extra: bool = True) -> TrainingRows:
        """All that this part may learn from."""
        rows = self.training_rows(part, with_extra=with_extra)
        return TrainingRows(
            table=self.rows.iloc[rows].reset_index(drop=True),
            encoders=self.encoders,
            task=self.task,
            labels=self.task.response(self.labels[rows]),
            groups=self._groups_among(rows),
            times=None if self.times is None else self.times[rows],
        )

    def _outer_training_rows(self, fold: int | None) -> np.ndarray:
        if fold is None:
            return np.arange(len(self.folds))
        chosen = self.folds < fold if self.in_time_order else self.folds != fold
        if self.purged is not None:
            chosen &= ~self.purged[fold]
        return np.flatnonzero(chosen)

    def _groups_among(self, rows: np.ndarray) -> np.ndarray | None:
        """What must stay together among these rows, judged by their labels alone."""
        groups = None if self.groups is None else self.groups[rows]
        repeats = None if self.repeats is None else self.repeats[rows]
        return joined(groups, copies(repeats, self.task, self.labels[rows]))

    def _inner_split(self, fold: int | None, inner: int) -> tuple[np.ndarray, np.ndarray]:
        """Positions to train on and to score, both among the fold's training rows."""
        rows = self._outer_training_rows(fold)
        groups = self._groups_among(rows)
        scorable = ~self.training_only[rows]
        folds = np.full(len(rows), NEVER_SCORED)
        if self.times is None:
            strata = self.task.strata(self.labels[rows[scorable]])
            own_groups = None if groups is None else groups[scorable]
            folds[scorable] = stratified_folds(strata, INNER_FOLDS, 0, own_groups)
        else:
            folds[scorable] = time_folds(self.times[rows[scorable]], INNER_FOLDS)
        # A few groups or times fill fewer folds, and those are then used again.
        filled = np.unique(folds[folds != NEVER_SCORED])
        if len(filled) < (2 if self.times is None else 1):
            return rows, rows[scorable]  # too few to hold any out
        scored = folds == filled[inner % len(filled)]
        trained = ~shares_a_group(groups, scored)
        if self.times is not None:
            trained &= self.times[rows] < self.times[rows[scored]].min()
        return rows[trained], rows[scored]
