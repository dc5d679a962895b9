"""A feature: one plain number or category a row, before it is scaled or encoded for a model."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

Level = str | float | None  # None is the blank

FEW_ROWS = 16  # up to here, listing each row's value is quicker than finding the distinct ones
CROSS_SEPARATOR = "\x1f"  # ASCII's unit separator, which no level holds


@dataclass(frozen=True, slots=True)
class Category:
    """Row `i` has the value `levels[codes[i]]`. Levels may repeat, or be unused.

    Not a `pd.Categorical`, which costs more to build than one row costs to encode.
    """

    codes: np.ndarray  # [rows]
    levels: list[Level]

    @classmethod
    def of(cls, values: np.ndarray | pd.Categorical | Category) -> Category:
        """Any values as a category; each distinct number is a level."""
        if isinstance(values, Category):
            return values
        if isinstance(values, pd.Categorical):
            return cls._of_pandas(values)
        codes, numbers = _factorize(values)
        # Adding zero turns -0.0 into 0.0. Only NaN differs from itself.
        return cls(codes, [x + 0.0 if x == x else None for x in numbers.tolist()])

    @classmethod
    def _of_pandas(cls, values: pd.Categorical) -> Self:
        codes, levels = values.codes, values.categories.array
        if len(levels) <= max(len(codes), FEW_ROWS):
            return cls(codes, [*levels.tolist(), None])  # a blank's code is -1, the last level
        codes, used = _factorize(codes)
        names = levels.take(used).tolist()
        return cls(codes, [None if i < 0 else name for i, name in zip(used, names, strict=True)])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray) -> Category:
        return Category(self.codes[rows], self.levels)

    def compact(self) -> Category:
        """The same values, with each level that occurs once, in order of appearance."""
        numbering: dict[Level, int] = {}
        merged = np.array([numbering.setdefault(level, len(numbering)) for level in self.levels])
        codes, used = pd.factorize(merged[self.codes])
        distinct = list(numbering)
        return Category(codes, [distinct[i] for i in used.tolist()])

    def crossed_with(self, other: Category) -> Category:
        """The combinations of two categories' values."""
        width = len(other.levels)
        pairs = self.codes.astype(np.int64) * width + other.codes.astype(np.int64) % width
        codes, used = _factorize(pairs)
        first, second = self._spelt(), other._spelt()
        levels: list[Level] = [
            first[pair // width] + CROSS_SEPARATOR + second[pair % width] for pair in used.tolist()
        ]
        return Category(codes, levels)

    def _spelt(self) -> list[str]:
        return ["" if level is None else str(level) for level in self.levels]


def _factorize(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes, and the numbers that they index."""
    if len(numbers) <= FEW_ROWS:
        return np.arange(len(numbers)), numbers
    return pd.factorize(numbers, use_na_sentinel=False)


FeatureValues = np.ndarray | Category  # [rows]


class Feature(NamedTuple):
    name: str
    groups: tuple[str, ...]  # ablating any one of these removes the feature
    values: FeatureValues
    is_cross: bool = False  # its levels are not worth an input each

    def varies(self) -> bool:
        if isinstance(self.values, Category):
            return len(self.values.compact().levels) > 1
        return bool((self.values != self.values[0]).any() and not np.isnan(self.values).all())
