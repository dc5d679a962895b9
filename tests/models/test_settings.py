"""A setting has its effect under any of its names, or is refused in one line."""

import numpy as np
import pytest
from matrices import TASKS, fitted, matrix, sample

from foldboard.features.errors import InputError
from foldboard.models.registry import adapter_of

BRIEF = {
    "lightgbm": {"rounds": 12},
    "xgboost": {"rounds": 12},
    "catboost": {"rounds": 12},
    "forest": {"n_estimators": 5},
    "logistic": {},
}


def predictions(name, settings, task="binary", seed=0):
    task = TASKS[task]
    values, labels = sample(task)
    labels = labels if task.has_classes else np.exp(labels / 3)
    adapter_of(name)(task, settings, seed=seed).check_settings()
    return fitted(name, task, matrix(values), labels, settings, seed=seed).predict(matrix(values))


@pytest.mark.parametrize(
    ("name", "aliases", "value"),
    [
        ("lightgbm", "min_data_in_leaf min_child_samples min_samples_leaf", 100),
        ("lightgbm", "learning_rate eta shrinkage_rate", 0.5),
        ("lightgbm", "num_leaves max_leaves max_leaf_nodes", 2),
        ("lightgbm", "feature_fraction colsample_bytree", 0.3),
        ("lightgbm", "lambda_l2 reg_lambda", 50),
        ("lightgbm", "bagging_fraction subsample", 0.5),
        ("lightgbm", "seed random_state random_seed", 7),
        ("lightgbm", "class_weight", {0: 1, 1: 5}),
        ("lightgbm", "top_rate", 0.3),
        ("lightgbm", "branches", True),
        ("xgboost", "learning_rate eta", 0.5),
        ("xgboost", "seed random_state", 7),
        ("xgboost", "reg_lambda lambda", 50),
        ("xgboost", "gamma min_split_loss", 20),
        ("xgboost", "max_leaves", 30),
        ("xgboost", "subsample", 0.5),
        ("xgboost", "scale_pos_weight", 5),
        ("xgboost", "tree_method", "exact"),
        ("xgboost", "class_weight", "balanced"),
        ("catboost", "depth max_depth", 1),
        ("catboost", "l2_leaf_reg reg_lambda", 50),
        ("catboost", "random_seed random_state seed", 7),
        ("catboost", "subsample", 0.5),
        ("catboost", "class_weight", {0: 1, 1: 5}),
        ("forest", "min_samples_leaf", 30),
        ("forest", "random_state seed", 7),
        ("forest", "class_weight", {0: 1, 1: 5}),
        ("logistic", "C", 5),
        ("logistic", "alpha", 1.0),
        ("logistic", "class_weight", {0: 1, 1: 5}),
    ],
)
def test_every_alias_has_the_same_effect(name, aliases, value):
    base = BRIEF[name] | ({"learning_rate": 0.5} if aliases == "top_rate" else {})
    first, *others = (predictions(name, base | {alias: value}) for alias in aliases.split())
    assert not np.array_equal(first, predictions(name, base))
    for other in others:
        np.testing.assert_array_equal(other, first)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost"])
def test_rounds_and_early_stopping_go_by_the_libraries_names(name):
    three = predictions(name, {"rounds": 3})
    assert not np.array_equal(three, predictions(name, {"rounds": 4}))
    for alias in ("n_estimators", "num_boost_round"):
        np.testing.assert_array_equal(predictions(name, {alias: 3}), three)

    hasty = {"rounds": 60, "learning_rate": 0.9}
    stopped, never, unset = (
        predictions(name, hasty | {"early_stopping_rounds": rounds}) for rounds in (1, 0, None)
    )
    labels = sample(TASKS["binary"])[1]
    assert np.abs(never[:, 0] - labels).mean() < np.abs(stopped[:, 0] - labels).mean()
    np.testing.assert_array_equal(unset, never)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost", "forest"])
def test_a_seed_of_the_users_leaves_the_runs_seeds_different(name):
    settings = BRIEF[name] | {"random_state": 7}
    assert not np.array_equal(predictions(name, settings), predictions(name, settings, seed=1))


@pytest.mark.parametrize(
    ("name", "objective"),
    [("lightgbm", "poisson"), ("lightgbm", "huber"), ("xgboost", "reg:tweedie")],
)
def test_another_regression_objective_predicts_on_the_targets_scale(name, objective):
    labels = np.exp(sample(TASKS["regression"])[1] / 3)
    predicted = predictions(name, {"objective": objective, "eta": 0.2}, "regression")[:, 0]
    assert np.mean((predicted - labels) ** 2) < 0.3 * labels.var()


@pytest.mark.parametrize(
    ("name", "task", "settings", "message"),
    [
        ("lightgbm", "binary", {"num_leavs": 4}, "num_leavs; did you mean num_leaves"),
        ("lightgbm", "binary", {"branches": "no"}, "branches must be True or False"),
        ("lightgbm", "binary", {"objective": "regression"}, "objective must be one of binary"),
        ("lightgbm", "binary", {"num_leaves": 1, "eta": 0.1}, "refuses num_leaves=1: "),
        ("lightgbm", "binary", {"num_leaves": 3.5}, "num_leaves=3.5"),
        ("lightgbm", "binary", {"eta": "fast"}, "eta must be a number"),
        ("lightgbm", "binary", {"subsample": 1.5}, "subsample=1.5"),
        ("lightgbm", "binary", {"n_estimators": 0}, "n_estimators must be a whole number"),
        ("lightgbm", "binary", {"eta": 0.1, "learning_rate": 0.2}, "are one setting"),
        ("lightgbm", "binary", {"boosting_type": "rf"}, "forest"),
        ("lightgbm", "binary", {"drop_rate": 0.2}, "no effect without boosting=dart"),
        ("lightgbm", "binary", {"metric": "nonsense"}, "metric='nonsense'"),
        ("lightgbm", "binary", {"monotone_constraints": [1, 0, 0]}, "cannot honour"),
        ("lightgbm", "binary", {"class_weight": {"yes": 2}}, "classes 0 to 1"),
        ("lightgbm", "multiclass", {"class_weight": {1: 2, 2: 1}}, "classes 0 to 2"),
        ("lightgbm", "multiclass", {"scale_pos_weight": 2}, "no effect"),
        ("lightgbm", "regression", {"class_weight": "balanced"}, "no classes"),
        ("xgboost", "binary", {"max_dept": 4}, "did you mean max_depth"),
        ("xgboost", "binary", {"max_depth": -2}, "max_depth=-2"),
        ("xgboost", "binary", {"max_depth": True}, "max_depth"),
        ("xgboost", "binary", {"objective": "reg:squarederror"}, "objective must be"),
        ("xgboost", "binary", {"booster": "gblinear"}, "booster='gblinear'"),
        ("xgboost", "binary", {"huber_slope": 2}, "not used"),
        ("xgboost", "binary", {"device": "cuda"}, "device"),
        ("xgboost", "multiclass", {"scale_pos_weight": 2}, "not used"),
        ("catboost", "binary", {"dept": 4}, "did you mean depth"),
        ("catboost", "binary", {"depth": 40}, "depth=40"),
        ("catboost", "binary", {"train_dir": "here"}, "writes no files"),
        ("catboost", "binary", {"min_child_samples": 50}, "no effect without grow_policy"),
        ("forest", "binary", {"n_estimator": 4}, "did you mean n_estimators"),
        ("forest", "binary", {"n_estimators": 0}, "n_estimators"),
        ("forest", "binary", {"max_features": 2.5}, "max_features=2.5"),
        ("logistic", "binary", {"c": 4}, "did you mean C"),
        ("logistic", "binary", {"C": -1}, "C must be a number above 0, not -1"),
        ("logistic", "binary", {"C": 1, "alpha": 1}, "one setting"),
        ("logistic", "regression", {"solver": "saga"}, "it has C, alpha"),
    ],
)
def test_a_bad_setting_is_refused_in_one_line(name, task, settings, message):
    with pytest.raises(InputError, match=message) as refusal:
        adapter_of(name)(TASKS[task], settings, seed=0).check_settings()
    assert "\n" not in str(refusal.value)
    assert len(str(refusal.value)) < 250


def test_the_users_row_sampling_works_on_a_large_table():
    task = TASKS["binary"]
    values, labels = sample(task, rows=130_000)
    whole, sampled = (
        fitted("lightgbm", task, matrix(values), labels, {"rounds": 2} | sampling)
        for sampling in ({}, {"subsample": 0.8, "subsample_freq": 1})
    )
    rows = matrix(values[:100])
    assert not np.array_equal(sampled.predict(rows), whole.predict(rows))


@pytest.mark.parametrize("name", BRIEF)
@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_rows_with_one_label_and_nothing_that_varies_give_that_label(name, task):
    rows, labels = matrix(np.zeros((60, 5), np.float32)), np.ones(60, int)
    settings = BRIEF[name] | ({"learning_rate": 0.5} if "rounds" in BRIEF[name] else {})
    predicted = fitted(name, task, rows, labels, settings).predict(rows)
    np.testing.assert_allclose(predicted, task.as_outputs(labels), atol=0.2)
