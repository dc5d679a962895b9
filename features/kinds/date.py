"""Dates, without ever guessing between day-first and month-first."""

import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldboard.features.errors import InputError
from foldboard.features.kinds.cells import Cells, Sample, count_texts, is_text, text_of
from foldboard.features.kinds.format import Format, parse_each

Order = Literal["dmy", "mdy"]

DATE_SHARE = 0.9  # of the different values, that must be spelt as dates
IMPOSSIBLE_SHARE = 0.1  # with more that have no month, the column is version numbers or the like
POSIX_FIRST_YEAR = 1969  # of two-digit years, where the training column has nothing to say
MIDDLE_FROM = 1950  # the middle of a column of two-digit years is in the century from here
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_TIME = r"(?:[ T,]+(?P<time>\d{1,2}:\d{2}.*))?"
_YEAR = r"(?P<year>\d{4}|\d{2})"
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:[a-z]+,? )?"
SPELLINGS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?P<year>\d{{4}})[-/.](?P<month>\d{{1,2}})[-/.](?P<day>\d{{1,2}}){_TIME}",
        rf"(?P<first>\d{{1,2}})[-/.](?P<second>\d{{1,2}})[-/.]{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_DAY}[- /]?{_MONTH},?[- /]?{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH}[- /]{_DAY},?[- /]?{_YEAR}{_TIME}",
        r"(?P<year>\d{4})-(?P<month>0[1-9]|1[0-2])",
        r"(?P<year>\d{4})(?P<month>\d{2})(?P<day>\d{2})(?:\.0)?",  # a number, unless told
    )
]
PLAIN_ISO = r"^[12]\d{3}-\d{2}-\d{2}([ T]\d{2}:\d{2}(:\d{2}(\.\d{1,6})?)?)?$"
ISO_ZONE = r"(:\d{2}(\.\d+)?)(Z|[+-](0\d|1[0-4]):?[0-5]\d)$"
ZONE_NAME = re.compile(r" \(?[A-Z]{3,5}\)?$")


class Written(NamedTuple):
    """A date's parts as they were written."""

    year: str
    month: str = ""
    day: str = "1"
    first: str = ""  # with `second`: the day and the month, in an order that the cell does not say
    second: str = ""
    time: str | None = None

    @classmethod
    def of(cls, text: str) -> Self | None:
        for spelling in SPELLINGS:
            if found := spelling.fullmatch(text):
                return cls(**found.groupdict())
        return None


class Date(Format, frozen=True, tag="date"):
    names = ("date", "date-dmy", "date-mdy")
    encoder = "date"

    order: Order | None = None  # None: `25/03/2021` is read, and `04/03/2021` is not
    first_year: int = POSIX_FIRST_YEAR  # two-digit years are in the century from here
    first_year_by_name: int = POSIX_FIRST_YEAR  # the same, where the month is a name
    utc: bool = False  # whether a time with a zone is moved to UTC, or kept as the clock showed

    @property
    def kind(self) -> str:
        return f"date-{self.order}" if self.order else "date"

    @classmethod
    def recognise(cls, sample: Sample) -> Self | None:
        if sample.column.dtype.kind == "M":
            return cls()
        if sample.share(lambda text: not text.isdigit() and Written.of(text)) < DATE_SHARE:
            return None
        dates = _written_dates(sample.column)
        pairs = [(int(date.first), int(date.second)) for date in dates.values() if date.first]
        monthless = sum(min(pair) > len(MONTHS) for pair in pairs)
        if monthless > IMPOSSIBLE_SHARE * len(pairs) or any(0 in pair for pair in pairs):
            return None
        return cls._of(dates, _order(dates, sample.column.name))

    @classmethod
    def named(cls, kind: str, sample: Sample) -> Self:
        dates = _written_dates(sample.column)
        orders: dict[str, Order] = {"date-dmy": "dmy", "date-mdy": "mdy"}
        return cls._of(dates, orders.get(kind) or _order(dates, sample.column.name))

    @classmethod
    def _of(cls, dates: dict[str, Written], order: Order | None) -> Self:
        first_year = _first_year({date.year for date in dates.values()})
        return cls(order, first_year, first_year)

    def read(self, cells: Cells) -> tuple[np.ndarray, int]:
        if isinstance(cells, pd.Series) and isinstance(cells.dtype, pd.DatetimeTZDtype):
            cells = cells.dt.tz_convert(None) if self.utc else cells.dt.tz_localize(None)
        if isinstance(cells, pd.Series) and isinstance(cells.array, pd.arrays.DatetimeArray):
            return cells.to_numpy("datetime64[us]"), 0
        if (dates := _plain(cells, self.utc)) is not None:
            return dates, 0
        return parse_each(cells, self.parse, "datetime64[us]")

    def parse(self, cell: Any) -> np.datetime64 | None:
        """One cell's date and time, or None."""
        written = Written.of(text_of(cell))
        if written is None or (month_and_day := self._month_and_day(written)) is None:
            return None
        month, day = month_and_day
        iso = f"{self._year(written):04}-{month:02}-{day:02}"
        if written.time:
            iso += " " + (written.time if self.utc else ZONE_NAME.sub("", written.time))
        try:
            moment = pd.Timestamp(iso)
        except ValueError, OverflowError:
            return None
        if moment.tzinfo and not self.utc:
            moment = moment.tz_localize(None)
        return moment.to_datetime64().astype("datetime64[us]")

    def _month_and_day(self, written: Written) -> tuple[int, int] | None:
        if written.month.isalpha():
            return MONTHS.index(written.month.lower()) + 1, int(written.day)
        if written.month:
            month, day = int(written.month), int(written.day)
        elif self.order == "dmy":
            day, month = int(written.first), int(written.second)
        elif self.order == "mdy":
            month, day = int(written.first), int(written.second)
        else:
            month, day = sorted([int(written.first), int(written.second)])
            if month != day and day <= len(MONTHS):
                return None
        return (month, day) if month <= len(MONTHS) else None

    def _year(self, written: Written) -> int:
        if len(written.year) == 4:
            return int(written.year)
        first = self.first_year_by_name if written.month.isalpha() else self.first_year
        return _in_century(int(written.year), first)


def _plain(cells: Cells, utc: bool) -> np.ndarray | None:
    """The quick way, for a column of ISO dates whose zones, if any, change nothing."""
    if is_text(cells):
        text = pa.array(cells)
        if not utc:
            text = pc.replace_substring_regex(text, ISO_ZONE, r"\1")
        if pc.all(pc.match_substring_regex(text, PLAIN_ISO)).as_py():
            with suppress(pa.ArrowInvalid):
                return text.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
    return None


def _written_dates(column: pd.Series) -> dict[str, Written]:
    """The whole column's dates, since one cell may be all that shows the order."""
    if column.dtype.kind == "M" or _plain(column, utc=False) is not None:
        return {}
    return {text: date for text in count_texts(column) if (date := Written.of(text))}


def _order(dates: dict[str, Written], name: object) -> Order | None:
    """Whether the day or the month comes first; None if no cell raises the question."""
    pairs = {
        text: (int(date.first), int(date.second)) for text, date in dates.items() if date.first
    }
    unequal = [text for text, (first, second) in pairs.items() if first != second]
    if not unequal:
        return None
    day_first = any(first > len(MONTHS) for first, _ in pairs.values())
    month_first = any(second > len(MONTHS) for _, second in pairs.values())
    if day_first != month_first:
        return "dmy" if day_first else "mdy"
    doubt = "mixes day-first and month-first dates" if day_first else "may be day or month first"
    raise InputError(
        f"Column {name!r} {doubt}, as in {unequal[0]!r}. "
        f"Pass --kind '{name}=date-dmy' or --kind '{name}=date-mdy'."
    )


def _first_year(years: set[str]) -> int:
    """The start of the century that keeps these years together, with them in its middle."""
    full = [int(year) for year in years if len(year) == 4]
    short = sorted(int(year) for year in years if len(year) == 2)
    if not short:
        return POSIX_FIRST_YEAR
    # On a dial of 100 years, the column starts after the widest gap.
    gaps = np.diff(short, prepend=short[-1] - 100)
    start, span = short[gaps.argmax()], 100 - int(gaps.max())
    middle_from = int(np.median(full)) - 50 if full else MIDDLE_FROM
    return _in_century(start + (span + 1) // 2, middle_from) - 50


def _in_century(year: int, first_year: int) -> int:
    return first_year + (year - first_year) % 100
