"""What each column of the training table is, so that any later rows are read the same way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec
import pandas as pd

from foldboard.benchmarks.data import agreement
from foldboard.benchmarks.data.agreement import Profile, Reading
from foldboard.benchmarks.data.as_typed import UserType, converted, own_type, parsed_type
from foldboard.benchmarks.data.frames import as_series
from foldboard.benchmarks.data.names import find_columns
from foldboard.features.errors import InputError
from foldboard.features.kinds import AnyFormat, Cells, Number, infer_format
from foldboard.features.kinds.cells import is_text
from foldboard.features.kinds.number import DecimalInDoubt
from foldboard.features.rows import EncoderName, Values

LIST_ROWS = 8  # up to here, cells are read sooner from lists than from pandas' columns
THREADED_ROWS = 20_000  # from here, threads repay their start
THREADS = 4
POINT_ROWS = 1000  # looked through for a decimal point


class Typed(NamedTuple):
    schema: Schema
    table: pd.DataFrame
    notes: list[str]


class Read(NamedTuple):
    columns: dict[str, Values]
    notes: list[str]


class Schema(msgspec.Struct):
    """The training table's columns. It is saved with a model."""

    formats: dict[str, AnyFormat]
    profiles: dict[str, Profile] = {}  # what later rows are checked against
    user_types: dict[str, UserType] = {}  # what users' own code gets

    @classmethod
    def infer(
        cls, raw: pd.DataFrame, kinds: Mapping[str, str], decimal: str | None = None
    ) -> Typed:
        """Decide how each training column is read, and read it. `kinds` are the user's."""
        cells = dict(raw.items())
        formats = _infer_formats(cells, kinds, decimal)
        from_text_file = all(map(is_text, cells.values()))

        def study(name: str) -> tuple[Reading, Profile, UserType | None]:
            column = _read_training_column(name, formats[name], cells[name])
            if from_text_file:
                return (
                    column,
                    column.profile(),
                    parsed_type(cells[name], column.format, column.values),
                )
            return column, column.profile(), own_type(cells[name])

        schema, values, notes = cls(formats), {}, []
        for column, profile, user_type in _for_each(study, formats, len(raw)):
            values[column.name], schema.profiles[column.name] = column.values, profile
            if user_type:
                schema.user_types[column.name] = user_type
            if count := column.unreadable:
                notes.append(f"{column.name}: {count:,} unreadable or infinite cells are missing")
        return Typed(schema, pd.DataFrame(values, pd.RangeIndex(len(raw)), copy=False), notes)

    @property
    def encoders(self) -> dict[str, EncoderName]:
        return {name: format.encoder for name, format in self.formats.items()}

    @property
    def kinds(self) -> dict[str, str]:
        return {name: format.kind for name, format in self.formats.items()}

    def only(self, names: Iterable[str]) -> Schema:
        """The schema of these columns, in this order."""
        formats = {name: self.formats[name] for name in names}
        return Schema(
            formats,
            {name: self.profiles[name] for name in formats if name in self.profiles},
            {name: self.user_types[name] for name in formats if name in self.user_types},
        )

    def read(self, raw: pd.DataFrame | Mapping[str, Sequence[Any]], where: str) -> Read:
        """Read later rows as the training rows were, and check that they are written alike."""
        given = _cells_by_name(raw)
        found = find_columns(self.formats, list(given), where)
        rows = _row_count([given[name] for name in found.values()] or given.values(), where)

        def read_column(name: str) -> tuple[Values, list[str]]:
            format, cells = self.formats[name], given[found[name]]
            column = Reading(name, format, cells, *format.read(cells))
            return column.values, agreement.check(column, self.profiles.get(name), where)

        results = _for_each(read_column, self.formats, rows)
        columns = {name: values for name, (values, _) in zip(self.formats, results, strict=True)}
        return Read(columns, [note for _, notes in results for note in notes])

    def as_typed(self, raw: pd.DataFrame) -> pd.DataFrame:
        """All of `raw` for users' own code, with the names and types of the training table."""
        by_case = {name.casefold(): name for name in self.formats if name not in raw.columns}
        columns = {}
        for given, column in raw.items():
            name = given if given in self.formats else by_case.get(str(given).casefold(), given)
            wanted = self.user_types.get(name)
            columns[name] = converted(column, self.formats[name], wanted) if wanted else column
        return pd.DataFrame(columns, raw.index, copy=False)


def _infer_formats(
    cells: Mapping[str, pd.Series], kinds: Mapping[str, str], decimal: str | None
) -> dict[str, AnyFormat]:
    """Each column's format. Where `1,234` could be either, the other columns show the mark."""
    formats, doubts = {}, {}
    for name, column in cells.items():
        try:
            formats[name] = infer_format(column, kinds.get(name), decimal)
        except DecimalInDoubt as doubt:
            doubts[name] = doubt
    numbers = {name: each.decimal for name, each in formats.items() if isinstance(each, Number)}
    if decimal is None and "," in numbers.values():
        return _infer_formats(cells, kinds, ",")
    if doubts and not any(_shows_decimal_point(cells[name]) for name in numbers):
        raise next(iter(doubts.values()))
    formats |= {name: infer_format(cells[name], decimal=".") for name in doubts}
    return {name: formats[name] for name in cells}


def _shows_decimal_point(column: pd.Series) -> bool:
    """Whether some cell has a point that cannot be marking thousands."""
    cells = column.iloc[:POINT_ROWS].dropna().astype("str").tolist()
    return any("." in cell and Number(",").parse(cell) is None for cell in cells)


def _read_training_column(name: str, format: AnyFormat, cells: pd.Series) -> Reading:
    column = Reading(name, format, cells, *format.read(cells))
    misspelt = column.misspelt()
    if column.is_mostly(sum(misspelt.values())):
        example = next(iter(misspelt))
        raise InputError(f"Column {name!r} should be of kind {format.kind}, but holds {example!r}.")
    return column


def _cells_by_name(raw: pd.DataFrame | Mapping[str, Sequence[Any]]) -> dict[str, Cells]:
    if isinstance(raw, pd.DataFrame) and len(raw) <= LIST_ROWS:
        names, columns = raw.columns.tolist(), raw.to_numpy(object).T.tolist()
        return {str(name).strip(): cells for name, cells in zip(names, columns, strict=True)}
    return {str(name).strip(): _quickest_to_read(cells) for name, cells in raw.items()}


def _quickest_to_read(cells: Cells) -> Cells:
    return cells if isinstance(cells, pd.Series) or len(cells) <= LIST_ROWS else as_series(cells)


def _row_count(columns: Iterable[Cells], where: str) -> int:
    lengths = set(map(len, columns))
    if len(lengths) > 1:
        raise InputError(f"{where} has columns of different lengths.")
    if not any(lengths):
        raise InputError(f"{where} has no rows.")
    return lengths.pop()


def _for_each[Result](
    work: Callable[[str], Result], names: Iterable[str], rows: int
) -> list[Result]:
    if rows < THREADED_ROWS:
        return [work(name) for name in names]
    with ThreadPoolExecutor(THREADS) as threads:  # Arrow's casts release the interpreter lock
        return list(threads.map(work, names))
