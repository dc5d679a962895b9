"""Free text: reviews, titles and messages, but not names or short categories."""

import re
from itertools import islice
from typing import Self

import pyarrow.compute as pc

from foldboard.features.kinds.cells import PADDING, Cells, Sample, arrow_text, text_values
from foldboard.features.kinds.format import Format
from foldboard.features.rows import Values

FEWEST_TEXTS = 30  # no more than this many make a category, however long they are
DISTINCT_SHARE = 0.05  # and so do texts that each stand on more than 20 rows
TEXTS_EXAMINED = 2000
SENTENCE_WORDS = 6  # on average; full names with titles come to about four
PHRASE_WORDS = 2.5  # enough if most words are not capitalised, as a name's are
# Chinese, Japanese and Thai have no spaces, so there two characters count as a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]{{2}}|(?<!\S)[^\s\w]*[^\W\d{UNSPACED}][^\s{UNSPACED}]*")


class Text(Format, frozen=True, tag="text"):
    names = ("text",)
    encoder = "text"

    @classmethod
    def recognise(cls, sample: Sample) -> Self | None:
        texts = sample.counts
        if len(texts) <= max(FEWEST_TEXTS, DISTINCT_SHARE * sum(texts.values())):
            return None
        sentences = [WORD.findall(text) for text in islice(texts, TEXTS_EXAMINED)]
        mean_words = sum(map(len, sentences)) / len(sentences)
        later_words = [word for words in sentences for word in words[1:]]
        is_prose = sum(map(str.islower, later_words)) > len(later_words) / 2
        return cls() if mean_words >= (PHRASE_WORDS if is_prose else SENTENCE_WORDS) else None

    def read(self, cells: Cells) -> tuple[Values, int]:
        return text_values(pc.utf8_trim(arrow_text(cells), PADDING)), 0
