"""A column's raw cells as text. Slow parsing works on the distinct ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# One column as it came. A few rows are quicker as a list, which pandas never touches.
type Cells = pd.Series | Sequence[Any]

BLANKS = {"", "?", "-", "--", ".", "na", "n/a", "nan", "nat", "null", "none", "missing", "unknown"}
BLANKS |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "<na>", "\\n", "—", "\u2013"}
PADDING = " \t\r\n\xa0"
SAMPLE_ROWS = 50_000  # enough to decide a kind; more would only take longer
SHARE_TEXTS = 2000  # enough to know a share to about 1%
FEWEST_SAMPLED = 100  # a sample of a mostly blank column with fewer cells is widened to all rows
TEXT_DTYPE = pd.StringDtype("pyarrow", na_value=np.nan)  # pandas' `str`
EMPTY, NULL = pa.scalar("", pa.large_string()), pa.scalar(None, pa.large_string())


def text_of(cell: Any) -> str:
    """One cell as trimmed text; empty if it is missing."""
    if isinstance(cell, str):
        return cell.strip(PADDING)
    return "" if pd.isna(cell) is True else str(cell).strip(PADDING)


def distinct_cells(cells: Cells) -> tuple[np.ndarray, list[Any]]:
    """Codes, and the Python values that they index. The last value is None, for code -1."""
    if isinstance(cells, pd.Series) and not _is_mixed(cells):
        codes, values = pd.factorize(cells)
        return codes, [*values.tolist(), None]
    # The type is part of the key, since 1, 1.0 and True are equal but are not the same text.
    seen: dict[tuple[type, Any], int] = {}
    plain = map(_as_scalar, cells)
    numbers = [-1 if c is None else seen.setdefault((type(c), c), len(seen)) for c in plain]
    return np.array(numbers, np.intp), [*(cell for _, cell in seen), None]


def distinct_text(column: Cells) -> tuple[np.ndarray, pd.Series]:
    """Codes, and the trimmed text that they index. The last text is the blank, code -1."""
    codes, values = distinct_cells(column)
    return codes, pd.Series([text_of(value) for value in values], dtype=TEXT_DTYPE)


def arrow_text(cells: Cells) -> pa.Array | pa.ChunkedArray:
    """Every cell as text, without a copy if it already is."""
    if is_text(cells):
        return pa.array(cells)
    codes, values = distinct_cells(cells)
    return pa.array([text_of(value) for value in values], pa.large_string()).take(
        codes % len(values)
    )


def text_values(text: pa.Array | pa.ChunkedArray) -> pd.api.extensions.ExtensionArray:
    """Arrow's text as pandas' `str`, with the empty cells missing."""
    empty = pc.equal(text, EMPTY)
    filled = pc.if_else(empty, NULL, text.cast(pa.large_string()))
    return pd.arrays.ArrowStringArray(filled, dtype=TEXT_DTYPE)


def is_text(cells: Cells) -> bool:
    return isinstance(cells, pd.Series) and isinstance(cells.dtype, pd.StringDtype)


def _is_mixed(column: pd.Series) -> bool:
    """Whether cells may differ in type, or be lists: pandas cannot factorise those faithfully."""
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) != "string"
    return isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "OV"


def _as_scalar(cell: Any) -> Any:
    """A cell as a plain Python value that can be a key; None if it is missing."""
    if isinstance(cell, str | int):
        return cell
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = pd.Timestamp(cell) if isinstance(cell, np.datetime64) else pd.Timedelta(cell)
    elif isinstance(cell, np.generic | np.ndarray):
        cell = cell.tolist()
    # Two times in different zones can be equal, so they too are told apart by their text.
    if isinstance(cell, list | tuple | dict | set) or getattr(cell, "tzinfo", None):
        return str(cell)
    return None if pd.isna(cell) else cell


@dataclass
class Sample:
    """What a kind is recognised from: a training column's cells, and never its labels."""

    column: pd.Series
    decimal: str | None = None  # the mark to assume where the cells allow either

    @cached_property
    def cells(self) -> pd.Series:
        """Evenly spaced cells that are not missing."""
        step = 1 + len(self.column) // SAMPLE_ROWS
        cells = _filled(self.column.iloc[::step] if step > 1 else self.column)
        cells = cells if len(cells) >= FEWEST_SAMPLED else _filled(self.column)
        return cells.infer_objects() if cells.dtype == object else cells

    @cached_property
    def counts(self) -> dict[str, int]:
        """How often each text occurs, other than those that stand for a blank."""
        return count_texts(self.cells)

    def share(self, fits: Callable[[str], object]) -> float:
        """The share of the different texts that fit; 0 if there are none."""
        texts = list(self.counts)[:: 1 + len(self.counts) // SHARE_TEXTS]
        return sum(bool(fits(text)) for text in texts) / max(1, len(texts))


def _filled(column: pd.Series) -> pd.Series:
    return column.dropna() if column.array.isna().any() else column


def count_texts(cells: Cells) -> dict[str, int]:
    """How often each text occurs, in order of appearance, without those that stand for a blank."""
    codes, values = distinct_cells(cells)
    counts: dict[str, int] = {}
    for value, count in zip(values, np.bincount(codes[codes >= 0]).tolist(), strict=False):
        if (text := text_of(value)).lower() not in BLANKS:
            counts[text] = counts.get(text, 0) + count
    return counts
