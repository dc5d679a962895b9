import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

from foldboard.benchmarks.studies.baseline import published_net
from foldboard.features.task import Binary
from foldboard.models.adapters import mlp
from foldboard.models.nets.net import Shape
from foldboard.models.nets.settings import Plan
from foldboard.models.nets.trainer import Trainer

PUBLISHED = Shape(inputs=(44,), published=True)


def test_the_published_mlp_has_its_published_size_and_schedule():
    assert mlp.Adapter.build(PUBLISHED, 0).count_params() == 22_209
    rates = mlp.Adapter.published.rates(3)
    assert rates.shape == (150, 3)
    assert (rates[0, 2], rates[-1, 0]) == pytest.approx((0.01, 0.00005))


def test_the_compiled_trainer_follows_model_fit():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 44)).astype(np.float32)  # the last batch is a short one
    y = (x[:, 0] * x[:, 1] + x[:, 2] > 0).astype(np.float32)
    ours, stock = mlp.Adapter.build(PUBLISHED, 0), published_net()
    stock.set_weights(ours.get_weights())
    start = ours.get_weights()

    rates = [0.002, 0.00125, 0.0005]
    stock.compile(keras.optimizers.Adam(), "binary_crossentropy")
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch: rates[epoch])
    expected = stock.fit(x, y, 128, 3, verbose=0, shuffle=False, callbacks=[schedule]).history

    plan = Plan(epochs=3, batch=128, rate=0.002, end_rate=0.0005, schedule="cosine")
    history = Trainer(ours, Binary()).train(
        ours, (tf.constant(x), tf.constant(y)), itertools.repeat(np.arange(1000)), plan
    )
    np.testing.assert_allclose(history.loss, expected["loss"], rtol=1e-3)
    assert np.abs(ours.get_weights()[0] - start[0]).max() > 0.01
    for got, wanted in zip(ours.get_weights(), stock.get_weights(), strict=True):
        np.testing.assert_allclose(got, wanted, atol=5e-4)
