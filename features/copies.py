"""Tell copies of a row, which must stay in one fold, from rows that repeat by chance."""

import numpy as np
import pandas as pd

from foldboard.features.task import Task

TIMES_CHANCE = 2  # a pattern must repeat this many times as often as independent columns would
# A pattern with more rows than both of these is a default, such as a form left empty.
COMMON_ROWS, COMMON_SHARE = 20, 0.01
FEW_REPEATS = 0.05  # of the rows; keeping so few together costs nothing
COPIES_DISAGREE = 0.2  # of the labels' variance, at most; more, and they are separate observations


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
    common = seen > max(COMMON_ROWS, len(table) * COMMON_SHARE)
    unlikely = (seen - 1 > TIMES_CHANCE * expected) & ~common
    if not unlikely.any():
        return None
    numbers = np.arange(len(table))
    numbers[candidates[unlikely]] = len(table) + patterns[unlikely]
    return numbers


def copies(repeats: np.ndarray | None, task: Task, labels: np.ndarray) -> np.ndarray | None:
    """`repeats`, unless their labels show them to be separate observations."""
    if repeats is None:
        return None
    if surplus_rows(repeats) < FEW_REPEATS * len(labels):
        return repeats
    outcomes = Outcomes(task, labels)
    within = outcomes.scatter_within(repeats) / surplus_rows(repeats)
    return repeats if within <= COPIES_DISAGREE * outcomes.variance else None


def surplus_rows(groups: np.ndarray) -> int:
    """How many rows are not the first of their group."""
    return len(groups) - len(pd.unique(groups))


class Outcomes:
    """Labels, as things that agree or differ: classes by being equal, numbers by their ranks."""

    def __init__(self, task: Task, labels: np.ndarray) -> None:
        self.are_classes = task.has_classes
        self.values = labels if task.has_classes else pd.Series(labels).rank(pct=True).to_numpy()
        self.variance = self.scatter_within(np.zeros(len(labels), np.int64)) / len(labels)

    def scatter_within(self, groups: np.ndarray) -> float:
        """The sum of squares about each group's mean. A class is a vector of 0s and one 1."""
        members = pd.factorize(groups)[0]
        sizes = np.bincount(members)
        if not self.are_classes:
            means = np.bincount(members, self.values) / sizes
            return float(np.sum((self.values - means[members]) ** 2))
        cells = pd.factorize(members * (int(self.values.max()) + 1) + self.values)[0]
        return float(np.sum(1 - np.bincount(cells)[cells] / sizes[members]))

    def disagreement(self, first: np.ndarray, second: np.ndarray) -> float:
        """Half the mean squared distance of these pairs of rows; `variance` for random pairs."""
        if self.are_classes:
            return float(np.mean(self.values[first] != self.values[second]))
        return float(np.mean((self.values[first] - self.values[second]) ** 2) / 2)


def linked(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """Number `size` things, so that the two of each pair share a number."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1]


def joined(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """Rows that share a number in either array end up sharing one."""
    if first is None or second is None:
        return second if first is None else first
    offset = first.max() + 1
    return linked(first, offset + second, offset + second.max() + 1)[first]
