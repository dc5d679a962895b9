"""When the rows are in time order, and whether the signal drifts."""

import msgspec
import numpy as np
import pandas as pd

from foldboard.features.errors import InputError
from foldboard.features.kinds import AnyFormat, Date
from foldboard.features.task import Task

MOST_UNDATED = 0.05  # of the rows, for a column to order the folds unasked

DRIFT_ROWS, DRIFT_COLUMNS, DRIFT_DATES = 20_000, 100, 3  # the most that are looked at
DRIFT_BINS = 5
DRIFT_Z = 5  # not passed by chance among so many columns
DRIFT_SIZE = 0.05  # the change in a column's effect, squared, as a share of the labels' variance


def instants(column: pd.Series) -> np.ndarray:
    """A typed column of dates or numbers, as numbers in the same order."""
    if column.dtype.kind not in "iufM" or column.isna().any():
        raise InputError(f"The time column {column.name!r} needs a date or number in every row.")
    values = column.to_numpy()
    return values.astype("datetime64[us]").view(np.int64) if values.dtype.kind == "M" else values


def for_ordering(format: AnyFormat) -> AnyFormat:
    """The same format, but reading a time with a zone in UTC and not as written."""
    return msgspec.structs.replace(format, utc=True) if isinstance(format, Date) else format


def comes_later(training: pd.Series, test: pd.Series) -> bool:
    """Whether the test table's dates all follow the training table's. They may share one."""
    if max(training.isna().mean(), test.isna().mean()) > MOST_UNDATED:
        return False
    return bool(training.min() < training.max() <= test.min() and training.max() < test.max())


def drift_note(columns: pd.DataFrame, task: Task, labels: np.ndarray) -> str | None:
    """A note where some column means one thing in the earlier rows and another in the later."""
    dates = [name for name, dtype in columns.dtypes.items() if dtype.kind == "M"]
    if not dates:
        return None
    step = 1 + len(labels) // DRIFT_ROWS
    columns, labels = columns.iloc[::step], labels[::step]
    outcomes = task.as_outputs(labels) if task.has_classes else _ranks(pd.Series(labels))[:, None]
    others = columns.drop(columns=dates).iloc[:, :DRIFT_COLUMNS]
    bins = {name: _bins(column) for name, column in others.items()}
    for date in dates[:DRIFT_DATES]:
        halves = [(_ranks(columns[date]) <= 0.5), (_ranks(columns[date]) > 0.5)]
        for name, codes in bins.items():
            if any(_effect_changes(codes, outcome, halves) for outcome in outcomes.T):
                return (
                    f"the effect of {name} drifts with {date}; if you will predict later rows, "
                    f"these scores are too high: pass --time {date}"
                )
    return None


def _ranks(column: pd.Series) -> np.ndarray:
    return column.rank(pct=True).to_numpy()


def _bins(column: pd.Series) -> np.ndarray:
    """0 to DRIFT_BINS: a number's quantiles or the commonest values, then all the rest."""
    if column.dtype.kind in "iuf":
        quantiles = np.minimum(_ranks(column) * DRIFT_BINS, DRIFT_BINS - 1)
        return np.nan_to_num(quantiles, nan=DRIFT_BINS).astype(int)
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    return np.minimum(np.argsort(np.argsort(-np.bincount(codes)))[codes], DRIFT_BINS)


def _effect_changes(bins: np.ndarray, outcome: np.ndarray, halves: list[np.ndarray]) -> bool:
    """Whether the bins' mean outcomes, standardised within each half, differ between the halves."""
    if not all(half.any() and outcome[half].std() > 0 for half in halves):
        return False
    counts = np.array([np.bincount(bins[half], minlength=DRIFT_BINS + 1) for half in halves])
    shared = counts.min(axis=0) > 0
    if shared.sum() < 2:
        return False
    means = []
    for half, count in zip(halves, counts, strict=True):
        standard = (outcome[half] - outcome[half].mean()) / outcome[half].std()
        means.append(np.bincount(bins[half], standard, DRIFT_BINS + 1)[shared] / count[shared])
    weights = 1 / np.sum(1 / counts[:, shared], axis=0)
    changes = means[1] - means[0]
    chi_squared = weights @ (changes - np.average(changes, weights=weights)) ** 2
    excess = chi_squared - (shared.sum() - 1)
    return bool(excess >= DRIFT_Z**2 and excess / weights.sum() >= DRIFT_SIZE)
