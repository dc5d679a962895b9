"""Adam, optionally in the eigenbasis of each kernel's gradients (SOAP, arXiv 2409.11321).

`update` runs inside the training loop. `refresh` runs between its calls, in NumPy, because
TensorFlow's decompositions are slow on a processor.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg

from foldboard.models.nets.layers import Tensor, Weight
from foldboard.models.nets.libraries import tf
from foldboard.models.nets.packing import pack, unpack

BETA_1, EPSILON = 0.9, 1e-7  # Keras's, for Adam
WIDEST_ROTATED = 192  # the eigenvectors of a wider side cost more than they save
EARLY_REFRESHES = (4, 16)  # steps; gradients turn fastest at first
GRAM_KEPT = 0.5  # at a refresh, so that the last few intervals decide the next basis
INPUTS, UNITS = 0, 1  # a kernel's axes

Side = tuple[int, int]  # a kernel's position among the weights, and one of its axes


class Moments(NamedTuple):
    mean: Tensor  # packed, of the rotated gradients
    square: Tensor  # the same
    bases: list[Tensor]  # [members, width, width] a rotated side; columns are eigenvectors
    grams: list[Tensor]  # [members, width, width] a rotated side: the gradients' outer products


def rotated_sides(weights: Sequence[Weight]) -> tuple[Side, ...]:
    """The kernels' axes that get a basis of their own."""
    return tuple(
        (position, axis)
        for position, weight in enumerate(weights)
        for axis in (INPUTS, UNITS)
        if weight.is_kernel and 1 < weight.shape[axis] <= WIDEST_ROTATED
    )


def initial_moments(weights: Sequence[np.ndarray], sides: Sequence[Side]) -> Moments:
    members = len(weights[0])
    widths = [weights[position].shape[1 + axis] for position, axis in sides]
    bases = [np.tile(np.eye(width, dtype=np.float32), (members, 1, 1)) for width in widths]
    zeros = np.zeros(sum(weight.size for weight in weights), np.float32)
    return Moments(zeros, zeros, bases, [np.zeros_like(basis) for basis in bases])


def update(
    moments: Moments, gradients: list[Tensor], sides: Sequence[Side], step: Tensor, beta_2: Tensor
) -> tuple[Moments, Tensor]:
    """The new moments and the packed direction to descend; `step` counts from 1."""
    rotated, grams = list(gradients), []
    for (position, axis), basis, gram in zip(sides, moments.bases, moments.grams, strict=True):
        gradient = gradients[position]
        if axis == INPUTS:
            grams.append(gram + tf.matmul(gradient, gradient, adjoint_b=True))
            rotated[position] = tf.matmul(basis, rotated[position], adjoint_a=True)
        else:
            grams.append(gram + tf.matmul(gradient, gradient, adjoint_a=True))
            rotated[position] = rotated[position] @ basis
    packed = pack(rotated)
    mean = moments.mean + (packed - moments.mean) * (1 - BETA_1)
    square = moments.square + (tf.square(packed) - moments.square) * (1 - beta_2)
    correction = tf.sqrt(1 - beta_2**step) / (1 - BETA_1**step)
    directions = unpack(correction * mean / (tf.sqrt(square) + EPSILON), like=gradients)
    for (position, axis), basis in zip(sides, moments.bases, strict=True):
        if axis == INPUTS:
            directions[position] = basis @ directions[position]
        else:
            directions[position] = tf.matmul(directions[position], basis, adjoint_b=True)
    return Moments(mean, square, moments.bases, grams), pack(directions)


def refresh(moments: Moments, weights: Sequence[np.ndarray], sides: Sequence[Side]) -> Moments:
    """Move towards the eigenvectors of the recent gradients, and carry the moments along."""
    mean, square = np.array(moments.mean), np.array(moments.square)
    means, squares = unpack(mean, like=weights), unpack(square, like=weights)
    olds, grams = ([np.asarray(each) for each in part] for part in (moments.bases, moments.grams))
    bases = []
    for (position, axis), old, gram in zip(sides, olds, grams, strict=True):
        basis = np.array([_power_iteration(*pair) for pair in zip(gram, old, strict=True)])
        turn = basis.mT @ old
        for moment, mix in ((means[position], turn), (squares[position], turn**2)):
            moment[:] = mix @ moment if axis == INPUTS else moment @ mix.mT
        bases.append(basis)
    return Moments(mean, square, bases, [gram * GRAM_KEPT for gram in grams])


def steps_until_refresh(step: int, interval: int) -> int:
    early = [due - step for due in EARLY_REFRESHES if step < due < interval]
    return early[0] if early else interval - step % interval


def _power_iteration(gram: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """An orthonormal basis one step nearer to the Gram matrix's eigenvectors, largest first."""
    stretched = gram @ basis
    eigenvalues = (basis * stretched).sum(axis=0)
    return scipy.linalg.qr(stretched[:, np.argsort(-eigenvalues)], check_finite=False)[0]
