"""Turn one number or category into model inputs, with statistics from the training rows.

The classes hold plain lists and numbers, so that a saved model's features are JSON.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from foldboard.features.columns import Column
from foldboard.features.matrix import Form

# (suffix of the name, values, number of codes or 0 for a number)
Inputs = Iterator[tuple[str, np.ndarray, int]]

FEW_LEVELS = 8  # up to here a model learns each level itself, and needs no target rate
MOST_INDICATORS = 32
PRIOR_ROWS = 5  # a level's rate is shrunk as if it had this many more average rows
SAMPLE_ROWS = 20_000  # enough for quantiles


@dataclass(frozen=True)
class NumberCoding:
    column: str
    centre: float = 0.0
    scale: float = 1.0
    bounded: bool = False
    flags_missing: bool = False
    knots: list[float] = field(default_factory=list)

    @classmethod
    def standard(cls, column: str, values: np.ndarray) -> "NumberCoding":
        known = values[~np.isnan(values)].astype(np.float64)
        centre, scale = float(known.mean()), float(known.std())
        return cls(column, centre, scale or 1.0, flags_missing=len(known) < len(values))

    @classmethod
    def robust(cls, column: str, values: np.ndarray, pieces: int) -> "NumberCoding":
        """Scaled by the quartiles, so that a wild value cannot squash the others."""
        known = values[~np.isnan(values)] if np.isnan(values).any() else values
        sample = known[:: 1 + len(known) // SAMPLE_ROWS].astype(np.float64)
        low, centre, high = np.quantile(sample, [0.25, 0.5, 0.75])
        away = sample[sample != centre]
        if low == high:  # mostly one value: describe the others
            sample = away = known[known != centre].astype(np.float64)
        scale = (high - low) / 1.35 or (np.median(np.abs(away - centre)) / 2 if len(away) else 1)
        knots = np.empty(0)
        if pieces > 1 and len(away):
            quantiles = np.quantile(away, np.linspace(0.005, 0.995, pieces + 1), method="nearest")
            knots = np.unique([centre, *quantiles])
        knots = knots if len(knots) > 2 else knots[:0]
        return cls(
            column, float(centre), float(scale), True, len(known) < len(values), knots.tolist()
        )

    def scaled(self, values: np.ndarray) -> np.ndarray:
        scaled = np.subtract(values, self.centre, dtype=np.result_type(values, np.float32))
        scaled /= self.scale
        scaled[np.isnan(scaled)] = 0
        if self.bounded:  # linear for three spreads, then logarithmic
            far = np.flatnonzero(np.abs(scaled) > 3)
            scaled[far] = np.sign(scaled[far]) * np.minimum(3 + np.log(np.abs(scaled[far]) - 2), 9)
        return scaled

    def inputs(self, values: np.ndarray, form: Form) -> Inputs:
        if form != "dense":
            # Subtracting first keeps float32's few digits for what differs between rows.
            yield "", values - self.centre if self.centre else values, 0
            return
        missing = np.isnan(values)
        yield "", self.scaled(values), 0
        if self.flags_missing:
            yield " is missing", missing, 0
        for i, (low, high) in enumerate(pairwise(self.knots)):
            ramp = np.clip((np.where(missing, self.centre, values) - low) / (high - low), 0, 1)
            yield f" ramp {i + 1}", ramp - (high <= self.centre), 0


@dataclass(frozen=True)
class CategoryCoding:
    """Levels are most frequent first. Code `len(levels)` is a level that training lacked."""

    column: str
    levels: list[str | float | None]  # None is the blank
    counts: list[int]
    positives: list[int]
    rate_only: bool

    @classmethod
    def fit(cls, column: Column, labels: np.ndarray) -> "CategoryCoding":
        codes, levels = pd.factorize(column.values, use_na_sentinel=False)
        counts, positives = np.bincount(codes), np.bincount(codes, labels).astype(int)
        order = np.argsort(-counts, kind="stable")
        plain = np.where(pd.isna(levels), np.array(None), np.asarray(levels))[order].tolist()
        return cls(
            column.name, plain, counts[order].tolist(), positives[order].tolist(), column.rate_only
        )

    def codes(self, values: np.ndarray | pd.Categorical) -> np.ndarray:
        known = {level: code for code, level in enumerate(self.levels)}
        seen, levels = pd.factorize(values)
        lookup = [known.get(level, len(known)) for level in [*np.asarray(levels).tolist(), None]]
        return np.array(lookup)[seen]

    def inputs(
        self,
        values: np.ndarray | pd.Categorical,
        form: Form,
        training: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Inputs:
        """`training` is (labels, inner folds) when these are the rows that it was fitted on."""
        codes = self.codes(values)
        size = len(self.levels)
        common = 0 if self.rate_only else sum(n >= 5 for n in self.counts[:MOST_INDICATORS])
        if form == "frame" and not self.rate_only:
            yield " category", codes, size + 1
            return
        if form == "tree" and common:
            yield " category", np.minimum(codes, common), common + 1
        if form == "dense":
            for code in range(common):
                yield f" level {code + 1}", codes == code, 0
        if size > FEW_LEVELS or common < size:
            yield " target rate", self.rates(codes, training), 0
            # A training row does not count itself, just as a new row is not counted.
            others = np.array([*self.counts, 0])[codes] - (training is not None)
            yield " count", 3 * np.log1p(others) / np.log1p(self.counts[0]) - 1.5, 0

    def rates(
        self, codes: np.ndarray, training: tuple[np.ndarray, np.ndarray] | None
    ) -> np.ndarray:
        """Each row's level's target rate, as log odds above the whole table's."""
        counts, positives = (
            np.array([*tally, 0])[codes] for tally in (self.counts, self.positives)
        )
        prior = (sum(self.positives) + 1) / (sum(self.counts) + 2)
        if training is not None:  # leave out a row's own inner fold, and with it the row's label
            labels, folds = training
            cells = codes * (int(folds.max()) + 1) + folds
            counts = counts - np.bincount(cells)[cells]
            positives = positives - np.bincount(cells, labels)[cells]
        rate = (positives + PRIOR_ROWS * prior) / (counts + PRIOR_ROWS)
        return np.log(rate / (1 - rate) * (1 - prior) / prior)
