"""The geometry of the report's plots, in percent. The template draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False

    @classmethod
    def around(cls, label: str, values: Numbers, *, log: bool = False) -> "Axis":
        values = np.asarray(values, float)
        scaled = np.log10(values[values > 0]) if log else values
        low, high = (float(scaled.min()), float(scaled.max())) if len(scaled) else (0.0, 1.0)
        pad = 0.06 * (high - low) or (0.5 if log else 0.01 * abs(low) or 0.01)
        ends = np.array([low - pad, high + pad])
        low, high = 10**ends if log else ends
        return cls(label, low, high, log)

    def at(self, values: Numbers | float) -> np.ndarray:
        points, ends = np.clip(values, self.low, self.high), np.array([self.low, self.high])
        if self.log:
            points, ends = np.log(points), np.log(ends)
        return np.round(100 * (points - ends[0]) / (ends[1] - ends[0]), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Up to five round values, as (position, text)."""
        if self.log and self.high > 6 * self.low:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            values = [m * 10.0**p for p in powers for m in ((1,) if len(powers) > 4 else (1, 3))]
        else:
            unit = 10.0 ** math.floor(math.log10((self.high - self.low) / 4))
            step = next(
                unit * m for m in (1, 2, 5, 10) if (self.high - self.low) / (unit * m) <= 4.5
            )
            values = [
                i * step
                for i in range(math.floor(self.low / step), math.ceil(self.high / step) + 1)
            ]
        inside = [value for value in values if self.low <= value <= self.high]
        return [
            (
                float(self.at(v)),
                np.format_float_positional(round(v, 12), 6, fractional=False, trim="-"),
            )
            for v in inside
        ]


@dataclass(frozen=True)
class Series:
    name: str
    x: Numbers
    y: Numbers
    colour: int


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Series]
    dots: bool = False

    def points(self, series: Series) -> list[tuple[float, float]]:
        return list(
            zip(
                self.x.at(series.x).tolist(),
                np.round(100 - self.y.at(series.y), 2).tolist(),
                strict=True,
            )
        )


@dataclass(frozen=True)
class Range:
    name: str
    value: float
    low: float
    high: float
    text: str
    outer: float = 0.0  # a second, wider reach around the value


@dataclass(frozen=True)
class Intervals:
    title: str
    caption: str
    rows: list[Range]
    marks: Sequence[float] = ()  # reference lines
    bars: bool = False

    @property
    def axis(self) -> Axis:
        """One row far from the rest would squeeze them together, so it runs off the edge."""
        rows = sorted(self.rows, key=lambda row: row.value)

        def ends(rows: list[Range]) -> list[float]:
            reaches = [
                (row.low, row.high, row.value - row.outer, row.value + row.outer) for row in rows
            ]
            return [*self.marks, *(end for reach in reaches for end in reach)]

        if len(rows) > 2 and not self.bars and np.ptp(ends(rows)) > 8 * np.ptp(ends(rows[1:])) > 0:
            rows = rows[1:]
        return Axis.around("", ends(rows))


@dataclass(frozen=True)
class Graph:
    nodes: list[tuple[str, int, float, float, float]]  # name, side, x, y, angle in degrees
    edges: list[tuple[float, float, float, float, float]]  # x, y, x, y, strength from 0 to 1

    @classmethod
    def ring(cls, groups: list[list[str]], edges: list[tuple[str, str, float]]) -> "Graph":
        """The linked columns round a circle of radius 100, one branch after the other."""
        linked = list(
            dict.fromkeys(name for first, second, _ in edges for name in (first, second))
        )[:48]
        sides = [
            (name, side) for side, names in enumerate(groups) for name in names if name in linked
        ]
        nodes = []
        for i, (name, side) in enumerate(sides):
            angle = 2 * math.pi * (i + side + 0.5) / (len(sides) + 2) - math.pi / 2
            nodes.append(
                (
                    name,
                    side,
                    round(100 * math.cos(angle), 1),
                    round(100 * math.sin(angle), 1),
                    round(math.degrees(angle), 1),
                )
            )
        where = {name: (x, y) for name, _, x, y, _ in nodes}
        strongest = max(weight for _, _, weight in edges)
        drawn = [
            (*where[a], *where[b], round(w / strongest, 2))
            for a, b, w in edges
            if a in where and b in where
        ]
        return cls(nodes, drawn)
