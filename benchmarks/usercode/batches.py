"""Find out whether a row's features depend on the rows that it comes with."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from foldboard.features.errors import InputError

SAMPLE_ROWS = 2_000  # enough for groups to recur, and quick for a function that loops over rows
SINGLE_ROWS = 4  # of each sort: ordinary, with a blank, with an extreme value
TOLERANCE = 1e-5  # float32 sums differ by this much with the batch's shape


def batch_dependent_column(
    apply: Callable[[pd.DataFrame], pd.DataFrame],
    rows: pd.DataFrame,
    added: pd.DataFrame | None = None,
) -> str | None:
    """The first column whose values change when rows come alone, or shuffled among fewer.

    `added` is what `apply` gives for all the rows. Without it, a sample of them is compared.
    """
    generator = np.random.default_rng(0)
    shuffled = generator.permutation(len(rows))
    singles = [*shuffled[:SINGLE_ROWS], *_unusual_rows(rows)]
    if added is None:
        sample = np.union1d(shuffled[:SAMPLE_ROWS], singles)
        rows, singles = _subset(rows, sample), list(np.searchsorted(sample, singles))
        added, shuffled = apply(rows), generator.permutation(len(rows))
    half = shuffled[: min(len(rows) // 2, SAMPLE_ROWS)]
    for batch in [half, *(np.array([row]) for row in dict.fromkeys(singles))]:
        try:
            again = apply(_subset(rows, batch))
        except InputError:  # too few rows for it, which is at least not silent
            continue
        expected = _subset(added, batch)
        for name in added.columns:
            if not _same_values(again[name], expected[name]):
                return str(name)
    return None


def _unusual_rows(rows: pd.DataFrame) -> list[int]:
    """Positions at which filling with a median, or clipping at a quantile, would show."""
    blank = rows.isna().to_numpy()
    first_blanks = blank.argmax(axis=0)[blank.any(axis=0)]
    numbers = [column for _, column in rows.select_dtypes("number").items() if column.count()]
    largest = [int(column.argmax()) for column in numbers[:SINGLE_ROWS]]
    return [*list(dict.fromkeys(first_blanks))[: 4 * SINGLE_ROWS], *largest]


def _subset(table: pd.DataFrame, positions: np.ndarray) -> pd.DataFrame:
    return table.iloc[positions].reset_index(drop=True)


def _same_values(first: pd.Series, second: pd.Series) -> bool:
    blank = first.isna().to_numpy()
    if (blank != second.isna().to_numpy()).any():
        return False
    first, second = first[~blank], second[~blank]
    if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
        ours, theirs = first.to_numpy(np.float64), second.to_numpy(np.float64)
        return bool(np.allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE**1.5))
    return all(a == b or str(a) == str(b) for a, b in zip(first, second, strict=True))
