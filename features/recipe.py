"""The one feature module: fit on a fold's training rows, then apply to any rows."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from foldboard.features import writeup
from foldboard.features.coding import CategoryCoding, NumberCoding
from foldboard.features.columns import Column, Unpacking, crossed, plan_unpacking, unpack
from foldboard.features.folds import stratified_folds
from foldboard.features.matrix import BOTH, LEFT, RIGHT, Form, Matrix
from foldboard.features.rules import Structure
from foldboard.features.signal import acts_as_category, mutings

FeatureName = Literal["writeup", "raw", "auto"]

RAMP_CELLS = 4_000_000  # rows times ramps; on larger tables a net learns the shapes itself
RATE_FOLDS = 10


@dataclass(frozen=True)
class FeatureSet:
    name: FeatureName
    without: tuple[str, ...] = ()  # ablated groups
    noise: bool = False  # add a column of noise, the ablation's control
    standardise: bool = False  # the published scaling, in place of the robust one


@dataclass(frozen=True)
class Recipe:
    features: FeatureSet
    form: Form
    structure: Structure = field(default_factory=Structure)
    unpacking: dict[str, Unpacking] = field(default_factory=dict)
    numbers: list[NumberCoding] = field(default_factory=list)
    categories: list[CategoryCoding] = field(default_factory=list)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Recipe":
        return cls(
            FeatureSet(**saved["features"]),
            saved["form"],
            Structure.from_dict(saved["structure"]),
            {name: Unpacking(**plan) for name, plan in saved["unpacking"].items()},
            [NumberCoding(**coding) for coding in saved["numbers"]],
            [CategoryCoding(**coding) for coding in saved["categories"]],
        )

    def fit(
        self, table: pd.DataFrame, labels: np.ndarray, groups: np.ndarray | None = None
    ) -> tuple["Recipe", Matrix]:
        """The fitted recipe, and these rows' matrix with target rates cross-fitted."""
        fitted = replace(self, numbers=[], categories=[])
        if self.features.name != "writeup":
            fitted = replace(fitted, unpacking=plan_unpacking(table, labels))
        columns = [column for column in fitted.columns(table) if _varies(column.values)]
        numbers = {c.name: c.values for c in columns if isinstance(c.values, np.ndarray)}
        generic = self.features.name != "writeup"
        muted = mutings(numbers, labels) if generic and self.form == "dense" else {}
        cells = len(table) * (len(numbers) - len(muted)) or 1
        ramps = min(12, int(len(table) ** 0.5 / 8), RAMP_CELLS // cells) if generic else 0
        for column in columns:
            values = column.values
            if isinstance(values, np.ndarray):
                fitted.numbers.append(
                    self._number(column.name, values, ramps, muted.get(column.name))
                )
                if not (generic and acts_as_category(values, labels)):
                    continue
            fitted.categories.append(CategoryCoding.fit(column, labels))
        training = None
        if fitted.categories:
            training = labels, stratified_folds(np.zeros_like(labels), RATE_FOLDS, 0, groups)
        return fitted, replace(fitted._encode(columns, len(table), training), groups=groups)

    def transform(self, table: pd.DataFrame) -> Matrix:
        return self._encode(self.columns(table), len(table), None)

    def columns(self, table: pd.DataFrame) -> list[Column]:
        """The features before any scaling or encoding."""
        if self.features.name == "writeup":
            extra = table.drop(columns=writeup.SOURCE_COLUMNS).select_dtypes(["number", "category"])
            columns = writeup.writeup_columns(table)
            columns += unpack(extra, dict.fromkeys(extra.columns, Unpacking()), counts=False)
        else:
            columns = unpack(table, self.unpacking, counts=self.features.name == "auto")
        values = {column.name: column.values for column in columns}
        sources = {column.name: column.groups[0] for column in columns}
        for rule in self.structure.rules:
            value = rule.value(values)
            groups = (rule.family, *(sources[name] for name in rule.columns))
            columns.append(Column(f"({rule.expression})", groups, value))
            columns.append(Column(f"({rule.expression}) step", groups, rule.step(value)))
        for pair in self.structure.crosses:
            if all(name in values for name in pair):  # a piece of a text may be unpacked or not
                both = crossed(*(values[name] for name in pair))
                groups = tuple(sources[name] for name in pair)
                columns.append(Column(" with ".join(pair), groups, both, rate_only=True))
        if self.features.noise:
            noise = np.random.default_rng(len(table)).standard_normal(len(table))
            columns.append(Column("(noise)", (), noise))
        without = set(self.features.without)
        return [column for column in columns if without.isdisjoint(column.groups)]

    def _number(
        self, name: str, values: np.ndarray, ramps: int, muting: float | None
    ) -> NumberCoding:
        if self.form != "dense":
            low, high = float(np.nanmin(values)), float(np.nanmax(values))
            return NumberCoding(name, centre=low if abs(low) > 100 * (high - low) else 0.0)
        if self.features.standardise:
            return NumberCoding.standard(name, values)
        coding = NumberCoding.robust(name, values, 0 if muting else ramps)
        return replace(coding, scale=coding.scale * (muting or 1))

    def _branch(self, name: str) -> int:
        if self.features.name == "writeup":
            return LEFT if name in writeup.LEFT_BRANCH else RIGHT
        sides = (side for side, names in enumerate(self.structure.branches) if name in names)
        return next(sides, BOTH)

    def _encode(
        self, columns: list[Column], rows: int, training: tuple[np.ndarray, np.ndarray] | None
    ) -> Matrix:
        values: dict[str, Any] = {column.name: column.values for column in columns}
        coded = [(c.column, c.inputs(values[c.column], self.form)) for c in self.numbers]
        coded += [
            (c.column, c.inputs(values[c.column], self.form, training)) for c in self.categories
        ]
        inputs = [
            (name + suffix, np.asarray(array, np.float32), levels, self._branch(name), name)
            for name, pieces in coded
            for suffix, array, levels in pieces
        ]
        # With every group ablated a model still needs one input, and scores 0.5.
        inputs = inputs or [("(nothing)", np.zeros(rows, np.float32), 0, BOTH, "")]
        names, arrays, levels, branches, origins = zip(*inputs, strict=True)
        matrix = np.empty((rows, len(arrays)), np.float32)
        for start in range(0, rows, 4096):  # transposing in blocks stays in the cache
            matrix[start : start + 4096] = np.transpose([a[start : start + 4096] for a in arrays])
        sources = pd.factorize(np.array(origins))[0]
        return Matrix(matrix, list(names), np.array(levels), np.array(branches), sources)


def _varies(values: np.ndarray | pd.Categorical) -> bool:
    if isinstance(values, pd.Categorical):
        values = values.codes
    return bool((values != values[0]).any() and not np.isnan(values).all())
