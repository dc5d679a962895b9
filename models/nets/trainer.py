"""The one trainer for all nets: many steps, up to a whole epoch, in one XLA-compiled call."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import keras
import numpy as np
import tensorflow as tf

from foldboard.models.nets import optimiser

tf.config.set_visible_devices([], "GPU")  # each worker would claim all of its memory

PATIENCE = 3  # epochs
COOLING = "cooling"  # the name of a net's last layer, a factor on its logit


@dataclass(frozen=True, kw_only=True)
class Training:
    epochs: int
    batch: int
    rate: float
    schedule: Literal["linear", "cosine"] = "linear"  # to zero each step; or once an epoch
    end_rate: float = 0.0  # of the cosine
    cycles: int = 1  # of the cosine
    decay: float = 0.0  # decoupled, on kernels
    beta_2: float = 0.999
    averaging: float = 0.0  # the share of earlier epochs' weights in those that are kept
    refresh: int = 0  # steps between SOAP's changes of basis; 0 is plain Adam

    def rates(self, steps_an_epoch: int) -> np.ndarray:
        """[epochs, steps]"""
        if self.schedule == "cosine":
            length = max(1, self.epochs // self.cycles)
            progress = np.arange(self.epochs) % length / max(1, length - 1)
            rates = self.end_rate + (self.rate - self.end_rate) * (1 + np.cos(np.pi * progress)) / 2
            return np.repeat(rates[:, None], steps_an_epoch, axis=1)
        steps = np.arange(self.epochs * steps_an_epoch)
        warm_up = np.minimum(1, (steps + 1) / (1 + 0.02 * len(steps)))
        return (self.rate * warm_up * (1 - steps / len(steps))).reshape(self.epochs, -1)


class Trainer:
    """Compiled once for an architecture, then reused for every fold, seed and member.

    Nets end in logits. The first is the prediction, and any others are only trained on the
    same labels. Every call has the same shapes, whatever the fold's size.
    """

    def __init__(self, template: keras.Model) -> None:
        self._template = template
        self._run = tf.function(self._steps, jit_compile=True, autograph=False)
        self._logits = tf.function(self._forward, reduce_retracing=True, autograph=False)

    def train(
        self,
        net: keras.Model,
        data: tuple[tf.Tensor, tf.Tensor],
        epochs: Iterator[np.ndarray],
        plan: Training,
        held_out: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> dict[str, list[float]]:
        """Train `net` in place on the rows of `data` that each epoch lists, in that order.

        With `held_out` rows and labels, keep the best weights and stop when they get no better.
        """
        weights = [variable.numpy() for variable in net.trainable_variables]
        state: dict[str, Any] = {
            "weights": weights,
            "others": [variable.numpy() for variable in net.non_trainable_variables],
            "moments": [optimiser.initial_moments(w, rotate=plan.refresh > 0) for w in weights],
            "step": np.float32(0),
            "tuning": np.array([plan.decay, plan.beta_2], np.float32),
        }
        history: dict[str, list[float]] = {"rate": [], "loss": [], "held_out_loss": []}
        averaged, best = weights, weights + state["others"]
        least, least_epoch = np.array([np.inf]), 0  # each held-out row's loss, at its best
        for epoch, order in zip(range(plan.epochs), epochs, strict=False):
            rates = plan.rates(-(-len(order) // plan.batch))[epoch]
            state, loss = self._epoch(state, data, order, rates, plan)
            if not np.isfinite(loss):
                raise FloatingPointError(f"the loss became {loss} in epoch {epoch + 1}")
            history["rate"].append(float(rates.mean()))
            history["loss"].append(loss)
            old = plan.averaging if epoch else 0
            averaged = [
                old * a + (1 - old) * w.numpy()
                for a, w in zip(averaged, state["weights"], strict=True)
            ]
            if held_out is None:
                best = averaged + state["others"]
                continue
            logits = self._logits([tf.constant(w) for w in averaged], state["others"], held_out[0])
            losses, cooling = _cooled_losses(logits.numpy(), held_out[1])
            history["held_out_loss"].append(float(losses.mean()))
            if losses.mean() < least.mean():
                least, least_epoch = losses, epoch
            # Unaveraged weights settle as the rate falls, so a later epoch wins a near tie.
            tie = 0 if plan.averaging else 2 * np.std(losses - least) / np.sqrt(len(losses))
            if losses.mean() <= least.mean() + tie:
                best = averaged + state["others"]
                net.get_layer(COOLING).scale = cooling
            elif plan.averaging and epoch - least_epoch >= PATIENCE:
                break  # without averaging a plateau is mostly noise, and ends as the rate falls
        variables = net.trainable_variables + net.non_trainable_variables
        for variable, value in zip(variables, best, strict=True):
            variable.assign(value)
        return history

    def _epoch(
        self,
        state: dict[str, Any],
        data: tuple[tf.Tensor, tf.Tensor],
        order: np.ndarray,
        rates: np.ndarray,
        plan: Training,
    ) -> tuple[dict[str, Any], float]:
        capacity = plan.refresh or -(-len(data[0]) // plan.batch)
        # The last batch is filled up with rows that count for nothing.
        batches = np.resize(order.astype(np.int32), (len(rates) + capacity, plan.batch))
        sizes = np.minimum(len(order) - plan.batch * np.arange(len(batches)), plan.batch)
        padded_rates = np.resize(rates.astype(np.float32), len(batches))
        total, start = 0.0, 0
        while start < len(rates):
            count = len(rates) - start
            if plan.refresh:
                due = self._until_refresh(int(state["step"]), plan.refresh)
                count = min(count, due)
            window = slice(start, start + capacity)
            schedule = batches[window], sizes[window].astype(np.float32), padded_rates[window]
            arguments = (state, data, schedule, np.int32(count))
            state, loss = self._run(*tf.nest.map_structure(tf.convert_to_tensor, arguments))
            if plan.refresh and count == due and np.isfinite(loss):
                state["moments"] = [optimiser.refresh(moments) for moments in state["moments"]]
            total, start = total + float(loss), start + count
        return state, total / len(order)

    @staticmethod
    def _until_refresh(step: int, interval: int) -> int:
        """Gradients turn fastest at first, so the first refreshes come sooner."""
        early = [due - step for due in (2, 8, 24) if step < due < interval]
        return early[0] if early else interval - step % interval

    def _forward(
        self, weights: list[tf.Tensor], others: list[tf.Tensor], x: tf.Tensor
    ) -> tf.Tensor:
        return self._template.stateless_call(weights, others, x, training=False)[0][:, 0]

    def _steps(
        self,
        state: dict[str, Any],
        data: tuple[tf.Tensor, tf.Tensor],
        schedule: tuple[tf.Tensor, tf.Tensor, tf.Tensor],
        count: tf.Tensor,
    ) -> tuple[dict[str, Any], tf.Tensor]:
        """data: [rows, features], [rows]. schedule: rows [steps, batch], sizes, rates [steps]."""
        decay, beta_2 = tf.unstack(state["tuning"])

        def step(i: tf.Tensor, state: dict[str, Any], total: tf.Tensor) -> tuple[Any, ...]:
            rows, size, rate = (tf.gather(part, i) for part in schedule)
            x, y = (tf.gather(part, rows) for part in data)
            counted = tf.cast(tf.range(rows.shape[0], dtype=tf.float32) < size, tf.float32)
            with tf.GradientTape() as tape:
                tape.watch(state["weights"])
                logits, others, penalties = self._template.stateless_call(
                    state["weights"], state["others"], x, training=True, return_losses=True
                )
                losses = tf.nn.softplus(logits) - y[:, None] * logits
                losses = tf.reduce_sum(counted[:, None] * losses, axis=0) / size
                loss = tf.reduce_sum(losses) + sum(penalties)
            new: dict[str, Any] = state | {
                "weights": [],
                "others": others,
                "moments": [],
                "step": state["step"] + 1,
            }
            gradients = tape.gradient(loss, state["weights"])
            for w, old, gradient in zip(state["weights"], state["moments"], gradients, strict=True):
                moments, direction = optimiser.update(old, gradient, new["step"], beta_2)
                new["moments"].append(moments)
                new["weights"].append(
                    w - rate * (direction + decay * w if w.shape.rank == 2 else direction)
                )
            return i + 1, new, total + (losses[0] + sum(penalties)) * size

        _, state, total = tf.while_loop(lambda i, *_: i < count, step, (0, state, 0.0))
        return state, total


def _cooled_losses(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Each row's loss under the best factor on the logits, and that factor.

    A net grows overconfident well before it ranks worse, and a factor mends overconfidence.
    """
    factors = 0.8 ** np.arange(10)
    scaled = factors[:, None] * logits
    losses = np.logaddexp(0, scaled) - labels * scaled
    best = losses.mean(axis=1).argmin()
    return losses[best], float(factors[best])
