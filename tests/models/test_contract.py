"""What every built-in model must do, for every task."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from matrices import TASKS, fitted, matrix, sample
from sklearn.model_selection import ParameterSampler

from foldboard.features.errors import InputError
from foldboard.features.task import Multiclass, Regression
from foldboard.models.contract import TableSize
from foldboard.models.registry import BUILT_IN, adapter_of, description_of

every_model = pytest.mark.parametrize("name", BUILT_IN)
every_task = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)


def form_of(name, values):
    return matrix(values, description_of(name).form)


def fit(name, task, labels=None, seed=0):
    values, own_labels = sample(task)
    labels = own_labels if labels is None else labels
    return fitted(name, task, form_of(name, values), labels, seed=seed)


fit_once = cache(fit)


def new_rows(name, task):
    values, labels = sample(task, seed=1)
    return form_of(name, values), labels


@every_model
@every_task
def test_learns(name, task):
    rows, labels = new_rows(name, task)
    predictions = fit_once(name, task).predict(rows)
    assert predictions.dtype == np.float64
    assert predictions.shape == (len(labels), task.outputs)
    task.check(predictions)
    if task.outputs > 1:
        np.testing.assert_allclose(predictions.sum(axis=1), 1, atol=1e-12)

    constant = np.broadcast_to(task.as_outputs(labels).mean(axis=0), predictions.shape)
    loss, constant_loss = (
        task.losses(task.link(p), labels).mean() for p in (predictions, constant)
    )
    assert loss < 0.6 * constant_loss


@every_model
@every_task
def test_a_loaded_model_scores_a_row_alike_in_any_batch_and_thread(name, task):
    model, (rows, _) = fit_once(name, task), new_rows(name, task)
    loaded = adapter_of(name)(task, {}, seed=0)
    loaded.load(model.save())
    together = loaded.predict(rows)
    np.testing.assert_allclose(together, model.predict(rows), atol=1e-5)

    with ThreadPoolExecutor(4) as threads:
        alone = threads.map(lambda row: loaded.predict(form_of(name, row[None])), rows.values[:40])
    np.testing.assert_allclose(np.concatenate(list(alone)), together[:40], atol=1e-5)


@every_model
def test_repeats_for_a_seed_and_writes_no_file(name):
    task = TASKS["binary"]
    rows, _ = new_rows(name, task)
    first = fit_once(name, task).predict(rows)
    np.testing.assert_array_equal(fit(name, task).predict(rows), first)
    if not description_of(name).is_baseline:
        assert not np.array_equal(fit(name, task, seed=1).predict(rows), first)
    assert not list(Path().iterdir())


@every_model
@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1, 1e9)])
def test_learns_a_number_of_any_scale(name, unit, offset):
    task = Regression()
    model = fit(name, task, sample(task)[1] * unit + offset)
    rows, labels = new_rows(name, task)
    errors = (model.predict(rows)[:, 0] - offset) / unit - labels
    assert np.mean(errors**2) < 0.2 * labels.var()


@every_model
def test_the_absolute_loss_gives_the_median(name):
    task = Regression(loss="absolute")
    _, labels = sample(task)
    labels[::10] += 50  # moves the mean by 5, and the median hardly at all
    rows, truth = new_rows(name, task)
    assert np.mean(np.abs(fit(name, task, labels).predict(rows)[:, 0] - truth)) < 1.5


@every_model
def test_a_class_that_training_lacks_keeps_its_column(name):
    _, labels = sample(Multiclass(3))
    rows, truth = new_rows(name, Multiclass(3))
    classes = np.array([0, 2, 3])
    predictions = fit(name, Multiclass(5), classes[labels]).predict(rows)
    assert predictions.shape == (len(truth), 5)
    assert np.mean(predictions.argmax(axis=1) == classes[truth]) > 0.7


@every_model
@every_task
def test_takes_the_settings_of_its_search_space_and_no_unknown_one(name, task):
    space = description_of(name).search_space(TableSize(400, 5, task.outputs))
    for settings in ParameterSampler(space, 3, random_state=0):
        adapter_of(name)(task, settings, seed=0).check_settings()
    with pytest.raises(InputError, match="no_such_setting"):
        adapter_of(name)(task, {"no_such_setting": 1}, seed=0).check_settings()


def test_reading_the_descriptions_imports_no_model_library():
    program = (
        "import sys; from foldboard.models.registry import BUILT_IN, description_of;"
        "needed = {module for name in BUILT_IN for module in description_of(name).imports};"
        "print(sorted((needed | {'sklearn', 'scipy.stats'}) & sys.modules.keys()))"
    )
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True) == "[]\n"
