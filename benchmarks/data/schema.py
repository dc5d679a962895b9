"""What each column of the training table is, so that any later rows are read the same way."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldboard.benchmarks.data.files import find_column, tidy
from foldboard.benchmarks.data.labels import Labels
from foldboard.benchmarks.usercode.code import Code
from foldboard.features.errors import InputError
from foldboard.features.kinds import convert, infer_kind

ROW_NUMBER = "row"  # heads a submission when the table has no id
AN_ID, A_ROW_NUMBER = "an id", "a row number"
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|index|key)$|^id[\W_])|[a-z]I[dD]$")
SERIAL = r"[A-Za-z]{1,8}[-_ ]?\d{3,}|[0-9a-fA-F-]{24,}"  # C00123, or a hash


@dataclass(frozen=True)
class Schema:
    target: str
    labels: Labels
    id: str | None
    kinds: dict[str, str]  # of the user's columns that are read
    header: list[str]  # of a submission
    function: Code | None  # the user's own features
    added: dict[str, str]  # kinds of the columns that the function adds or changes

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        function = Code(**saved["function"]) if saved["function"] else None
        parts: dict[str, Any] = {"labels": Labels(**saved["labels"]), "function": function}
        return cls(**saved | parts)

    def read(self, raw: pd.DataFrame, where: str) -> tuple[pd.DataFrame, pd.Series]:
        """New rows' features, and their ids."""
        raw = without_empty_rows(raw)
        if raw.empty:
            raise InputError(f"{where} has no rows.")
        names = list(raw.columns)
        columns = {name: raw[find_column(name, names, where)] for name in self.kinds}
        table = convert_all(pd.DataFrame(columns, copy=False), self.kinds)[0]
        if self.function:
            table = table.assign(**convert_all(added_by(self.function, table), self.added)[0])
        if self.id is None:
            return table, pd.Series(np.arange(len(raw)))
        return table, as_ids(raw[find_column(self.id, names, where)])


def without_empty_rows(raw: pd.DataFrame) -> pd.DataFrame:
    empty = np.arange(len(raw))
    for name in raw.columns:
        cells = raw[name].iloc[empty]
        blank = cells.isna() | (cells.str.isspace() if cells.dtype == "str" else False)
        empty = empty[blank.to_numpy()]
        if not len(empty):
            return raw
    return raw.drop(index=empty).reset_index(drop=True)


def as_ids(column: pd.Series) -> pd.Series:
    return column.str.strip() if column.dtype == "str" else column


def infer_kinds(raw: pd.DataFrame, given: Mapping[str, str], decimal: str | None) -> dict[str, str]:
    kinds = {name: given.get(name) or infer_kind(raw[name]) for name in raw.columns}
    doubtful = [name for name, kind in kinds.items() if kind == "number?"]
    if doubtful:  # 1,234 or 1.234: the other columns may show which mark this file uses
        if decimal is None and "number-comma" in kinds.values():
            decimal = ","
        for name in doubtful:
            cells = raw[name].dropna().astype("str")
            commas = cells[cells.str.contains(",")]
            if decimal is None and len(commas) and not _shows_points(raw, kinds):
                raise InputError(
                    f"In column {name!r}, the comma of {commas.iloc[0]!r} may mark decimals or "
                    "thousands. Pass --decimal , or --decimal . to say which mark is the decimal."
                )
            kinds[name] = "number-comma" if decimal == "," else "number"
    return kinds


def _shows_points(raw: pd.DataFrame, kinds: dict[str, str]) -> bool:
    numbers = (
        raw[name].iloc[:1000].astype("str") for name, kind in kinds.items() if kind == "number"
    )
    return any(cells.str.contains(".", regex=False).any() for cells in numbers)


def convert_all(raw: pd.DataFrame, kinds: Mapping[str, str]) -> tuple[pd.DataFrame, dict[str, int]]:
    """The typed table, and each column's count of cells that could not be used."""
    columns = [raw[name] for name in kinds]
    with ThreadPoolExecutor(4) as threads:  # Arrow's casts release the interpreter lock
        converted = dict(zip(kinds, threads.map(convert, columns, kinds.values()), strict=True))
    table = pd.DataFrame({name: values for name, (values, _) in converted.items()}, copy=False)
    return table, {name: unused for name, (_, unused) in converted.items() if unused}


def added_by(function: Code, table: pd.DataFrame) -> pd.DataFrame:
    try:
        added = function.load()(
            table.astype(dict.fromkeys(table.select_dtypes("number"), "float64"))
        )
    except Exception as error:
        raise InputError(f"The feature function raised {type(error).__name__}: {error}") from error
    if not isinstance(added, pd.DataFrame) or not added.index.equals(table.index):
        raise InputError("The feature function must return a DataFrame with the same rows.")
    return tidy(added)


def id_reason(name: str, column: pd.Series) -> str | None:
    """Why this typed column only names rows; None for a feature."""
    if name.lower() == "id":
        return AN_ID
    head = column.iloc[:20_000].dropna()
    numeric = column.dtype.kind in "iuf"
    if (
        column.dtype.kind == "M"
        or len(head) < 10
        or (numeric and (head.astype(float) % 1 != 0).any())
    ):
        return None
    distinct = head.nunique()
    if numeric and distinct >= max(10, len(head) / 20):
        # Counting up in steps of one is a row number even when every row stands several times.
        steps = np.diff(head.unique().astype(float))
        if (steps == 1).all() and (distinct > len(head) / 2 or distinct > 150):
            return A_ROW_NUMBER
    if distinct < 0.95 * len(head):
        return None
    if ID_NAME.search(name):
        return AN_ID
    if numeric:
        ordered = column.dropna().is_monotonic_increasing or column.dropna().is_monotonic_decreasing
        dense = float(column.max()) - float(column.min()) < 1.1 * len(column)
        return A_ROW_NUMBER if ordered or dense else None
    text = head.astype("str")
    if text.str.fullmatch(f"({SERIAL})").mean() > 0.95 or (
        text.is_monotonic_increasing and text.str.contains(r"\d").all()
    ):
        return AN_ID
    if column.dtype == "category" and column.nunique() == len(column):
        return "different on every row"
    return None
