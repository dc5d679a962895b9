import subprocess
import sys
from functools import partial

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from foldboard.benchmarks.scoring import measures
from foldboard.benchmarks.scoring.decisions import Decision
from foldboard.benchmarks.scoring.metrics import METRICS, metric_for
from foldboard.benchmarks.scoring.scorer import Scorer
from foldboard.features.errors import InputError
from foldboard.features.folds import stratified_folds
from foldboard.features.task import Binary, Multiclass, Regression

BINARY, MULTICLASS, REGRESSION = Binary(), Multiclass(4), Regression()
EVERY_METRIC = [
    pytest.param(task, metric, id=f"{task.name}-{metric.name}")
    for task in (BINARY, MULTICLASS, REGRESSION)
    for metric in METRICS
    if task.name in metric.tasks
]


def map_at_3(labels, chances):
    top = [sk.top_k_accuracy_score(labels, chances, k=k) for k in (1, 2, 3)]
    return top[0] + (top[1] - top[0]) / 2 + (top[2] - top[1]) / 3


SCIKIT_LEARN = {
    "auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "logloss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "average-precision": sk.average_precision_score,
    "accuracy": sk.accuracy_score,
    "balanced-accuracy": sk.balanced_accuracy_score,
    "f1": sk.f1_score,
    "mcc": sk.matthews_corrcoef,
    "macro-f1": partial(sk.f1_score, average="macro"),
    "quadratic-kappa": partial(sk.cohen_kappa_score, weights="quadratic"),
    "map@3": map_at_3,
    "rmse": sk.root_mean_squared_error,
    "rmsle": sk.root_mean_squared_log_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
}


def draw(task, rows, rng, *, intercept=-1.0, heavy_tailed=False):
    """Labels, and the predictions that they were drawn from."""
    margins = 1.5 * rng.normal(size=(rows, task.outputs))
    if task == BINARY:
        margins += intercept
        labels = (margins[:, 0] + rng.logistic(size=rows) > 0).astype(np.int8)
    elif task == MULTICLASS:
        margins -= np.arange(task.classes)
        labels = (margins + rng.gumbel(size=margins.shape)).argmax(axis=1)
    elif heavy_tailed:
        return rng.lognormal(margins[:, 0] / 3), np.exp(margins / 3 + 0.5)
    else:
        margins += 20
        labels = rng.normal(margins[:, 0])
    return labels, task.inverse_link(margins)


def scorer_of(task, name, labels, **options):
    folds = stratified_folds(task.strata(labels), 5, 0)
    return Scorer(task, metric_for(task, name), labels, folds, **options)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=60))
def test_ranking_metrics_are_scikit_learns_with_ties(rows):
    scores, labels = np.array([*rows, (3, 0), (3, 1)]).T
    tiny = scores[:, None] * 1e-12
    assert measures.auc(labels, tiny)[0] == pytest.approx(sk.roc_auc_score(labels, scores))
    precision = sk.average_precision_score(labels, scores)
    assert measures.average_precision(labels, tiny)[0] == pytest.approx(precision)


@pytest.mark.parametrize(("task", "metric"), EVERY_METRIC)
def test_the_score_is_the_mean_of_scikit_learns_over_the_folds(task, metric):
    labels, predictions = draw(task, 500, np.random.default_rng(0))
    scorer = scorer_of(task, metric.name, labels)
    answers = scorer.decided(predictions) if metric.of_confusion else predictions.squeeze()
    expected = [SCIKIT_LEARN[metric.name](labels[rows], answers[rows]) for rows in scorer.fold_rows]
    score = scorer.score(predictions)
    np.testing.assert_allclose(score.fold_scores, expected, rtol=1e-10)
    assert score.value == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(("task", "metric"), EVERY_METRIC)
def test_a_rows_influence_is_what_leaving_it_out_changes(task, metric):
    labels, predictions = draw(task, 3000, np.random.default_rng(0))
    answers = Decision().classes(predictions)[:, 0] if metric.of_confusion else predictions
    value, influence = metric.measure(labels, answers)
    without = [
        metric.measure(np.delete(labels, row), np.delete(answers, row, axis=0))[0]
        for row in range(40)
    ]
    np.testing.assert_allclose(
        value - np.array(without), influence[:40], rtol=0.03, atol=0.02 * influence.std()
    )


def coverage(task, metric, tables, **shape):
    rng = np.random.default_rng(0)
    labels, predictions = draw(task, 200_000, rng, **shape)
    truth = Scorer(task, metric, labels, np.arange(len(labels)) % 2).score(predictions).value
    covered = []
    for _ in range(tables):
        labels, predictions = draw(task, 600, rng, **shape)
        score = scorer_of(task, metric.name, labels).score(predictions)
        covered.append(score.ci_low < truth < score.ci_high)
    return np.mean(covered)


@pytest.mark.parametrize(("task", "metric"), EVERY_METRIC)
def test_the_interval_covers(task, metric):
    tables = 100 if metric.of_confusion else 300
    chance_error = np.sqrt(0.95 * 0.05 / tables)
    assert coverage(task, metric, tables) == pytest.approx(0.95, abs=2.5 * chance_error)


@pytest.mark.parametrize("name", ["rmse", "rmsle", "mae", "r2"])
def test_the_interval_covers_on_a_heavy_tailed_target(name):
    assert coverage(REGRESSION, metric_for(REGRESSION, name), 300, heavy_tailed=True) >= 0.93


def test_average_precision_covers_though_small_folds_flatter_it():
    assert coverage(BINARY, metric_for(BINARY, "ap"), 300, intercept=-3.3) >= 0.92


@pytest.mark.parametrize(
    ("task", "name", "spellings"),
    [
        (BINARY, "auc", [None, "AUC", "roc_auc", "ROC AUC", "roc_auc_score"]),
        (BINARY, "logloss", ["log_loss", "neg_log_loss", "Log-Loss"]),
        (BINARY, "brier", ["neg_brier_score", "brier_score_loss"]),
        (BINARY, "average-precision", ["average_precision", "AP", "pr_auc"]),
        (BINARY, "f1", ["F1 score"]),
        (MULTICLASS, "logloss", [None, "mlogloss"]),
        (MULTICLASS, "macro-f1", ["f1_macro", "Macro F1"]),
        (MULTICLASS, "quadratic-kappa", ["QWK", "kappa", "quadratic_kappa"]),
        (MULTICLASS, "map@3", ["MAP@3", "map3"]),
        (REGRESSION, "rmse", [None, "neg_root_mean_squared_error"]),
        (REGRESSION, "r2", ["R²", "R^2", "r2_score"]),
    ],
)
def test_metrics_are_known_by_their_usual_spellings(task, name, spellings):
    assert {metric_for(task, spelling).name for spelling in spellings} == {name}


@pytest.mark.parametrize(("name", "problem"), [("auc", "not for a regression"), ("x", "unknown")])
def test_another_metric_is_refused_with_the_choices(name, problem):
    with pytest.raises(InputError, match=f"{problem}.*rmse, rmsle, mae, r2"):
        metric_for(REGRESSION, name)


def test_models_train_for_the_metric():
    def trained_for(name, lowest):
        return metric_for(REGRESSION, name).training_task(REGRESSION, np.array([lowest, 1.0]))

    assert trained_for("rmsle", 0).logarithmic
    assert trained_for("mae", -1).loss == "absolute"
    assert trained_for("r2", -1) == REGRESSION
    with pytest.raises(InputError, match="0 or more"):
        trained_for("rmsle", -1)


@pytest.mark.parametrize("name", ["f1", "mcc", "balanced-accuracy"])
@pytest.mark.parametrize("miscalibration", [0, 3])
def test_a_saved_threshold_is_near_the_best_on_new_rows(name, miscalibration):
    def rare(rows, seed):
        labels, chances = draw(BINARY, rows, np.random.default_rng(seed), intercept=-3.6)
        return labels, BINARY.inverse_link(BINARY.link(chances) + miscalibration)

    labels, chances = rare(10_000, 0)
    saved = msgspec.json.encode(scorer_of(BINARY, name, labels).decision(chances))
    decision = msgspec.json.decode(saved, type=Decision)
    labels, chances = rare(50_000, 1)
    measure = partial(metric_for(BINARY, name).measure, labels)
    best = max(measure(1 * (chances[:, 0] > cut))[0] for cut in np.linspace(0.02, 0.98, 49))
    assert measure(decision.classes(chances)[:, 0])[0] > best - 0.02


@pytest.mark.parametrize(("name", "intercept"), [("accuracy", -1), ("mcc", 0), ("auc", -3.6)])
def test_the_cut_stays_at_one_half_where_nothing_is_gained(name, intercept):
    rng = np.random.default_rng(0)
    tables = [draw(BINARY, 1000, rng, intercept=intercept) for _ in range(30)]
    decisions = [scorer_of(BINARY, name, labels).decision(chances) for labels, chances in tables]
    assert decisions.count(Decision()) >= 28


@pytest.mark.parametrize(("in_time_order", "untouched"), [(False, [2]), (True, [0, 1, 2])])
def test_a_fold_has_no_say_in_its_own_threshold(in_time_order, untouched):
    labels, chances = draw(BINARY, 4000, np.random.default_rng(0), intercept=-3)
    folds = np.arange(4000) % 4
    honest, spoilt = (
        Scorer(BINARY, metric_for(BINARY, "f1"), y, folds, in_time_order=in_time_order)
        for y in (labels, np.where(folds == 2, 1 - labels, labels))
    )
    changed = honest.decided(chances) != spoilt.decided(chances)
    assert set(folds[changed]) == {0, 1, 2, 3} - set(untouched)


@pytest.mark.parametrize("name", ["balanced-accuracy", "macro-f1"])
def test_rare_classes_are_favoured_where_the_metric_weighs_them_alike(name):
    labels, chances = draw(MULTICLASS, 20_000, np.random.default_rng(0))
    fitted = scorer_of(MULTICLASS, name, labels).score(chances).value
    assert fitted > SCIKIT_LEARN[name](labels, chances.argmax(axis=1)) + 0.005


def test_a_decision_lists_the_likeliest_classes_first():
    assert Decision().classes(np.array([[0.1, 0.2, 0.4, 0.3]]), top=3).tolist() == [[2, 3, 1]]
    assert Decision().classes(np.array([[0.4], [0.5], [0.6]])).tolist() == [[0], [0], [1]]


@pytest.mark.parametrize("metric", [m for m in METRICS if "multiclass" in m.tasks])
def test_a_class_may_be_missing_from_a_fold(metric):
    labels, chances = draw(MULTICLASS, 600, np.random.default_rng(0))
    folds = np.where(labels == 3, 0, np.arange(600) % 3)
    score = Scorer(MULTICLASS, metric, labels, folds).score(chances)
    assert score.ci_low < score.value < score.ci_high


def test_a_fold_with_one_label_is_refused_where_the_metric_needs_two():
    labels, folds = np.array([0, 1, 0, 1, 0, 0]), np.array([0, 0, 1, 1, 2, 2])
    with pytest.raises(InputError, match="Fold 2 has only one label"):
        Scorer(BINARY, metric_for(BINARY, "auc"), labels, folds)
    brier = Scorer(BINARY, metric_for(BINARY, "brier"), labels, folds).score(np.full((6, 1), 0.5))
    assert brier.value == 0.25


def test_a_segment_is_scored_where_it_can_be_with_the_whole_tables_threshold():
    labels, chances = draw(BINARY, 2000, np.random.default_rng(0), intercept=-2)
    whole = scorer_of(BINARY, "f1", labels)
    mask = np.arange(2000) < 800
    mask[whole.fold_rows[0]] &= labels[whole.fold_rows[0]] == 0
    decided = whole.decided(chances)
    kept = [rows[mask[rows]] for rows in whole.fold_rows[1:]]
    expected = [sk.f1_score(labels[rows], decided[rows]) for rows in kept]
    np.testing.assert_allclose(whole.within(mask).score(chances).fold_scores, expected)
    with pytest.raises(InputError, match="different labels"):
        whole.within(labels == 0)


def test_scoring_imports_nothing_slow():
    code = (
        "import sys, foldboard.benchmarks.scoring.blending;"
        "print({'scipy.stats', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
