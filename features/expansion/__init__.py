"""What the expanded form adds to the tree form: arithmetic pairs, subsets and neighbours."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from foldboard.features.expansion.neighbours import Neighbours
from foldboard.features.expansion.pairs import Pairs
from foldboard.features.expansion.subsets import Subsets
from foldboard.features.folds import stratified_folds
from foldboard.features.matrix import BOTH, Matrix
from foldboard.features.residuals import fit_halves
from foldboard.features.targets import Targets

MOST_COLUMNS = 32  # those that a small tree model uses most
MOST_OUTPUTS = 3  # the commonest classes
LEAST_ROWS = 20  # in each half
BLOCK_ROWS = 4000  # bounds the memory of the hashes


class Expansion(msgspec.Struct, frozen=True, dict=True):
    columns: list[str]  # features; a category is taken by its code
    pairs: Pairs
    subsets: Subsets
    neighbours: Neighbours | None

    @classmethod
    def fit(
        cls,
        columns: Mapping[str, np.ndarray],
        numeric: set[str],
        sources: Mapping[str, int],
        tree: Matrix,
        targets: Targets,
    ) -> tuple[Self | None, Matrix]:
        """The expansion, if the rows allow one, and their expanded matrix, cross-fitted.

        `sources` has each of `columns`' number in `tree.sources`.
        """
        halves = stratified_folds(targets.task.strata(targets.labels), 2, 0, targets.groups)
        if not columns or np.bincount(halves, minlength=2).min() < LEAST_ROWS:
            return None, tree
        errors, gains = _errors_and_gains(tree, targets, halves)
        names = sorted(columns, key=lambda name: -gains[sources[name]])[:MOST_COLUMNS]
        importance = gains[[sources[name] for name in names]]
        x = np.array([columns[name] for name in names], np.float32)
        numbers = [i for i, name in enumerate(names) if name in numeric]
        not_flags = [i for i in numbers if len(np.unique(x[i])) > 2]

        pairs = Pairs.fit(x, not_flags, errors)
        subsets, encodings = Subsets.fit(x, numbers, importance, errors, targets)
        neighbours, nearest = Neighbours.fit(x, numbers, importance, errors, targets)
        expansion = cls(names, pairs, subsets, neighbours)
        added = [block.T for block in pairs.transform(x) + encodings + nearest]
        return expansion, expansion._described(tree, np.hstack([tree.values, *added]))

    def transform(self, columns: Mapping[str, np.ndarray], tree: Matrix) -> Matrix:
        """The tree form's matrix with the added inputs after it."""
        x = np.array([columns[name] for name in self.columns], np.float32)
        values = np.empty((len(tree.values), len(tree.names) + len(self._names)), np.float32)
        for start in range(0, len(values), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            added = self.pairs.transform(x[:, rows]) + self.subsets.transform(x[:, rows])
            if self.neighbours:
                added += self.neighbours.transform(x[:, rows])
            values[rows] = np.concatenate([tree.values[rows].T, *added]).T
        return self._described(tree, values)

    def _described(self, tree: Matrix, values: np.ndarray) -> Matrix:
        added = len(self._names)
        return replace(
            tree,
            values=values,
            names=tree.names + self._names,
            levels=np.append(tree.levels, np.zeros(added, int)),
            branches=np.append(tree.branches, np.full(added, BOTH)),
            sources=np.append(tree.sources, tree.sources.max() + 1 + np.arange(added)),
            combined=added,
        )

    @cached_property
    def _names(self) -> list[str]:
        nearest = self.neighbours.names if self.neighbours else []
        return self.pairs.names(self.columns) + self.subsets.names(self.columns) + nearest


def _errors_and_gains(
    tree: Matrix, targets: Targets, halves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A small tree model's out-of-fold errors, [outputs, rows], and its gain from each source."""
    values, is_rate = targets.values[:MOST_OUTPUTS], targets.task.has_classes
    fits = [fit_halves(tree.values, v, halves, is_rate=is_rate, seed=0) for v in values]
    gains = np.sum([fit.gains for fit in fits], axis=(0, 1))
    return values - [fit.expected for fit in fits], np.bincount(tree.sources, gains)
