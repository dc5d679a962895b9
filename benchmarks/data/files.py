"""Read one file into a table of untouched text, or of Parquet's own types."""

import codecs
import csv
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from foldboard.benchmarks.data.delimited import read_layout, read_rows
from foldboard.benchmarks.data.frames import as_ids, from_arrow, tidy, without_empty_rows
from foldboard.benchmarks.data.names import find_column
from foldboard.benchmarks.limits import check_memory
from foldboard.features.errors import InputError

__all__ = ["as_ids", "column_names", "find_column", "read_table", "tidy", "without_empty_rows"]

TEXT = (".csv", ".tsv", ".txt", ".arff")
PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm")
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
TABLE_SUFFIXES = (*TEXT, *PARQUET, *WORKBOOK, *CODECS, ".zip")

MEMORY_A_BYTE = 4  # the text, Arrow's offsets, and the typed table beside them
NUMBER_BYTES = 8
UNPACKING_STEP = 1 << 25  # bytes between two estimates of a packed file's full size
WORKBOOK_HEAD_ROWS = 250  # enough to find the header


def column_names(path: Path, encoding: str = "utf-8") -> list[str]:
    """The names, without reading the rows, so that a wrong one is refused at once."""
    suffix = path.suffix.lower()
    with _explained(path, encoding):
        if suffix in PARQUET:
            return _parquet_names(path)
        if suffix in WORKBOOK:
            sheet = _sheet_as_text(path, WORKBOOK_HEAD_ROWS)
            return read_layout(partial(pa.BufferReader, sheet), path.name).names
        return read_layout(lambda: _as_utf8(_open(path), encoding), path.name).names


def read_table(path: Path, encoding: str = "utf-8") -> pd.DataFrame:
    """The file's rows. Those that are blank but have their separators are kept."""
    suffix = path.suffix.lower()
    with _explained(path, encoding):
        if suffix in PARQUET:
            return _read_parquet(path)
        if suffix in WORKBOOK:
            return read_rows(partial(pa.BufferReader, _sheet_as_text(path)), path.name)
        if suffix in CODECS:
            content = _unpacked(path)
            return read_rows(lambda: _as_utf8(pa.BufferReader(content), encoding), path.name)
        _check_room(path, _zipped_bytes(path) if suffix == ".zip" else path.stat().st_size)
        return read_rows(lambda: _as_utf8(_open(path), encoding), path.name)


@contextmanager
def _explained(path: Path, encoding: str) -> Iterator[None]:
    """Turn the libraries' errors into one line."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.suffix.lower() in (".xls", ".ods"):
        raise InputError(f"{path.name} is not an .xlsx workbook. Save it as one, or as CSV UTF-8.")
    try:
        "".encode(encoding)
    except LookupError as error:
        raise InputError(f"--encoding takes a name such as cp1252; not {encoding!r}.") from error
    try:
        yield
    except (UnicodeError, pa.ArrowException, OSError, csv.Error, zipfile.BadZipFile) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise InputError(
                f"{path.name} is not {encoding.upper()} text. Name its encoding, as in "
                "--encoding cp1252 or --encoding utf-16, or save it as CSV UTF-8."
            ) from error
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"Cannot read {path.name}: {reason}") from error


def _open(path: Path) -> pa.NativeFile:
    if path.suffix.lower() != ".zip":
        return pa.input_stream(path, CODECS.get(path.suffix.lower()))
    with zipfile.ZipFile(path) as archive:
        files = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(files) != 1:
            raise InputError(f"{path.name} holds {len(files)} files. Unpack it into a folder.")
        return pa.PythonFile(archive.open(files[0]), "r")


def _as_utf8(stream: pa.NativeFile, encoding: str) -> IO[bytes]:
    return pa.transcoding_input_stream(stream, codecs.lookup(encoding).name, "utf-8")


def _check_room(path: Path, unpacked_bytes: float) -> None:
    check_memory(unpacked_bytes * MEMORY_A_BYTE, f"Reading {path.name}")


def _zipped_bytes(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _unpacked(path: Path) -> bytearray:
    """A packed file's content; refused as soon as the part unpacked shows that it will not fit."""
    content = bytearray()
    with pa.OSFile(str(path)) as packed:
        stream = pa.CompressedInputStream(packed, CODECS[path.suffix.lower()])
        while part := stream.read(UNPACKING_STEP):
            content += part
            _check_room(path, len(content) * packed.size() / packed.tell())
    return content


def _parquet_names(path: Path) -> list[str]:
    schema = pyarrow.parquet.read_schema(path)
    names = list(from_arrow(schema.empty_table()).columns)
    # pandas saves an index that counts up as a description, and not as a column.
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    ranges = [index["name"] for index in indexes if isinstance(index, dict) and index["name"]]
    return [*(name for name in map(str, ranges) if name not in names), *names]


def _read_parquet(path: Path) -> pd.DataFrame:
    about = pyarrow.parquet.read_metadata(path)
    stored = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    # Repeated values are stored once, so the cells may come to far more than the file holds.
    cells = about.num_rows * about.num_columns
    check_memory(2 * max(stored, cells * NUMBER_BYTES), f"Reading {path.name}")
    return from_arrow(pyarrow.parquet.read_table(path))


def _sheet_as_text(path: Path, rows: int | None = None) -> bytes:
    """A workbook's first sheet as CSV, in which titles and notes are then passed over as usual."""
    _check_room(path, _zipped_bytes(path))
    try:
        sheet = pd.read_excel(
            path, header=None, nrows=rows, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (KeyError, ValueError, SyntaxError) as error:  # a part is missing, or is not XML
        raise InputError(f"Cannot read {path.name} as a workbook: {error}") from error
    return sheet.to_csv(header=False, index=False).encode()
