"""The feature sets that `--features` names, and what each one does."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from foldboard.features.encoders import ENCODERS, CountingLettersEncoder, Encoder
from foldboard.features.rows import EncoderName
from foldboard.features.writeup import WriteupEncoder

FeatureName = Literal["writeup", "raw", "auto"]


@dataclass(frozen=True)
class Definition:
    encoders: Mapping[EncoderName, type[Encoder]] = field(default_factory=lambda: ENCODERS)
    hand_made: WriteupEncoder | None = None  # makes its columns' features, and all the branches
    # A number may get bins, be shrunk where it shows no signal, or be a category as well.
    adapts_numbers: bool = True
    finds_interactions: bool = False  # discovery looks for rules and crosses, not only branches


DEFINITIONS: dict[FeatureName, Definition] = {
    "writeup": Definition(hand_made=WriteupEncoder(), adapts_numbers=False),
    "raw": Definition(),
    "auto": Definition(ENCODERS | {"letters": CountingLettersEncoder}, finds_interactions=True),
}


@dataclass(frozen=True)
class FeatureSet:
    name: FeatureName
    without: tuple[str, ...] = ()  # ablated groups
    noise: bool = False  # add a column of noise, the ablation's control
    standardise: bool = False  # the published scaling, in place of the robust one

    @property
    def definition(self) -> Definition:
        return DEFINITIONS[self.name]
