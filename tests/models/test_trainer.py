"""The trainer and the layers, against stock Keras."""

import keras
import numpy as np
import pytest
from scipy.special import expit
from test_nets import fitted, matrix, normal_rows

from foldboard.benchmarks.studies.baseline import published_net
from foldboard.features.task import Binary
from foldboard.models.adapters import mlp, two_branch
from foldboard.models.nets import layers, trainer
from foldboard.models.nets.fitted import Input
from foldboard.models.nets.padding import input_matrix
from foldboard.models.nets.settings import Plan
from foldboard.models.nets.stopping import EarlyStopping, calibrated_losses

ROWS = normal_rows(1000, width=44)  # in batches of 128, the last is a short one
LABELS = (ROWS.values[:, 0] * ROWS.values[:, 1] + ROWS.values[:, 2] > 0).astype(np.float32)
PUBLISHED = mlp.Adapter.published
_, PUBLISHED_NODES = mlp.Adapter(Binary(), {}, seed=0).design(PUBLISHED, ROWS, LABELS)


def test_the_published_mlp_has_its_published_size_start_and_schedule():
    ours = trainer.initial_weights(layers.weights_of(PUBLISHED_NODES, [44]), members=1, seed=0)
    assert sum(weight.size for weight in ours) == 22_209
    for got, wanted in zip(ours[:-2], published_net().get_weights(), strict=False):
        np.testing.assert_array_equal(got.reshape(wanted.shape), wanted)
    assert PUBLISHED.total_epochs == 150
    assert [*PUBLISHED.rates(0, 2), *PUBLISHED.rates(149, 1)] == pytest.approx([0.01, 0.01, 5e-5])


def follow_model_fit(monkeypatch, nodes, stock, *, members=1, batch=128, compiled=False):
    """Train both from the stock net's start, on the same batches, and compare them."""
    start = stock.get_weights()
    stacked = [np.tile(np.atleast_2d(weight), (members, 1, 1)) for weight in start]
    monkeypatch.setattr(trainer, "initial_weights", lambda *_: stacked)
    monkeypatch.setattr(trainer, "shuffled", lambda fits, _: np.array(fits))

    rates = [0.002, 0.00125, 0.0005]
    stock.compile(keras.optimizers.Adam(), "binary_crossentropy")
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch: rates[epoch])
    expected = stock.fit(ROWS.values, LABELS, batch, 3, 0, [schedule], shuffle=False).history

    plan = Plan(epochs=3, batch=batch, rate=0.002, end_rate=0.0005, schedule="cosine")
    inputs = [input_matrix(ROWS, Input(44), 1024)]
    ours = trainer.Trainer(nodes, Binary(), plan, inputs, LABELS, compiled=compiled).train(
        [(np.arange(1000), np.arange(0))] * members, np.random.default_rng(0)
    )
    np.testing.assert_allclose(ours.history.loss, expected["loss"], rtol=1e-3)
    assert np.abs(ours.weights[0] - start[0]).max() > 0.01
    for got, wanted in zip(ours.weights, stock.get_weights(), strict=True):
        np.testing.assert_allclose(got[-1].reshape(wanted.shape), wanted, atol=5e-4)
    margins = layers.forward(nodes, layers.Backend(), [ROWS.values], ours.weights)
    np.testing.assert_allclose(expit(margins[-1]), stock(ROWS.values), atol=2e-3)


@pytest.mark.parametrize(("members", "compiled"), [(1, True), (3, False)])
def test_the_trainer_follows_model_fit(monkeypatch, members, compiled):
    keras.utils.set_random_seed(0)
    stock = published_net()
    follow_model_fit(monkeypatch, PUBLISHED_NODES, stock, members=members, compiled=compiled)


def test_mish_and_batch_normalisation_follow_model_fit(monkeypatch):
    ours = layers.Builder(inputs=1)
    hidden = ours.add(layers.Dense(8, "mish"), 0)
    ours.add(layers.Dense(1), ours.add(layers.BatchNormalisation(), hidden))
    keras.utils.set_random_seed(0)
    stock = [keras.layers.Dense(8, "mish"), keras.layers.BatchNormalization()]
    stock = keras.Sequential([keras.Input((44,)), *stock, keras.layers.Dense(1, "sigmoid")])
    follow_model_fit(monkeypatch, ours.nodes, stock, batch=100)


def test_tables_of_other_sizes_reuse_the_traced_program(monkeypatch):
    programs, original = set(), trainer.program
    monkeypatch.setattr(trainer, "program", lambda d: programs.add(original(d)) or original(d))
    for height, width in ((300, 5), (450, 37)):
        rows = normal_rows(height, width)
        fitted(mlp, Binary(), rows, (rows.values[:, 0] > 0).astype(np.int8), epochs=1)
    assert [each.experimental_get_tracing_count() for each in programs] == [1]


def test_the_published_two_branch_net_trains_with_dropout():
    rows = matrix(ROWS.values[:, :6])
    settings = {"published": True, "epochs": 30, "batch": 100}
    model = fitted(two_branch, Binary(), rows, LABELS, **settings)
    assert np.mean((model.predict(rows)[:, 0] > 0.5) == LABELS) > 0.9


def test_a_net_that_diverges_fails_and_does_not_predict():
    with pytest.raises(FloatingPointError, match="lower rate"):
        fitted(mlp, Binary(), ROWS, LABELS, rate=1e20, epochs=2)


def test_temperature_scaling_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 1))
    labels = rng.random(20_000) < expit(logits[:, 0])
    assert calibrated_losses(Binary(), logits, labels)[1] == 1
    assert calibrated_losses(Binary(), logits / 0.512, labels)[1] == pytest.approx(0.512)


def test_early_stopping_keeps_the_best_epoch_and_waits_for_its_patience():
    stopper = EarlyStopping(Binary(), Plan(epochs=9, batch=1, rate=1, averaging=0.5, patience=2))
    stops = []
    for epoch, margin in enumerate([1.0, 0.5, 3.0, 2.0, 2.5]):
        stopper.see([epoch], np.full((4, 1), margin), np.ones(4))
        stops.append(stopper.stops)
    assert stopper.weights == [2]
    assert stops == [False, False, False, False, True]
