from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from scipy.stats import studentized_range

from foldboard.benchmarks.scoring.intervals import Variance
from foldboard.benchmarks.scoring.metrics import metric_for
from foldboard.benchmarks.scoring.scorer import Score, Scorer
from foldboard.benchmarks.scoring.verdicts import Gap, judge, tukey_alpha
from foldboard.benchmarks.studies import verdicts as study
from foldboard.features.folds import stratified_folds
from foldboard.features.task import Binary, Regression


def auc_scorer(labels, folds, units=None, **options):
    return Scorer(Binary(), metric_for(Binary()), labels, folds, units, **options)


def least_squares(columns, labels, folds):
    predictions = np.empty((len(labels), 1))
    for fold in range(folds.max() + 1):
        own = folds == fold
        slopes = np.linalg.lstsq(columns[~own], labels[~own] - labels[~own].mean())[0]
        predictions[own, 0] = columns[own] @ slopes
    return predictions


def share_covered(intervals, truth):
    return np.mean([interval.ci_low < truth < interval.ci_high for interval in intervals])


@pytest.mark.parametrize("group_size", [1, 8])
def test_intervals_cover_at_their_stated_rate(group_size):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), group_size)
    true_first, true_second = ndtr(np.array([1.5, 1.0]) / np.sqrt(2))
    scores, gaps = [], []
    for trial in range(300):
        labels = (rng.random(300) < 0.4).astype(int)[groups]
        noise = 0.8 * rng.normal(size=(2, 300))[:, groups] + 0.6 * rng.normal(size=len(groups))
        scorer = auc_scorer(labels, stratified_folds(labels, 5, trial, groups), groups)
        first = scorer.score((1.5 * labels + noise[0])[:, None])
        scores.append(first)
        gaps += scorer.differences([(first, scorer.score((labels + noise[1])[:, None]))])
    assert share_covered(scores, true_first) == pytest.approx(0.95, abs=0.025)
    # These predictions have none of the training noise that a gap's interval allows for.
    assert 0.95 <= share_covered(gaps, true_first - true_second) < 1


def test_the_interval_of_a_model_fitted_to_noise_covers_one_half():
    rng = np.random.default_rng(0)
    scores = []
    for trial in range(400):
        columns, labels = rng.normal(size=(200, 8)), rng.integers(0, 2, 200)
        folds = stratified_folds(labels, 5, trial)
        scores.append(auc_scorer(labels, folds).score(least_squares(columns, labels, folds)))
    assert share_covered(scores, 0.5) > 0.93


@pytest.mark.parametrize("sites", [3, 4, 5, 6, 10, 20])
def test_the_interval_covers_with_a_few_groups_that_really_differ(sites):
    rng = np.random.default_rng(0)
    groups, scores = np.arange(600) % sites, []
    for trial in range(250):
        columns = rng.normal(size=(600, 2))
        slopes = rng.normal([1.2, 0.5], 0.4, (sites, 2))[groups]
        log_odds = (columns * slopes).sum(axis=1) + rng.normal(0, 0.5, sites)[groups]
        labels = (log_odds + rng.logistic(size=600) > 0).astype(int)
        folds = stratified_folds(labels, min(sites, 5), trial, groups)
        predictions = least_squares(columns, labels, folds)
        scores.append(auc_scorer(labels, folds, groups).score(predictions))
    assert share_covered(scores, np.mean([score.value for score in scores])) >= 0.93


def test_copies_of_a_row_do_not_narrow_the_interval():
    labels = np.repeat([1, 0], [40, 800])
    predictions = np.random.default_rng(0).normal(labels)[:, None]
    folds = np.arange(840) % 5
    once = auc_scorer(labels, folds).score(predictions)
    copies = np.repeat(np.arange(840), np.where(labels == 1, 50, 1))
    copied = auc_scorer(labels[copies], folds[copies], copies).score(predictions[copies])
    assert copied.value == pytest.approx(once.value)
    assert copied.ci_high - copied.ci_low == pytest.approx(once.ci_high - once.ci_low, rel=0.15)


def test_in_time_order_the_interval_shows_how_the_folds_drift():
    labels, folds = np.arange(12_000) % 2, np.arange(12_000) // 2000 - 1
    shifts = np.sqrt(2) * ndtri(np.linspace(0.52, 0.75, 5))[folds]
    predictions = np.random.default_rng(0).normal(labels * shifts)[:, None]
    predictions[folds < 0] = np.nan
    score = auc_scorer(labels, folds, in_time_order=True).score(predictions)
    assert score.ci_low < 0.55 and score.ci_high > 0.71


def test_a_perfect_score_is_not_certain():
    labels = np.arange(100) % 2
    score = auc_scorer(labels, np.arange(100) // 20).score(labels[:, None] * 1.0)
    assert (score.ci_low, score.ci_high) == pytest.approx((1 - 3 / 50, 1))


def noisy_verdicts(gap, trials):
    """Two models whose quality varies from fit to fit by more than the rows can explain."""
    rng = np.random.default_rng(0)
    labels, folds = np.arange(4000) % 2, np.arange(4000) // 800
    scorer, verdicts, fooled = auc_scorer(labels, folds), [], []
    for _ in range(trials):
        shared = rng.normal(size=4000)
        first, second = (
            scorer.score((shared + labels * rng.normal(mean, 0.03, 5)[folds])[:, None])
            for mean in (1.5 + gap, 1.5)
        )
        verdicts.append(scorer.differences([(first, second)])[0].verdict)
        by_rows = np.linalg.norm(first.influence - second.influence)
        fooled.append(abs(first.value - second.value) > 2 * by_rows)
    return np.array(verdicts), np.mean(fooled)


def test_training_noise_is_not_called_a_difference():
    verdicts, rows_alone_fooled = noisy_verdicts(gap=0, trials=300)
    assert rows_alone_fooled > 0.5
    assert np.isin(verdicts, ["better", "worse"]).mean() <= 0.06


def test_a_real_gap_is_found():
    assert np.mean(noisy_verdicts(gap=0.15, trials=100)[0] == "better") >= 0.8


def test_trained_models_get_few_false_alarms_and_a_real_gap_is_found():
    figures = study.measure(replace(study.CASES[0], tables=60), 1000, np.random.default_rng(0))
    assert figures.false_alarms <= 0.05
    assert min(figures.equal_covered, figures.gap_covered) >= 0.93
    assert figures.gap_deviations < 4.5 and figures.found >= 0.75


@pytest.mark.parametrize(
    ("delta", "margin", "higher_is_better", "verdict"),
    [
        (-5, 0, True, "worse"),
        (-5, 0, False, "better"),
        (-5, 6, True, "worse"),
        (-5, 8, True, "tied"),
        (-2, 3, True, "unclear"),
        (0, 3, True, "tied"),
    ],
)
def test_the_verdict_follows_from_the_interval(delta, margin, higher_is_better, verdict):
    gap = Gap(delta, Variance(1, 1000), Variance(0.5, 4), margin)
    [found] = judge([gap], higher_is_better=higher_is_better)
    assert found.verdict == verdict
    assert found.detectable == pytest.approx(1.96 * np.sqrt(1.3), rel=0.01)
    assert (found.ci_low, found.ci_high) == (delta - found.detectable, delta + found.detectable)


def test_at_full_size_a_tiny_gap_is_a_tie_and_a_small_one_is_worse():
    """Fold AUCs of a run on 900,000 rows, with the standard errors that its rows gave the gaps."""

    def score(fold_aucs, influence):
        return Score(float(np.mean(fold_aucs)), 0, 1, fold_aucs, np.array(influence))

    ensemble = score([0.998311, 0.998437, 0.998350, 0.998286, 0.998360], [0, 0])
    two_branch = score([0.998307, 0.998429, 0.998341, 0.998276, 0.998354], [1.6e-6, 0])
    mlp = score([0.998005, 0.998243, 0.998057, 0.998016, 0.998137], [0, 1.6e-5])
    rows = np.arange(10_000)
    board = auc_scorer(rows % 2, rows % 5).board([ensemble, two_branch, mlp])
    assert (board[1, 0].verdict, board[2, 0].verdict) == ("tied", "worse")
    strict = auc_scorer(rows % 2, rows % 5, margin=0).board([ensemble, two_branch, mlp])
    assert strict[1, 0].verdict == "worse"


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_a_larger_error_is_worse_at_any_scale(scale):
    labels, noise = np.random.default_rng(0).normal(size=(2, 500, 1)) * scale
    scorer = Scorer(Regression(), metric_for(Regression()), labels[:, 0], np.arange(500) % 5)
    good, poor = scorer.score(labels + noise), scorer.score(labels + 1.5 * noise[::-1])
    board = scorer.board([good, good, poor])
    assert (board[1, 0].verdict, board[2, 0].verdict) == ("tied", "worse")
    assert scorer.error(good.value) < scorer.error(poor.value)


@pytest.mark.parametrize("rows", [3, 8, 40])
def test_the_level_of_a_boards_pairs_is_tukeys(rows):
    critical_range = -ndtri(tukey_alpha(rows) / 2) * np.sqrt(2)
    assert studentized_range.cdf(critical_range, rows, np.inf) == pytest.approx(0.95, abs=1e-4)
