"""The 44 features of the 9th-place write-up, and the winners' two branches."""

from collections.abc import Iterable

import msgspec
import numpy as np
import pandas as pd

from foldboard.features.encoders.letters import distinct_per_row, letter_codes
from foldboard.features.feature import Feature
from foldboard.features.matrix import LEFT, RIGHT
from foldboard.features.rows import Columns

SOURCE_COLUMNS = [f"f_{i:02d}" for i in range(31)]
RAW = [name for name in SOURCE_COLUMNS if name != "f_27"]
GROUPS = ("raw", "letters", "unique", "interactions")
# name: (the columns summed, the lower threshold, the upper threshold)
INTERACTIONS = {
    "i_02_21": (("f_02", "f_21"), -5.3, 5.2),
    "i_05_22": (("f_05", "f_22"), -5.4, 5.1),
    "i_00_01_26": (("f_00", "f_01", "f_26"), -5.0, 5.0),
}
LEFT_BRANCH = (*SOURCE_COLUMNS[:7], *SOURCE_COLUMNS[19:27], "f_28", "f_30", "ch7")


def applies_to(names: Iterable[str]) -> bool:
    return set(SOURCE_COLUMNS) <= set(names)


def interaction(table: Columns | pd.DataFrame, name: str) -> np.ndarray:
    """[rows]: -1, 0 or 1, as the sum is below, between or above its two thresholds."""
    terms, low, high = INTERACTIONS[name]
    total = np.sum([np.asarray(table[term], np.float64) for term in terms], axis=0)
    return (total > high).astype(np.int8) - (total < low)


def writeup_columns(table: Columns | pd.DataFrame) -> list[Feature]:
    """The 44 features, in the published order."""
    letters = letter_codes(table["f_27"], width=10)
    return [
        *(Feature(name, ("raw",), np.asarray(table[name])) for name in RAW),
        *(Feature(f"ch{i}", ("letters",), letters[i]) for i in range(10)),
        Feature("unique_characters", ("unique",), distinct_per_row(letters)),
        *(Feature(name, ("interactions",), interaction(table, name)) for name in INTERACTIONS),
    ]


class WriteupEncoder(msgspec.Struct, frozen=True, tag_field="encoder", tag="writeup"):
    """Stands in for the encoders of the competition's 31 columns. It learns nothing."""

    @property
    def columns(self) -> list[str]:
        return SOURCE_COLUMNS

    def features(self, columns: Columns) -> list[Feature]:
        return writeup_columns(columns)

    def branch(self, feature: str) -> int:
        return LEFT if feature in LEFT_BRANCH else RIGHT
