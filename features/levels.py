"""Turn a category into model inputs: a code or indicators, target encodings and a count."""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from foldboard.features.feature import Category, Feature, FeatureValues, Level
from foldboard.features.matrix import BOTH, Form
from foldboard.features.targets import Targets

FEW_LEVELS = 8  # up to here a model learns each level itself, and needs no target encoding
MOST_COMMON_LEVELS = 32  # that get a code or an indicator of their own
LEAST_COMMON_ROWS = 5
PRIOR_ROWS = 5  # a level's mean is shrunk as if it had this many more average rows
# With several classes, a common level with more rows gives its training rows their final rates.
LARGE_LEVEL = 100
LEAST_OUT_OF_FOLD = 0.75  # of its rows; with less, one group's labels would decide those rates
COUNT_RANGE = 3  # log counts are spread over this range around zero, like a scaled number


class TargetEncoding(msgspec.Struct, frozen=True):
    """One output's mean in each level, shrunk towards the table's (Micci-Barreca 2001)."""

    suffix: str  # of the input's name
    sums: list[float]  # [levels]
    prior: float
    is_rate: bool

    @classmethod
    def fit(cls, codes: np.ndarray, targets: Targets, output: int) -> Self:
        sums = np.bincount(codes, targets.values[output]).tolist()
        if not targets.task.has_classes:
            return cls(" target mean", sums, 0.0, is_rate=False)
        suffix = f" class {targets.classes[output]} rate" if targets.classes else " target rate"
        return cls(suffix, sums, (sum(sums) + 1) / (len(codes) + 2), is_rate=True)

    def encoded(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The shrunk mean; for a rate, its log odds above the whole table's."""
        mean = (sums + PRIOR_ROWS * self.prior) / (counts + PRIOR_ROWS)
        return np.log(mean / (1 - mean) * (1 - self.prior) / self.prior) if self.is_rate else mean


class CategoryEncoding(msgspec.Struct, frozen=True, dict=True, omit_defaults=True):
    """One category's levels on the training rows, commonest first.

    A level's code is its position. Code `len(levels)` is any level that training lacked.
    """

    feature: str
    levels: list[Level]
    counts: list[int]
    common: int  # so many first levels get a code or an indicator of their own
    one_hot: bool
    targets: list[TargetEncoding] = []  # with any of these comes the count
    branch: int = BOTH

    @classmethod
    def fit(
        cls, feature: Feature, targets: Targets, form: Form, outputs: int
    ) -> tuple[Self, np.ndarray]:
        """The encoding, with target encodings of the first `outputs`, and these rows' codes."""
        category = Category.of(feature.values).compact()
        counts = np.bincount(category.codes)
        order = np.argsort(-counts, kind="stable")
        codes = _small(np.argsort(order))[category.codes]
        counts, size = counts[order], len(order)
        if feature.is_cross:
            common = 0
        elif form == "frame":
            common, outputs = size, 0
        else:
            common = int(np.sum(counts[:MOST_COMMON_LEVELS] >= LEAST_COMMON_ROWS))
        if common == size <= FEW_LEVELS:
            outputs = 0
        encoding = cls(
            feature.name,
            [category.levels[i] for i in order.tolist()],
            counts.tolist(),
            common,
            one_hot=form == "dense",
            targets=[TargetEncoding.fit(codes, targets, output) for output in range(outputs)],
        )
        return encoding, codes

    @property
    def inputs(self) -> list[tuple[str, int]]:
        """Each input's name, and its number of codes or 0 for a number."""
        if self.one_hot:
            inputs = [(f" level {code + 1}", 0) for code in range(self.common)]
        else:
            inputs = [(" category", self.common + 1)] if self.common else []
        if self.targets:
            inputs += [*((target.suffix, 0) for target in self.targets), (" count", 0)]
        return [(self.feature + suffix, codes) for suffix, codes in inputs]

    def codes(self, values: FeatureValues) -> np.ndarray:
        category, known = Category.of(values), self._code_of_level
        unseen = len(self.levels)
        return np.array([known.get(level, unseen) for level in category.levels], np.int32)[
            category.codes
        ]

    def write(self, codes: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, [inputs, rows]."""
        self._inputs_of_code.take(codes, axis=1, out=out, mode="clip")  # "raise" would buffer

    def cross_fitted(self, codes: np.ndarray, targets: Targets) -> list[np.ndarray]:
        """The last inputs as the training rows must get them: all but free of their own labels."""
        if not self.targets:
            return []
        counts = targets.out_of_fold_sums(codes)
        means = [
            target.encoded(targets.out_of_fold_sums(codes, values), counts)
            for target, values in zip(self.targets, targets.values, strict=False)
        ]
        if targets.classes and targets.times is None:
            # A large level's ten out-of-fold rates tell trees which fold has its rare labels.
            sizes = np.array(self.counts)[codes]
            is_large = (codes < MOST_COMMON_LEVELS) & (sizes > LARGE_LEVEL)
            is_large &= counts >= LEAST_OUT_OF_FOLD * sizes
            final = self._inputs_of_code[-1 - len(means) : -1, codes]
            means = list(np.where(is_large, final, means))
        # A training row does not count itself, just as a new row is not counted.
        return [*means, self._scaled_counts(np.array(self.counts) - 1)[codes]]

    def _scaled_counts(self, counts: np.ndarray) -> np.ndarray:
        return COUNT_RANGE * np.log1p(counts) / np.log1p(self.counts[0]) - COUNT_RANGE / 2

    @cached_property
    def _code_of_level(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _inputs_of_code(self) -> np.ndarray:
        """[inputs, levels + 1]"""
        codes, counts = np.arange(len(self.levels) + 1), np.array([*self.counts, 0])
        if self.one_hot:
            inputs = [codes == code for code in range(self.common)]
        else:
            inputs = [np.minimum(codes, self.common)] if self.common else []
        if self.targets:
            inputs += [t.encoded(np.array([*t.sums, 0]), counts) for t in self.targets]
            inputs.append(self._scaled_counts(counts))
        return np.array(inputs, np.float32)


def _small(codes: np.ndarray) -> np.ndarray:
    return codes.astype(np.min_scalar_type(len(codes)))
