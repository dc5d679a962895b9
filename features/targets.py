"""The labels as features learn from them, whatever the task, and the folds for cross-fitting."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foldboard.features.folds import stratified_folds
from foldboard.features.rows import TrainingRows
from foldboard.features.scaling import NumberEncoding
from foldboard.features.task import Task

CROSS_FITTING_FOLDS = 10  # a training row's statistics then rest on nearly as much as a new row's
RANDOM_ORDER_FOLDS = 20  # only the first of them has no earlier rows to learn from


@dataclass(frozen=True)
class Targets:
    task: Task
    labels: np.ndarray  # [rows]
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    fold_count: int = CROSS_FITTING_FOLDS

    @classmethod
    def of(cls, rows: TrainingRows) -> Targets:
        return cls(rows.task, rows.labels, rows.groups, rows.times)

    @cached_property
    def classes(self) -> list[int]:
        """With several outputs, the class of each of `values`, commonest first; else empty."""
        if self.task.outputs == 1:
            return []
        counts = np.bincount(self.labels)
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()

    @cached_property
    def values(self) -> np.ndarray:
        """[outputs, rows]: 1 for a row of the class and else 0, or the number.

        A number has unit variance and logarithmic tails, so that a few huge labels decide nothing.
        """
        if self.classes:
            return (self.labels == np.array(self.classes)[:, None]).astype(np.float64)
        labels = self.labels.astype(np.float64)
        if self.task.has_classes:
            return labels[None]
        scaled = NumberEncoding.robust("target", labels).scaled(labels)
        return ((scaled - scaled.mean()) / (scaled.std() or 1))[None]

    @cached_property
    def folds(self) -> np.ndarray:
        """[rows]: each row's fold; with `times`, consecutive periods from the earliest."""
        rows = len(self.labels)
        if self.times is None:
            return stratified_folds(np.zeros(rows, np.int8), self.fold_count, 0, self.groups)
        return np.searchsorted(np.sort(self.times), self.times) * self.fold_count // rows

    def in_random_order(self, seed: int) -> Targets:
        """The same with random times, unless it has real ones: CatBoost's ordered statistics.

        From a level's out-of-fold mean, trees can work out the fold's own labels. From the mean of
        earlier rows they cannot (Prokhorenkova and others, arXiv 1706.09516).
        """
        if self.times is not None:
            return self
        times = np.random.default_rng(seed).permutation(len(self.labels))
        if self.groups is not None:
            times = times[pd.factorize(self.groups)[0]]
        return replace(self, times=times, fold_count=RANDOM_ORDER_FOLDS)

    def out_of_fold_sums(self, codes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """[rows]: the weight, or count, of the rows with the same code that a row may learn from.

        These are the other folds' rows, and with `times` only the earlier folds'.
        """
        cells = codes.astype(np.intp) * self.fold_count + self.folds
        if self.times is None:
            return np.bincount(codes, weights)[codes] - np.bincount(cells, weights)[cells]
        size = (int(codes.max()) + 1) * self.fold_count
        sums = np.bincount(cells, weights, size).reshape(-1, self.fold_count)
        return (np.cumsum(sums, axis=1) - sums).ravel()[cells]
