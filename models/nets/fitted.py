"""A fitted net as it is saved, and its scoring, which needs only NumPy."""

from functools import cached_property

import msgspec
import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.features.task import Task
from foldboard.models.nets.layers import Backend, Nodes, forward, weights_of
from foldboard.models.scaling import TargetScale

FILE = "net.msgpack"
CACHED_ROWS = 256  # rows times members in one pass, so that a layer's values stay in the cache


class Input(msgspec.Struct, frozen=True):
    """The features that one of a net's inputs reads."""

    width: int  # zeros follow the features, up to this width
    branch: int | None = None  # LEFT or RIGHT; None for all features
    block: tuple[int, ...] | None = None  # positions within the branch; None for all of it

    def features(self, rows: Matrix) -> np.ndarray:
        found = np.arange(len(rows.names)) if self.branch is None else rows.branch(self.branch)
        return found if self.block is None else found[list(self.block)]


class FittedNet(msgspec.Struct, frozen=True, dict=True):
    """All members of one fit. It describes its own layers, so later designs leave it valid."""

    inputs: tuple[Input, ...]
    nodes: Nodes
    weights: list[bytes]  # each [members, *its shape], in little-endian float32
    inverse_temperatures: list[float]  # a factor on each member's margins
    scale: TargetScale = TargetScale()

    def predict(self, task: Task, rows: Matrix) -> np.ndarray:
        """[rows, outputs]: the members' average."""
        features = [each.features(rows) for each in self.inputs]
        factors = np.array(self.inverse_temperatures)[:, None, None]
        height = max(1, CACHED_ROWS // len(factors))
        predictions = np.empty((len(rows.values), task.outputs))
        for start in range(0, len(predictions), height):
            values = rows.values[start : start + height]
            inputs = [np.zeros((len(values), each.width)) for each in self.inputs]
            for x, chosen in zip(inputs, features, strict=True):
                x[:, : len(chosen)] = values[:, chosen]
            heads = forward(self.nodes, Backend(), inputs, self._arrays)
            margins = self.scale.restore(factors * heads[..., : task.outputs])
            predictions[start : start + height] = task.average(task.inverse_link(margins))
        return predictions

    @cached_property
    def _arrays(self) -> list[np.ndarray]:
        """The weights in float64: in float32, rounding depends on how many rows are scored."""
        described = weights_of(self.nodes, [each.width for each in self.inputs])
        return [
            np.frombuffer(content, "<f4").reshape(-1, *weight.shape).astype(np.float64)
            for content, weight in zip(self.weights, described, strict=True)
        ]
