"""The TensorFlow program that takes many training steps in one call.

It is traced once for a design, and takes tables of any height and width.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from foldboard.features.task import Binary, Multiclass, Task
from foldboard.models.nets import optimiser
from foldboard.models.nets.batches import Batches
from foldboard.models.nets.layers import Backend, Nodes, Tensor, Weight, forward, weights_of
from foldboard.models.nets.libraries import keras, tf
from foldboard.models.nets.packing import pack, unpack

MOMENTUM = 0.99  # Keras's, of batch normalisation's running statistics
KEPT_PROGRAMS = 16  # in a worker, for later folds, seeds and tables
UNKNOWN = -1  # an input's width, while tracing


@dataclass(frozen=True)
class Design:
    """All that a program is traced for."""

    nodes: Nodes
    inputs: int
    task: Task
    members: int  # trained together
    batch: int
    sides: tuple[optimiser.Side, ...]
    compiled: bool  # by XLA, once for each height and width of the table

    @property
    def weights(self) -> list[Weight]:
        return weights_of(self.nodes, [UNKNOWN] * self.inputs)


class State(NamedTuple):
    weights: Tensor  # packed
    moments: optimiser.Moments
    step: Tensor  # how many have been taken


class Constants(NamedTuple):
    inputs: list[Tensor]  # each [rows, its width]
    response: Tensor  # [rows]
    decays: Tensor  # packed: each weight's decay
    beta_2: Tensor
    seed: Tensor  # of dropout


class Training(Backend):
    """The arithmetic of one training step."""

    ops = keras.ops

    def __init__(self, seed: Tensor, step: Tensor) -> None:
        self._seed, self._step = seed, step
        self.statistics: dict[Any, Tensor] = {}  # the next value of each running one

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        self._seed += 1
        seed = tf.stack([self._seed, tf.cast(self._step, tf.int32)])
        return tf.nn.experimental.stateless_dropout(x, rate, seed)

    def moments(self, x: Tensor, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        of_batch = keras.ops.moments(x, axes=[1], keepdims=True)
        for running, latest in zip((mean, variance), of_batch, strict=True):
            self.statistics[running.ref()] = MOMENTUM * running + (1 - MOMENTUM) * latest
        return of_batch


@lru_cache(maxsize=KEPT_PROGRAMS)
def program(design: Design) -> Any:
    """A function that takes the first `count` batches' steps.

    It takes (State, Constants, Batches, count), and returns the new State and each row's loss,
    [steps, members, batch].
    """

    def steps(state: State, constants: Constants, batches: Batches, count: Tensor) -> Any:
        widths = [tf.shape(x)[1] for x in constants.inputs]
        shapes = [(design.members, *w.shape) for w in weights_of(design.nodes, widths)]
        like = [tf.zeros(shape) for shape in shapes]

        def body(i: Tensor, state: State, losses: Any) -> Any:
            batch = Batches(*(tf.gather(part, i) for part in batches))
            state, latest = _step(design, state, constants, batch, like)
            return i + 1, state, losses.write(i, latest)

        losses = tf.TensorArray(
            tf.float32, tf.shape(batches.rates)[0], element_shape=(design.members, design.batch)
        )
        _, state, losses = tf.while_loop(
            lambda i, *_: i < count, body, (0, state, losses), parallel_iterations=1
        )
        return state, losses.stack()

    return tf.function(steps, _signature(design), autograph=False, jit_compile=design.compiled)


def _signature(design: Design) -> tuple[State, Constants, Batches, Any]:
    """The arguments' shapes. Those that depend on the table are left open."""

    def floats(*shape: int | None) -> Any:
        return tf.TensorSpec([None if size == UNKNOWN else size for size in shape])

    scalar, vector, whole_number = floats(), floats(None), tf.TensorSpec([], tf.int32)
    widths = (design.weights[position].shape[axis] for position, axis in design.sides)
    squares = [floats(design.members, width, width) for width in widths]
    each_row = (None, design.members, design.batch)
    return (
        State(vector, optimiser.Moments(vector, vector, squares, squares), scalar),
        Constants([floats(None, None)] * design.inputs, vector, vector, scalar, whole_number),
        Batches(tf.TensorSpec(each_row, tf.int32), floats(*each_row), vector),
        whole_number,
    )


def _step(
    design: Design, state: State, constants: Constants, batch: Batches, like: list[Tensor]
) -> tuple[State, Tensor]:
    """One batch's step: the new state, and the rows' losses [members, batch]."""
    step = state.step + 1
    weights, backend = unpack(state.weights, like), Training(constants.seed, step)
    inputs = [tf.gather(x, batch.rows) for x in constants.inputs]
    response = tf.gather(constants.response, batch.rows)
    with tf.GradientTape() as tape:
        tape.watch(weights)
        losses = _losses(design.task, forward(design.nodes, backend, inputs, weights), response)
        penalty = _penalty(design, weights)
        loss = tf.reduce_sum(batch.shares[..., None] * losses) + tf.reduce_sum(penalty)
    gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
    moments, direction = optimiser.update(
        state.moments, gradients, design.sides, step, constants.beta_2
    )
    moved = state.weights - batch.rates * (direction + constants.decays * state.weights)
    if backend.statistics:
        pairs = zip(weights, unpack(moved, like), strict=True)
        moved = pack([backend.statistics.get(old.ref(), new) for old, new in pairs])
    return State(moved, moments, step), tf.reduce_mean(losses, axis=-1) + penalty


def _penalty(design: Design, weights: list[Tensor]) -> Tensor:
    """[members, 1]: the kernels' L2 penalty."""
    total = tf.zeros(design.members)
    for described, weight in zip(design.weights, weights, strict=True):
        if described.l2:
            total += described.l2 * tf.reduce_sum(tf.square(weight), axis=(1, 2))
    return total[:, None]


def _losses(task: Task, margins: Tensor, response: Tensor) -> Tensor:
    """[members, rows, heads], from margins [members, rows, heads * outputs]."""
    if isinstance(task, Binary):
        return tf.nn.softplus(margins) - response[..., None] * margins
    if isinstance(task, Multiclass):
        logits = tf.reshape(margins, (*margins.shape[:2], -1, task.classes))
        own_class = tf.one_hot(tf.cast(response, tf.int32), task.classes)[:, :, None]
        return -tf.reduce_sum(own_class * tf.nn.log_softmax(logits), axis=-1)
    errors = margins - response[..., None]
    return tf.square(errors) if task.loss == "squared" else tf.abs(errors)
