"""A table of text, which the terminal, the page and the docs each draw in their own way."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sheet:
    """Without rows, only its title and notes are shown."""

    title: str
    header: list[str]
    align: str  # a letter a column: l or r; L for text that may wrap
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    conclusion: str = ""  # stands out, below the notes
