"""A net's inputs as matrices. XLA compiles for each shape, so sizes are rounded up to few."""

import msgspec
import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.models.nets.fitted import Input

LEAST_WIDTH = 16  # one vector of float32 on the widest processors
ALIGNMENT = 64  # bytes; TensorFlow can share an array only if it starts on such a boundary
COPIED_ROWS = 4096  # at a time, which stay in the cache


def padded_height(rows: int) -> int:
    """A power of two. The added rows are never touched, so they take no memory."""
    return _round_up(rows, bits=1)


def padded_input(read: Input) -> Input:
    """The same features, in a width of 16, 24, 32, 48, 64, 96 and so on."""
    return msgspec.structs.replace(read, width=max(LEAST_WIDTH, _round_up(read.width, bits=2)))


def input_matrix(rows: Matrix, read: Input, height: int) -> np.ndarray:
    """[height, read.width]: the input's features, with zeros below and to the right."""
    x, features = _aligned_zeros(height, read.width), read.features(rows)
    for start in range(0, len(rows.values), COPIED_ROWS):
        block = rows.values[start : start + COPIED_ROWS]
        x[start : start + len(block), : len(features)] = block[:, features]
    return x


def _aligned_zeros(height: int, width: int) -> np.ndarray:
    size = height * width * np.dtype(np.float32).itemsize
    buffer = np.zeros(size + ALIGNMENT, np.uint8)
    start = -buffer.ctypes.data % ALIGNMENT
    return buffer[start : start + size].view(np.float32).reshape(height, width)


def _round_up(size: int, *, bits: int) -> int:
    """Up to the next number with only `bits` leading binary digits."""
    unit = 1 << max(0, size.bit_length() - bits)
    return -(-size // unit) * unit
