"""Tell a column that only names rows from one that measures them."""

import re

import numpy as np
import pandas as pd

AN_ID, A_ROW_NUMBER, ALL_DIFFERENT = "an id", "a row number", "different on every row"

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|index|key)$|^id[\W_])|[a-z]I[dD]$")
NUMBERING_NAME = re.compile(r"(?i:(number|num|nbr|[\W_](no|nr))\.?$|^(no|nr)\.?$)|[a-z]N[or]$")
# What pandas calls a saved index, and what we call a first column without a header.
SAVED_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)*|column 1|level_0|__index_level_0__")
SERIAL = r"[A-Za-z]{1,8}[-_ ]?\d{3,}|[0-9a-fA-F-]{24,}"  # C00123, or a hash

HEAD_ROWS = 20_000
LEAST_ROWS = 10  # fewer show nothing
NEARLY_ALL = 0.95
ROWS_A_NUMBER = 20  # at most, where every row of a numbered table stands several times
STACKED_TABLES = 5  # at most; each brings its own saved index, from 0 again
LONG_COUNT = 150  # no age, day or score counts this far, in order of appearance
DENSE_SPAN = 1.1  # of the rows: whole numbers this close together are a shuffled count
SPARSE_SPAN = 20  # of the rows: a sample or a filter may keep one row number in this many
MISSING_TIES = 10  # a measurement would lack this many ties once in 20,000 tables


def id_reason(name: str, column: pd.Series, kind: str) -> str | None:
    """Why this typed column, of this kind, only names rows; None for a feature."""
    if name.lower() == "id":
        return AN_ID
    head = column.iloc[:HEAD_ROWS].dropna()
    if len(head) < LEAST_ROWS:
        return None
    if kind.startswith("number"):
        return _numbering_reason(name, column, head.to_numpy(np.float64))
    if kind in ("category", "letters"):
        return _naming_reason(name, column, head, kind)
    return None


def are_serials(cells: pd.Series) -> bool:
    """Whether nearly all look like `C00123` or like a hash."""
    return bool(cells.astype("str").str.fullmatch(f"({SERIAL})").mean() > NEARLY_ALL)


def _numbering_reason(name: str, column: pd.Series, head: np.ndarray) -> str | None:
    if (head % 1 != 0).any():
        return None
    distinct = pd.unique(head)  # in order of appearance
    if len(distinct) < max(LEAST_ROWS, len(head) / ROWS_A_NUMBER):
        return None
    steps = np.diff(distinct)
    # Counting up in steps of one is a row number even when every row stands several times.
    if (steps == 1).all() and (len(distinct) > min(len(head) / 2, LONG_COUNT)):
        return A_ROW_NUMBER
    if SAVED_INDEX_NAME.fullmatch(name) and len(distinct) >= len(head) / STACKED_TABLES:
        return A_ROW_NUMBER
    if len(distinct) < NEARLY_ALL * len(head):
        return None
    if ID_NAME.search(name) or NUMBERING_NAME.search(name):
        return AN_ID
    counts_rows = (steps == steps[0]).all() or _too_close_to_be_measured(column.dropna())
    return A_ROW_NUMBER if counts_rows else None


def _too_close_to_be_measured(numbers: pd.Series) -> bool:
    """Whether measurements that lay this close together would often have been equal."""
    rows, span = len(numbers), float(numbers.max()) - float(numbers.min())
    if span < DENSE_SPAN * rows:
        return True
    expected_ties = rows**2 / (2 * span)
    return span <= SPARSE_SPAN * rows and expected_ties >= MISSING_TIES and numbers.is_unique


def _naming_reason(name: str, column: pd.Series, head: pd.Series, kind: str) -> str | None:
    if head.nunique() < NEARLY_ALL * len(head):
        return None
    text = head.astype("str")
    counts_up = text.is_monotonic_increasing and text.str.contains(r"\d").all()
    if ID_NAME.search(name) or are_serials(text) or counts_up:
        return AN_ID
    return ALL_DIFFERENT if kind == "category" and column.nunique() == len(column) else None
