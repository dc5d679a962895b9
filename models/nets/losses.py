"""Each task's loss: in TensorFlow to train on, and in NumPy to stop on."""

import numpy as np
import tensorflow as tf

from foldboard.features.task import Binary, Multiclass, Task

# Temperature scaling multiplies the logits by one of these. A net is rarely underconfident.
INVERSE_TEMPERATURES = 0.8 ** np.arange(10)


def training_losses(task: Task, margins: tf.Tensor, response: tf.Tensor) -> tf.Tensor:
    """[rows, heads] from margins [rows, heads * outputs] and the response [rows]."""
    if isinstance(task, Binary):
        return tf.nn.softplus(margins) - response[:, None] * margins
    if isinstance(task, Multiclass):
        logits = tf.reshape(margins, (margins.shape[0], -1, task.classes))
        own_class = tf.one_hot(tf.cast(response, tf.int32), task.classes)[:, None]
        return -tf.reduce_sum(own_class * tf.nn.log_softmax(logits), axis=-1)
    errors = margins - response[:, None]
    return tf.square(errors) if task.loss == "squared" else tf.abs(errors)


def calibrated_losses(
    task: Task, margins: np.ndarray, response: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each row's loss after temperature scaling (Guo and others, 2017), and the factor chosen.

    A net grows overconfident well before it ranks worse, and a factor mends overconfidence.
    """
    factors = INVERSE_TEMPERATURES if task.has_classes else np.ones(1)
    losses = np.array([task.losses(factor * margins, response) for factor in factors])
    best = losses.mean(axis=1).argmin()
    return losses[best], float(factors[best])
