"""Yes and no, as 1 and 0."""

from typing import Any, Self

import numpy as np

from foldboard.features.kinds.cells import Cells, Sample, text_of
from foldboard.features.kinds.format import Format, compact, parse_each

YES, NO = {"yes", "true", "y", "t"}, {"no", "false", "n", "f"}
VALUES = dict.fromkeys([*YES, "1", "1.0"], 1.0) | dict.fromkeys([*NO, "0", "0.0"], 0.0)


class YesNo(Format, frozen=True, tag="yes/no"):
    names = ("yes/no",)
    encoder = "number"

    @classmethod
    def recognise(cls, sample: Sample) -> Self | None:
        if sample.column.dtype.kind == "b":
            return cls()
        # Most columns are numbers, and their first cell saves counting the rest.
        if sample.cells.empty or text_of(sample.cells.iloc[0])[-1:].isdigit():
            return None
        words = {text.lower() for text in sample.counts}
        spelt_out = bool(words) and words <= {"yes", "no", "true", "false"}
        return cls() if spelt_out or words in ({"y", "n"}, {"t", "f"}) else None

    def read(self, cells: Cells) -> tuple[np.ndarray, int]:
        values, unreadable = parse_each(cells, self.parse, "float64")
        return compact(values), unreadable

    def parse(self, cell: Any) -> float | None:
        return VALUES.get(text_of(cell).lower())
