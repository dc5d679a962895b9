"""What both nets must do, through the model contract."""

import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss
from sklearn.model_selection import ParameterSampler

from foldboard.features.errors import InputError
from foldboard.features.matrix import LEFT, RIGHT, Matrix
from foldboard.features.task import Binary, Multiclass, Regression
from foldboard.models.adapters import mlp, two_branch
from foldboard.models.contract import TableSize

both_nets = pytest.mark.parametrize("net", [mlp, two_branch], ids=["mlp", "two-branch"])


def matrix(values):
    width = values.shape[1]
    sides = np.where(np.arange(width) % 2, RIGHT, LEFT)
    names = [f"x{i}" for i in range(width)]
    return Matrix(values.astype(np.float32), names, np.zeros(width, int), sides, np.arange(width))


def normal_rows(rows, width=6, seed=0):
    return matrix(np.random.default_rng(seed).normal(size=(rows, width)))


def fitted(net, task, rows, labels, **settings):
    model = net.Adapter(task, settings, seed=0, trial=True)
    model.fit(rows, labels)
    return model


@both_nets
def test_several_classes_come_near_their_true_probabilities(net):
    rows = normal_rows(3000)
    truth = softmax(2 * rows.values[:, :4].astype(float), axis=1)
    labels = np.random.default_rng(1).multinomial(1, truth).argmax(axis=1)
    model = fitted(net, Multiclass(4), matrix(rows.values[:1500]), labels[:1500])
    predictions = model.predict(matrix(rows.values[1500:]))
    np.testing.assert_allclose(predictions.sum(axis=1), 1)
    assert log_loss(labels[1500:], predictions) < log_loss(labels[1500:], truth[1500:]) + 0.05


@both_nets
@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-9), (1e12, 1e3)])
def test_a_number_is_learnt_at_any_scale(net, offset, unit):
    rows, new = normal_rows(800), normal_rows(500, seed=1)
    truth, new_truth = (m.values[:, 0] + np.abs(m.values[:, 1]).astype(float) for m in (rows, new))
    predictions = fitted(net, Regression(), rows, offset + unit * truth).predict(new)
    assert np.std((predictions[:, 0] - offset) / unit - new_truth) < 0.2 * np.std(new_truth)


@pytest.mark.parametrize(("loss", "centre"), [("squared", np.exp(0.5)), ("absolute", 1)])
def test_a_skewed_number_gets_its_mean_or_its_median_as_the_loss_asks(loss, centre):
    rows = normal_rows(1900)
    level = np.exp(rows.values[:, 0] / 2)
    labels = level * np.random.default_rng(1).lognormal(size=len(level))
    predictions = fitted(mlp, Regression(loss=loss), rows, labels).predict(rows)[:, 0]
    assert predictions.mean() / level.mean() == pytest.approx(centre, rel=0.12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epochs": 0}, "mlp's epochs must be a whole number of 1 or more, not 0"),
        ({"epochs": 2.5}, "whole number"),
        ({"batch": True}, "whole number"),
        ({"rate": "fast"}, "rate must be a number above 0, not 'fast'"),
        ({"rate": float("inf")}, "above 0"),
        ({"decay": float("nan")}, "0 or more"),
        ({"width": -1}, "above 0"),
        ({"published": "no"}, "True or False"),
        ({"epoch": 3}, "did you mean epochs"),
        ({"cycles": 2}, "no effect without schedule=cosine"),
    ],
)
def test_a_bad_setting_is_refused_in_one_line(settings, message):
    with pytest.raises(InputError, match=message):
        mlp.Adapter(Binary(), settings, seed=0).check_settings()


@both_nets
def test_every_documented_setting_changes_the_predictions(net):
    rows = normal_rows(200)
    labels = (rows.values[:, 0] > 0).astype(np.int8)
    changes = {"epochs": 3, "batch": 16, "rate": 0.02, "decay": 1}
    changes |= {"longer": 2, "width": 0.5, "depth": 1, "refresh": 8}
    plain = fitted(net, Binary(), rows, labels, epochs=2).predict(rows)
    for name, value in changes.items():
        changed = fitted(net, Binary(), rows, labels, **{"epochs": 2, name: value})
        assert not np.allclose(changed.predict(rows), plain), name


@both_nets
def test_the_search_space_holds_only_settings_that_the_net_takes(net):
    space = net.DESCRIPTION.search_space(TableSize(rows=1000, columns=10, outputs=1))
    drawn = list(ParameterSampler(space, 20, random_state=0))
    for settings in drawn:
        net.Adapter(Binary(), settings, seed=0).check_settings()
    assert len({repr(settings) for settings in drawn}) == 20


def in_new_process(code, **environment):
    paths = os.pathsep.join([str(Path(__file__).parent), str(Path(__file__).parents[2])])
    environment = os.environ | {"PYTHONPATH": paths} | environment
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def test_a_users_keras_json_has_no_effect(tmp_path):
    (tmp_path / "keras.json").write_text(json.dumps({"floatx": "float16", "backend": "jax"}))
    code = """
from test_nets import *
rows = normal_rows(200)
model = fitted(mlp, Binary(), rows, (rows.values[:, 0] > 0).astype(np.int8), epochs=2)
total = model.predict(rows).sum()
"""
    here = {}
    exec(code, here)
    there = in_new_process(code + "print(total)", KERAS_HOME=str(tmp_path))
    assert float(there) == here["total"]


@both_nets
def test_a_row_scores_the_same_alone_in_any_batch_and_from_any_thread(net):
    rows = normal_rows(700)
    labels = 1e6 * rows.values[:, 0].astype(float)
    model, loaded = fitted(net, Regression(), rows, labels), net.Adapter(Regression(), {}, seed=1)
    loaded.load(model.save())
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda row: loaded.predict(matrix(row[None])), rows.values))
    np.testing.assert_allclose(np.concatenate(alone), model.predict(rows), atol=1e-7, rtol=0)
    assert loaded.predict(matrix(rows.values[:0])).shape == (0, 1)


def test_a_saved_net_scores_without_tensorflow_or_keras(tmp_path):
    rows = normal_rows(200)
    model = fitted(two_branch, Binary(), rows, (rows.values[:, 0] > 0).astype(np.int8), epochs=2)
    (tmp_path / "files").write_bytes(pickle.dumps((model.save(), rows)))
    code = f"""
import pickle, sys
from foldboard.features.task import Binary
from foldboard.models.adapters import mlp, two_branch
files, rows = pickle.load(open({str(tmp_path / "files")!r}, "rb"))
model = two_branch.Adapter(Binary(), {{}}, seed=0)
model.check_settings()
model.load(files)
print(model.predict(rows).sum())
assert not {{"tensorflow", "keras"}} & set(sys.modules)
"""
    assert float(in_new_process(code)) == model.predict(rows).sum()


@both_nets
def test_a_class_that_no_training_row_has_is_unlikely(net):
    rows = normal_rows(600)
    labels = 2 * (rows.values[:, 0] > 0).astype(np.int16)
    assert fitted(net, Multiclass(3), rows, labels).predict(rows)[:, 1].mean() < 0.03
