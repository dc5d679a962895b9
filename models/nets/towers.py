"""The layers of the two-branch net."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from foldboard.models.nets.layers import dense, finished
from foldboard.models.nets.net import Shape


def two_branch_net(shape: Shape, seed: int) -> keras.Model:
    inputs = keras.Input((sum(shape.inputs),))
    sides = [inputs[:, : shape.inputs[0]], inputs[:, shape.inputs[0] :]]
    design = _published if shape.published else _added
    return finished(inputs, design(sides, shape, count(seed)))


def _added(sides: list[Any], shape: Shape, seeds: Iterator[int]) -> Any:
    """Each block's tower adds to the logit; a small head is there for what crosses them.

    Each tower also predicts the label alone. Otherwise it would learn only from the few rows that
    the other towers get wrong.
    """
    counted = list(zip(sides, shape.blocks, strict=True))
    read = [side for side, blocks in counted for _ in range(blocks)]
    towers = [
        _tower(_masked(side, mask), shape, seeds)
        for side, mask in zip(read, shape.masks, strict=True)
    ]
    bridges = [_bridge(side, shape, seeds) for side, blocks in counted if blocks > 1]
    joined = layers.Concatenate()(towers + bridges)
    head = dense(16 * shape.width, "silu", next(seeds))(joined)
    logit = dense(shape.outputs, None, next(seeds))(joined) + dense(
        shape.outputs, None, next(seeds), use_bias=False
    )(head)
    return layers.Concatenate()(
        [logit, *(dense(shape.outputs, None, next(seeds))(x) for x in towers)]
    )


def _tower(inputs: Any, shape: Shape, seeds: Iterator[int]) -> Any:
    units = (32 if shape.large else 64) * shape.width
    x = dense(units, "silu", next(seeds))(inputs)
    if shape.large:
        # A smooth |x| measures spread, which SiLU needs many steps to learn. It overfits few rows.
        spread = ops.sqrt(ops.square(dense(units, None, next(seeds))(inputs)) + 1) - 1
        x = layers.Concatenate()([x, spread])
    for _ in range(1 + shape.depth):
        x = dense(units, "silu", next(seeds))(x)
    return x


def _bridge(side: Any, shape: Shape, seeds: Iterator[int]) -> Any:
    """Reads both blocks of a branch: they can interact in rows too rare to show as a link."""
    x = dense(32 * shape.width, "silu", next(seeds))(side)
    return dense(16 * shape.width, "silu", next(seeds))(x)


def _masked(x: Any, mask: np.ndarray) -> Any:
    layer = layers.EinsumDense("ab,b->ab", len(mask), kernel_initializer="zeros", trainable=False)
    x = layer(x)
    layer.set_weights([mask])
    return x


def _published(sides: list[Any], shape: Shape, seeds: Iterator[int]) -> Any:
    def mish(x: Any, units: int, l2: float) -> Any:
        return dense(units * shape.width, "mish", next(seeds), l2)(x)

    def join(parts: list[Any]) -> Any:
        dropped = layers.Dropout(0.1, seed=next(seeds))(layers.Concatenate()(parts))
        return layers.BatchNormalization()(dropped)

    firsts = [mish(side, 64, 35e-6) for side in sides]
    x = join([mish(join([first, mish(first, 64, 35e-6)]), 64, 35e-6) for first in firsts])
    for units in (*[64] * (2 + shape.depth), 32):
        x = mish(x, units, 22e-6)
    return dense(shape.outputs, None, next(seeds))(x)
