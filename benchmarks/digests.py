"""Short hashes of bytes and of tables, for keys and checksums."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Bytes = bytes | memoryview


def digest(parts: Iterable[Bytes]) -> str:
    """Hash a sequence of parts; where one ends and the next begins counts too."""
    total = hashlib.sha256()
    for part in parts:
        total.update(len(part).to_bytes(8, "little"))
        total.update(part)
    return total.hexdigest()[:32]


def content_digest(values: pd.DataFrame | pd.Series | np.ndarray) -> str:
    """Hash names, types and values, but neither the index nor the layout in memory."""
    if isinstance(values, np.ndarray):
        return digest(_array_parts(values))
    columns = values.items() if values.ndim == 2 else [(values.name, values)]
    return digest(part for name, column in columns for part in _column_parts(name, column))


def _column_parts(name: object, column: pd.Series) -> Iterator[Bytes]:
    import pandas as pd

    yield f"{name!r}:{column.dtype}".encode()
    if isinstance(column.dtype, pd.CategoricalDtype):
        yield from _array_parts(column.cat.codes.to_numpy())
        yield from _column_parts(column.cat.ordered, column.cat.categories.to_series())
    elif isinstance(column.dtype, np.dtype) or column.dtype.type in (list, dict):
        yield from _array_parts(column.to_numpy())
    else:
        # Text, and types with a mask. Numbering the distinct values keeps large integers exact.
        codes, distinct = column.factorize()
        yield from _array_parts(codes)
        yield repr(distinct.tolist()).encode()


def _array_parts(values: np.ndarray) -> Iterator[Bytes]:
    yield f"{values.dtype}{values.shape}".encode()
    if values.dtype == object:  # its bytes are addresses
        yield repr(values.tolist()).encode()
    else:
        yield np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
