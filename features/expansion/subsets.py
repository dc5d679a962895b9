"""Target encodings of subsets of columns: what rows with the same values in all of them did.

Random subsets are drawn, as in TabPrep (arXiv 2606.02384), and those are kept whose cells explain
a small tree model's errors. A cell is known by a 64-bit hash, so one table serves all subsets.
"""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np
import pandas as pd

from foldboard.features.residuals import agreement
from foldboard.features.targets import Targets

DRAWS = 300
LARGEST_SUBSET = 12
EQUAL_CHANCE = 0.3  # added, in all, to the columns' chances of being drawn
BINS = 6  # half of the subsets take a number by its quantile bin, and half by its exact value
FEW_VALUES = 9  # a number with no more is always taken exactly
MOST_DISTINCT = 0.97  # cells for each row; beyond it, hardly a row has another in its cell
LEAST_Z = 2.5  # lenient, since the trees can ignore a useless one
MOST_SUBSETS = 40  # for one output; several share them
MOST_CELLS = 600_000  # in all, which bounds the saved model at about 10 MB
PRIOR_ROWS = 3
SMALL_CELL = 20  # rows; trees cannot single out so small a cell, and need all of its other rows
ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


class Subsets(msgspec.Struct, frozen=True, dict=True):
    """A member is a column of `x` taken exactly or, counted on after the last, by its bin."""

    members: list[list[int]]
    bin_edges: list[list[float]]  # [columns, BINS - 1]
    outputs: int = 0  # a cell's statistics: each output's mean, then its size
    cells: bytes = b""  # [cells], sorted little-endian uint64
    means: bytes = b""  # [outputs, cells], little-endian float16

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        numbers: list[int],
        importance: np.ndarray,
        errors: np.ndarray,
        targets: Targets,
    ) -> tuple[Self, list[np.ndarray]]:
        """The subsets, and the training rows' cross-fitted blocks of [subsets, rows].

        `x` is [columns, rows], `importance` [columns] and `errors` [outputs, rows].
        """
        binned = [i for i in numbers if len(np.unique(x[i])) > FEW_VALUES]
        edges = np.zeros((len(x), BINS - 1), np.float32)
        for i in binned:
            edges[i] = np.nanquantile(x[i], np.arange(1, BINS) / BINS, method="lower")
        tokens = _tokens(x, edges)
        members = _best(_drawn(importance, numbers, binned), tokens, errors)
        if not members:
            return cls([], []), []

        # A number's spread is mostly the other columns' doing, which its errors leave out.
        values = targets.values[: len(errors)] if targets.task.has_classes else errors
        centred = values - values.mean(axis=1, keepdims=True)
        encoded = [
            _cell_statistics(tokens[subset].sum(axis=0), centred, targets, seed)
            for seed, subset in enumerate(members)
        ]
        cells, means, cross_fitted = zip(*encoded, strict=True)
        order = np.argsort(np.concatenate(cells))
        fitted = cls(
            members,
            edges.tolist(),
            len(means[0]),
            np.concatenate(cells)[order].astype("<u8").tobytes(),
            np.hstack(means)[:, order].astype("<f2").tobytes(),
        )
        return fitted, list(np.stack(cross_fitted, axis=1))

    def names(self, columns: list[str]) -> list[str]:
        known = [*columns, *(f"{column} bin" for column in columns)]
        subsets = [", ".join(known[i] for i in subset) for subset in self.members]
        return [f"[{subset}] statistic {i + 1}" for i in range(self.outputs) for subset in subsets]

    def transform(self, x: np.ndarray) -> list[np.ndarray]:
        """Blocks of [subsets, rows], one a statistic; 0 for a cell that training lacked."""
        if not self.members:
            return []
        edges, membership, cells, means = self._tables
        keys = membership @ _tokens(x, edges)
        found = np.minimum(cells.searchsorted(keys), len(cells) - 1)
        return list(np.where(cells[found] == keys, means[:, found], 0))

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        membership = np.zeros((len(self.members), 2 * len(self.bin_edges)), np.uint64)
        for row, subset in zip(membership, self.members, strict=True):
            row[subset] = 1
        means = np.frombuffer(self.means, "<f2").reshape(self.outputs, -1)
        cells = np.frombuffer(self.cells, "<u8").copy()  # aligned, or every search would copy it
        return np.array(self.bin_edges, np.float32), membership, cells, means.astype(np.float32)


def _tokens(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """[2 * columns, rows]: a hash of each value, then of its bin. A cell's key is their sum."""
    bins = (x[:, None] > edges[:, :, None]).sum(axis=1, dtype=np.float32)
    values = np.concatenate([x + np.float32(0), bins])  # adding zero turns -0.0 into 0.0
    values[np.tile(np.isnan(x), (2, 1))] = np.inf  # NaN has many bit patterns
    positions = np.arange(1, len(values) + 1, dtype=np.uint64)[:, None]
    tokens = values.view(np.uint32) + (positions << 32)
    for _ in range(2):
        tokens *= ODD_MULTIPLIER
        tokens ^= tokens >> 32
    return tokens


def _drawn(importance: np.ndarray, numbers: list[int], binned: list[int]) -> list[list[int]]:
    """All the columns, each number alone, and random subsets, mostly small and important ones."""
    columns = len(importance)
    chances = np.sqrt(importance) / (np.sqrt(importance).sum() or 1) + EQUAL_CHANCE / columns
    coarse = np.arange(columns)
    coarse[binned] += columns
    subsets = [tuple(range(columns)), *((i,) for i in numbers)]
    rng = np.random.default_rng(0)
    for draw in range(DRAWS if columns > 1 else 0):
        size = int(np.exp(rng.uniform(np.log(2), np.log(min(columns, LARGEST_SUBSET) + 1))))
        chosen = np.sort(rng.choice(columns, size, replace=False, p=chances / chances.sum()))
        subsets.append(tuple((coarse[chosen] if draw % 2 else chosen).tolist()))
    return [list(subset) for subset in dict.fromkeys(subsets)]


def _best(subsets: list[list[int]], tokens: np.ndarray, errors: np.ndarray) -> list[list[int]]:
    """The subsets in whose cells rows most surely err the same way."""
    powers = [(error, error**2, error**4) for error in errors]
    tested = {}  # by z, which drops a subset that makes the same cells as another
    for subset in subsets:
        codes, cells = pd.factorize(tokens[subset].sum(axis=0))
        if len(cells) <= MOST_DISTINCT * len(codes):
            gains, noises = np.array([agreement(codes, its_powers) for its_powers in powers]).T
            tested[gains.sum() / np.linalg.norm(noises)] = subset, len(cells)
    best, room = [], MOST_CELLS
    for z in sorted(tested, reverse=True)[: MOST_SUBSETS // len(errors)]:
        subset, size = tested[z]
        if z > LEAST_Z and size <= room:
            best.append(subset)
            room -= size
    return best


def _cell_statistics(
    keys: np.ndarray, centred: np.ndarray, targets: Targets, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells, their shrunk means and log sizes [outputs + 1, cells], and each row's own."""
    codes, cells = pd.factorize(keys)
    sizes = np.bincount(codes)
    means = np.array([np.bincount(codes, values) for values in centred]) / (sizes + PRIOR_ROWS)

    def from_other_rows(known: Targets) -> np.ndarray:
        sums = np.array([known.out_of_fold_sums(codes, values) for values in centred])
        return sums / (known.out_of_fold_sums(codes) + PRIOR_ROWS)

    ordered = from_other_rows(targets.in_random_order(seed))
    own_means = np.where(sizes[codes] <= SMALL_CELL, from_other_rows(targets), ordered)
    # A training row does not count itself or its group, just as a new row's are not counted.
    own_sizes = sizes[codes] - _in_own_group(codes, targets.groups)
    own = np.vstack([own_means, np.log1p(own_sizes).astype(np.float16)], dtype=np.float32)
    return cells, np.vstack([means, np.log1p(sizes)]), own


def _in_own_group(codes: np.ndarray, groups: np.ndarray | None) -> np.ndarray | int:
    """[rows]: how many rows share both its cell and its group, itself included."""
    if groups is None:
        return 1
    both = pd.factorize(pd.factorize(groups)[0] * len(codes) + codes)[0]
    return np.bincount(both)[both]
