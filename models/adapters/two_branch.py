"""The winner's net: two groups of features that meet only near the output."""

from collections.abc import Iterator
from itertools import count
from typing import Any, ClassVar

import keras
import numpy as np
from keras import layers

from features.matrix import LEFT, RIGHT, Matrix
from models.net import Net, Shape, dense, finished
from models.trainer import Training


class Adapter(Net):
    published = Training(
        epochs=300, cycles=2, batch=4096, rate=0.01, end_rate=0.0002, schedule="cosine"
    )
    rates: ClassVar = {30_000: 0.01, 150_000: 0.02}
    decays: ClassVar = {30_000: 0.03, 150_000: 0.15, 700_000: 0.05}
    rows_to_see = 2_200_000

    def branches(self, rows: Matrix) -> list[np.ndarray]:
        return [rows.branch(LEFT), rows.branch(RIGHT)]

    @staticmethod
    def build(shape: Shape, seed: int) -> keras.Model:
        inputs = keras.Input((sum(shape.inputs),))
        sides = [inputs[:, : shape.inputs[0]], inputs[:, shape.inputs[0] :]]
        design = _published if shape.published else _added
        return finished(inputs, design(sides, shape, count(seed)))


def _added(sides: list[Any], shape: Shape, seeds: Iterator[int]) -> Any:
    """Each branch adds to the logit; a small head is there for what crosses them."""
    for _ in range(2 + shape.depth):
        sides = [dense(64 * shape.width, "silu", next(seeds))(side) for side in sides]
    joined = layers.Concatenate()(sides)
    head = dense(16 * shape.width, "silu", next(seeds))(joined)
    return dense(1, None, next(seeds))(joined) + dense(1, None, next(seeds), use_bias=False)(head)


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
    return dense(1, None, next(seeds))(x)
