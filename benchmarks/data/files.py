"""Read one file into a table of untouched text, or of Parquet's own types."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from foldboard.benchmarks.limits import check_columns, check_memory
from foldboard.features.errors import InputError

SEPARATORS = "\t;|,"  # a tie goes to the first: commas are also decimal marks
HEAD_BYTES = 1 << 18
PARQUET = (".parquet", ".pq")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    lines_to_skip: int
    spaced_quotes: bool


def column_names(path: Path) -> list[str]:
    """Without reading the rows, so that a wrong name is refused at once."""
    with _explained(path):
        if path.suffix.lower() in PARQUET:
            return clean_names(pyarrow.parquet.read_schema(path).names)
        return _layout(path).names


def read_table(path: Path) -> pd.DataFrame:
    with _explained(path):
        check_memory(_unpacked_bytes(path) * 4, f"Reading {path.name}")
        if path.suffix.lower() in PARQUET:
            return tidy(pd.read_parquet(path))
        return _read_text(path, _layout(path))


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """A user's DataFrame with checked names, and a named index as columns."""
    named = any(name is not None and name not in table.columns for name in table.index.names)
    table = table.reset_index(drop=not named)
    return table.set_axis(clean_names([str(name) for name in table.columns]), axis="columns")


def clean_names(names: Sequence[str]) -> list[str]:
    check_columns(len(names))
    cleaned = [name.strip() or f"column {i + 1}" for i, name in enumerate(names)]
    for name, count in Counter(cleaned).items():
        if count > 1:
            raise InputError(f"The header has {name!r} {count} times. Rename or remove the copy.")
    return cleaned


def find_column(wanted: str, names: Sequence[str], where: str) -> str:
    """The column of that name, or the only one that differs from it just in case."""
    wanted = str(wanted).strip()
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if wanted in names or len(alike) == 1:
        return wanted if wanted in names else alike[0]
    close = alike or get_close_matches(wanted, names, 1)
    listed = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
    hint = f"Did you mean {close[0]!r}?" if close else f"It has: {listed}"
    raise InputError(f"{where} has no column {wanted!r}. {hint}")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path.name} is a workbook. Save the sheet as CSV UTF-8.")
    try:
        yield
    except (UnicodeError, pa.ArrowException, OSError, csv.Error, zipfile.BadZipFile) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise InputError(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8.") from error
        raise InputError(f"Cannot read {path.name}: {str(error)[:200]}") from error


def _open(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return pa.input_stream(path)  # unpacks .gz, .bz2 and .zst
    with zipfile.ZipFile(path) as archive:
        files = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(files) != 1:
            raise InputError(f"{path.name} holds {len(files)} files. Unpack it into a folder.")
        return archive.open(files[0])


def _unpacked_bytes(path: Path) -> int:
    """Tables pack to about a quarter."""
    packed = path.suffix.lower() in (".zip", ".gz", ".bz2", ".zst", *PARQUET)
    return path.stat().st_size * (4 if packed else 1)


def _layout(path: Path) -> Layout:
    """The separator that gives most lines one width, and the first line that fills that width."""
    with _open(path) as stream:
        head = b""
        while head.count(b"\n") < 20 and len(head) <= HEAD_BYTES * 32:  # wide rows take more
            if not (more := stream.read(HEAD_BYTES)):
                break
            head += more
        if stream.read(1):
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head
    text = head.decode("utf-8-sig")
    best: tuple[int, int, str, list[tuple[int, list[str]]]] = (0, 0, "", [])
    for separator in SEPARATORS:
        if separator not in text:
            continue
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        rows = [(reader.line_num, row) for row in _until_malformed(reader) if "".join(row).strip()]
        for width, count in Counter(len(row) for _, row in rows if len(row) > 1).most_common(1):
            if count > best[0]:
                best = count, width, separator, rows
    _, width, separator, rows = best
    filled = [{i for i, cell in enumerate(row) if cell.strip()} for _, row in rows]
    used = set().union(*(f for f, (_, row) in zip(filled, rows, strict=True) if len(row) == width))
    for cells, (line, row) in zip(filled, rows, strict=True):
        if len(cells) >= max(2, len(used) - max(1, len(used) // 4)):
            if len(row) <= max(used) or max(cells) >= width:
                raise InputError(
                    f"Line {line} of {path.name} has {len(row)} cells, but most lines have {width}."
                )
            names = clean_names([*row, *[""] * width][:width])
            return Layout(separator, names, line, f'{separator} "' in text)
    raise InputError(
        f"{path.name} has no table: expected a header and rows, with commas, semicolons, tabs "
        "or bars between the columns."
    )


def _until_malformed(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    try:
        yield from rows
    except csv.Error:  # under the wrong separator, a quote may never close
        return


def _read_text(path: Path, layout: Layout) -> pd.DataFrame:
    def skip_notes(row: pyarrow.csv.InvalidRow) -> str:
        cells = [cell for cell in row.text.split(layout.separator) if cell.strip()]
        return "skip" if len(cells) <= 1 else "error"

    with _open(path) as stream:
        source = stream
        if layout.spaced_quotes:  # Arrow sees a quote only straight after the separator
            gap = b"(?<=" + re.escape(layout.separator.encode()) + b') +(?=")'
            source = io.BytesIO(re.sub(gap, b"", stream.read()))
        table = pyarrow.csv.read_csv(
            source,
            pyarrow.csv.ReadOptions(
                column_names=layout.names, skip_rows=layout.lines_to_skip, block_size=1 << 23
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=skip_notes
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(layout.names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    return table.to_pandas()
