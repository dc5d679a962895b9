"""Strings of one length, such as a DNA sequence, in which each position may mean something."""

from collections import Counter
from typing import Self

import pyarrow.compute as pc

from foldboard.features.kinds.cells import Cells, Sample, arrow_text, text_values
from foldboard.features.kinds.format import Format
from foldboard.features.rows import Values

FEWEST_STRINGS = 50  # no more than this many make an ordinary category
WIDTHS = range(4, 501)  # shorter strings have few combinations; longer ones too many positions
FITTING_SHARE = 0.98  # of the different strings, that must have the commonest length


class Letters(Format, frozen=True, tag="letters"):
    names = ("letters",)
    encoder = "letters"

    @classmethod
    def recognise(cls, sample: Sample) -> Self | None:
        texts = sample.counts
        if len(texts) <= FEWEST_STRINGS or all(map(str.isdigit, texts)):  # long numbers are codes
            return None
        widths = Counter(len(text) for text in texts if text.isascii() and text.isalnum())
        for width, count in widths.most_common(1):
            if width in WIDTHS and count > FITTING_SHARE * len(texts):
                return cls()
        return None

    def read(self, cells: Cells) -> tuple[Values, int]:
        return text_values(pc.utf8_upper(pc.utf8_trim_whitespace(arrow_text(cells)))), 0
