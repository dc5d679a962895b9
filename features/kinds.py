"""Decide what kind a column of text is, and convert it.

Decisions and slow parsing work on a column's distinct values, and never look at labels.
"""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldboard.features.dates import date_kind, parse_dates
from foldboard.features.errors import InputError

BLANKS = {"", "?", "-", "--", ".", "na", "n/a", "nan", "nat", "null", "none", "missing", "unknown"}
BLANKS |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "<na>", "\\n", "—", "\u2013"}
YES, NO = {"yes", "true", "y", "t"}, {"no", "false", "n", "f"}
LARGEST = 3e38  # float32's; beyond it a number is missing
EXACT = 2**53  # beyond it float64 confuses neighbouring codes
MARKS = {"number": (".", ","), "number-comma": (",", ".")}  # decimal, thousands
SAMPLE_ROWS = 50_000
AS_TYPED = "category-as-typed"  # in a model saved in format 1, whose levels are not normalised


def distinct_text(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Codes, and the trimmed text that they index. The last text is the blank, code -1."""
    codes, levels = pd.factorize(column)
    text = pd.Series([*map(str, levels.tolist()), ""], dtype="str")
    return codes, text.str.strip(" \t\r\n\xa0")


def canonical(text: pd.Series) -> pd.Series:
    """As `_folded`, and one spelling for accents and spaces that only differ in their bytes."""
    return _folded(text.str.normalize("NFC").str.replace("[\xa0\u202f]", " ", regex=True))


def _folded(text: pd.Series) -> pd.Series:
    """One spelling for `Red` and `red`, or `1` and `1.0`. Short codes such as `aB` keep case."""
    folded = text.str.lower()
    text = folded.where((text.str.len() > 2) | folded.isin(["no", "ok"]), text)
    return text.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)


def _plain_numbers(column: pd.Series) -> np.ndarray | None:
    """The quick way, for a column that holds nothing but numbers as programs write them."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.to_numpy()
    if column.dtype.kind in "iufb":
        return column.to_numpy(np.float64, na_value=np.nan)
    if isinstance(column.dtype, pd.StringDtype):
        text = pc.ascii_trim_whitespace(pa.array(column))
        with suppress(pa.ArrowInvalid):
            return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
        with suppress(pa.ArrowInvalid):
            blank = pc.is_in(pc.ascii_lower(text), pa.array(BLANKS, text.type))
            numbers = pc.cast(pc.if_else(blank, None, text), pa.float64())
            return numbers.to_numpy(zero_copy_only=False)
    return None


def parse_numbers(text: pd.Series, kind: str) -> np.ndarray:
    """Numbers as people type them: `1,234.50`, `$12`, `15%`, `(3)`; NaN for anything else."""
    decimal, thousands = MARKS[kind]
    text = text.str.normalize("NFKC")  # full-width digits
    text = (
        text.str.lower().str.replace("\u2212", "-").str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    )
    text = text.str.replace("[ \xa0\u202f]?[$€£¥%][ \xa0]?|^'", "", regex=True)
    text = text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    gaps = f"[{thousands} '\u2019\xa0\u202f]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({gaps}\d{{2,3}})*{gaps}\d{{3}})"
    mark = re.escape(decimal)
    valid = text.str.fullmatch(rf"[+-]?(({whole}({mark}\d*)?|{mark}\d+)(e[+-]?\d+)?|inf|infinity)")
    plain = text.where(valid).str.replace(gaps, "", regex=True).str.replace(decimal, ".")
    return pc.cast(pa.array(plain), pa.float64()).to_numpy(zero_copy_only=False)


def infer_kind(column: pd.Series) -> str:
    """One of the kinds that `convert` takes, or `number?` when the decimal mark is in doubt."""
    if column.dtype.kind == "M":
        return "date"
    if column.dtype.kind in "bm":
        return "yes/no" if column.dtype.kind == "b" else "number"
    sample = column.iloc[:: 1 + len(column) // SAMPLE_ROWS].dropna()
    if len(sample) < 100:
        sample = column.dropna()
    if (numbers := _plain_numbers(sample)) is not None:
        size = np.abs(numbers)
        if ((size >= EXACT) & (size < 1e20)).sum() > len(sample) / 2:
            return "category"
        if (
            sample.dtype.kind in "iuf"
            or not sample.iloc[:200].str.fullmatch(r" *-?\d{1,3}(\.\d{3})?").all()
        ):
            return "number"

    codes, text = distinct_text(sample)
    filled = ~text.str.lower().isin(BLANKS)
    counts = np.bincount(codes, minlength=len(text))[filled]
    text = text[filled]
    if text.empty:
        return "category"
    words = set(text.str.lower())
    if words <= {"yes", "no", "true", "false"} or words in ({"y", "n"}, {"t", "f"}):
        return "yes/no"
    if kind := _number_kind(text, counts) or date_kind(column, text):
        return kind
    width = int(text.str.len().mode().iloc[0])
    fixed = text.str.fullmatch(rf"[A-Za-z0-9]{{{width}}}") if 4 <= width <= 500 else None
    return "letters" if len(text) > 50 and fixed is not None and fixed.mean() > 0.98 else "category"


def _number_kind(text: pd.Series, counts: np.ndarray) -> str | None:
    if not text.str.contains(r"\d").any():
        return None
    parsed = {kind: parse_numbers(text, kind) for kind in MARKS}
    unread = {kind: int(counts[np.isnan(values)].sum()) for kind, values in parsed.items()}
    kind = min(MARKS, key=lambda k: unread[k])
    strays = np.isnan(parsed[kind])
    # A few stray words do not make a category of a column of many different numbers.
    if strays.any() and (
        (~strays).sum() <= 10 or (strays.sum() > 2 and unread[kind] > 0.05 * counts.sum())
    ):
        return None
    if np.array_equal(parsed["number"], parsed["number-comma"], equal_nan=True):
        return "number"
    if len(set(unread.values())) == 1:
        return "number?"
    return kind


def convert(column: pd.Series, kind: str) -> tuple[pd.Series, int]:
    """The column in its kind's dtype, and how many filled cells could not be used."""
    if kind == "letters":
        return column.astype("str").str.strip().str.upper().replace("", np.nan), 0
    if column.dtype.kind == "M" and kind.startswith("date"):
        return column.dt.tz_convert(None) if column.dt.tz else column, 0
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if kind in MARKS and (numbers := _plain_numbers(_with_points(column, kind))) is not None:
        return _finite(numbers, 0)

    codes, text = distinct_text(column)
    if kind in ("category", AS_TYPED):
        spelt = _folded(text) if kind == AS_TYPED else canonical(text)
        merged, levels = pd.factorize(spelt.replace("", np.nan))
        return pd.Series(pd.Categorical.from_codes(merged[codes], levels)), 0
    lower = text.str.lower()
    if kind.startswith("date"):
        values = parse_dates(text, kind)
    elif kind == "yes/no":
        values = np.select(
            [lower.isin({*YES, "1", "1.0"}), lower.isin({*NO, "0", "0.0"})], [1, 0], np.nan
        )
    else:
        values = parse_numbers(text, kind)
    unused = int((pd.isna(values) & ~lower.isin(BLANKS).to_numpy())[codes].sum())
    if unused > len(column) / 2 and unused > 1:
        example = text[pd.isna(values) & ~lower.isin(BLANKS)].iloc[0]
        raise InputError(f"Column {column.name!r} should be of kind {kind}, but holds {example!r}.")
    if kind.startswith("date"):
        return pd.Series(values[codes]), unused
    return _finite(values[codes], unused)


def _with_points(column: pd.Series, kind: str) -> pd.Series:
    """Swap the two marks, so that `1,5` reads quickly and `1.500` does not pass as 1.5."""
    if kind == "number" or column.dtype.kind in "iuf":
        return column
    return column.astype("str").str.replace(".", "_").str.replace(",", ".")


def _finite(numbers: np.ndarray, unused: int) -> tuple[pd.Series, int]:
    if numbers.dtype.kind == "f" and len(numbers):
        wild = np.abs(numbers) > np.float64(LARGEST)
        if wild.any():
            numbers, unused = np.where(wild, np.nan, numbers), unused + int(wild.sum())
        numbers = numbers.astype(np.float32) if numbers.itemsize < 4 else numbers
    if len(numbers) and numbers.min() >= -128 and numbers.max() < 128:
        small = numbers.astype(np.int8)
        numbers = small if (small == numbers).all() else numbers
    return pd.Series(numbers, copy=False), unused
