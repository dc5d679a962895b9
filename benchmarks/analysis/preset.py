"""A way to train and submit, apart from the choice of models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from foldboard.models.contract import Settings


@dataclass(frozen=True)
class Preset:
    name: str = "default"
    shuffles_folds: bool = True
    standardises: bool = False  # scales numbers by mean and deviation, not by their quartiles
    settings: Mapping[str, Settings] = field(default_factory=dict)  # by adapter
    submitted_seeds: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by adapter
    submits_variants: bool = True  # whether a bare --submit may take a blend or a student
    ranks_seeds: bool = False  # a submission is the mean of its seeds' ranks
