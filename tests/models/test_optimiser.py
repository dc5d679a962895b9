"""SOAP against answers that share no code with it."""

import keras
import numpy as np
import tensorflow as tf
from scipy.stats import ortho_group

from foldboard.models.nets import optimiser
from foldboard.models.nets.layers import Weight

BOTH_SIDES = ((0, optimiser.INPUTS), (0, optimiser.UNITS))
BETA_2 = 0.99


def update(moments, gradient, step, sides=BOTH_SIDES):
    """One member with one kernel."""
    gradients = [tf.constant(gradient[None], tf.float32)]
    moments, direction = optimiser.update(moments, gradients, sides, float(step), BETA_2)
    return moments, direction.numpy().reshape(gradient.shape)


def refresh(moments, shape):
    return optimiser.refresh(moments, [np.zeros((1, *shape))], BOTH_SIDES)


def start(shape, sides=BOTH_SIDES):
    return optimiser.initial_moments([np.zeros((1, *shape))], sides)


def test_soap_is_keras_adam_in_the_kronecker_product_of_its_bases():
    rng = np.random.default_rng(0)
    left, right = (ortho_group.rvs(size, random_state=rng).astype(np.float32) for size in (5, 3))
    moments = start((5, 3))._replace(bases=[left[None], right[None]])
    basis, position = np.kron(left, right), keras.Variable(np.zeros(15, np.float32))
    adam, gradients = keras.optimizers.Adam(1.0, beta_2=BETA_2), rng.normal(size=(12, 5, 3))
    total = np.zeros((5, 3))
    for step, gradient in enumerate(gradients, 1):
        moments, direction = update(moments, gradient, step)
        total -= direction
        adam.apply([tf.constant(basis.T @ gradient.ravel(), tf.float32)], [position])
    np.testing.assert_allclose(total.ravel(), basis @ position.numpy(), atol=1e-4)
    for gram, product in zip(moments.grams, ("sik,sjk->ij", "ski,skj->ij"), strict=True):
        np.testing.assert_allclose(gram[0], np.einsum(product, gradients, gradients), atol=1e-4)


def test_refreshes_reach_the_singular_vectors_and_keep_the_momentum():
    gradient = np.random.default_rng(1).normal(size=(4, 4))
    moments, _ = update(start((4, 4)), gradient, 1)
    for _ in range(40):
        moments = refresh(moments, (4, 4))
    (left,), (right,) = moments.bases
    u, _, vt = np.linalg.svd(gradient)
    np.testing.assert_allclose(np.abs(left.T @ u), np.eye(4), atol=1e-3)
    np.testing.assert_allclose(np.abs(vt @ right), np.eye(4), atol=1e-3)
    np.testing.assert_allclose(
        left @ moments.mean.reshape(4, 4) @ right.T, gradient / 10, atol=1e-5
    )


def test_a_refresh_carries_the_variances_of_independent_gradients():
    moments, _ = update(start((4, 3)), np.random.default_rng(2).normal(size=(4, 3)), 1)
    turned = refresh(moments, (4, 3))
    basis = np.kron(turned.bases[0][0], turned.bases[1][0])
    covariance = basis.T @ np.diag(moments.square) @ basis
    np.testing.assert_allclose(turned.square, np.diag(covariance), atol=1e-7)


def test_only_kernels_of_moderate_width_are_rotated():
    weights = [Weight((500, 64), "glorot"), Weight((1, 64), "zeros"), Weight((64, 1), "glorot")]
    assert optimiser.rotated_sides(weights) == ((0, optimiser.UNITS), (2, optimiser.INPUTS))


def test_refreshes_come_early_and_then_at_each_interval():
    steps = [0]
    for _ in range(4):
        steps.append(steps[-1] + optimiser.steps_until_refresh(steps[-1], 50))
    assert steps[1:] == [4, 16, 50, 100]
