"""A category, and the parts of values such as `B/12/P`."""

import re
from collections import Counter
from typing import Self

import numpy as np

from foldboard.features.encoders.base import Encoder, Parts
from foldboard.features.feature import Category, Level
from foldboard.features.rows import Values
from foldboard.features.targets import Targets

MANY_LEVELS = 50  # with fewer, a model can learn each whole value
SEPARATORS = "/_-:| "
MOST_PARTS = 4
NEARLY_ALL = 0.95
WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")


class CategoryEncoder(Encoder, frozen=True, tag="category"):
    separator: str = ""  # empty: values are not split
    numeric: tuple[bool, ...] = ()  # for each part, whether it is a number

    @classmethod
    def fit(cls, column: str, values: Values, targets: Targets) -> Self:
        """Split values when nearly all of them have the same number of parts."""
        levels = [str(level) for level in Category.of(values).compact().levels if level is not None]
        if len(levels) <= MANY_LEVELS:
            return cls(column)
        for separator in SEPARATORS:
            split = [level.split(separator) for level in levels]
            count, matching = Counter(map(len, split)).most_common(1)[0]
            if 1 < count <= MOST_PARTS and matching / len(levels) > NEARLY_ALL:
                digits = [[part.isdigit() for part in _part(split, i)] for i in range(count)]
                numeric = np.mean(digits, axis=1) > NEARLY_ALL
                return cls(column, separator, tuple(numeric.tolist()))
        return cls(column)

    def transform(self, values: Values) -> Parts:
        whole = Category.of(values)
        parts: Parts = {"": whole}
        if self.separator:
            split = [str(level or "").split(self.separator) for level in whole.levels]
            for i, numeric in enumerate(self.numeric):
                as_part = _as_numbers if numeric else _as_category
                parts[f" › part {i + 1}"] = as_part(_part(split, i), whole.codes)
        return parts


def _part(split: list[list[str]], position: int) -> list[str]:
    return [parts[position] if position < len(parts) else "" for parts in split]


def _as_numbers(texts: list[str], codes: np.ndarray) -> np.ndarray:
    return np.array([float(t) if WHOLE_NUMBER.fullmatch(t) else np.nan for t in texts])[codes]


def _as_category(texts: list[str], codes: np.ndarray) -> Category:
    levels: list[Level] = [text or None for text in texts]
    return Category(codes, levels)
