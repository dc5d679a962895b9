import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import rankdata

from foldboard.benchmarks.scoring import blending
from foldboard.benchmarks.scoring.metrics import metric_for
from foldboard.benchmarks.scoring.scorer import Scorer
from foldboard.features.task import Binary, Multiclass, Regression

TRUE_WEIGHTS = np.array([0.7, 0.3, 0])
TASKS = [
    Binary(),
    Multiclass(3),
    Regression(),
    Regression(logarithmic=True),
    Regression(loss="absolute"),
]


def members(task, rows):
    """Three members' predictions, and labels drawn from their blend by `TRUE_WEIGHTS`."""
    rng = np.random.default_rng(0)
    margins = rng.normal(0, 2, (3, rows, task.outputs))
    truth = np.tensordot(TRUE_WEIGHTS, margins, axes=1)
    if isinstance(task, Binary):
        return expit(margins), (rng.random(rows) < expit(truth[:, 0])).astype(int)
    if isinstance(task, Multiclass):
        return softmax(margins, axis=-1), (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)
    return task.inverse_link(margins + 15), task.inverse_link(rng.normal(truth[:, 0] + 15))


def cross_fitted(task, predictions, labels, **options):
    scorer = Scorer(task, metric_for(task), labels, np.arange(len(labels)) % 4, **options)
    return blending.cross_fitted(predictions, scorer)


@pytest.mark.parametrize("task", TASKS, ids=repr)
def test_ensemble_weights_recover_the_truth_from_other_folds_only(task):
    predictions, labels = members(task, 20_000)
    _, weights = cross_fitted(task, predictions, labels)
    np.testing.assert_allclose(weights.mean(axis=0), TRUE_WEIGHTS, atol=0.03)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert weights.min() >= 0

    spoilt = np.where(np.arange(20_000) % 4 == 2, labels[::-1], labels)
    np.testing.assert_array_equal(cross_fitted(task, predictions, spoilt)[1][2], weights[2])
    in_time = [cross_fitted(task, predictions, y, in_time_order=True)[1] for y in (labels, spoilt)]
    np.testing.assert_array_equal(in_time[0][:3], in_time[1][:3])


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_pull_towards_equal_ignores_the_targets_scale(loss, scale):
    task = Regression(loss=loss)
    predictions, labels = members(task, 30)
    np.testing.assert_allclose(
        blending.fit_weights(task, scale * predictions, scale * labels),
        blending.fit_weights(task, predictions, labels),
        atol=1e-6,
    )


@pytest.mark.parametrize("wild_rows", [slice(1), slice(None)])
def test_one_wild_member_does_not_spoil_a_regression(wild_rows):
    predictions, labels = members(Regression(), 1000)
    wild = predictions[0] + np.random.default_rng(1).normal(0, 0.1, (1000, 1))
    wild[wild_rows] = 1e12
    blended, _ = cross_fitted(Regression(), np.array([*predictions, wild]), labels)
    assert np.sqrt(np.mean((blended[:, 0] - labels) ** 2)) < 1.2  # the noise alone gives 1


def test_a_probability_of_zero_is_no_veto():
    sure, forest = [[0.98, 0.01, 0.01]], [[0.0, 0.5, 0.5]]
    blended = blending.blend(Multiclass(3), np.array([sure, forest]), np.array([0.7, 0.3]))
    assert blended[0, 0] > 0.6


@pytest.mark.parametrize("task", TASKS, ids=repr)
def test_a_blended_row_depends_on_that_row_alone(task):
    predictions, _ = members(task, 50)
    weights = np.array([0.5, 0.3, 0.2])
    alone = [blending.blend(task, predictions[:, [row]], weights)[0] for row in range(50)]
    np.testing.assert_allclose(alone, blending.blend(task, predictions, weights), rtol=1e-12)


def test_the_rank_average_ranks_within_each_fold():
    predictions, labels = members(Binary(), 200)
    predictions, folds = predictions.round(1), np.arange(200) % 2
    scorer = Scorer(Binary(), metric_for(Binary()), labels, folds)
    expected = (rankdata(predictions[:, folds == 1], axis=1).mean(axis=0) - 0.5) / 100
    np.testing.assert_allclose(blending.rank_average(predictions, scorer)[folds == 1], expected)
