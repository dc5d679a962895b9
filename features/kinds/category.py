"""Categories, with one level for the spellings that mean the same."""

import re
import unicodedata
from collections import defaultdict
from functools import lru_cache
from itertools import islice
from typing import Literal, Self

import numpy as np
import pandas as pd

from foldboard.features.kinds.cells import TEXT_DTYPE, Cells, Sample, distinct_cells, text_of
from foldboard.features.kinds.format import FEW_VALUES, Format

UnicodeForm = Literal["NFC", "NFKC"]

SHORT_CODE = 2  # characters; up to here case may be all that tells two levels apart
MOST_SPELLINGS = 10_000  # kept with a saved model
CACHED_DTYPES = 4096
WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}", re.ASCII)
# What pandas and R turn into a blank, and write for one.
MISSING = {"", "?", "na", "n/a", "nan", "null", "none", "#n/a", "<na>"}
# `str.lower` makes two characters of the first, and spells the second by its place in a word.
PLAIN_LOWER = str.maketrans("İΣ", "i\u03c3")


class Category(Format, frozen=True, tag="category"):
    names = ("category",)
    encoder = "category"

    unicode_form: UnicodeForm | None = "NFKC"
    # From a loose spelling to the only level of the training column that has it: `m` to `M`.
    spellings: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)

    @classmethod
    def recognise(cls, sample: Sample) -> Self:
        return cls.named("category", sample)

    @classmethod
    def named(cls, kind: str, sample: Sample) -> Self:
        codes, values = distinct_cells(sample.column)
        values = values if (codes < 0).any() else values[:-1]
        alike = defaultdict(set)
        for value in values:
            level = level_of(text_of(value))
            if (loose := _loose(level)) is not None:
                alike[loose].add(level)
        single = ((loose, min(levels)) for loose, levels in alike.items() if len(levels) == 1)
        return cls(spellings=dict(islice(single, MOST_SPELLINGS)))

    def read(self, cells: Cells) -> tuple[pd.Categorical, int]:
        codes, values = distinct_cells(cells)
        used = values if len(codes) and codes.min() < 0 else values[:-1]
        numbers: dict[str, int] = {}  # of the levels, in order of appearance
        levels = (self._level(text_of(value)) for value in used)
        merged = [numbers.setdefault(level, len(numbers)) if level else -1 for level in levels]
        dtype = (_small_dtype if len(numbers) <= FEW_VALUES else _dtype)(tuple(numbers))
        codes = np.array(merged, np.int32)[codes]
        return pd.Categorical.from_codes(codes, dtype=dtype, validate=False), 0

    def _level(self, text: str) -> str:
        level = level_of(text, self.unicode_form)
        loose = _loose(level)
        return level if loose is None else self.spellings.get(loose, level)


def level_of(text: str, unicode_form: UnicodeForm | None = "NFKC") -> str:
    """One spelling for `Red` and `red`, `1` and `1.0`, and text that differs only in its bytes."""
    if text.isascii():
        lower = text.lower()
    else:
        if unicode_form:
            text = unicodedata.normalize(unicode_form, text).strip(" ")
            text = text.replace("\xa0", " ").replace("\u202f", " ")
        lower = text.translate(PLAIN_LOWER).lower()
    if len(text) <= SHORT_CODE and lower not in ("no", "ok"):
        return text
    whole = WHOLE_NUMBER.fullmatch(lower)
    return whole[1] if whole else lower


def canonical(text: pd.Series) -> pd.Series:
    """`level_of` each text."""
    return text.map(level_of, na_action="ignore").astype(TEXT_DTYPE)


def _loose(level: str) -> str | None:
    """What is left of a level that other programs may respell; None for any other level."""
    lower = level.lower()
    if lower in MISSING:
        return ""
    if level.isdigit():
        return level.lstrip("0") or "0"
    return lower if len(level) <= SHORT_CODE else None


def _dtype(levels: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(levels, dtype=TEXT_DTYPE))


# Making a dtype takes ten times as long as the rest of reading one cell.
_small_dtype = lru_cache(CACHED_DTYPES)(_dtype)
