"""The one trainer for all nets: epochs of the program's steps, with early stopping."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from foldboard.features.folds import Holdout
from foldboard.features.task import Task
from foldboard.models.contract import History
from foldboard.models.nets import optimiser
from foldboard.models.nets.batches import Batches, in_batches, shuffled
from foldboard.models.nets.layers import Backend, Nodes, Weight, forward, weights_of
from foldboard.models.nets.libraries import keras, tf
from foldboard.models.nets.packing import pack, unpack
from foldboard.models.nets.program import Constants, Design, State, program
from foldboard.models.nets.settings import Plan
from foldboard.models.nets.stopping import EarlyStopping

STEPS_A_CALL = 256  # where no change of basis ends a call sooner
LARGEST_SEED = 2**30  # leaves room to count on, in 32 bits


class Trained(NamedTuple):
    weights: list[np.ndarray]  # each [members, *its shape]
    inverse_temperatures: list[float]  # [members]
    history: History  # the first member's


class Trainer:
    """Trains members of one design on one table.

    Each input is [rows, its width], starts on a 64-byte boundary, and may have more rows than the
    response.
    """

    def __init__(
        self,
        nodes: Nodes,
        task: Task,
        plan: Plan,
        inputs: list[np.ndarray],
        response: np.ndarray,
        *,
        compiled: bool,
    ) -> None:
        self._nodes, self._task, self._plan, self._compiled = nodes, task, plan, compiled
        self._inputs, self._response = inputs, response
        self._described = weights_of(nodes, [x.shape[1] for x in inputs])
        self._sides = optimiser.rotated_sides(self._described) if plan.refresh else ()

    def train(self, splits: Sequence[Holdout], rng: np.random.Generator) -> Trained:
        """Train a member for each split, all in step. With no rows to stop on, run every epoch."""
        fits, stops = zip(*splits, strict=True)
        history, stoppers = History(), [EarlyStopping(self._task, self._plan) for _ in splits]
        held_out = self._held_out(stops)
        for weights in self._epochs(fits, rng, history):
            if not any(map(len, stops)):
                continue
            margins = forward(self._nodes, Backend(), held_out, weights)[..., : self._task.outputs]
            for member, (stopper, stop) in enumerate(zip(stoppers, stops, strict=True)):
                own = [weight[member] for weight in weights]
                stopper.see(own, margins[member, : len(stop)], self._response[stop])
            if all(stopper.stops for stopper in stoppers):
                break
        if not any(map(len, stops)):
            return Trained(weights, [1.0] * len(splits), history)
        history.held_out_loss = stoppers[0].curve
        kept = [np.stack(each) for each in zip(*(s.weights for s in stoppers), strict=True)]
        return Trained(kept, [stopper.inverse_temperature for stopper in stoppers], history)

    def _epochs(
        self, fits: Sequence[np.ndarray], rng: np.random.Generator, history: History
    ) -> Iterator[list[np.ndarray]]:
        """Train, and after each epoch yield the moving average of the weights."""
        plan, seed = self._plan, int(rng.integers(LARGEST_SEED))
        start = initial_weights(self._described, len(fits), seed)
        constants = self._constants(start, seed)
        state = State(pack(start), optimiser.initial_moments(start, self._sides), np.float32(0))
        averaged = state.weights
        for epoch in range(plan.total_epochs):
            order = shuffled(fits, rng)
            rates = plan.rates(epoch, steps=-(-order.shape[1] // plan.batch))
            batches = in_batches(order, plan.batch, rates)
            state, losses = self._take_steps(state, constants, batches, like=start)
            history.rate.append(float(rates.mean()))
            history.loss.append(float(losses[:, 0].ravel()[: order.shape[1]].mean()))
            share = plan.averaging if epoch else 0
            averaged = share * averaged + (1 - share) * np.asarray(state.weights)
            yield unpack(averaged, like=start)

    def _take_steps(
        self, state: State, constants: Constants, batches: Batches, like: list[np.ndarray]
    ) -> tuple[State, np.ndarray]:
        """The state after these batches, and each row's loss, [steps, members, batch]."""
        total, members, batch = batches.rows.shape
        inputs, interval = len(self._inputs), self._plan.refresh or STEPS_A_CALL
        run = program(
            Design(self._nodes, inputs, self._task, members, batch, self._sides, self._compiled)
        )
        done, losses = 0, []
        while done < total:
            due = optimiser.steps_until_refresh(int(state.step), interval)
            steps = min(due, total - done)
            # XLA would compile again for each length.
            window = batches.window(done, interval if self._compiled else steps)
            state, latest = run(state, constants, window, np.int32(steps))
            losses.append(latest.numpy()[:steps])
            if not np.isfinite(losses[-1]).all():
                raise FloatingPointError("the loss is no longer finite; try a lower rate")
            if self._sides and steps == due:
                state = state._replace(moments=optimiser.refresh(state.moments, like, self._sides))
            done += steps
        return state, np.concatenate(losses)

    def _constants(self, weights: list[np.ndarray], seed: int) -> Constants:
        decays = [
            np.full_like(weight, self._plan.decay if described.is_kernel else 0)
            for weight, described in zip(weights, self._described, strict=True)
        ]
        return Constants(
            [tf.experimental.dlpack.from_dlpack(x.__dlpack__()) for x in self._inputs],  # no copy
            tf.constant(np.resize(self._response.astype(np.float32), len(self._inputs[0]))),
            tf.constant(pack(decays)),
            tf.constant(self._plan.beta_2, tf.float32),
            tf.constant(seed),
        )

    def _held_out(self, stops: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each input's [members, rows, width]. A member with fewer rows repeats some."""
        longest = max(map(len, stops))
        positions = np.array([np.resize(stop, longest) for stop in stops])
        return [x[positions] for x in self._inputs]


def initial_weights(described: Sequence[Weight], members: int, seed: int) -> list[np.ndarray]:
    """Each [members, *its shape]."""
    seeds, weights = count(seed), []
    for weight in described:
        shape = (members, *weight.shape)
        if weight.is_kernel:
            # Keras counts the members into a kernel's fans; this scale makes it Glorot's again.
            glorot = keras.initializers.VarianceScaling(
                members, "fan_avg", "uniform", seed=weight.seed or next(seeds)
            )
            weights.append(glorot(shape, "float32").numpy())
        else:
            weights.append(np.full(shape, weight.start == "ones", np.float32))
    return weights
