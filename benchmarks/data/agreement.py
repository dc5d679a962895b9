"""Check that later rows, such as the test table's, are written as the training rows were.

New levels, later dates and a few odd cells are ordinary, and get a note. A column that is
written in another way throughout would give wrong predictions, and is refused.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from statistics import mode

import msgspec
import numpy as np
import pandas as pd

from foldboard.features.errors import InputError
from foldboard.features.kinds import AnyFormat, Category, Cells, Number
from foldboard.features.kinds.cells import count_texts, distinct_cells, text_of
from foldboard.features.kinds.number import symbol_of
from foldboard.features.rows import Values

FEWEST_CELLS = 10  # fewer may be odd by chance, so they are scored with a note
EXTRA_UNREADABLE = 0.1  # share of filled cells, beyond training's, that shows another spelling
EXTRA_BLANK = 0.5  # share of cells, beyond training's, that is worth a note
STRAY_CELLS = 2  # so many unreadable cells are never a pattern, unless they are most of the column
NEARLY_ALL = 0.9
SCALE_FACTOR = 10  # a change of unit moves typical values further than drift does
RENAMED_SHARE = 0.25  # of the cells, in new levels that stand in for vanished ones
FEW_LEVELS = 12  # among so few, levels do not come and go
MOST_LEVELS = 20_000  # kept with a saved model; beyond it, new levels are not counted
SIZE_SAMPLE = 1000
EXAMPLES = 3
EXAMPLE_ROWS = 30  # looked through for examples and symbols
EXAMPLE_LENGTH = 30


class Profile(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a training column held. It is saved with a model."""

    examples: list[str]
    missing_share: float
    unreadable_share: float = 0.0
    levels: dict[str, int] | None = None  # of a category, with their counts
    bounds: tuple[float, float] | None = None  # of numbers, or of dates in microseconds
    size: float = 0.0  # a number's typical magnitude
    symbol: str = ""  # the `%` or currency sign on most of its cells


@dataclass
class Reading:
    """One column, as it came and as it was read."""

    name: str
    format: AnyFormat
    cells: Cells
    values: Values
    unreadable: int
    is_missing: np.ndarray = field(init=False)  # [rows]

    def __post_init__(self) -> None:
        values = self.values
        self.is_missing = np.isnan(values) if isinstance(values, np.ndarray) else values.isna()

    def profile(self) -> Profile:
        missing = self.missing()
        filled = len(self.values) - missing + self.unreadable
        levels = self.level_counts()
        numbers = self.numbers()
        first_cells = self.first_cells()
        return Profile(
            examples=_examples(first_cells),
            missing_share=missing / max(1, len(self.values)),
            unreadable_share=self.unreadable / max(1, filled),
            levels=levels if 0 < len(levels) <= MOST_LEVELS else None,
            bounds=(float(numbers.min()), float(numbers.max())) if len(numbers) else None,
            size=_typical_size(numbers),
            symbol=_symbol(first_cells),
        )

    def missing(self) -> int:
        return int(np.count_nonzero(self.is_missing))

    def numbers(self) -> np.ndarray:
        """The values that are not missing, if they are numbers or dates."""
        if not isinstance(self.values, np.ndarray):
            return np.empty(0)
        present = self.values[~self.is_missing] if self.missing() else self.values
        return present.view(np.int64) if present.dtype.kind == "M" else present

    def level_counts(self) -> dict[str, int]:
        if not isinstance(self.values, pd.Categorical):
            return {}
        codes = self.values.codes
        counts = np.bincount(codes[codes >= 0]).tolist()
        return dict(zip(self.values.categories.tolist(), counts, strict=True))

    def first_cells(self, among: np.ndarray | None = None) -> list[object]:
        """The first cells that have a value, or the first among those marked."""
        marked = ~self.is_missing if among is None else among
        first = marked.argmax() if len(marked) else 0
        rows = first + np.flatnonzero(marked[first : first + EXAMPLE_ROWS])
        if isinstance(self.cells, pd.Series):
            return self.cells.array.take(rows).tolist()
        return [self.cells[row] for row in rows.tolist()]

    def misspelt(self) -> dict[str, int]:
        """How often each unreadable text occurs, other than numbers that are just too large."""
        if not self.unreadable:
            return {}
        rows = np.flatnonzero(self.is_missing)
        cells = self.cells
        texts = count_texts(
            cells.iloc[rows] if isinstance(cells, pd.Series) else [cells[i] for i in rows.tolist()]
        )
        if isinstance(self.format, Number):
            return {text: n for text, n in texts.items() if self.format.parse(text) is None}
        return texts

    def is_mostly(self, count: int) -> bool:
        """Whether so many cells are most of the column, and more than one."""
        return count > max(1, len(self.values) / 2)


class _Mismatch(Exception):
    """What a column holds that the training column did not."""


def check(column: Reading, training: Profile | None, where: str) -> list[str]:
    """Notes on one column of later rows; InputError if it is written in another way."""
    try:
        notes = [_check_unreadable(column, training)]
        if training:
            notes.append(_check_missing(column, training))
            notes.append(_check_levels(column, training) or _check_numbers(column, training))
    except _Mismatch as mismatch:
        had = f"had {_listed(training.examples)}" if training else f"was {column.format.kind}"
        raise InputError(
            f"{where}: column {column.name!r} {mismatch}, but in training it {had}. "
            f"Write both alike, or train with --drop {column.name!r}."
        ) from None
    return [f"{where}, {column.name}: {note}" for note in notes if note]


def _check_unreadable(column: Reading, training: Profile | None) -> str | None:
    if not column.unreadable:
        return None
    filled = len(column.values) - column.missing() + column.unreadable
    allowed = (training.unreadable_share + EXTRA_UNREADABLE) * filled if training else filled
    misspelt = column.misspelt()
    count, examples = sum(misspelt.values()), _listed(_shortened(misspelt))
    if column.is_mostly(count) or count > max(STRAY_CELLS, allowed):
        raise _Mismatch(
            f"has {_cells(count)} that cannot be read as {column.format.kind}, such as {examples}"
        )
    note = f"{_cells(column.unreadable)} unreadable or infinite, and so missing"
    return f"{note}: {examples}" if misspelt else note


def _check_missing(column: Reading, training: Profile) -> str | None:
    rows, blank = len(column.values), column.missing() - column.unreadable
    usual_share = training.missing_share
    level = column.format.spellings.get("") if isinstance(column.format, Category) else None
    if level and training.levels:  # blanks were read as this level, such as `NA`
        blank = int(np.count_nonzero(distinct_cells(column.cells)[0] < 0))
        usual_share = training.levels[level] / sum(training.levels.values())
    if blank <= rows * (usual_share + EXTRA_BLANK):
        return None
    if rows >= FEWEST_CELLS and blank > NEARLY_ALL * rows:
        raise _Mismatch(f"is blank on {blank:,} of {rows:,} rows")
    return f"{_cells(blank)} blank, of {rows:,}; in training {usual_share:.0%} were"


def _check_levels(column: Reading, training: Profile) -> str | None:
    if training.levels is None:
        return None
    counts = column.level_counts()
    new = [level for level in counts if level not in training.levels]
    if not new:
        return None
    filled, in_new = sum(counts.values()), sum(counts[level] for level in new)
    is_new = np.asarray(pd.Categorical(column.values).isin(new))
    examples = _listed(_examples(column.first_cells(is_new)))
    if filled >= FEWEST_CELLS:
        vanished = [level for level in training.levels if level not in counts]
        recoded = in_new > filled / 2 and _shapes(new).isdisjoint(_shapes(training.levels))
        renamed = len(training.levels) <= FEW_LEVELS and _stand_in_for(new, vanished)
        if recoded or (renamed and in_new > RENAMED_SHARE * filled):
            raise _Mismatch(f"has {examples} on {in_new:,} of {filled:,} rows")
    return f"{_cells(in_new)} with a level that training lacks: {examples}"


def _shapes(levels: Iterable[str]) -> set[tuple[bool, bool]]:
    """Whether each level has letters, and whether digits. New customers have the old shapes."""
    return {(bool(re.search(r"[^\W\d]", level)), bool(re.search(r"\d", level))) for level in levels}


def _stand_in_for(new: list[str], vanished: list[str]) -> bool:
    """As many levels came as went, and not as more of one series, such as `jul` after `jun`."""
    same_series = set(map(len, new)) <= set(map(len, vanished)) and _shapes(new) <= _shapes(
        vanished
    )
    return len(new) == len(vanished) and not same_series


def _check_numbers(column: Reading, training: Profile) -> str | None:
    numbers = column.numbers()
    if training.bounds is None or not len(numbers):
        return None
    low, high = training.bounds
    outside = int(np.count_nonzero((numbers < np.float64(low)) | (numbers > np.float64(high))))
    if len(numbers) >= FEWEST_CELLS and column.format.encoder == "number":
        smaller, larger = sorted([_typical_size(numbers), training.size])
        rescaled = 0 < SCALE_FACTOR * smaller < larger
        first_cells = column.first_cells()
        symbols = {_symbol(first_cells), training.symbol}
        other_unit = len(symbols - {""}) == 2 or (rescaled and len(symbols) == 2)
        if other_unit or (rescaled and outside > NEARLY_ALL * len(numbers)):
            raise _Mismatch(
                f"has values in another unit, such as {_listed(_examples(first_cells))}"
            )
    if outside > len(numbers) / 2:
        return f"{_cells(outside)} outside the range of the training rows"
    return None


def _typical_size(numbers: np.ndarray) -> float:
    """The median magnitude of a sample of those that are not zero."""
    sample = numbers[:: 1 + len(numbers) // SIZE_SAMPLE].astype(np.float64)
    sizes = np.abs(sample[sample != 0])
    return float(np.sort(sizes)[len(sizes) // 2]) if len(sizes) else 0.0


def _symbol(cells: list[object]) -> str:
    return mode(map(symbol_of, cells)) if cells else ""


def _examples(cells: list[object]) -> list[str]:
    return _shortened(dict.fromkeys(map(text_of, cells)))


def _shortened(texts: Iterable[str]) -> list[str]:
    return [text[:EXAMPLE_LENGTH] for text in islice(texts, EXAMPLES)]


def _listed(texts: list[str]) -> str:
    return ", ".join(map(repr, texts)) or "only blanks"


def _cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count:,} cells"
