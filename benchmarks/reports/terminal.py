"""Sheets drawn in a terminal."""

import io
import textwrap

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.text import printable

TEXT_WIDTH = 80
LEAST_HEADING_WIDTH = 14  # a heading that is no longer stays on one line


def literal(text: str, console: Console, style: str = "") -> Text:
    """Text that is never read as markup, with escapes for what the console cannot encode."""
    encoded = printable(text).encode(console.encoding, "backslashreplace")
    return Text(encoded.decode(console.encoding), style)


def show(sheets: list[Sheet], console: Console | None = None) -> None:
    """Print the sheets, by default on standard output."""
    console = console or Console(highlight=False)
    for sheet in sheets:
        console.print()
        console.print(literal(sheet.title, console, "bold"))
        if sheet.rows:
            console.print(_table(sheet, console))
        for note in sheet.notes:
            console.print(literal(note, console))
        if sheet.conclusion:
            console.print()
            console.print(literal(sheet.conclusion, console, "bold"))


def as_text(sheets: list[Sheet]) -> str:
    """What `show` would print in 80 columns."""
    buffer = io.StringIO()
    show(sheets, Console(file=buffer, width=TEXT_WIDTH, force_jupyter=False, color_system=None))
    return buffer.getvalue().strip("\n")


def _table(sheet: Sheet, console: Console) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns = zip(*sheet.rows, strict=True)
    for name, align, cells in zip(sheet.header, sheet.align, columns, strict=True):
        # A long heading, such as "balanced accuracy", must not take the names' room.
        width = max(LEAST_HEADING_WIDTH, *map(len, cells))
        lines = textwrap.wrap(name, width, break_long_words=False) if align == "r" else [name]
        table.add_column(
            Text("\n").join(literal(line, console) for line in lines),
            justify="right" if align == "r" else "left",
            no_wrap=align != "L",
            overflow="fold",
        )
    for row in sheet.rows:
        table.add_row(*(literal(cell, console) for cell in row))
    return table
