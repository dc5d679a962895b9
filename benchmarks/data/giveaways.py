"""Find columns that give the answer away. A column that is merely strong does not."""

import numpy as np
import pandas as pd

from foldboard.features.task import Task

SAMPLE_CELLS, LEAST_SAMPLE_ROWS = 2_000_000, 5000
EQUALS_TARGET = "nearly equals the target"
EQUAL_CORRELATION = 0.995  # of ranks; a diamond's weight has 0.96 with its price
EQUAL_ERRORS = 0.04  # of the rows outside the commonest class
LEAST_RARE_ROWS = 10
KNOWN_VALUE = 5  # rows, before a value can be said to predict a class

# A value that gives the rarer class away:
SUPPORT = 15  # has this many rows,
PURITY = 0.98  # this share of them of that class,
COVERAGE = 0.05  # holds this share of the class,
BY_CHANCE = 1e-6  # and would be so pure this seldom.
GRADES = 10  # a number's other values are looked at in this many bins


def giveaways(
    table: pd.DataFrame, task: Task, labels: np.ndarray, copies: np.ndarray | None
) -> dict[str, str]:
    """Each column that gives the answer away, with the reason. `copies` count as one row."""
    rows = np.arange(len(table)) if copies is None else np.unique(copies, return_index=True)[1]
    rows = rows[:: 1 + len(rows) // max(LEAST_SAMPLE_ROWS, SAMPLE_CELLS // table.shape[1])]
    table, labels = table.iloc[rows], labels[rows]
    reasons = {str(name): _reason(column, task, labels) for name, column in table.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def _reason(column: pd.Series, task: Task, labels: np.ndarray) -> str | None:
    ordered = column.dtype.kind in "iufM"
    if not task.has_classes:
        return EQUALS_TARGET if ordered and _ranks_alike(column, labels) else None
    codes, levels = pd.factorize(column, sort=ordered, use_na_sentinel=False)
    counts = np.zeros((len(levels), int(labels.max()) + 1))
    np.add.at(counts, (codes, labels), 1)
    if _predicts_every_class(counts, ordered):
        return EQUALS_TARGET
    if counts.shape[1] != 2:
        return None
    level = _pure_level(counts, ordered)
    if level is None:
        return None
    value = levels[level]
    shown = "a blank" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else value
    return f"at {shown} it nearly always means the rarer class"


def _ranks_alike(column: pd.Series, labels: np.ndarray) -> bool:
    known = column.notna().to_numpy()
    ranks = [pd.Series(values[known]).rank() for values in (column.to_numpy(), labels)]
    if known.sum() < max(SUPPORT, len(known) / 2) or min(rank.std() for rank in ranks) == 0:
        return False
    return bool(abs(np.corrcoef(ranks)[0, 1]) >= EQUAL_CORRELATION)


def _predicts_every_class(counts: np.ndarray, ordered: bool) -> bool:
    """Whether the values alone, or one threshold, make next to no error. [values, classes]"""
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    right = np.where(sizes >= KNOWN_VALUE, counts.max(axis=1), counts[:, totals.argmax()]).sum()
    if ordered and len(totals) == 2:
        below = np.cumsum(counts, axis=0)
        right = max(right, (below + (totals - below)[:, ::-1]).max())
    rare_rows = totals.sum() - totals.max()
    return bool(rare_rows >= LEAST_RARE_ROWS and totals.sum() - right <= EQUAL_ERRORS * rare_rows)


def _pure_level(counts: np.ndarray, ordered: bool) -> int | None:
    """The value that always means the rarer class, where no other value even leans that way.

    An honest score grades into certainty; a record of the outcome jumps there.
    """
    sizes, hits = counts.sum(axis=1), counts[:, counts.sum(axis=0).argmin()]
    if not hits.any():
        return None
    pure = hits >= PURITY * sizes
    supported = pure & (sizes >= SUPPORT) & (hits >= COVERAGE * hits.sum())
    supported &= hits * np.log(hits.sum() / sizes.sum()) < np.log(BY_CHANCE)
    if not supported.any():
        return None
    others = ~supported if ordered else ~pure
    other_sizes, other_hits = sizes[others], hits[others]
    if ordered and len(other_sizes) > GRADES:
        bins = ((np.cumsum(other_sizes) - 1) * GRADES // other_sizes.sum()).astype(int)
        other_sizes, other_hits = np.bincount(bins, other_sizes), np.bincount(bins, other_hits)
    leaning = (other_sizes >= SUPPORT) & (other_hits > other_sizes / 2)
    return None if leaning.any() else int(np.argmax(supported * sizes))
