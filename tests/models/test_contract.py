"""What every adapter must do."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import load, mixed_table
from sklearn.metrics import roc_auc_score

from foldboard.benchmarks.engine.jobs import Discover, Fit, Score
from foldboard.benchmarks.engine.specs import BUILT_IN, parse_models
from foldboard.features.recipe import FeatureSet

MODELS = [*BUILT_IN, "sklearn.ensemble:ExtraTreesClassifier(n_estimators=30)"]


def run(job, table):
    return job.run(table, [run(needed, table) for needed in job.needs])


def fit_job(name, seed=0, preset="default"):
    features = FeatureSet("auto")
    return Fit(
        parse_models(name)[0].model, features, preset, 0, seed, Discover(features, 0, 0), keep=True
    )


@pytest.fixture(scope="module")
def table():
    table = load(mixed_table(600)).table
    return replace(table, test=table.rows[table.folds == 0])


def with_fold_shuffled(table):
    labels = table.labels.copy()
    labels[table.folds == 0] = np.random.default_rng(0).permutation(labels[table.folds == 0])
    return replace(table, labels=labels)


@pytest.mark.parametrize("name", MODELS)
def test_learns_saves_and_never_sees_the_scored_labels(name, table):
    job = fit_job(name)
    fitted = run(job, table)
    assert fitted.predictions.dtype == np.float64
    assert roc_auc_score(table.labels[table.folds == 0], fitted.predictions) > 0.75
    assert fitted.predictions.mean() == pytest.approx(table.labels.mean(), abs=0.1)

    reloaded = Score(job.model, job.preset, job).run(table, [fitted])
    np.testing.assert_allclose(reloaded.predictions, fitted.predictions, atol=1e-7)
    np.testing.assert_array_equal(
        run(job, with_fold_shuffled(table)).predictions, fitted.predictions
    )
    if name != "logistic":
        assert not np.array_equal(run(fit_job(name, seed=1), table).predictions, fitted.predictions)


@pytest.mark.parametrize("name", ["mlp", "logistic"])
def test_pseudo_labels_never_see_the_scored_labels(name, table):
    teacher = fit_job(name)
    student = replace(teacher, teacher=Score(teacher.model, "default", teacher))
    table = replace(table, test=table.test.assign(size=table.test["size"] * 3))
    outcome = run(student, table)
    assert outcome.details["pseudo_labelled"] > 0
    np.testing.assert_array_equal(
        run(student, with_fold_shuffled(table)).predictions, outcome.predictions
    )


def test_discovered_rules_never_see_the_scored_labels():
    data = mixed_table(3000)
    data["y"] = (data["size"] * data["weight"] > 5).astype(int)
    table, job = load(data).table, fit_job("lightgbm")
    assert run(job.discovery, table).details["rules"]
    np.testing.assert_array_equal(
        run(job, with_fold_shuffled(table)).predictions, run(job, table).predictions
    )


def test_the_published_two_branch_net_trains(table):
    outcome = run(fit_job("two-branch(epochs=60)", preset="writeup"), table)
    assert roc_auc_score(table.labels[table.folds == 0], outcome.predictions) > 0.75


def test_catboost_gets_native_categories(table):
    import cloudpickle

    outcome = run(fit_job("catboost:CatBoostClassifier(iterations=30)"), table)
    model = cloudpickle.loads(outcome.files["estimator.pkl"])
    assert [model.feature_names_[i] for i in model.get_cat_feature_indices()] == ["colour category"]
    assert roc_auc_score(table.labels[table.folds == 0], outcome.predictions) > 0.8
