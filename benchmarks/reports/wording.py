"""Numbers and phrases, worded once for the terminal, the page and the docs."""

import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from foldboard.benchmarks.records import Data, Heading

DECIMALS = 5  # the competition's 1st and 9th place were 0.00009 of AUC apart
LONGEST_NUMBER = 10  # characters; with longer ones a board would not fit 80 columns
MOST_NAMES = 40  # in a list of columns
MOST_CLASSES = 8  # named in the sentence on the target


@dataclass(frozen=True)
class Digits:
    """Writes a table's scores and gaps, all to the same decimal place."""

    decimals: int = DECIMALS

    @classmethod
    def of(cls, scores: Iterable[float | None], *, higher_is_better: bool) -> Digits:
        """Five decimals for a score that ends at 1. An error has any size; the least decides."""
        errors = [score for score in scores if score and math.isfinite(score)]
        if higher_is_better or not errors:
            return cls()
        power = math.floor(math.log10(min(map(abs, errors))))
        significant = DECIMALS if power >= -1 else DECIMALS - 1  # leading zeros take room too
        return cls(max(0, significant - 1 - power))

    def plain(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return ""
        fixed = f",.{self.decimals}f"
        fits = len(format(abs(value), fixed)) <= LONGEST_NUMBER
        return format(value, sign + (fixed if fits else ".4g"))

    def signed(self, value: float | None) -> str:
        return self.plain(value, "+")

    def interval(self, low: float | None, high: float | None) -> str:
        """A score's interval, with a dash unless that could be read as a minus."""
        if low is None or high is None:
            return ""
        ends = self.plain(low), self.plain(high)
        return (" to " if "-" in "".join(ends) else "-").join(ends)

    def signed_interval(self, low: float | None, high: float | None) -> str:
        return "" if low is None else f"{self.signed(low)} to {self.signed(high)}"


def rounded(value: float, significant: int = 2) -> str:
    """A number for a sentence, such as 0.012 or 4,300."""
    short = float(f"{value:.{significant}g}")
    text = f"{short:,.0f}" if abs(short) >= 1000 else np.format_float_positional(short, trim="-")
    return text if len(text) <= LONGEST_NUMBER else f"{short:.{significant}g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    decimals = 0 if seconds >= 10 else 1 if seconds >= 0.1 else 2
    return f"{seconds:.{decimals}f} s"


def capitalised(phrase: str) -> str:
    """With a capital first; unlike `str.capitalize`, it leaves the F of "macro F1" alone."""
    return phrase[:1].upper() + phrase[1:]


def share(part: int, whole: int) -> str:
    """A percentage that does not round a rare class away."""
    percent = 100 * part / whole
    return f"{percent:.1f}%" if 0.1 <= percent <= 99.9 else f"{percent:.3f}%"


def listed(names: Sequence[str], most: int = MOST_NAMES) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def data_label(result: Heading) -> str:
    """Which data a result is on, and how it was run."""
    data, settings = result.data, result.settings
    name = "the generated stand-in (not Kaggle's data)" if data.stand_in else data.name
    seeds = f", {settings.seeds} seeds" if settings.seeds > 1 else ""
    return (
        f"{name}: {row_count(data)}, {settings.split}, {settings.features} features, "
        f"{settings.preset} preset{seeds}"
    )


def row_count(data: Data) -> str:
    extra = f" and {data.extra_rows:,} extra" if data.extra_rows else ""
    return f"{data.rows:,} rows{extra}"


def target_summary(data: Data, task: str) -> str:
    """The target's mean, its base rate, or its largest classes."""
    if task == "regression":
        return "a number" if data.mean is None else f"mean {rounded(data.mean, 6)}"
    shares = [share(count, sum(data.class_rows)) for count in data.class_rows]
    if task == "binary":
        negative, positive = data.classes
        return f"{positive!r} is positive ({shares[1]}), {negative!r} negative"
    largest_first = np.argsort(np.negative(data.class_rows), kind="stable")
    classes = [f"{data.classes[i]!r} {shares[i]}" for i in largest_first]
    return f"{len(classes)} classes, {listed(classes, MOST_CLASSES)}"


def columns_by_kind(data: Data) -> dict[str, str]:
    """Each kind's columns, as one phrase."""
    names: dict[str, list[str]] = {}
    for name, kind in data.kinds.items():
        names.setdefault(kind, []).append(name)
    return {kind: listed(columns) for kind, columns in names.items()}


def left_out(data: Data) -> list[str]:
    return [f"{name} ({why})" for name, why in data.left_out.items()]


def giveaway_warning(giveaways: dict[str, str]) -> list[str]:
    lines = [f"Warning: {name} may give the answer away: {why}." for name, why in giveaways.items()]
    return [*lines, f"If so, add: --drop {shlex.join(giveaways)}"] if lines else []
