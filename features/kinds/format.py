"""What every kind of column provides."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from foldboard.features.kinds.cells import BLANKS, Cells, Sample, distinct_cells, text_of
from foldboard.features.rows import EncoderName, Values

FEW_VALUES = 10  # a column with no more different values loses nothing by being a category


class Format(msgspec.Struct, frozen=True, tag_field="type"):
    """How one column is read: every decision taken on its training cells.

    It is saved with a model, so a cell's value depends on the format and that cell alone.
    """

    names: ClassVar[tuple[str, ...]]  # those that `--kind` takes for it
    encoder: ClassVar[EncoderName]

    @property
    def kind(self) -> str:
        """The name that is printed."""
        return self.names[0]

    @classmethod
    def recognise(cls, sample: Sample) -> Self | None:
        """The column's format, if it is of this kind."""
        raise NotImplementedError

    @classmethod
    def named(cls, kind: str, sample: Sample) -> Self:
        """The format of a column that the user says is of this kind."""
        return cls()

    def read(self, cells: Cells) -> tuple[Values, int]:
        """The column's values, and how many filled cells could not be used."""
        raise NotImplementedError


def parse_each(cells: Cells, parse: Callable[[Any], Any], dtype: str) -> tuple[np.ndarray, int]:
    """Parse each distinct cell, and count the filled ones for which `parse` gives None."""
    codes, values = distinct_cells(cells)
    parsed = [None if value is None else parse(value) for value in values]
    unreadable = [
        result is None and value is not None and text_of(value).lower() not in BLANKS
        for value, result in zip(values, parsed, strict=True)
    ]
    count = int(np.array(unreadable)[codes].sum()) if any(unreadable) else 0
    return np.array(parsed, dtype)[codes], count


def compact(numbers: np.ndarray) -> np.ndarray:
    """Small whole numbers in one byte each."""
    byte = np.iinfo(np.int8)
    if len(numbers) > 1 and numbers.min() >= byte.min and numbers.max() <= byte.max:
        small = numbers.astype(np.int8)
        return small if (small == numbers).all() else numbers
    return numbers
