"""Find pairs of rows that are equal in most columns, where chance does not explain it.

Comparing every pair would take too long. So the columns are cut into bands, each telling enough
that few rows share it by chance, and only rows that share a band are compared. No label is read.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldboard.features.copies import linked

MOST_COLUMNS = 64  # of a wider table, evenly spaced ones are compared
BAND_CHANCE = 0.1  # other rows that share a row's band by chance, on average
PAIR_CHANCE = 0.01  # other rows that would match as well as a near-copy, were columns independent
FINE_SHARE = 0.5  # a column with more distinct values a row is fine: a time stamp, or jitter
JITTER_BINS = 32  # wide enough that jitter seldom crosses an edge, and four still tell rows apart
NEIGHBOUR_ROWS = 4000  # among which a row's nearest neighbour is sought
NEIGHBOUR_BINS = 6  # numbers in the same one of so many quantiles count as equal


@dataclass(frozen=True)
class NearPairs:
    """Pairs of rows that are equal in at least half of the columns."""

    rows: int  # of the table
    first: np.ndarray  # [pairs]: positions
    second: np.ndarray
    differences: np.ndarray  # [pairs]: columns that differ, not counting the fine ones

    def clusters(self, most_differences: int) -> np.ndarray:
        """Number the rows, so that those which a chain of such pairs links share a number."""
        close = self.differences <= most_differences
        return linked(self.first[close], self.second[close], self.rows)


def near_pairs(table: pd.DataFrame) -> NearPairs:
    """Enough pairs to link each row with its copies and near-copies."""
    codes = [pd.factorize(cells, use_na_sentinel=False)[0] for cells in _compared(table)]
    codes = [column.astype(np.int32) for column in codes if column.any()]
    if not codes:
        none = np.empty(0, np.int64)
        return NearPairs(len(table), none, none, none)

    # Values are counted among distinct rows, or many copies would make their own values common.
    whole_rows = _hashes(codes)
    distinct = ~pd.Series(whole_rows).duplicated().to_numpy()
    counts = [np.bincount(column[distinct]) for column in codes]
    keys = [whole_rows, *(_hashes([codes[i] for i in band]) for band in _bands(counts))]
    first, second = _sharing_a_key(keys, order=np.argsort(whole_rows, kind="stable"))

    equal_columns, differences = np.zeros((2, len(first)), np.int64)
    expected = np.full(len(first), float(len(table)))
    for column, count in zip(codes, counts, strict=True):
        equal = column[first] == column[second]
        equal_columns += equal
        expected *= np.where(equal, count[column[first]] / count.sum(), 1)
        if len(count) <= FINE_SHARE * count.sum():
            differences += ~equal
    near = (2 * equal_columns >= len(codes)) & (expected < PAIR_CHANCE)
    return NearPairs(len(table), first[near], second[near], differences[near])


def nearest_strangers(table: pd.DataFrame, rows: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """For each of `rows`, the row outside its cluster that is like it in most columns."""
    one_a_cluster = np.unique(clusters, return_index=True)[1]
    others = np.random.default_rng(0).permutation(one_a_cluster)[:NEIGHBOUR_ROWS]
    alike = np.zeros((len(rows), len(others)), np.int8)
    for _, cells in binned(table.iloc[np.append(rows, others)], NEIGHBOUR_BINS).items():
        codes = pd.factorize(cells)[0]
        alike += codes[: len(rows), None] == codes[None, len(rows) :]
    alike[clusters[rows, None] == clusters[None, others]] = -1
    return others[alike.argmax(axis=1)]


def binned(table: pd.DataFrame, bins: int) -> pd.DataFrame:
    """The columns that are compared, with each number or date replaced by its quantile."""
    columns = {
        cells.name: np.ceil(cells.rank(pct=True) * bins) if cells.dtype.kind in "iufM" else cells
        for cells in _compared(table)
    }
    return pd.DataFrame(columns, table.index, copy=False)


def _compared(table: pd.DataFrame) -> list[pd.Series]:
    step = 1 + max(table.shape[1] - 1, 0) // MOST_COLUMNS
    return [cells for _, cells in table.iloc[:, ::step].items()]


def _hashes(codes: list[np.ndarray]) -> np.ndarray:
    """[rows]: one number for each combination of these columns' codes."""
    multipliers = np.random.default_rng(0).integers(2**63, size=len(codes), dtype=np.uint64)
    total = np.zeros(len(codes[0]), np.uint64)
    for column, multiplier in zip(codes, multipliers, strict=True):
        total += column.astype(np.uint64) * multiplier
    return total


def _bands(counts: list[np.ndarray]) -> Iterator[list[int]]:
    """Sets of columns: cut from the finest to the coarsest, and again the other way round."""
    rows = int(counts[0].sum())
    match_chances = [count @ (count - 1) / rows**2 for count in counts]
    finest_first = np.argsort(match_chances, kind="stable").tolist()
    for order in (finest_first, finest_first[::-1]):
        band, expected = [], float(rows)
        for column in order:
            band.append(column)
            expected *= match_chances[column]
            if expected < BAND_CHANCE or column == order[-1]:
                yield band
                band, expected = [], float(rows)


def _sharing_a_key(keys: list[np.ndarray], order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row paired with the next one in `order` that has the same key, for every key."""
    pairs = []
    for key in keys:
        repeated = order[pd.Series(key).duplicated(keep=False).to_numpy()[order]]
        rows = repeated[np.argsort(key[repeated], kind="stable")]
        same = key[rows[:-1]] == key[rows[1:]]
        pairs.append(rows[:-1][same] * len(order) + rows[1:][same])
    return np.divmod(pd.unique(np.concatenate(pairs)), len(order))
