import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, ndtr
from sklearn.metrics import roc_auc_score

from foldboard.benchmarks.scoring import blending
from foldboard.benchmarks.writeup.claims import judge
from foldboard.benchmarks.scoring.statistics import Difference, Scorer, auc
from foldboard.features.folds import stratified_folds


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=60))
def test_auc_is_scikit_learns_with_ties(rows):
    scores, labels = np.array([*rows, (3, 0), (3, 1)]).T
    assert auc(scores * 1e-12, labels) == pytest.approx(roc_auc_score(labels, scores))


@pytest.mark.parametrize("group_size", [1, 8])
def test_intervals_cover_at_their_stated_rate(group_size):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), group_size)
    true_first, true_second = ndtr(np.array([1.5, 1.0]) / np.sqrt(2))
    covered = []
    for trial in range(500):
        labels = (rng.random(300) < 0.4).astype(int)[groups]
        noise = 0.8 * rng.normal(size=(2, 300))[:, groups] + 0.6 * rng.normal(size=len(groups))
        scorer = Scorer(labels, stratified_folds(labels, 5, trial, groups), groups)
        first, second = scorer.score(1.5 * labels + noise[0]), scorer.score(labels + noise[1])
        [gap] = scorer.differences([(first, second)])
        covered.append(
            [
                first.ci_low < true_first < first.ci_high,
                gap.ci_low < true_first - true_second < gap.ci_high,
            ]
        )
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.025)


def test_the_interval_of_a_model_fitted_to_noise_covers_one_half():
    rng = np.random.default_rng(0)
    covered = []
    for trial in range(400):
        x, labels = rng.normal(size=(200, 8)), rng.integers(0, 2, 200)
        folds, predictions = stratified_folds(labels, 5, trial), np.empty(200)
        for k in range(5):
            predictions[folds == k] = (
                x[folds == k] @ np.linalg.lstsq(x[folds != k], labels[folds != k] - 0.5)[0]
            )
        score = Scorer(labels, folds).score(predictions)
        covered.append(score.ci_low < 0.5 < score.ci_high)
    assert np.mean(covered) > 0.93


def verdicts(gap, trials=300):
    """Two models whose quality varies from fit to fit by more than the rows can explain."""
    rng = np.random.default_rng(0)
    labels, folds = np.arange(4000) % 2, np.arange(4000) // 800
    scorer, results = Scorer(labels, folds), []
    for _ in range(trials):
        shared = rng.normal(size=4000)
        first, second = (
            scorer.score(shared + labels * rng.normal(mean, 0.03, 5)[folds])
            for mean in (1.5 + gap, 1.5)
        )
        results += scorer.differences([(first, second)])
    return results


def test_training_noise_is_not_called_a_difference():
    results = verdicts(gap=0)
    assert (
        np.mean([not r.ci_low < 0 < r.ci_high for r in results]) > 0.5
    )  # the rows alone are fooled
    assert np.mean([r.verdict != "no detectable difference" for r in results]) <= 0.05


def test_a_real_gap_is_found():
    assert np.mean([r.verdict == "better" for r in verdicts(gap=0.15, trials=100)]) >= 0.8


@pytest.mark.parametrize(
    ("claim", "delta", "reach", "verdict"),
    [
        ("gains", 3e-4, 1e-4, "holds"),
        ("gains", -3e-4, 1e-4, "does not hold"),
        ("gains", 3e-4, 4e-4, "inconclusive"),
        ("gains little", -3e-4, 3e-4, "holds"),
        ("gains little", 3e-4, 1e-4, "does not hold"),
        ("changes little", 2e-5, 5e-5, "holds"),
        ("changes little", -3e-4, 1e-4, "does not hold"),
        ("changes little", 0, 2e-4, "inconclusive"),
    ],
)
def test_findings_are_judged_against_the_margin(claim, delta, reach, verdict):
    assert judge(claim, Difference(delta, delta, delta, reach)) == verdict


def test_ensemble_weights_recover_the_truth_from_other_folds_only():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3, 20_000))
    labels = (rng.random(20_000) < expit(0.7 * logits[0] + 0.3 * logits[1])).astype(int)
    folds = np.arange(20_000) % 4
    _, weights = blending.cross_fitted(expit(logits), Scorer(labels, folds))
    np.testing.assert_allclose(weights.mean(axis=0), [0.7, 0.3, 0], atol=0.03)

    spoilt = np.where(folds == 2, 1 - labels, labels)
    np.testing.assert_array_equal(
        blending.cross_fitted(expit(logits), Scorer(spoilt, folds))[1][2], weights[2]
    )
    in_time = [
        blending.cross_fitted(expit(logits), Scorer(y, folds, in_time_order=True))[1]
        for y in (labels, spoilt)
    ]
    np.testing.assert_array_equal(in_time[0][:3], in_time[1][:3])
