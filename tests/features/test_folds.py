import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from foldboard.features.folds import stratified_folds, time_folds, unshuffled_folds


@given(st.integers(2, 9), st.integers(9, 3000), st.integers(9, 3000), st.integers(0, 99))
def test_folds_share_each_class_evenly(count, positives, negatives, seed):
    labels = np.repeat([1, 0], [positives, negatives])
    folds = stratified_folds(labels, count, seed)
    for label in (0, 1):
        assert np.ptp(np.bincount(folds[labels == label], minlength=count)) <= 1


@given(st.integers(30, 3000), st.integers(0, 99))
def test_groups_stay_whole_and_folds_stay_level(group_count, seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, group_count, 6000)
    labels = (rng.random(6000) < rng.random(group_count)[groups]).astype(int)
    folds = stratified_folds(labels, 5, seed, groups)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert np.bincount(folds).min() > 900
    assert np.ptp(np.bincount(folds, labels) / np.bincount(folds)) < 0.2


def test_unshuffled_folds_are_scikit_learns():
    folds = unshuffled_folds(103, 5)
    for fold, (_, rows) in enumerate(KFold(5).split(folds)):
        np.testing.assert_array_equal(np.flatnonzero(folds == fold), rows)


def test_time_folds_follow_time_and_keep_ties_together():
    times = np.random.default_rng(0).integers(0, 60, 600)
    folds = time_folds(times, 4)
    assert set(folds) == {-1, 0, 1, 2, 3}
    assert all(times[folds < k].max() < times[folds == k].min() for k in range(4))
