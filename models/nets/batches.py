"""Which rows each training step takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldboard.models.nets.layers import Tensor


class Batches(NamedTuple):
    rows: Tensor  # [steps, members, batch]
    shares: Tensor  # [steps, members, batch]: each row's weight in its step's loss
    rates: Tensor  # [steps]

    def window(self, start: int, steps: int) -> Batches:
        """So many steps from `start`. Past the end they begin again."""
        chosen = np.arange(start, start + steps)
        return Batches(*(part.take(chosen, axis=0, mode="wrap") for part in self))


def shuffled(fits: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """[members, rows]: each member's rows in a new order. One with fewer repeats some."""
    length = max(map(len, fits))
    return np.array([np.resize(rng.permutation(fit), length) for fit in fits])


def in_batches(order: np.ndarray, batch: int, rates: np.ndarray) -> Batches:
    """An epoch's steps, a rate each. The last is filled up with rows that count for nothing."""
    members, length = order.shape
    places = np.arange(len(rates) * batch).reshape(-1, batch)
    rows = order.take(places, axis=1, mode="wrap").swapaxes(0, 1)
    counted = places < length
    shares = (counted / counted.sum(axis=1, keepdims=True))[:, None].repeat(members, axis=1)
    return Batches(rows.astype(np.int32), shares.astype(np.float32), rates.astype(np.float32))
