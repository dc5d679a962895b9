"""scikit-learn's trees as a few plain arrays, which load in any version and need only NumPy."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

WALKED_PAIRS = 100_000  # rows times trees at a time, which stay in the cache
STEPS_PER_CHECK = 4  # between looks for the walks that have ended


@dataclass(frozen=True)
class FlatTrees:
    """All nodes of all trees, numbered together. A leaf's children are the leaf itself."""

    roots: np.ndarray  # [trees]
    features: np.ndarray  # [nodes]
    thresholds: np.ndarray  # [nodes]: a larger value goes to the second child
    children: np.ndarray  # [nodes, 2]
    leaf_values: np.ndarray  # [nodes, outputs]; 0 for the other nodes

    @classmethod
    def of(cls, trees: Sequence[Any]) -> "FlatTrees":
        """From the `tree_` of each fitted regression tree."""
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.concatenate(
            [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        )
        is_leaf = children[:, :1] < 0
        children = np.where(
            is_leaf, np.arange(len(children))[:, None], children + np.repeat(roots, sizes)[:, None]
        )
        values = np.concatenate([tree.value[:, :, 0] for tree in trees])
        return cls(
            roots.astype(np.int32),
            np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
            _rounded_down(np.concatenate([tree.threshold for tree in trees])),
            children.astype(np.int32),
            np.where(is_leaf, values, 0).astype(np.float32),
        )

    def leaves(self, values: np.ndarray) -> np.ndarray:
        """[rows, trees]: the leaf that each row ends in. `values` are float32, without NaN."""
        cells, children = np.ravel(values), self.children.ravel()
        ends = np.tile(self.roots, len(values))
        row_starts = np.repeat(np.arange(len(values)) * values.shape[1], len(self.roots))
        walking, nodes = np.arange(len(ends)), ends
        while len(walking):
            for _ in range(STEPS_PER_CHECK):
                value = cells.take(row_starts + self.features.take(nodes))
                nodes = children.take(2 * nodes + (value > self.thresholds.take(nodes)))
            ends[walking] = nodes
            goes_on = np.flatnonzero(children.take(2 * nodes) != nodes)
            walking, nodes, row_starts = walking[goes_on], nodes[goes_on], row_starts[goes_on]
        return ends.reshape(len(values), -1)

    def predict(self, values: np.ndarray, *, median: bool) -> np.ndarray:
        """[rows, outputs]: the mean or the median over the trees."""
        step, average = max(1, WALKED_PAIRS // len(self.roots)), np.median if median else np.mean
        blocks = (
            self.leaves(values[start : start + step]) for start in range(0, len(values), step)
        )
        return np.concatenate(
            [average(self.leaf_values[leaves].astype(np.float64), axis=1) for leaves in blocks]
        )

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "FlatTrees":
        return cls(**np.load(io.BytesIO(content)))


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """In float32, with every float32 value still on the same side."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
