"""What a model is given."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

# tree:   numbers as they are, NaN for missing; categories as codes, target rates and counts
# dense:  scaled, bounded and complete; categories as indicators, target rates and counts
# frame:  numbers as they are, and every category as a code, for libraries with their own encoding
# expanded: the tree form, then arithmetic pairs, target encodings of subsets, neighbours' means
Form = Literal["tree", "dense", "frame", "expanded"]

LEFT, RIGHT, BOTH = 0, 1, 2


@dataclass(frozen=True)
class Matrix:
    values: np.ndarray  # [rows, features], float32
    names: list[str]
    levels: np.ndarray  # [features]: how many codes a category has; 0 for a number
    branches: np.ndarray  # [features]: LEFT, RIGHT or BOTH
    sources: np.ndarray  # [features]: the column that each encodes, counted from 0
    groups: np.ndarray | None = None  # [labelled rows]: what an inner split must keep together
    times: np.ndarray | None = None  # [labelled rows]: an inner split holds out the latest
    pseudo_labelled: int = 0  # so many last rows: train on them, never stop on them
    combined: int = 0  # so many last features are the expanded form's additions

    def branch(self, side: int) -> np.ndarray:
        """The features on one side; all of them when there are too few to divide."""
        chosen = np.flatnonzero((self.branches == side) | (self.branches == BOTH))
        return chosen if len(chosen) else np.arange(len(self.branches))

    def with_pseudo_labelled(self, other: Matrix) -> Matrix:
        values = np.concatenate([self.values, other.values])
        return replace(self, values=values, pseudo_labelled=len(other.values))

    def as_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.values)
        for i in np.flatnonzero(self.levels):
            codes = self.values[:, i].astype(np.int32)
            frame[i] = pd.Categorical.from_codes(codes, pd.RangeIndex(self.levels[i]))
        return frame.set_axis(self.names, axis="columns")
