"""A rule that is still being tried, and the rows that it is tried on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldboard.features.rules import Operation, combine

# Over a narrow range many forms fit alike; a less plain one must fit this much better.
COMPLEXITY = {"sum": 1.0, "product": 1.1, "ratio": 1.25}
FITTED_COMPLEXITY = 1.4
LEAST_WEIGHT = 0.01  # of a row that the trees are sure of


@dataclass(frozen=True)
class Candidate:
    operation: Operation
    columns: tuple[int, ...]
    weights: tuple[float, ...] = ()  # of a sum; the first is 1

    @classmethod
    def weighted_sum(cls, columns: tuple[int, ...], weights: np.ndarray) -> Candidate:
        return cls("sum", columns, tuple((weights / weights[0]).tolist()))

    def value(self, x: np.ndarray) -> np.ndarray:
        """[rows], from [columns, rows]."""
        return combine(self.operation, [x[i] for i in self.columns], self.weights)

    @property
    def is_fitted(self) -> bool:
        return any(abs(weight) != 1 for weight in self.weights)

    @property
    def complexity(self) -> float:
        return FITTED_COMPLEXITY if self.is_fitted else COMPLEXITY[self.operation]

    def overlaps(self, other: Candidate) -> bool:
        """Whether they share two columns; a strong rule shows in every candidate that does."""
        return len(set(self.columns) & set(other.columns)) > 1

    def neighbours(self, factor: float) -> Iterator[Candidate]:
        """This sum with one weight larger or smaller by the factor."""
        for i in range(len(self.weights)) if len(self.weights) > 2 else [1]:
            for change in (factor, 1 / factor):
                weights = np.array(self.weights)
                weights[i] *= change
                yield Candidate.weighted_sum(self.columns, weights)


@dataclass(frozen=True)
class Sample:
    x: np.ndarray  # [columns, rows]
    target: np.ndarray  # [rows]: 0 or 1, or a number scaled to be as noisy as a coin
    expected: np.ndarray  # [rows]: by trees that did not see the row
    variances: np.ndarray  # [rows]: of the target around what is expected

    def __getitem__(self, rows: np.ndarray) -> Sample:
        x = np.ascontiguousarray(self.x[:, rows])
        return Sample(x, self.target[rows], self.expected[rows], self.variances[rows])

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """How much each row counts. A rule shows in those that other columns leave undecided."""
        return self.variances[rows] + LEAST_WEIGHT
