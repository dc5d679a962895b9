"""The kinds of column. Each has one file, with a `Format` that recognises and reads it."""

from typing import get_args

import pandas as pd

from foldboard.features.errors import InputError
from foldboard.features.kinds.category import Category, canonical
from foldboard.features.kinds.cells import BLANKS, Cells, Sample, distinct_text
from foldboard.features.kinds.date import Date
from foldboard.features.kinds.letters import Letters
from foldboard.features.kinds.number import Number
from foldboard.features.kinds.text import Text
from foldboard.features.kinds.time import Time
from foldboard.features.kinds.yes_no import NO, YES, YesNo

# A new kind is entered here. The first to recognise a column takes it; a category takes any.
AnyFormat = YesNo | Number | Date | Time | Letters | Text | Category

FORMATS: tuple[type[AnyFormat], ...] = get_args(AnyFormat)
KINDS = {name: each for each in FORMATS for name in each.names}

__all__ = [
    "BLANKS",
    "KINDS",
    "NO",
    "YES",
    "AnyFormat",
    "Category",
    "Cells",
    "Date",
    "Letters",
    "Number",
    "Text",
    "Time",
    "YesNo",
    "canonical",
    "distinct_text",
    "infer_format",
]


def infer_format(
    column: pd.Series, kind: str | None = None, decimal: str | None = None
) -> AnyFormat:
    """The format of a training column, of the given kind or of the one that its cells show."""
    sample = Sample(column, decimal)
    if kind is None:
        return next(found for each in FORMATS if (found := each.recognise(sample)))
    if kind not in KINDS:
        raise InputError(f"--kind takes {', '.join(KINDS)}; not {kind!r}.")
    return KINDS[kind].named(kind, sample)
