"""The one fold splitter: stratified, grouped, unshuffled or in time order."""

import numpy as np

NEVER_SCORED = -1


def stratified_folds(
    labels: np.ndarray, count: int, seed: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold. Folds share both classes evenly, and a group is never split."""
    members = np.arange(len(labels)) if groups is None else _by_first_row(groups)
    sizes = np.bincount(members)
    positives = np.bincount(members, labels).astype(np.int64)
    order = np.random.default_rng(seed).permutation(len(sizes))
    folds = np.empty(len(sizes), np.int16)
    held = np.zeros((count, 2))

    # Large groups go one by one, largest first, to the fold that most lacks their classes.
    large = sizes[order] > max(1, len(labels) // 2000)
    totals = np.maximum([len(labels) - positives.sum(), positives.sum()], 1)
    for group in order[large][np.argsort(-sizes[order[large]], kind="stable")]:
        share = np.array([sizes[group] - positives[group], positives[group]]) / totals
        folds[group] = np.lexsort((held.sum(axis=1), held @ share))[0]
        held[folds[group]] += share

    # The rest are dealt like cards, class by class, until the folds are level.
    small = order[~large]
    for label in (1, 0):
        dealt = small[(positives[small] > 0) == label]
        weights = (positives if label else sizes)[dealt] / totals[label]
        room = np.maximum((held[:, label].sum() + weights.sum()) / count - held[:, label], 0)
        edges = np.cumsum(room) * weights.sum() / max(room.sum(), 1e-12)
        folds[dealt] = np.searchsorted(edges[:-1], np.cumsum(weights) - weights / 2)
    return folds[members]


def _by_first_row(groups: np.ndarray) -> np.ndarray:
    """Number groups in order of appearance, so that how they are spelt changes nothing."""
    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[members]


def unshuffled_folds(rows: int, count: int, groups: np.ndarray | None = None) -> np.ndarray:
    """Consecutive blocks, as the write-up has them. A group goes where its first row goes."""
    sizes = rows // count + (np.arange(count) < rows % count)
    folds = np.repeat(np.arange(count, dtype=np.int16), sizes)
    if groups is None:
        return folds
    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    return folds[first][members]


def time_folds(times: np.ndarray, count: int) -> np.ndarray:
    """Cut time into `count + 1` blocks; the first only trains. Equal times stay together."""
    earlier = np.searchsorted(np.sort(times), times)
    return (earlier * (count + 1) // len(times) + NEVER_SCORED).astype(np.int16)


def inner_splits(
    labels: np.ndarray, groups: np.ndarray | None, *, count: int, parts: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """`count` pairs of (rows to fit, rows to stop on), each holding out one of `parts`."""
    folds = stratified_folds(labels, parts, seed, groups)
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(count)]
    usable = [(fit, stop) for fit, stop in splits if len(stop) and len(np.unique(labels[fit])) > 1]
    everything = np.arange(len(labels))
    return usable or [(everything, everything)]  # too few rows or groups to hold any out
