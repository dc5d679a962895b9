"""The 44 features of the 9th-place write-up, and the winners' two branches."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from foldboard.features.columns import Column, distinct_per_row, letter_codes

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


def interaction(table: pd.DataFrame, name: str) -> np.ndarray:
    terms, low, high = INTERACTIONS[name]
    total = np.sum([table[term].to_numpy(np.float64) for term in terms], axis=0)
    return (total > high).astype(np.int8) - (total < low)


def writeup_columns(table: pd.DataFrame) -> list[Column]:
    letters = letter_codes(table["f_27"], width=10)
    return [
        *(Column(name, ("raw",), table[name].to_numpy()) for name in RAW),
        *(Column(f"ch{i}", ("letters",), letters[i]) for i in range(10)),
        Column("unique_characters", ("unique",), distinct_per_row(letters)),
        *(Column(name, ("interactions",), interaction(table, name)) for name in INTERACTIONS),
    ]
