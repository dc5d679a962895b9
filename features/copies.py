"""Tell copies of a row, which must stay in one fold, from rows that repeat by chance."""

import numpy as np
import pandas as pd


def unlikely_repeats(table: pd.DataFrame) -> np.ndarray | None:
    """Number the rows; equal rows share a number when chance does not explain them."""
    candidates = np.arange(len(table))
    patterns = np.zeros(len(table), np.int64)
    for name in table.columns:  # a continuous column or two usually leave no candidates
        codes, levels = pd.factorize(table[name].iloc[candidates], use_na_sentinel=False)
        patterns = pd.factorize(patterns * len(levels) + codes)[0]
        repeated = np.bincount(patterns)[patterns] > 1
        candidates, patterns = candidates[repeated], patterns[repeated]
        if not len(candidates):
            return None

    expected = np.full(len(candidates), float(len(table)))  # were the columns independent
    for name in table.columns:
        codes = pd.factorize(table[name], use_na_sentinel=False)[0]
        expected *= np.bincount(codes)[codes[candidates]] / len(table)
    seen = np.bincount(patterns)[patterns]
    unlikely = (seen - 1 > 2 * expected) & (seen <= max(20, len(table) // 100))
    if not unlikely.any():
        return None
    numbers = np.arange(len(table))
    numbers[candidates[unlikely]] = len(table) + patterns[unlikely]
    return numbers


def copies(repeats: np.ndarray | None, labels: np.ndarray) -> np.ndarray | None:
    """`repeats`, unless their labels show them to be separate observations."""
    if repeats is None:
        return None
    members = np.unique(repeats, return_inverse=True)[1]
    sizes, positives = np.bincount(members), np.bincount(members, labels)
    extra_rows = np.sum(sizes - 1)
    if extra_rows < 0.05 * len(labels):
        return repeats  # so few that keeping them together costs nothing
    disagreement = np.sum(positives * (sizes - positives) / sizes) / extra_rows
    return repeats if disagreement <= 0.2 * labels.var() else None


def joined(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """Rows that share a number in either array end up sharing one."""
    if first is None or second is None:
        return second if first is None else first
    from scipy.sparse import coo_array, csgraph

    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1][first]
