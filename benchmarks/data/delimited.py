"""Read delimited text into a table of untouched text, losing no row without a word."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldboard.benchmarks.data.layout import Layout, find_layout
from foldboard.features.errors import InputError

Opener = Callable[[], IO[bytes]]  # gives the file from its start, in UTF-8

HEAD_BYTES = 1 << 18
HEAD_LINES = 20  # wide rows take more bytes than that, up to:
MOST_HEAD_BYTES = 1 << 23
BLOCK_BYTES = 1 << 23  # Arrow needs a row to fit in one block
SWALLOWED_LINES = 3  # a cell of so many lines, each as wide as the table, is rows and not prose


def read_layout(open_text: Opener, label: str) -> Layout:
    with open_text() as stream:
        head = stream.read(HEAD_BYTES)
        while _is_short(head) and (more := stream.read(len(head))):
            head += more
        if stream.read(1):  # leave off the last line, which is cut short
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head
    return find_layout(head.decode("utf-8-sig"), label)


def _is_short(head: bytes) -> bool:
    in_arff_header = b"@attribute" in head.lower() and b"@data" not in head.lower()
    return len(head) < MOST_HEAD_BYTES and (head.count(b"\n") < HEAD_LINES or in_arff_header)


def read_rows(open_text: Opener, label: str) -> pd.DataFrame:
    layout = read_layout(open_text, label)
    try:
        table = _parse(open_text, layout)
    except pa.ArrowInvalid:
        _refuse_broken_line(open_text, layout, label)
        raise
    if any(map(_has_line_break, table.columns)):
        _refuse_broken_line(open_text, layout, label)
    return _without_repeated_headers(table, layout).to_pandas()


def _parse(open_text: Opener, layout: Layout) -> pa.Table:
    def skip_notes(row: pyarrow.csv.InvalidRow) -> str:
        is_note = "\n" not in row.text and _is_note(row.text.split(layout.separator))
        return "skip" if is_note else "error"

    with open_text() as stream:
        source = stream
        if layout.spaced_quotes or layout.comment:
            source = io.BytesIO(_for_arrow(stream.read(), layout))
        return pyarrow.csv.read_csv(
            source,
            pyarrow.csv.ReadOptions(
                column_names=layout.names, skip_rows=layout.lines_to_skip, block_size=BLOCK_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=layout.quote,
                escape_char=layout.escape or False,
                newlines_in_values=True,
                invalid_row_handler=skip_notes,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(layout.names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )


def _for_arrow(content: bytes, layout: Layout) -> bytes:
    """Arrow knows no comments, and sees a quote only straight after the separator."""
    if layout.comment:
        content = re.sub(f"(?m)^{layout.comment}.*".encode(), b" ", content)
    # Whole quoted cells are matched, so that the spaces inside them are left alone.
    quote, separator = layout.quote, re.escape(layout.separator)
    spaced_cell = f"(?m)(^|{separator}) *((?:{quote}[^{quote}]*{quote})+)"
    return re.sub(spaced_cell.encode(), rb"\1\2", content)


def _is_note(cells: list[str]) -> bool:
    """Whether a line of the wrong width is a footnote or a blank, and not a broken row."""
    return sum(bool(cell.strip()) for cell in cells) <= 1


def _has_line_break(column: pa.ChunkedArray) -> bool:
    contents = (chunk.buffers()[2] for chunk in column.chunks)  # all of a chunk's text, end to end
    texts = (content.to_pybytes() for content in contents if content)
    return any(b"\n" in text or b"\r" in text for text in texts)


def _refuse_broken_line(open_text: Opener, layout: Layout, label: str) -> None:
    """Name the first line that opens a quote by mistake, or that has the wrong width."""
    width = len(layout.names)
    for number, lines, cells in _records(open_text, layout):
        as_rows = all(line.count(layout.separator) == width - 1 for line in lines)
        swallows_rows = as_rows and min(len(lines), width) >= SWALLOWED_LINES
        if len(lines) > 1 and (cells is None or swallows_rows):
            raise InputError(
                f"Line {number} of {label} opens a quote and does not close it, so the lines "
                "after it would be lost. Remove the quote, or close it."
            )
        if cells is not None and len(cells) != width and not _is_note(cells):
            raise InputError(
                f"Line {number} of {label} has {len(cells)} cells, but the header has {width}."
            )


def _records(
    open_text: Opener, layout: Layout
) -> Iterator[tuple[int, list[str], list[str] | None]]:
    """Each row's line number, its lines, and its cells; None for cells if its quotes are amiss."""
    taken: list[str] = []

    def lines_of_rows(text: IO[str]) -> Iterator[str]:
        for number, line in enumerate(text, 1):
            taken.append(line)
            is_comment = layout.comment and line.startswith(layout.comment)
            yield "\n" if number <= layout.lines_to_skip or is_comment else line

    with io.TextIOWrapper(open_text(), "utf-8") as text:
        reader = csv.reader(
            lines_of_rows(text),
            delimiter=layout.separator,
            quotechar=layout.quote,
            escapechar=layout.escape,
            skipinitialspace=layout.spaced_quotes,
            strict=True,
        )
        while True:
            number = reader.line_num + 1
            taken.clear()
            try:
                yield number, taken, next(reader)
            except csv.Error:
                yield number, taken, None
            except StopIteration:
                return


def _without_repeated_headers(table: pa.Table, layout: Layout) -> pa.Table:
    """Files that were joined end to end have the header again, in the middle."""
    named = [(i, name.strip()) for i, name in enumerate(layout.header) if name.strip()]
    if len(named) < 2 or all(name.isdigit() for _, name in named):  # a row could equal those
        return table
    repeats = np.arange(len(table))
    for i, name in reversed(named):
        cells = table[i] if len(repeats) == len(table) else table[i].take(repeats)
        same = pc.equal(pc.utf8_trim(cells, ' \t"\ufeff'), name).fill_null(False)
        repeats = repeats[same.to_numpy()]
        if not len(repeats):
            return table
    return table.take(np.delete(np.arange(len(table)), repeats))
