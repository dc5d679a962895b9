"""The one trainer for all nets: many steps, up to a whole epoch, in one XLA-compiled call."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from foldboard.features.task import Task
from foldboard.models.contract import History
from foldboard.models.nets import optimiser
from foldboard.models.nets.layers import TEMPERATURE
from foldboard.models.nets.losses import calibrated_losses, training_losses
from foldboard.models.nets.settings import Plan

tf.config.set_visible_devices([], "GPU")  # each worker would claim all of its memory

PATIENCE = 3  # epochs without a better held-out loss, after which averaged weights stop
TIE_ERRORS = 2  # paired standard errors, within which two epochs' held-out losses are a tie
EARLY_REFRESHES = (2, 8, 24)  # steps; gradients turn fastest at first


class State(NamedTuple):
    weights: list[tf.Tensor]
    others: list[tf.Tensor]  # what is not trained: masks, running statistics, dropout's seeds
    moments: list[optimiser.Moments]
    step: tf.Tensor


class EarlyStopping:
    """Follows the held-out rows' losses, and says which epoch to keep and when to stop."""

    def __init__(self, *, averaged: bool) -> None:
        self._averaged = averaged
        self._least = np.array([np.inf])  # each row's loss, in the best epoch
        self._epochs_since_least = 0

    def keeps(self, losses: np.ndarray) -> bool:
        self._epochs_since_least += 1
        if losses.mean() < self._least.mean():
            self._least, self._epochs_since_least = losses, 0
        # Unaveraged weights settle as the rate falls, so a later epoch wins a near tie.
        error = np.std(losses - self._least) / np.sqrt(len(losses))
        return losses.mean() <= self._least.mean() + (0 if self._averaged else TIE_ERRORS * error)

    @property
    def stops(self) -> bool:
        # Without averaging a plateau is mostly noise, and ends as the rate falls.
        return self._averaged and self._epochs_since_least >= PATIENCE


class Trainer:
    """Compiled once for an architecture, then reused for every fold, seed and member.

    Nets end in margins. The first head's are the prediction, and any others are only trained on
    the same labels. Every call has the same shapes, whatever the fold's size.
    """

    def __init__(self, template: keras.Model, task: Task) -> None:
        self._template, self._task = template, task
        self._run = tf.function(self._steps, jit_compile=True, autograph=False)
        self._margins = tf.function(self._forward, reduce_retracing=True, autograph=False)

    def train(
        self,
        net: keras.Model,
        data: tuple[tf.Tensor, tf.Tensor],
        orders: Iterator[np.ndarray],
        plan: Plan,
        held_out: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> History:
        """Train `net` in place on the rows of `data` that each epoch's order lists.

        With `held_out` rows and labels, keep the best weights and stop when they get no better.
        """
        averaged = [variable.numpy() for variable in net.trainable_variables]
        others = [variable.numpy() for variable in net.non_trainable_variables]
        moments = [optimiser.initial_moments(w, rotate=plan.refresh > 0) for w in averaged]
        state = State(averaged, others, moments, np.float32(0))
        history, kept = History(), averaged + others
        stopping = EarlyStopping(averaged=plan.averaging > 0)
        for epoch, order in zip(range(len(plan.rates(1))), orders, strict=False):
            rates = plan.rates(-(-len(order) // plan.batch))[epoch]
            state, loss = self._epoch(state, data, order, rates, plan)
            if not np.isfinite(loss):
                raise FloatingPointError(f"the loss became {loss} in epoch {epoch + 1}")
            history.rate.append(float(rates.mean()))
            history.loss.append(loss)
            averaged = _moving_average(averaged, state.weights, plan.averaging if epoch else 0)
            if held_out is None:
                kept = averaged + state.others
                continue
            margins = self._margins([tf.constant(w) for w in averaged], state.others, held_out[0])
            losses, factor = calibrated_losses(self._task, margins.numpy(), held_out[1])
            history.held_out_loss.append(float(losses.mean()))
            if stopping.keeps(losses):
                kept = averaged + state.others
                net.get_layer(TEMPERATURE).scale = factor
            elif stopping.stops:
                break
        variables = net.trainable_variables + net.non_trainable_variables
        for variable, value in zip(variables, kept, strict=True):
            variable.assign(value)
        return history

    def _epoch(
        self,
        state: State,
        data: tuple[tf.Tensor, tf.Tensor],
        order: np.ndarray,
        rates: np.ndarray,
        plan: Plan,
    ) -> tuple[State, float]:
        capacity = plan.refresh or -(-len(data[0]) // plan.batch)
        # The last batch is filled up with rows that count for nothing.
        batches = np.resize(order.astype(np.int32), (len(rates) + capacity, plan.batch))
        sizes = np.minimum(len(order) - plan.batch * np.arange(len(batches)), plan.batch)
        padded_rates = np.resize(rates.astype(np.float32), len(batches))
        tuning = np.array([plan.decay, plan.beta_2], np.float32)
        total, start = 0.0, 0
        while start < len(rates):
            count = len(rates) - start
            if plan.refresh:
                due = _steps_until_refresh(int(state.step), plan.refresh)
                count = min(count, due)
            window = slice(start, start + capacity)
            schedule = batches[window], sizes[window].astype(np.float32), padded_rates[window]
            arguments = (state, data, schedule, tuning, np.int32(count))
            state, loss = self._run(*tf.nest.map_structure(tf.convert_to_tensor, arguments))
            if plan.refresh and count == due and np.isfinite(loss):
                state = state._replace(moments=[optimiser.refresh(m) for m in state.moments])
            total, start = total + float(loss), start + count
        return state, total / len(order)

    def _forward(
        self, weights: list[tf.Tensor], others: list[tf.Tensor], x: tf.Tensor
    ) -> tf.Tensor:
        margins = self._template.stateless_call(weights, others, x, training=False)[0]
        return margins[:, : self._task.outputs]

    def _steps(
        self,
        state: State,
        data: tuple[tf.Tensor, tf.Tensor],
        schedule: tuple[tf.Tensor, tf.Tensor, tf.Tensor],
        tuning: tf.Tensor,
        count: tf.Tensor,
    ) -> tuple[State, tf.Tensor]:
        """data: [rows, features], [rows]. schedule: rows [steps, batch], sizes, rates [steps]."""
        decay, beta_2 = tf.unstack(tuning)

        def step(i: tf.Tensor, state: State, total: tf.Tensor) -> tuple[Any, ...]:
            rows, size, rate = (tf.gather(part, i) for part in schedule)
            x, y = (tf.gather(part, rows) for part in data)
            counted = tf.cast(tf.range(rows.shape[0], dtype=tf.float32) < size, tf.float32)
            with tf.GradientTape() as tape:
                tape.watch(state.weights)
                margins, others, penalties = self._template.stateless_call(
                    state.weights, state.others, x, training=True, return_losses=True
                )
                losses = training_losses(self._task, margins, y)
                losses = tf.reduce_sum(counted[:, None] * losses, axis=0) / size
                loss = tf.reduce_sum(losses) + sum(penalties)
            new = State([], others, [], state.step + 1)
            gradients = tape.gradient(loss, state.weights)
            for w, old, gradient in zip(state.weights, state.moments, gradients, strict=True):
                moments, direction = optimiser.update(old, gradient, new.step, beta_2)
                new.moments.append(moments)
                new.weights.append(
                    w - rate * (direction + decay * w if w.shape.rank == 2 else direction)
                )
            return i + 1, new, total + (losses[0] + sum(penalties)) * size

        _, state, total = tf.while_loop(lambda i, *_: i < count, step, (0, state, 0.0))
        return state, total


def _steps_until_refresh(step: int, interval: int) -> int:
    early = [due - step for due in EARLY_REFRESHES if step < due < interval]
    return early[0] if early else interval - step % interval


def _moving_average(old: list[np.ndarray], new: list[tf.Tensor], share: float) -> list[np.ndarray]:
    return [share * a + (1 - share) * w.numpy() for a, w in zip(old, new, strict=True)]
