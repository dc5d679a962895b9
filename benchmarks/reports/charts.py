"""The geometry of the page's charts, in percent. The template draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Numbers = Sequence[float] | np.ndarray

COLOURS = 12  # as many as the style sheet has; a plot draws no more rows than this
PADDING = 0.06  # of an axis, on each side of its values
MOST_TICK_STEPS = 5.5  # more labels would collide on a phone
WIDE_RATIO = 10  # from here, a logarithmic axis holds two of the ticks 1, 3, 10...
MOST_POWERS = 5  # of ten, labelled on a logarithmic axis
HISTOGRAM_BINS = (10, 50)  # the fewest and the most; between them, the root of the rows
SQUEEZE = 8  # a row that would stretch an axis this many times runs off its edge
MOST_NODES = 48  # more names would overlap round the ring
RADIUS = 100  # of the ring, in the template's units


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False
    whole: bool = False  # has ticks only at whole numbers

    @classmethod
    def around(cls, label: str, values: Numbers, *, log: bool = False, whole: bool = False) -> Axis:
        """An axis that holds these values, with a little room on each side."""
        values = np.asarray(values, float)
        values = values[np.isfinite(values)]
        scaled = np.log10(values[values > 0]) if log else values
        low, high = (float(scaled.min()), float(scaled.max())) if len(scaled) else (0.0, 1.0)
        if math.isclose(low, high):
            room = 0.5 if log else PADDING * (abs(low) or 1)
        else:
            room = PADDING * (high - low)
        ends = np.array([low - room, high + room])
        low, high = 10**ends if log else ends
        return cls(label, low, high, log, whole)

    def at(self, values: Numbers | float) -> np.ndarray:
        """Positions from 0 to 100; a value beyond the axis lies on its edge."""
        points, ends = np.clip(values, self.low, self.high), np.array([self.low, self.high])
        if self.log:
            points, ends = np.log(points), np.log(ends)
        return np.round(100 * (points - ends[0]) / (ends[1] - ends[0]), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """A few round values, as (position, text)."""
        wide = self.log and self.high > WIDE_RATIO * self.low
        values = self._powers() if wide else self._even_steps()
        inside = [value for value in values if self.low <= value <= self.high]
        return [(float(self.at(value)), _tick_text(value)) for value in inside]

    def _powers(self) -> list[float]:
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        multiples = (1, 3) if len(powers) < MOST_POWERS else (1,)
        stride = math.ceil((len(powers) - 1) / MOST_POWERS)
        return [multiple * 10.0**power for power in powers[::stride] for multiple in multiples]

    def _even_steps(self) -> list[float]:
        least = max((self.high - self.low) / MOST_TICK_STEPS, float(self.whole))
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * multiple for multiple in (1, 2, 5, 10) if unit * multiple >= least)
        first, last = math.floor(self.low / step), math.ceil(self.high / step)
        return [count * step for count in range(first, last + 1)]


def _tick_text(value: float) -> str:
    """Short enough for an axis: 0.002, 2500, 40k, 1.5M, 1e-06."""
    for least, unit, suffix in ((1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if abs(value) >= least:
            return f"{value / unit:.8g}{suffix}"
    return f"{value:.8g}"


@dataclass(frozen=True)
class Series:
    name: str  # in the legend, unless empty
    x: Numbers
    y: Numbers
    colour: int = 0
    style: Literal["line", "dots", "joined dots", "cloud", "guide"] = "line"

    @classmethod
    def histogram(
        cls, name: str, values: np.ndarray, axis: Axis, *, rows: int, colour: int = 0
    ) -> Series:
        """The outline of a histogram along `axis`, in as many bins as a table's `rows` can fill."""
        bins, ends = int(np.clip(math.sqrt(rows), *HISTOGRAM_BINS)), (axis.low, axis.high)
        counts, edges = np.histogram(np.clip(values, *ends), bins, ends)
        return cls(name, np.repeat(edges, 2)[1:-1], np.repeat(counts, 2), colour)


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Series]

    def points(self, series: Series) -> list[tuple[float, float]]:
        """Positions, measured from the top left corner."""
        across, down = self.x.at(series.x), np.round(100 - self.y.at(series.y), 1)
        drawable = np.isfinite(across + down)
        return list(zip(across[drawable].tolist(), down[drawable].tolist(), strict=True))


@dataclass(frozen=True)
class Range:
    name: str
    value: float
    low: float
    high: float
    text: str
    verdict: str = ""


@dataclass(frozen=True)
class Intervals:
    title: str
    caption: str
    rows: list[Range]
    marks: Sequence[float] = ()  # reference lines
    bars: bool = False

    @property
    def axis(self) -> Axis:
        """Holds every row, but for one so far out that it would squeeze the rest together."""
        rows = sorted(self.rows, key=lambda row: row.value)
        ends = self._ends(rows)
        if len(rows) > 2 and not self.bars:
            without_one = min(self._ends(rows[1:]), self._ends(rows[:-1]), key=np.ptp)
            if np.ptp(ends) > SQUEEZE * np.ptp(without_one) > 0:
                ends = without_one
        return Axis.around("", ends)

    def _ends(self, rows: list[Range]) -> np.ndarray:
        ends = np.array([*self.marks, *(end for r in rows for end in (r.low, r.value, r.high))])
        return ends[np.isfinite(ends)]


@dataclass(frozen=True)
class Confusion:
    title: str
    caption: str
    classes: list[str]
    counts: np.ndarray  # [true classes, predicted classes]

    @property
    def shares(self) -> np.ndarray:
        """[true classes, predicted classes]: of each true class's rows."""
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)


@dataclass(frozen=True)
class Graph:
    nodes: list[tuple[str, int, float, float, float]]  # name, branch, x, y, angle in degrees
    edges: list[tuple[float, float, float, float, float]]  # x, y, x, y, strength from 0 to 1

    @classmethod
    def ring(cls, groups: list[list[str]], edges: list[tuple[str, str, float]]) -> Graph:
        """The linked columns round a circle, one branch after the other."""
        linked = list(dict.fromkeys(name for edge in edges for name in edge[:2]))[:MOST_NODES]
        members = [
            (name, branch)
            for branch, names in enumerate(groups)
            for name in names
            if name in linked
        ]
        places = len(members) + len(groups)  # an empty place follows each branch
        nodes = []
        for number, (name, branch) in enumerate(members):
            angle = 2 * math.pi * (number + branch + 0.5) / places - math.pi / 2
            x, y = round(RADIUS * math.cos(angle), 1), round(RADIUS * math.sin(angle), 1)
            nodes.append((name, branch, x, y, round(math.degrees(angle), 1)))
        where = {name: (x, y) for name, _, x, y, _ in nodes}
        strongest = max(weight for _, _, weight in edges)
        drawn = [
            (*where[first], *where[second], round(weight / strongest, 2))
            for first, second, weight in edges
            if first in where and second in where
        ]
        return cls(nodes, drawn)
