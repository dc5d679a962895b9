"""The table that users' own code gets: their values, with the dtypes that pandas would give."""

from typing import Literal

import numpy as np
import pandas as pd

from foldboard.features.kinds import AnyFormat, Number, YesNo
from foldboard.features.kinds.cells import TEXT_DTYPE, count_texts, is_text
from foldboard.features.rows import Values

UserType = Literal["integer", "float", "date", "duration", "boolean", "text"]

BY_DTYPE_KIND: dict[str, UserType] = {
    "i": "integer",
    "u": "integer",
    "f": "float",
    "M": "date",
    "m": "duration",
    "b": "boolean",
}


def own_type(column: pd.Series) -> UserType | None:
    """The type of a DataFrame's column; None for one that is always passed on as it comes."""
    return "text" if is_text(column) else BY_DTYPE_KIND.get(column.dtype.kind)


def parsed_type(column: pd.Series, format: AnyFormat, values: Values) -> UserType:
    """The type of a text file's column, given its values as read."""
    if isinstance(format, Number):
        return "integer" if _whole(np.asarray(values)) and not _has_point(column) else "float"
    if isinstance(format, YesNo):
        words = {text.lower() for text in count_texts(column)}
        return "boolean" if words <= {"true", "false"} else "text"
    return "date" if format.encoder == "date" else "text"


def converted(column: pd.Series, format: AnyFormat, wanted: UserType) -> pd.Series:
    """The column with the type that it had in training, however these rows came."""
    own = own_type(column)
    if own == wanted or {own, wanted} == {"integer", "float"}:
        return column
    if wanted == "text":
        return column.astype(TEXT_DTYPE)
    if not isinstance(values := format.read(column)[0], np.ndarray):
        return pd.to_numeric(column, errors="coerce")  # numbers that serve as a category
    typed = pd.Series(values, column.index)
    if wanted == "boolean":
        return typed.map({0: False, 1: True})
    if wanted == "duration":
        return pd.to_timedelta(typed, unit="s")
    if wanted == "date":
        return typed
    return typed.astype(np.int64 if wanted == "integer" and _whole(values) else np.float64)


def _whole(numbers: np.ndarray) -> bool:
    return bool((numbers % 1 == 0).all() and (np.abs(numbers) < 2.0**63).all())


def _has_point(column: pd.Series) -> bool:
    """`3.0` is a float to pandas."""
    return any("." in str(cell) for cell in column.iloc[:1])
