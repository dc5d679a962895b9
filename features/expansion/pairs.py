"""Differences, sums, products and ratios of two numbers, which trees can only approximate."""

from collections import Counter
from functools import cached_property
from itertools import combinations
from typing import Literal, Self, get_args

import msgspec
import numpy as np

Operator = Literal["-", "+", "*", "/"]
FUNCTIONS = {"-": np.subtract, "+": np.add, "*": np.multiply, "/": np.divide}

PAIRED_NUMBERS = 24  # the most important ones
MOST_PAIRS = 60
MOST_OPERATORS = 2  # for the same two numbers
SCREENING_ROWS = 8000
SCREENING_BINS = 12
PRIOR_ROWS = 5  # shrinks the mean error of a bin that ties have left nearly empty


class Pairs(msgspec.Struct, frozen=True, dict=True):
    terms: list[tuple[int, Operator, int]]  # of the columns of `x`

    @classmethod
    def fit(cls, x: np.ndarray, numbers: list[int], errors: np.ndarray) -> Self:
        """The combinations whose quantile bins best explain the errors, [outputs, rows].

        `x` is [columns, rows], and `numbers` are those of its columns to pair, best first.
        """
        step = 1 + x.shape[1] // SCREENING_ROWS
        x, errors = x[:, ::step], errors[:, ::step]
        gains = {
            (first, operator, second): _gain(_combined(x[first], operator, x[second]), errors)
            for first, second in combinations(numbers[:PAIRED_NUMBERS], 2)
            for operator in get_args(Operator)
        }
        terms, uses = [], Counter[tuple[int, int]]()
        for first, operator, second in sorted(gains, key=lambda term: -gains[term]):
            uses[first, second] += 1
            if uses[first, second] <= MOST_OPERATORS:
                terms.append((first, operator, second))
        return cls(sorted(terms[:MOST_PAIRS], key=lambda term: term[1]))

    def names(self, columns: list[str]) -> list[str]:
        return [f"{columns[a]} {operator} {columns[b]}" for a, operator, b in self.terms]

    def transform(self, x: np.ndarray) -> list[np.ndarray]:
        """Blocks of [pairs, rows], one an operator."""
        return [_combined(x[a], operator, x[b]) for a, operator, b in self._by_operator]

    @cached_property
    def _by_operator(self) -> list[tuple[np.ndarray, Operator, np.ndarray]]:
        blocks = []
        for operator in sorted({term[1] for term in self.terms}):
            first, second = np.array([(a, b) for a, op, b in self.terms if op == operator]).T
            blocks.append((first, operator, second))
        return blocks


@np.errstate(all="ignore")
def _combined(first: np.ndarray, operator: Operator, second: np.ndarray) -> np.ndarray:
    largest = np.finfo(np.float32).max
    return FUNCTIONS[operator](first, second).clip(-largest, largest)


def _gain(values: np.ndarray, errors: np.ndarray) -> float:
    """The squared error that each quantile bin's own mean would remove."""
    edges = np.sort(values)[len(values) * np.arange(1, SCREENING_BINS) // SCREENING_BINS]
    bins = np.searchsorted(edges, values)
    counts = np.bincount(bins) + PRIOR_ROWS
    return float(sum(np.sum(np.bincount(bins, error) ** 2 / counts) for error in errors))
