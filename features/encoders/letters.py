"""Codes of one length, such as `ABABDADBAB` or a DNA sequence: a part for each position."""

from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldboard.features.encoders.base import Encoder, Parts
from foldboard.features.feature import FEW_ROWS, Category
from foldboard.features.rows import Values
from foldboard.features.signal import level_signal
from foldboard.features.targets import Targets

SMALL_ALPHABET = 6  # up to here letters are categories (DNA); beyond, their order may matter
SAMPLE_ROWS = 50_000
LEAST_SIGNAL = 3  # z; a random token has less at every position, and would only add noise


class LettersEncoder(Encoder, frozen=True, tag="letters"):
    whole: bool = True  # the code itself is a category too
    width: int = 0  # 0: the positions are left out
    ordered: bool = False  # a letter is a number, not a category

    @classmethod
    def fit(cls, column: str, values: Values, targets: Targets) -> Self:
        sample = slice(None, None, 1 + len(values) // SAMPLE_ROWS)
        strings = pd.Series(values[sample])
        if strings.isna().all():
            return cls(column)
        whole = bool(strings.nunique() < len(strings) / 2)
        letters = letter_codes(strings, int(strings.str.len().mode().iloc[0]))
        signals = (
            level_signal(np.unique(part, return_inverse=True)[1], targets.values[:, sample])
            for part in [*letters, distinct_per_row(letters)]
        )
        if all(signal < LEAST_SIGNAL for signal in signals):
            return cls(column, whole)
        return cls(column, whole, len(letters), len(np.unique(letters)) > SMALL_ALPHABET)

    def transform(self, values: Values) -> Parts:
        parts: Parts = {"": _as_category(values)} if self.whole else {}
        if self.width:
            parts |= self._parts(letter_codes(values, self.width))
        return parts

    def _parts(self, letters: np.ndarray) -> Parts:
        return {
            f" › letter {position}": codes if self.ordered else Category.of(codes)
            for position, codes in enumerate(letters, start=1)
        }


class CountingLettersEncoder(LettersEncoder, frozen=True, tag="counted letters"):
    """Adds how many letters are distinct, and how many repeat the one before."""

    def _parts(self, letters: np.ndarray) -> Parts:
        return super()._parts(letters) | {
            " › distinct letters": distinct_per_row(letters),
            " › repeated letters": (letters[1:] == letters[:-1]).sum(axis=0, dtype=np.float32),
        }


def _as_category(strings: Values) -> Category:
    if len(strings) <= FEW_ROWS:
        return Category(np.arange(len(strings)), pa.array(strings).to_pylist())
    codes, levels = pd.factorize(strings)
    return Category(codes, [*levels.tolist(), None])


def letter_codes(strings: Values | pd.Series, width: int) -> np.ndarray:
    """[width, rows]: each letter as a number, with A = 0; NaN for a blank or another length."""
    text = pa.chunked_array(pa.array(strings, pa.large_string())).combine_chunks()
    fits = pc.binary_length(text).to_numpy(zero_copy_only=False) == width
    packed = (text if fits.all() else text.filter(fits)).cast(pa.binary(width))
    letters = np.frombuffer(
        packed.buffers()[1] or b"", np.uint8, len(packed) * width, packed.offset * width
    )
    codes = np.ascontiguousarray(letters.reshape(-1, width).T).astype(np.float32) - ord("A")
    if len(packed) == len(text):
        return codes
    padded = np.full((width, len(text)), np.nan, np.float32)
    padded[:, fits] = codes
    return padded


def distinct_per_row(letters: np.ndarray) -> np.ndarray:
    """[rows]: the number of distinct letters, from `letter_codes`."""
    count = np.ones(letters.shape[1], np.float32)
    for position in range(1, len(letters)):
        count += (letters[:position] != letters[position]).all(axis=0)
    return np.where(np.isnan(letters[0]), np.float32(np.nan), count)
