"""Adam, optionally in the eigenbasis of each kernel's gradients (SOAP, arXiv 2409.11321).

`update` runs inside the compiled loop. `refresh` runs between calls, in NumPy, because XLA's
eigensolver is slow on a processor.
"""

import numpy as np
import tensorflow as tf

BETA_1 = 0.9
EPSILON = 1e-7  # Keras's
WIDEST_ROTATED = 192  # the eigenvectors of a wider side cost more than they save

Moments = dict[str, tf.Tensor]  # mean, square; left, right (bases); left_gram, right_gram


def initial_moments(weight: np.ndarray, *, rotate: bool) -> Moments:
    moments = {"mean": np.zeros_like(weight), "square": np.zeros_like(weight)}
    if rotate and weight.ndim == 2:
        for side, width in zip(("left", "right"), weight.shape, strict=True):
            if 1 < width <= WIDEST_ROTATED:
                moments[side] = np.eye(width, dtype=np.float32)
                moments[f"{side}_gram"] = np.zeros((width, width), np.float32)
    return moments


def update(
    moments: Moments, gradient: tf.Tensor, step: tf.Tensor, beta_2: tf.Tensor
) -> tuple[Moments, tf.Tensor]:
    """The new moments and the direction to descend; `step` counts from 1."""
    new = dict(moments)
    rotated = gradient
    if "left" in moments:
        new["left_gram"] += tf.matmul(gradient, gradient, transpose_b=True)
        rotated = tf.matmul(moments["left"], rotated, transpose_a=True)
    if "right" in moments:
        new["right_gram"] += tf.matmul(gradient, gradient, transpose_a=True)
        rotated = rotated @ moments["right"]
    new["mean"] += (rotated - moments["mean"]) * (1 - BETA_1)
    new["square"] += (tf.square(rotated) - moments["square"]) * (1 - beta_2)
    correction = tf.sqrt(1 - beta_2**step) / (1 - BETA_1**step)
    direction = correction * new["mean"] / (tf.sqrt(new["square"]) + EPSILON)
    if "left" in moments:
        direction = moments["left"] @ direction
    if "right" in moments:
        direction = tf.matmul(direction, moments["right"], transpose_b=True)
    return new, direction


def refresh(moments: Moments) -> Moments:
    """Move to the eigenvectors of the recent gradients, and carry the moments along."""
    if "left" not in moments and "right" not in moments:
        return moments
    new = {name: np.asarray(value) for name, value in moments.items()}
    for side in ("left", "right"):
        if side in new:
            basis = np.linalg.eigh(new[f"{side}_gram"])[1]
            turn = basis.T @ new[side]
            for name, mix in (("mean", turn), ("square", turn**2)):
                new[name] = mix @ new[name] if side == "left" else new[name] @ mix.T
            new[side] = basis
            new[f"{side}_gram"] = new[f"{side}_gram"] / 2
    return new
