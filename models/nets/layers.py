"""A net's layers, written once: Keras's operations train them, and NumPy's score them.

Values are [members, rows, units], so that one pass serves several members of the same design.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

Tensor = Any  # a NumPy array or a TensorFlow tensor
Activation = Literal["linear", "relu", "silu", "mish", "smooth_abs"]

VARIANCE_EPSILON = 1e-3  # Keras's, in batch normalisation


class Backend:
    """The arithmetic of scoring. Training overrides it."""

    # The few functions of `keras.ops` that the layers use.
    ops: Any = SimpleNamespace(
        concatenate=np.concatenate,
        relu=lambda x: np.maximum(x, 0),
        sigmoid=lambda x: 0.5 * np.tanh(0.5 * x) + 0.5,  # vectorised, unlike SciPy's expit
        softplus=lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
        sqrt=np.sqrt,
        tanh=np.tanh,
    )

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        return x

    def moments(self, x: Tensor, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance to normalise `x` by, given the running ones."""
        return mean, variance


class Weight(NamedTuple):
    """One member's matrix of parameters, and how it starts."""

    shape: tuple[int, int]
    start: Literal["glorot", "zeros", "ones"]
    l2: float = 0
    seed: int | None = None

    @property
    def is_kernel(self) -> bool:
        return self.start == "glorot"


class _Layer(msgspec.Struct, frozen=True, tag=True):
    def width(self, inputs: list[int]) -> int:
        """The output's width, from those of the inputs."""
        return inputs[0]

    def weights(self, width: int) -> list[Weight]:
        """The parameters, for an input of this width."""
        return []


class Dense(_Layer, frozen=True):
    units: int
    activation: Activation = "linear"
    l2: float = 0
    seed: int | None = None  # of the kernel's start, where that is the same in every run

    def width(self, inputs: list[int]) -> int:
        return self.units

    def weights(self, width: int) -> list[Weight]:
        kernel = Weight((width, self.units), "glorot", self.l2, self.seed)
        return [kernel, Weight((1, self.units), "zeros")]

    def apply(self, backend: Backend, inputs: list[Tensor], weights: list[Tensor]) -> Tensor:
        kernel, bias = weights
        x, ops = inputs[0] @ kernel + bias, backend.ops
        match self.activation:
            case "linear":
                return x
            case "relu":
                return ops.relu(x)
            case "silu":
                return x * ops.sigmoid(x)
            case "mish":
                return x * ops.tanh(ops.softplus(x))
            case "smooth_abs":
                return ops.sqrt(x * x + 1) - 1


class PReLU(_Layer, frozen=True):
    def weights(self, width: int) -> list[Weight]:
        return [Weight((1, width), "zeros")]

    def apply(self, backend: Backend, inputs: list[Tensor], weights: list[Tensor]) -> Tensor:
        (x,), (slope,) = inputs, weights
        positive = backend.ops.relu(x)
        return positive + slope * (x - positive)


class BatchNormalisation(_Layer, frozen=True):
    def weights(self, width: int) -> list[Weight]:
        zeros, ones = Weight((1, width), "zeros"), Weight((1, width), "ones")
        return [ones, zeros, zeros, ones]

    def apply(self, backend: Backend, inputs: list[Tensor], weights: list[Tensor]) -> Tensor:
        (x,), (scale, offset, *running) = inputs, weights
        mean, variance = backend.moments(x, *running)
        factor = scale / backend.ops.sqrt(variance + VARIANCE_EPSILON)
        return x * factor + (offset - mean * factor)


class Dropout(_Layer, frozen=True):
    rate: float

    def apply(self, backend: Backend, inputs: list[Tensor], weights: list[Tensor]) -> Tensor:
        return backend.dropout(inputs[0], self.rate)


class Concatenate(_Layer, frozen=True):
    def width(self, inputs: list[int]) -> int:
        return sum(inputs)

    def apply(self, backend: Backend, inputs: list[Tensor], weights: list[Tensor]) -> Tensor:
        return backend.ops.concatenate(inputs, axis=-1)


class Add(_Layer, frozen=True):
    def apply(self, backend: Backend, inputs: list[Tensor], weights: list[Tensor]) -> Tensor:
        return sum(inputs[1:], inputs[0])


Layer = Dense | PReLU | BatchNormalisation | Dropout | Concatenate | Add


class Node(msgspec.Struct, frozen=True):
    layer: Layer
    reads: tuple[int, ...]  # earlier values: the net's inputs come first, then each node's output


# The last node gives margins, [members, rows, heads * outputs]. The first head is the prediction,
# and any others are only trained on the same labels.
Nodes = tuple[Node, ...]


class Builder:
    """Collects a net's nodes. A value is known by its number, and the inputs count from 0."""

    def __init__(self, inputs: int) -> None:
        self._inputs = inputs
        self.nodes: Nodes = ()

    def add(self, layer: Layer, *reads: int) -> int:
        self.nodes += (Node(layer, reads),)
        return self._inputs + len(self.nodes) - 1


def weights_of(nodes: Nodes, inputs: Sequence[int]) -> list[Weight]:
    """Every parameter matrix of a net whose inputs have these widths, in the nodes' order."""
    widths, weights = list(inputs), []
    for node in nodes:
        read = [widths[i] for i in node.reads]
        weights += node.layer.weights(read[0])
        widths.append(node.layer.width(read))
    return weights


def forward(
    nodes: Nodes, backend: Backend, inputs: Sequence[Tensor], weights: Sequence[Tensor]
) -> Tensor:
    """The margins of every head. Each weight is [members, *its shape]."""
    values, unused = list(inputs), iter(weights)
    for node in nodes:
        own = [next(unused) for _ in node.layer.weights(0)]
        values.append(node.layer.apply(backend, [values[i] for i in node.reads], own))
    return values[-1]
