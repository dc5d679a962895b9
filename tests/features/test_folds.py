import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from foldboard.features.folds import inner_splits, stratified_folds, time_folds, unshuffled_folds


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


@given(st.integers(2, 9), st.lists(st.integers(1, 300), min_size=3, max_size=20), st.integers(0, 9))
def test_folds_share_any_number_of_strata_evenly(count, sizes, seed):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    folds = stratified_folds(strata, count, seed)
    for stratum in range(len(sizes)):
        assert np.ptp(np.bincount(folds[strata == stratum], minlength=count)) <= 1


def test_binary_folds_are_those_that_were_released():
    labels, groups = np.arange(24) % 3 == 0, np.arange(24) ** 2 // 40
    assert "".join(map(str, stratified_folds(labels, 4, 1))) == "202122303221133000331011"
    assert "".join(map(str, stratified_folds(labels, 4, 1, groups))) == "000000011331122132221333"


def test_a_few_distinct_times_give_fewer_folds():
    assert time_folds(np.repeat([3, 1, 2], 10), 5).tolist() == [1] * 10 + [-1] * 10 + [0] * 10


@given(st.integers(0, 99))
def test_inner_splits_stop_on_later_rows_of_other_groups(seed):
    labels, groups, times = np.random.default_rng(seed).integers(0, [[2], [200], [50]], (3, 300))
    splits = inner_splits(labels, groups, times, count=3, parts=5, seed=seed)
    assert len({len(stop) for _, stop in splits}) == 3
    for fit, stop in splits:
        assert times[fit].max() < times[stop].min()
        assert not set(groups[fit]) & set(groups[stop])
