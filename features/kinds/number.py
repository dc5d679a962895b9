"""Numbers as people type them: `1,234.50`, `$12`, `15%`, `(3)`, `75 kg`, `<5`."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldboard.features.errors import InputError
from foldboard.features.kinds.cells import BLANKS, Cells, Sample, is_text, text_of
from foldboard.features.kinds.format import FEW_VALUES, Format, compact, parse_each

LARGEST = np.float64(3e38)  # float32's; beyond it a number is missing
CODE_SIZES = (2**53, 1e20)  # float64 confuses neighbours here, and 64-bit codes end here
STRAY_SHARE = 0.05  # so many cells of a column of numbers may be words
STRAY_WORDS = 2  # and any number of cells, if they hold no more different words than this
LEAST_NUMERIC_SHARE = 0.01  # of the different values; with fewer, parsing is not worth a try
GLANCE = 200  # first cells, which settle most columns without a look at the rest
UNIT_TEXTS = 2000  # different values that are looked through for a unit

MAY_BE_NUMBER = re.compile(r"\D{0,8}\d")
SYMBOL = re.compile("[ \xa0]?([$€£¥%])[ \xa0]?|^'")  # the quote keeps a spreadsheet's cell text
NEGATIVE = re.compile(r"\((.*)\)|([0-9.,]+)-")  # as accountants write it
LIMIT = re.compile(r"([<>]=?|[≤≥]) ?")
BEYOND = {"<": -1, ">": 1}
MAY_BE_THOUSANDS = re.compile(r" *-?\d{1,3}(\.\d{3})?")
# Other letters before a number make a code, such as `C123`, and not an amount.
CURRENCY = r"[a-z]{0,2}[$¢-¥฿\u20a0-\u20c0]|rs\.?|rp\.?|kr\.?|usd|eur|gbp|chf|inr|jpy|cny|cad|aud"
WITH_UNIT = re.compile(
    rf"[-<>=≤≥( ]*(?:({CURRENCY}) ?-?[0-9][0-9.,' ]*\)?"
    r"|[0-9][0-9.,' ]*([^\s0-9.,:/+\-()'][^0-9]{0,11}[23]?))"
)
MULTIPLIERS = {"k", "m", "b", "mn", "bn"}  # beside bare numbers, these are not units


class DecimalInDoubt(InputError):
    """A column's mark may be for decimals or for thousands."""


def _grammar(decimal: str, thousands: str) -> tuple[re.Pattern[str], dict[int, Any]]:
    """The pattern of a number with these marks, and the translation to what `float` takes."""
    gaps, mark = f"{thousands} '\u2019", re.escape(decimal)
    whole = rf"(\d+|[1-9]\d{{0,2}}([{gaps}]\d{{2,3}})*[{gaps}]\d{{3}})"
    number = rf"[+-]?(({whole}({mark}\d*)?|{mark}\d+)(e[+-]?\d+)?|inf|infinity)"
    return re.compile(number, re.ASCII), str.maketrans(decimal, ".", gaps)


GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Number(Format, frozen=True, tag="number"):
    names = ("number", "number-comma")
    encoder = "number"

    decimal: Literal[".", ","] = "."
    unit: str = ""  # passed over, like the common currency signs and `%`
    # `<5` is 5 less this: the column's last decimal place. None if the column had no limits.
    limit_step: float | None = None

    @property
    def kind(self) -> str:
        return "number" if self.decimal == "." else "number-comma"

    @classmethod
    def recognise(cls, sample: Sample) -> Number | None:
        cells = sample.cells
        if (numbers := cls()._plain(cells)) is not None:
            size = np.abs(numbers, dtype=np.float64)
            if ((size >= CODE_SIZES[0]) & (size < CODE_SIZES[1])).sum() > len(cells) / 2:
                return None
            if not is_text(cells) or not _point_may_mark_thousands(cells):
                return cls()
        if cells.dtype.kind in "mM" or sample.share(MAY_BE_NUMBER.match) < LEAST_NUMERIC_SHARE:
            return None
        best, rival = cls._candidates(sample)
        if not best._fits(sample.counts):
            return None
        return best if rival is None else _choose_mark(best, rival, sample)

    @classmethod
    def named(cls, kind: str, sample: Sample) -> Self:
        if kind == "number-comma":
            return cls._with_mark(",", sample.counts)
        best, rival = cls._candidates(sample)
        return rival if rival and sample.decimal == "," else best

    def read(self, cells: Cells) -> tuple[np.ndarray, int]:
        numbers, unreadable = self._plain(cells), 0
        if numbers is None:
            numbers, unreadable = parse_each(cells, self.parse, "float64")
        if numbers.dtype.kind == "f":
            numbers = numbers.astype(np.float32) if numbers.dtype == np.float16 else numbers
            if too_large := np.count_nonzero(wild := np.abs(numbers) > LARGEST):
                numbers, unreadable = np.where(wild, np.nan, numbers), unreadable + int(too_large)
        return compact(numbers), unreadable

    def parse(self, cell: Any) -> float | None:
        """One cell's number, or None."""
        if isinstance(cell, float | int | Decimal):
            return float(Decimal(cell) if isinstance(cell, int) else cell)  # no int overflows
        if isinstance(cell, timedelta):
            return cell / timedelta(seconds=1)
        pattern, to_plain = GRAMMARS[self.decimal]
        text, beyond = text_of(cell), 0.0
        if not pattern.fullmatch(text):
            text = _normal(text)
            if self.limit_step and (limit := LIMIT.match(text)):
                text, beyond = text[limit.end() :], BEYOND.get(limit[1], 0) * self.limit_step
            if not pattern.fullmatch(text := self._bare(text)):
                return None
        number = float(text.translate(to_plain))
        return number + beyond if beyond else number

    def _bare(self, text: str) -> str:
        """The text without its unit, and with its sign in front."""
        if self.unit and self.unit in text:
            text = "".join(part.strip() for part in text.split(self.unit, 1))
        text = SYMBOL.sub("", text)
        negative = NEGATIVE.fullmatch(text)
        return "-" + (negative[1] or negative[2] or "") if negative else text

    def _plain(self, cells: Cells) -> np.ndarray | None:
        """The quick way, for a column that holds nothing but numbers as programs write them."""
        if not isinstance(cells, pd.Series):
            return None
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf":
            return cells.to_numpy()
        if cells.dtype.kind in "iufb":
            return cells.to_numpy(np.float64, na_value=np.nan)
        if not is_text(cells):
            return None
        text = pa.array(cells)
        if self.decimal == ",":  # the point is spoilt, so that `1.500` does not pass as 1.5
            text = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
        # A cast that fails is slow on a long column, so it is tried on the first cells first.
        for prepare in (lambda text: text, _without_padding_and_blanks):
            with suppress(pa.ArrowInvalid):
                prepare(text[:GLANCE]).cast(pa.float64())
                return prepare(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return None

    @classmethod
    def _with_mark(cls, decimal: Literal[".", ","], texts: dict[str, int]) -> Self:
        return cls(decimal, _common_unit(texts), _limit_step(texts, decimal))

    @classmethod
    def _candidates(cls, sample: Sample) -> tuple[Self, Self | None]:
        """The format that reads most cells, and the other mark's if it reads as many otherwise."""
        texts = sample.counts
        point, comma = cls._with_mark(".", texts), cls._with_mark(",", texts)
        marked = {text: count for text, count in texts.items() if "." in text or "," in text}
        by_point, by_comma = ([each.parse(text) for text in marked] for each in (point, comma))
        point_misses, comma_misses = (
            sum(count for count, value in zip(marked.values(), read, strict=True) if value is None)
            for read in (by_point, by_comma)
        )
        if comma_misses < point_misses:
            return comma, None
        return point, comma if comma_misses == point_misses and by_point != by_comma else None

    def _fits(self, texts: dict[str, int]) -> bool:
        """A few stray words do not make a category of a column of many different numbers."""
        strays = [count for text, count in texts.items() if self.parse(text) is None]
        if len(texts) - len(strays) <= FEW_VALUES:
            return not (strays or self.unit or self.limit_step)
        return len(strays) <= STRAY_WORDS or sum(strays) <= STRAY_SHARE * sum(texts.values())


def symbol_of(cell: Any) -> str:
    """The common currency sign or `%` in a cell, if any."""
    found = SYMBOL.search(cell) if isinstance(cell, str) else None
    return (found[1] or "") if found else ""


def _normal(text: str) -> str:
    """Lower case, with ordinary digits, spaces and minus signs."""
    return unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-")


def _without_padding_and_blanks(text: pa.Array) -> pa.Array:
    text = pc.ascii_trim(text, " \t\r\n")
    blank = pc.is_in(pc.ascii_lower(text), pa.array(BLANKS, text.type))
    return pc.if_else(blank, None, text)


def _point_may_mark_thousands(cells: pd.Series) -> bool:
    if not all(map(MAY_BE_THOUSANDS.fullmatch, cells.array[:GLANCE])):
        return False
    return pc.any(pc.match_substring(pa.array(cells), ".")).as_py() is True


def _common_unit(texts: dict[str, int]) -> str:
    """The unit or currency that nearly every cell has; empty if there is none."""
    units: Counter[str] = Counter()
    texts = dict(islice(texts.items(), UNIT_TEXTS))
    for text, count in texts.items():
        if found := WITH_UNIT.fullmatch(_normal(text)):
            units[found[1] or found[2]] += count
    for unit, count in units.most_common(1):
        least_share = 1 if unit in MULTIPLIERS else 1 - STRAY_SHARE
        if count >= least_share * sum(texts.values()) and SYMBOL.sub("", unit).strip(")"):
            return unit
    return ""


def _limit_step(texts: dict[str, int], decimal: str) -> float | None:
    if not any(map(LIMIT.match, texts)):
        return None
    places = re.findall(rf"{re.escape(decimal)}(\d+)", " ".join(texts))
    return 10.0 ** -max(map(len, places), default=0)


def _choose_mark(point: Number, comma: Number, sample: Sample) -> Number:
    """Settle a column such as `1,212` or `1.212`, which either mark can read."""
    if sample.decimal:
        return comma if sample.decimal == "," else point
    with_comma = [text for text in sample.counts if "," in text]
    with_point = [text for text in sample.counts if "." in text]
    unmarked = [text for text in sample.counts if "." not in text and point.parse(text)]
    if not with_comma and not unmarked:
        return point  # three decimals throughout; were they thousands, only the scale would differ
    mark, example = ("comma", with_comma[0]) if with_comma else ("point", with_point[0])
    raise DecimalInDoubt(
        f"In column {sample.column.name!r}, the {mark} of {example!r} may mark decimals or "
        "thousands. Pass --decimal , or --decimal . to say which mark is the decimal."
    )
