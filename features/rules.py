"""A rule: thresholds on a weighted sum, a product or a ratio of columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

Operation = Literal["sum", "product", "ratio"]


def combine(
    operation: Operation, terms: Sequence[np.ndarray], weights: Sequence[float]
) -> np.ndarray:
    with np.errstate(all="ignore"):
        if operation == "product":
            return terms[0] * terms[1]
        if operation == "ratio":
            return terms[0] / terms[1]
        return np.asarray(sum(w * term for w, term in zip(weights, terms, strict=True)))


@dataclass(frozen=True)
class Rule:
    operation: Operation
    columns: list[str]
    weights: list[float]  # of a sum
    thresholds: list[float] = field(default_factory=list)
    steps: list[list[float]] = field(default_factory=list)  # target rate [below, above] each

    def value(self, columns: Mapping[str, Any] | pd.DataFrame) -> np.ndarray:
        terms = [np.asarray(columns[name], np.float64) for name in self.columns]
        value = combine(self.operation, terms, self.weights)
        return np.where(np.abs(value) < 1e38, value, np.nan)

    def step(self, value: np.ndarray) -> np.ndarray:
        """How many thresholds each value exceeds."""
        return np.where(np.isnan(value), np.nan, np.searchsorted(self.thresholds, value))

    @property
    def expression(self) -> str:
        """As `DataFrame.eval` reads it."""
        return self._spell([f"{abs(w):.5g} * " if abs(w) != 1 else "" for w in self.weights])

    @property
    def family(self) -> str:
        """The same for a rule that two folds found with slightly different weights."""
        return self._spell(["w * " if abs(w) != 1 else "" for w in self.weights])

    def _spell(self, factors: list[str]) -> str:
        names = [name if name.isidentifier() else f"`{name}`" for name in self.columns]
        if self.operation != "sum":
            return (" * " if self.operation == "product" else " / ").join(names)
        terms = zip(self.weights, factors, names, strict=True)
        return " ".join(f"{'-' if w < 0 else '+'} {f}{name}" for w, f, name in terms).removeprefix(
            "+ "
        )


@dataclass(frozen=True)
class Structure:
    """What discovery found in one fold's training rows."""

    rules: list[Rule] = field(default_factory=list)
    crosses: list[list[str]] = field(default_factory=list)  # pairs to take as one category
    branches: list[list[str]] = field(default_factory=list)  # two lists of columns
    edges: list[tuple[str, str, float]] = field(default_factory=list)  # the strongest links

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Structure":
        rules = [Rule(**rule) for rule in saved["rules"]]
        return cls(rules, saved["crosses"], saved["branches"], saved["edges"])
