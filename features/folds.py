"""The one fold splitter: stratified, grouped, unshuffled or in time order."""

import numpy as np

NEVER_SCORED = -1  # the fold of a row that is only trained on
LARGE_GROUPS = 2000  # a group with over one row in this many is placed with care, not dealt

Holdout = tuple[np.ndarray, np.ndarray]  # positions of the rows to fit, and of those held out


def stratified_folds(
    strata: np.ndarray, count: int, seed: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold. Folds share every stratum evenly, and a group is never split."""
    strata = strata.astype(np.int64)
    members = np.arange(len(strata)) if groups is None else _by_first_row(groups)
    sizes = np.bincount(members)
    totals = np.maximum(np.bincount(strata, minlength=2), 1)
    order = np.random.default_rng(seed).permutation(len(sizes))
    is_large = sizes[order] > max(1, len(strata) // LARGE_GROUPS)
    large, small = order[is_large], order[~is_large]
    folds = np.empty(len(sizes), np.int16)
    held = np.zeros((count, len(totals)))  # each fold's share of each stratum

    # Large groups go one by one, largest first, to the fold that most lacks their strata.
    large = large[np.argsort(-sizes[large], kind="stable")]
    shares = _stratum_shares(large, members, strata, totals)
    for group, share in zip(large, shares, strict=True):
        folds[group] = np.lexsort((held.sum(axis=1), held @ share))[0]
        held[folds[group]] += share

    # The rest are dealt like cards, each with its highest stratum, until the folds are level.
    highest = np.zeros(len(sizes), np.int64)
    np.maximum.at(highest, members, strata)
    rows_in_highest = np.bincount(members, strata == highest[members])
    for stratum, total in enumerate(totals):
        dealt = small[highest[small] == stratum]
        folds[dealt] = _deal(rows_in_highest[dealt] / total, held[:, stratum])
    return folds[members]


def _by_first_row(groups: np.ndarray) -> np.ndarray:
    """Number groups in order of appearance, so that how they are spelt changes nothing."""
    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[members]


def _stratum_shares(
    chosen: np.ndarray, members: np.ndarray, strata: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """[chosen groups, strata]: the share of each stratum's rows that each group holds."""
    place = np.full(len(members), -1)
    place[chosen] = np.arange(len(chosen))
    inside = place[members] >= 0
    counts = np.zeros((len(chosen), len(totals)))
    np.add.at(counts, (place[members[inside]], strata[inside]), 1)
    return counts / totals


def _deal(weights: np.ndarray, held: np.ndarray) -> np.ndarray:
    """A fold for each weight, in runs that top up what the folds already hold."""
    room = np.maximum((held.sum() + weights.sum()) / len(held) - held, 0)
    edges = np.cumsum(room) * weights.sum() / max(room.sum(), 1e-12)
    return np.searchsorted(edges[:-1], np.cumsum(weights) - weights / 2)


def unshuffled_folds(rows: int, count: int, groups: np.ndarray | None = None) -> np.ndarray:
    """Consecutive blocks, as the write-up has them. A group goes where its first row goes."""
    sizes = rows // count + (np.arange(count) < rows % count)
    folds = np.repeat(np.arange(count, dtype=np.int16), sizes)
    if groups is None:
        return folds
    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    return folds[first][members]


def time_folds(times: np.ndarray, count: int) -> np.ndarray:
    """Cut time into `count + 1` blocks; the first only trains.

    Equal times stay together, so a few distinct times give fewer blocks.
    """
    blocks = _earlier_rows(times) * (count + 1) // len(times)
    return (np.unique(blocks, return_inverse=True)[1] + NEVER_SCORED).astype(np.int16)


def _earlier_rows(times: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(times), times)


def shares_a_group(groups: np.ndarray | None, chosen: np.ndarray) -> np.ndarray:
    """Mask of the rows in the mask `chosen`, and of all others of their groups."""
    return chosen if groups is None else np.isin(groups, groups[chosen])


def inner_splits(
    strata: np.ndarray,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    *,
    count: int,
    parts: int,
    seed: int,
) -> list[Holdout]:
    """Up to `count` pairs of (rows to fit, rows to stop on), each holding out one of `parts`.

    With `times`, the latest rows are held out: one part by the first pair, and a little more by
    each of the others, so that they differ.
    """
    if times is None:
        folds = stratified_folds(strata, parts, seed, groups)
        masks = [(folds != k, folds == k) for k in range(count)]
    else:
        earlier = _earlier_rows(times)
        cuts = [len(times) * (1 - (1 + k / count) / parts) for k in range(count)]
        latest = [earlier >= min(cut, earlier.max()) for cut in cuts]
        masks = [(~shares_a_group(groups, stop), stop) for stop in latest]
    usable = [
        (np.flatnonzero(fit), np.flatnonzero(stop))
        for fit, stop in masks
        if stop.any() and len(np.unique(strata[fit])) > 1
    ]
    everything = np.arange(len(strata))
    return usable or [(everything, everything)]  # too few rows or groups to hold any out
