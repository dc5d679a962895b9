"""Times of day and durations, in seconds: `13:05`, `1:05 PM`, `3 days 04:00:00`, `1h 20m`."""

import re
from datetime import timedelta
from typing import Any, Self

import numpy as np

from foldboard.features.kinds.cells import Cells, Sample, text_of
from foldboard.features.kinds.format import FEW_VALUES, Format, parse_each

TIME_SHARE = 0.95  # of the different values, that must be spelt as times
SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?|(?P<minus>-))?"
    r"(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
    r" ?(?P<half>[ap])?(?(half)\.?m\.?)",
    re.ASCII,
)
AMOUNT = re.compile(
    r"(\d+(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?),? ?",
    re.ASCII,
)
AMOUNTS = re.compile(rf"(?:pt?)?(?:{AMOUNT.pattern}t?)+", re.ASCII)  # `p` and `t` are ISO 8601's


class Time(Format, frozen=True, tag="time"):
    names = ("time",)
    encoder = "number"

    minutes_first: bool = False  # whether `12:30` is minutes and seconds

    @classmethod
    def recognise(cls, sample: Sample) -> Self | None:
        if sample.column.dtype.kind == "m":
            return cls()
        share = sample.share(lambda text: cls().parse(text) is not None)
        if len(sample.counts) <= FEW_VALUES or share < TIME_SHARE:
            return None
        return cls.named("time", sample)

    @classmethod
    def named(cls, kind: str, sample: Sample) -> Self:
        """Race times go from `59:30` to `1:00:10`, where no clock shows an hour of 59."""
        clocks = [found for text in sample.counts if (found := CLOCK.fullmatch(text))]
        short = [int(clock["first"]) for clock in clocks if not clock["third"]]
        return cls(minutes_first=len(short) < len(clocks) and max(short, default=0) > 24)

    def read(self, cells: Cells) -> tuple[np.ndarray, int]:
        return parse_each(cells, self.parse, "float64")

    def parse(self, cell: Any) -> float | None:
        """One cell's seconds, or None."""
        if isinstance(cell, timedelta):
            return cell / timedelta(seconds=1)
        text = text_of(cell).lower().replace("\u202f", " ")
        if clock := CLOCK.fullmatch(text):
            return self._clock_seconds(clock)
        if AMOUNTS.fullmatch(text):
            return sum(float(amount) * SECONDS[unit[0]] for amount, unit in AMOUNT.findall(text))
        return None

    def _clock_seconds(self, clock: re.Match[str]) -> float:
        hours, minutes, seconds = (
            int(clock["first"]),
            int(clock["second"]),
            int(clock["third"] or 0),
        )
        if not clock["third"] and (self.minutes_first or clock["fraction"]):
            hours, minutes, seconds = 0, hours, minutes
        if clock["half"]:
            hours = hours % 12 + (12 if clock["half"] == "p" else 0)
        total = int(clock["days"] or 0) * SECONDS["d"] + hours * SECONDS["h"]
        total += minutes * SECONDS["m"] + seconds
        fraction = float(clock["fraction"].replace(",", ".")) if clock["fraction"] else 0.0
        return -(total + fraction) if clock["minus"] else total + fraction
