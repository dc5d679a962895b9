"""What the recipe asks of a column kind's encoder."""

from typing import Self

import msgspec

from foldboard.features.feature import Feature, FeatureValues
from foldboard.features.rows import Columns, Values
from foldboard.features.targets import Targets

Parts = dict[str, FeatureValues]  # by the suffix that a part adds to its column's name


class Encoder(msgspec.Struct, frozen=True, dict=True, omit_defaults=True, tag_field="encoder"):
    """Takes one typed column apart into plain numbers and categories.

    Its fields are all that it learnt from the training rows, and are saved as JSON.
    """

    column: str

    @classmethod
    def fit(cls, column: str, values: Values, targets: Targets) -> Self:
        return cls(column)

    def transform(self, values: Values) -> Parts:
        """The parts of any rows. A row's parts must not depend on the other rows."""
        raise NotImplementedError

    @classmethod
    def fit_transform(cls, column: str, values: Values, targets: Targets) -> tuple[Self, Parts]:
        """The encoder and the training rows' parts. Cross-fit here any that hold the labels."""
        encoder = cls.fit(column, values, targets)
        return encoder, encoder.transform(values)

    def features(self, columns: Columns) -> list[Feature]:
        return self.named(self.transform(columns[self.column]))

    def named(self, parts: Parts) -> list[Feature]:
        groups = (self.column,)
        return [Feature(self.column + suffix, groups, values) for suffix, values in parts.items()]
