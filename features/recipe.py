"""The one feature module: fit on a part's training rows, then apply to any rows.

typed columns -> encoders -> features (+ rules and crosses) -> encodings -> a model's inputs
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import cast

import msgspec
import numpy as np

from foldboard.features.encoders import AnyEncoder
from foldboard.features.expansion import Expansion
from foldboard.features.feature import Category, Feature, FeatureValues
from foldboard.features.levels import CategoryEncoding
from foldboard.features.matrix import BOTH, Form, Matrix
from foldboard.features.rows import Columns, TrainingRows, columns_of
from foldboard.features.rules import Rule, Structure
from foldboard.features.scaling import NumberEncoding
from foldboard.features.sets import FeatureName, FeatureSet
from foldboard.features.signal import acts_as_category, shrinkages
from foldboard.features.targets import Targets
from foldboard.features.writeup import WriteupEncoder

__all__ = ["FeatureName", "FeatureSet", "Recipe"]

MOST_BINS = 12
ROOT_ROWS_A_BIN = 8  # bins grow with the root of the rows: 4 at 1,000 rows, 12 at 10,000
MOST_BIN_CELLS = 4_000_000  # rows times bins; on larger tables a net learns the shapes itself
# With many classes, categories share this many target encodings, for their commonest classes.
MOST_CLASS_ENCODINGS = 60
LEAST_ENCODED_CLASSES = 3  # also all that a cross gets
BLOCK_ROWS = 4000  # encoded and transposed at a time; a power of two would collide in the cache
NOISE = "(noise)"


class Recipe(msgspec.Struct, frozen=True, dict=True):
    """All that was learnt about the features. It is saved as JSON, and safe to share by threads."""

    form: Form
    encoders: list[AnyEncoder | WriteupEncoder]
    rules: list[Rule]
    crosses: list[list[str]]
    noise: bool
    numbers: list[NumberEncoding]
    categories: list[CategoryEncoding]
    expansion: Expansion | None = None

    @classmethod
    def fit(
        cls, rows: TrainingRows, features: FeatureSet, form: Form, structure: Structure
    ) -> tuple[Recipe, Matrix]:
        """The recipe, and these rows' matrix, in which whatever uses the labels is cross-fitted."""
        targets = Targets.of(rows)
        encoders, made = _fit_encoders(rows, features, targets)
        # A part of a column that discovery saw in its sample may not be made from all the rows.
        names = {feature.name for feature in made}
        crosses = [pair for pair in structure.crosses if names.issuperset(pair)]
        made += _derived(made, structure.rules, crosses, features.noise, len(rows.labels))
        ablated = set(features.without)
        kept = [f for f in made if ablated.isdisjoint(f.groups) and f.varies()]

        hand_made = features.definition.hand_made
        branch = hand_made.branch if hand_made else structure.branch_finder()
        numbers = {f.name: f.values for f in kept if isinstance(f.values, np.ndarray)}
        categories = [f for f in kept if _is_category(f, features, targets)]
        encodings, codes = _fit_categories(categories, form, targets)
        recipe = cls(
            form,
            encoders,
            structure.rules,
            crosses,
            features.noise,
            _with_branches(_fit_numbers(numbers, features, form, targets), branch),
            _with_branches(encodings, branch),
        )
        arrays = [*numbers.values(), *codes]
        matrix = recipe._matrix(arrays, len(rows.labels))
        recipe._cross_fit(matrix.values, codes, targets)
        if form == "expanded":
            recipe, matrix = recipe._expanded(names, arrays, matrix, targets)
        return recipe, replace(matrix, groups=rows.groups, times=rows.times)

    def transform(self, columns: Columns) -> Matrix:
        """The matrix of any rows. A row's values do not depend on the other rows."""
        values = self.feature_values(columns)
        numbers = [cast(np.ndarray, values[number.feature]) for number in self.numbers]
        codes = [category.codes(values[category.feature]) for category in self.categories]
        matrix = self._matrix(numbers + codes, _count_rows(columns))
        if self.expansion:
            return self.expansion.transform(self._by_feature(numbers + codes), matrix)
        return matrix

    def feature_values(self, columns: Columns) -> dict[str, FeatureValues]:
        """The features before any scaling or encoding, by name."""
        made = [feature for encoder in self.encoders for feature in encoder.features(columns)]
        made += _derived(made, self.rules, self.crosses, self.noise, _count_rows(columns))
        return {feature.name: feature.values for feature in made}

    def _matrix(self, arrays: list[np.ndarray], rows: int) -> Matrix:
        """`arrays` has each number's values and then each category's codes, [rows]."""
        empty = self._empty_matrix
        values = np.empty((rows, len(empty.names)), np.float32)
        buffer = np.zeros((len(empty.names), min(rows, BLOCK_ROWS)), np.float32)
        for start in range(0, rows, BLOCK_ROWS):
            block, inputs = slice(start, start + BLOCK_ROWS), buffer[:, : rows - start]
            for encoding, span, array in zip(self._encodings, self._spans, arrays, strict=True):
                encoding.write(array[block], inputs[span])
            values[block] = inputs.T
        return Matrix(values, empty.names, empty.levels, empty.branches, empty.sources)

    def _cross_fit(self, values: np.ndarray, codes: list[np.ndarray], targets: Targets) -> None:
        """Overwrite the training rows' target encodings and counts."""
        spans = self._spans[len(self.numbers) :]
        for category, span, its_codes in zip(self.categories, spans, codes, strict=True):
            inputs = category.cross_fitted(its_codes, targets)
            for position, column in enumerate(inputs, start=span.stop - len(inputs)):
                values[:, position] = column

    def _expanded(
        self, parts: set[str], arrays: list[np.ndarray], tree: Matrix, targets: Targets
    ) -> tuple[Recipe, Matrix]:
        """The recipe and matrix with an expansion of the columns' own `parts`."""
        columns = {name: x for name, x in self._by_feature(arrays).items() if name in parts}
        numbers = {number.feature for number in self.numbers}
        expansion, matrix = Expansion.fit(columns, numbers, self._sources, tree, targets)
        return msgspec.structs.replace(self, expansion=expansion), matrix

    def _by_feature(self, arrays: list[np.ndarray]) -> dict[str, np.ndarray]:
        """`_matrix`'s arrays by name. Of a number that is also a category, the values."""
        named = zip(reversed(self._encodings), reversed(arrays), strict=True)
        return {encoding.feature: array for encoding, array in named}

    @cached_property
    def _sources(self) -> dict[str, int]:
        features = dict.fromkeys(encoding.feature for encoding in self._encodings)
        return {feature: source for source, feature in enumerate(features)}

    @cached_property
    def _encodings(self) -> list[NumberEncoding | CategoryEncoding]:
        return [*self.numbers, *self.categories]

    @cached_property
    def _spans(self) -> list[slice]:
        """Where each encoding's inputs are in the matrix."""
        ends = accumulate((len(encoding.inputs) for encoding in self._encodings), initial=0)
        return [slice(start, stop) for start, stop in pairwise(ends)]

    @cached_property
    def _empty_matrix(self) -> Matrix:
        inputs = [
            (name, codes, encoding.branch, self._sources[encoding.feature])
            for encoding in self._encodings
            for name, codes in encoding.inputs
        ]
        # With every group ablated a model still needs one input, and scores as chance does.
        names, *described = zip(*inputs or [("(nothing)", 0, BOTH, 0)], strict=True)
        levels, branches, origins = map(np.array, described)
        return Matrix(np.empty((0, len(names)), np.float32), list(names), levels, branches, origins)


def _count_rows(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _fit_encoders(
    rows: TrainingRows, features: FeatureSet, targets: Targets
) -> tuple[list[AnyEncoder | WriteupEncoder], list[Feature]]:
    """Each column's encoder, and the features that these make of the training rows."""
    definition, columns = features.definition, columns_of(rows.table)
    encoders: list[AnyEncoder | WriteupEncoder] = []
    made: list[Feature] = []
    if hand_made := definition.hand_made:
        encoders.append(hand_made)
        made += hand_made.features(columns)
        columns = {name: columns[name] for name in columns if name not in hand_made.columns}
    for name, values in columns.items():
        kind = definition.encoders[rows.encoders[name]]
        encoder, parts = kind.fit_transform(name, values, targets)
        encoders.append(cast(AnyEncoder, encoder))
        made += encoder.named(parts)
    return encoders, made


def _is_category(feature: Feature, features: FeatureSet, targets: Targets) -> bool:
    """Whether it is encoded as a category; a number that is, is encoded as a number too."""
    if isinstance(feature.values, Category):
        return True
    return features.definition.adapts_numbers and acts_as_category(feature.values, targets.values)


def _derived(
    made: list[Feature], rules: list[Rule], crosses: list[list[str]], noise: bool, rows: int
) -> list[Feature]:
    """Each rule's value and step, each cross, and the ablation's column of noise."""
    values = {feature.name: feature.values for feature in made}
    columns = {feature.name: feature.groups[0] for feature in made}
    derived = []
    for rule in rules:
        value = rule.value(values)
        groups = (rule.family, *(columns[name] for name in rule.columns))
        derived.append(Feature(f"({rule.expression})", groups, value))
        derived.append(Feature(f"({rule.expression}) step", groups, rule.step(value)))
    for first, second in crosses:
        cross = Category.of(values[first]).crossed_with(Category.of(values[second]))
        groups = (columns[first], columns[second])
        derived.append(Feature(f"{first} with {second}", groups, cross, is_cross=True))
    if noise:
        derived.append(Feature(NOISE, (), np.random.default_rng(rows).standard_normal(rows)))
    return derived


def _fit_numbers(
    numbers: dict[str, np.ndarray], features: FeatureSet, form: Form, targets: Targets
) -> list[NumberEncoding]:
    if form != "dense":
        return [NumberEncoding.unscaled(*number) for number in numbers.items()]
    if features.standardise:
        return [NumberEncoding.standard(*number) for number in numbers.items()]
    if not features.definition.adapts_numbers:
        return [NumberEncoding.robust(*number) for number in numbers.items()]
    weak, rows = shrinkages(numbers, targets.values), len(targets.labels)
    cells = rows * (len(numbers) - len(weak)) or 1
    bins = min(MOST_BINS, int(rows**0.5 / ROOT_ROWS_A_BIN), MOST_BIN_CELLS // cells)
    return [
        NumberEncoding.robust(name, values, 0 if name in weak else bins, weak.get(name, 1))
        for name, values in numbers.items()
    ]


def _fit_categories(
    categories: list[Feature], form: Form, targets: Targets
) -> tuple[list[CategoryEncoding], list[np.ndarray]]:
    """Each category's encoding, and the training rows' codes."""
    share = MOST_CLASS_ENCODINGS // max(1, sum(not feature.is_cross for feature in categories))
    encodings, codes = [], []
    for feature in categories:
        outputs = max(LEAST_ENCODED_CLASSES, 0 if feature.is_cross else share)
        outputs = min(outputs, len(targets.values))
        encoding, its_codes = CategoryEncoding.fit(feature, targets, form, outputs)
        encodings.append(encoding)
        codes.append(its_codes)
    return encodings, codes


def _with_branches(encodings: Sequence, branch: Callable[[str], int]) -> list:
    return [msgspec.structs.replace(e, branch=branch(e.feature)) for e in encodings]
