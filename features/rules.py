"""A rule: thresholds on a weighted sum, a product or a ratio of columns."""

import keyword
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd

from foldboard.features.matrix import BOTH

Operation = Literal["sum", "product", "ratio"]

LARGEST = 1e38  # about float32's; a larger value is missing


@np.errstate(all="ignore")
def combine(
    operation: Operation, terms: Sequence[np.ndarray], weights: Sequence[float]
) -> np.ndarray:
    """The product or ratio of two terms, or the weighted sum of any number."""
    if operation == "product":
        return terms[0] * terms[1]
    if operation == "ratio":
        return terms[0] / terms[1]
    return np.asarray(sum(w * term for w, term in zip(weights, terms, strict=True)))


class Rule(msgspec.Struct, frozen=True, dict=True):
    operation: Operation
    columns: list[str]
    weights: list[float]  # of a sum
    thresholds: list[float] = []
    # For each threshold, the target's rate or mean [just below, just above] it.
    steps: list[list[float]] = []
    label: int | None = None  # among several classes, the one whose rate `steps` gives

    def value(self, columns: Mapping[str, Any] | pd.DataFrame) -> np.ndarray:
        terms = [np.asarray(columns[name], np.float64) for name in self.columns]
        value = combine(self.operation, terms, self.weights)
        value[np.abs(value) >= LARGEST] = np.nan
        return value

    def step(self, value: np.ndarray) -> np.ndarray:
        """How many thresholds each value exceeds."""
        return np.where(np.isnan(value), np.nan, np.array(self.thresholds).searchsorted(value))

    @cached_property
    def expression(self) -> str:
        """The rule's value, as `DataFrame.eval` reads it."""
        return self._spell([f"{abs(w):.5g} * " if abs(w) != 1 else "" for w in self.weights])

    @cached_property
    def family(self) -> str:
        """The expression without its weights, which differ a little from fold to fold."""
        return self._spell(["w * " if abs(w) != 1 else "" for w in self.weights])

    def _spell(self, factors: list[str]) -> str:
        names = [_quoted(name) for name in self.columns]
        if self.operation != "sum":
            return (" * " if self.operation == "product" else " / ").join(names)
        terms = zip(self.weights, factors, names, strict=True)
        signed = (f"{'-' if weight < 0 else '+'} {factor}{name}" for weight, factor, name in terms)
        return " ".join(signed).removeprefix("+ ")


def _quoted(name: str) -> str:
    plain = name.isidentifier() and not keyword.iskeyword(name)
    return name if plain else "`" + name.replace("`", "``") + "`"


class Structure(msgspec.Struct, frozen=True):
    """What discovery found in one part's training rows."""

    rules: list[Rule] = []
    crosses: list[list[str]] = []  # pairs of features to take as one category
    branches: list[list[str]] = []  # two lists of features
    edges: list[tuple[str, str, float]] = []  # the strongest links

    def branch_finder(self) -> Callable[[str], int]:
        """A function from a feature's name to its branch."""
        sides = {name: side for side, names in enumerate(self.branches) for name in names}
        return lambda name: sides.get(name, BOTH)
