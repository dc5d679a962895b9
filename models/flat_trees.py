"""scikit-learn's trees as a few plain arrays, which load in any version and need only NumPy."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

WALKED_PAIRS = 50_000  # rows times trees at a time, which stay in the cache
STEPS_PER_CHECK = 4  # before the walks that have ended are set aside


@dataclass(frozen=True)
class FlatTrees:
    """The nodes of all trees, numbered together."""

    roots: np.ndarray  # [trees]
    features: np.ndarray  # [nodes]
    thresholds: np.ndarray  # [nodes]: a larger value goes to the second child
    jumps: np.ndarray  # [nodes, 2]: how many nodes later each child is; 0 for a leaf
    leaf_values: np.ndarray  # [nodes, outputs]; 0 for the other nodes, which compresses well

    @classmethod
    def of(cls, trees: Sequence[Any], node_values: np.ndarray) -> FlatTrees:
        """From each estimator's `tree_`, and what all their nodes predict, [nodes, outputs]."""
        sizes = [tree.node_count for tree in trees]
        jumps = np.concatenate([_jumps(tree) for tree in trees])
        return cls(
            roots=np.cumsum([0, *sizes[:-1]]),
            features=np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
            thresholds=_rounded_down(np.concatenate([tree.threshold for tree in trees])),
            jumps=jumps.astype(np.int32),
            leaf_values=np.where(jumps[:, :1] == 0, node_values, 0).astype(np.float32),
        )

    def predict(self, values: np.ndarray, *, median: bool = False) -> np.ndarray:
        """[rows, outputs]: the mean or the median over the trees, for float32 without NaN."""
        average: Callable[..., np.ndarray] = np.median if median else np.mean
        step = max(1, WALKED_PAIRS // len(self.roots))
        blocks = (
            self._leaves(values[start : start + step]) for start in range(0, len(values), step)
        )
        votes = (self.leaf_values.take(leaves, axis=0).astype(np.float64) for leaves in blocks)
        return np.concatenate([average(block, axis=1) for block in votes])

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> FlatTrees:
        return cls(**np.load(io.BytesIO(content)))

    def _leaves(self, values: np.ndarray) -> np.ndarray:
        """[rows, trees]: the leaf that each row ends in. All walks take a step together."""
        cells, jumps = np.ravel(values), self.jumps.ravel()
        ends = np.tile(self.roots, len(values))
        row_starts = np.repeat(np.arange(len(values)) * values.shape[1], len(self.roots))
        walks, nodes = np.arange(len(ends)), ends.copy()
        while len(walks):
            for _ in range(STEPS_PER_CHECK):
                value = cells.take(row_starts + self.features.take(nodes))
                nodes += jumps.take(2 * nodes + (value > self.thresholds.take(nodes)))
            ends[walks] = nodes
            unfinished = np.flatnonzero(jumps.take(2 * nodes))
            walks, nodes, row_starts = walks[unfinished], nodes[unfinished], row_starts[unfinished]
        return ends.reshape(len(values), -1)


def _jumps(tree: Any) -> np.ndarray:
    children = np.column_stack([tree.children_left, tree.children_right])
    return np.where(children < 0, 0, children - np.arange(tree.node_count)[:, None])


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """In float32, with every float32 value still on the same side."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
