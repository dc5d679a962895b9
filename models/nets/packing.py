"""Many arrays as one vector, so that the optimiser takes a few operations for a whole net."""

from collections.abc import Sequence

import numpy as np

from foldboard.models.nets.layers import Tensor
from foldboard.models.nets.libraries import tf


def pack(arrays: Sequence[Tensor]) -> Tensor:
    if isinstance(arrays[0], np.ndarray):
        return np.concatenate([array.ravel() for array in arrays])
    return tf.concat([tf.reshape(array, [-1]) for array in arrays], axis=0)


def unpack(packed: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    """The parts of `packed`, in the shapes of `like`. A NumPy array's parts are views of it."""
    if isinstance(packed, np.ndarray):
        parts = np.split(packed, np.cumsum([array.size for array in like[:-1]]))
        return [part.reshape(array.shape) for part, array in zip(parts, like, strict=True)]
    parts = tf.split(packed, [tf.size(array) for array in like])
    shapes = ([size or -1 for size in array.shape] for array in like)  # one size may be unknown
    return [tf.reshape(part, shape) for part, shape in zip(parts, shapes, strict=True)]
