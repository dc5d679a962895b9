"""Where the table is in a text file: its separator, its header and its first row."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from foldboard.benchmarks.data.names import clean_names
from foldboard.features.errors import InputError

SEPARATORS = "\t;|,"  # a tie goes to the first: commas are also decimal marks
UNNAMED_SHARE = 0.25  # of the columns; a line that leaves more blank is a title, not the header
ROWS_EXAMINED = 200
LONG_SERIES = 6  # so many numbers are not in order by chance: they are names, such as wavelengths
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
ARFF_START = re.compile(r"(?:\s|%.*\n)*+@relation\b", re.IGNORECASE)
ARFF_ATTRIBUTE = re.compile(r"""\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))""", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    header: list[str]  # as written, one cell a column
    lines_to_skip: int
    spaced_quotes: bool  # whether a space comes between a separator and a quote
    quote: str = '"'
    escape: str | None = None
    comment: str | None = None  # starts a line that is not a row


class Line(NamedTuple):
    number: int  # from 1
    cells: list[str]

    def filled(self) -> set[int]:
        return {i for i, cell in enumerate(self.cells) if cell.strip()}


def find_layout(head: str, label: str) -> Layout:
    """The layout that the first lines of a file show."""
    head = head.replace("\r\n", "\n").replace("\r", "\n")
    if ARFF_START.match(head):
        return _arff_layout(head, label)
    separator, width, lines = _split(head)
    header = _find_header(lines, width, label)
    rows = [line.cells for line in lines if line.number > header.number]
    if not rows and "\n" in "".join(header.cells):
        raise InputError(f"The header of {label} opens a quote and does not close it.")
    rows = [cells for cells in rows if len(cells) == width][:ROWS_EXAMINED]
    cells = _header_cells(header, rows, width, label)
    if _holds_values(cells, rows):
        raise InputError(
            f"{label} has no header: line {header.number} holds values, such as {cells[0]!r}. "
            "Add a line of column names above it."
        )
    return Layout(separator, clean_names(cells), cells, header.number, f'{separator} "' in head)


def _split(head: str) -> tuple[str, int, list[Line]]:
    """The separator that gives most lines one width, that width, and the lines' cells."""
    by_commas = _lines(head, ",")
    best_count, best = 0, (",", 1, by_commas)
    for separator in filter(head.__contains__, SEPARATORS):
        lines = by_commas if separator == "," else _lines(head, separator)
        widths = Counter(len(line.cells) for line in lines if len(line.cells) > 1)
        for width, count in widths.most_common(1):
            if count > best_count:
                best_count, best = count, (separator, width, lines)
    # A single column of text may have a semicolon here and there.
    if best_count < len(by_commas) / 4 and all(len(line.cells) == 1 for line in by_commas):
        return ",", 1, by_commas
    return best


def _lines(head: str, separator: str) -> list[Line]:
    """The lines that are not blank."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    lines = []
    with suppress(csv.Error):  # under the wrong separator, a quote may never close
        for cells in reader:
            if "".join(cells).strip():
                lines.append(Line(reader.line_num, cells))
    return lines


def _find_header(lines: list[Line], width: int, label: str) -> Line:
    """The first line that names nearly all the columns in use. Those above it are titles."""
    in_use = set().union(*(line.filled() for line in lines if len(line.cells) == width))
    may_be_unnamed = max(1, int(UNNAMED_SHARE * len(in_use)))
    fewest_names = max(min(2, width), len(in_use) - may_be_unnamed)
    for line in lines:
        if len(line.filled()) >= fewest_names:
            return line
    raise InputError(
        f"{label} has no table: expected a header and rows, with commas, semicolons, tabs "
        "or bars between the columns."
    )


def _header_cells(header: Line, rows: list[list[str]], width: int, label: str) -> list[str]:
    """The header, with one cell for each of the rows' cells."""
    written = len(header.cells)
    rows_fit = not any("".join(cells[written:]).strip() for cells in rows)
    if rows_fit and max(header.filled()) < width:  # they differ in trailing separators at most
        return [*header.cells, *[""] * width][:width]
    if written == width - 1 and len({cells[0] for cells in rows}) == len(rows):
        return ["", *header.cells]  # R gives the column of row names no header
    raise InputError(
        f"Line {header.number} of {label} has {written} cells, but most lines have {width}."
    )


def _holds_values(header: list[str], rows: list[list[str]]) -> bool:
    """Whether the supposed header is a row like those below it."""
    rows = [cells for cells in rows if cells != header]
    numbers, words, recurring = [], 0, 0
    for name, *column in zip(header, *rows, strict=True):
        filled = [cell for cell in map(str.strip, column) if cell]
        if not (name := name.strip()) or not filled:
            continue
        if sum(bool(NUMBER.fullmatch(cell)) for cell in filled) <= len(filled) / 2:
            words, recurring = words + 1, recurring + (name in filled)
        elif NUMBER.fullmatch(name):
            numbers.append(name)
        elif name not in filled:
            return False  # a word above numbers is a name
    words_recur = recurring > words / 2 and recurring + len(numbers) > 1
    return words_recur or not _numbered(numbers)


def _numbered(names: list[str]) -> bool:
    """Whether these numbers could be naming columns, as 0, 1, 2 or 2023, 2024 do."""
    steps = [b - a for a, b in pairwise(float(name.replace(",", ".")) for name in names)]
    rising, falling = all(step > 0 for step in steps), all(step < 0 for step in steps)
    if len(names) >= LONG_SERIES:
        return rising or falling
    evenly = len(set(steps)) <= 1 or set(steps) == {1, 2}  # a column may have been dropped
    return all(map(str.isdigit, names)) and (rising or falling) and evenly


def _arff_layout(head: str, label: str) -> Layout:
    """Weka's and OpenML's format: a line for each column, then `@data` and rows with commas."""
    names = []
    lines = head.split("\n")
    for number, line in enumerate(lines, 1):
        if attribute := ARFF_ATTRIBUTE.match(line):
            names.append(attribute[1] or attribute[2] or attribute[3])
        elif line.strip().lower() == "@data":
            rows = "\n".join(row for row in lines[number:] if not row.startswith("%"))
            if rows.lstrip().startswith("{"):
                raise InputError(f"{label} is a sparse ARFF file. Save it as dense ARFF or CSV.")
            quote = '"' if re.search(r'(^|,) *"', rows, re.MULTILINE) else "'"
            spaced = f", {quote}" in rows
            return Layout(",", clean_names(names), names, number, spaced, quote, "\\", "%")
    raise InputError(f"{label} is an ARFF file without a @data line.")
