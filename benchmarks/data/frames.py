"""Tables that are already in memory, as pandas DataFrames with checked names."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldboard.benchmarks.data.names import clean_names
from foldboard.features.errors import InputError
from foldboard.features.kinds.cells import is_text


def as_frame(table: Any, label: str) -> pd.DataFrame:
    """A pandas or polars frame, an Arrow table, an array, a dict or a list of dicts, tidied."""
    if isinstance(table, pd.DataFrame):
        return tidy(table)
    if isinstance(table, np.ndarray) and (table.ndim == 2 or table.dtype.names):
        return tidy(pd.DataFrame(table))
    if isinstance(table, Mapping | list | tuple):
        columns = as_columns(table, label)
        return tidy(pd.DataFrame({name: as_series(cells) for name, cells in columns.items()}))
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "columns"):
        return from_arrow(pa.table(table))
    raise InputError(
        f"{label} must be a file, a DataFrame, a two-dimensional array, a dict or a list of "
        f"dicts; not this {type(table).__name__}."
    )


def as_columns(table: Mapping[Any, Any] | Sequence[Any], label: str) -> dict[Any, Sequence[Any]]:
    """Each column's cells, from a dict of columns, a dict that is one row, or a list of those."""
    if not isinstance(table, Mapping):
        if not all(isinstance(row, Mapping) for row in table):
            raise InputError(f"{label} is a list, so each of its rows must be a dict.")
        names = dict.fromkeys(name for row in table for name in row)
        return {name: [row.get(name) for row in table] for name in names}
    if not all(map(pd.api.types.is_list_like, table.values())):
        return {name: [cell] for name, cell in table.items()}
    if len(set(map(len, table.values()))) > 1:
        raise InputError(f"{label} has columns of different lengths.")
    return {
        name: list(cells.values()) if isinstance(cells, Mapping) else cells
        for name, cells in table.items()
    }


def as_series(cells: Sequence[Any]) -> pd.Series:
    """The cells as a column. Whole numbers with a gap stay whole, so ids keep their digits."""
    column = pd.Series(cells).reset_index(drop=True)
    if column.dtype.kind == "f" and pd.api.types.infer_dtype(cells) in ("integer", "integer-na"):
        return pd.Series(pd.array(cells))
    return column


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """An Arrow table as a tidied DataFrame, in which whole numbers with a gap stay whole."""
    clean_names(table.column_names)
    frame = table.to_pandas(date_as_object=False)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_integer(column.type) and column.null_count and name in frame.columns:
            frame[name] = pd.array(column.to_pandas(integer_object_nulls=True).to_numpy())
    return tidy(frame)


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """A user's DataFrame with checked names, and a named index as columns."""
    named = any(name is not None and name not in table.columns for name in table.index.names)
    clashing = [name for name in table.index.names if named and name in table.columns]
    table = (table.droplevel(clashing) if clashing else table).reset_index(drop=not named)
    return table.set_axis(clean_names(table.columns.tolist()), axis="columns")


def without_empty_rows(raw: pd.DataFrame) -> pd.DataFrame:
    """The rows that have some cell filled, with a default index."""
    empty = empty_rows(raw)
    return raw.drop(index=raw.index[empty]).reset_index(drop=True) if len(empty) else raw


def empty_rows(raw: pd.DataFrame) -> np.ndarray:
    """The positions of the rows in which every cell is blank."""
    empty = np.arange(len(raw))
    for _, column in raw.items():
        cells = column if len(empty) == len(raw) else column.iloc[empty]
        blank = cells.isna() | (cells.str.isspace() if is_text(cells) else False)
        empty = empty[blank.to_numpy(bool)]
        if not len(empty):
            break
    return empty


def as_ids(column: pd.Series) -> pd.Series:
    """Ids as they came, less surrounding spaces."""
    return column.str.strip() if is_text(column) else column
