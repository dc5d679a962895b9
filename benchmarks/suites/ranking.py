"""One board from many tables' errors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from foldboard.benchmarks.records import SuiteRow, SuiteTable

ALPHA = 0.05
LEAST_ERROR = 1e-12  # so that a perfect score has a ratio to another


def rank_rows(tables: Sequence[SuiteTable]) -> list[SuiteRow]:
    """Best first by mean rank; rows that lack some tables come after those that have all."""
    results = {(t.name, r.name): r for t in tables for r in t.results}
    if not results:
        return []
    errors = pd.Series({key: r.error for key, r in results.items()}).unstack().clip(LEAST_ERROR)
    seconds = pd.Series({key: r.seconds for key, r in results.items()}, dtype=float).unstack()
    published = {r.name for r in results.values() if r.published}
    relative = errors.div(errors.min(axis="columns"), axis="index")
    ranks = errors.rank(axis="columns")
    rows = [
        SuiteRow(
            name=name,
            published=name in published,
            tables=int(errors[name].count()),
            mean_rank=float(ranks[name].mean()),
            relative_error=float(relative[name].median()),
            wins=int((relative[name] == 1).sum()),
            seconds=float(seconds[name].sum()) if seconds[name].count() else None,
        )
        for name in errors.columns
    ]
    most = max(row.tables for row in rows)
    rows.sort(key=lambda row: (row.tables < most, row.mean_rank))
    # The first row was picked after looking, so any of the pairs might have been tested.
    pairs = len(rows) * (len(rows) - 1) / 2
    for row in rows[1:]:
        _judge(row, np.log(errors[row.name] / errors[rows[0].name]).dropna().to_numpy(), pairs)
    return rows


def _judge(row: SuiteRow, log_ratios: np.ndarray, pairs: float) -> None:
    """Wilcoxon's signed-rank test over the tables, as Demšar (2006) advises."""
    row.ahead_of_best = int((log_ratios < 0).sum())
    row.p_value = min(1.0, pairs * float(wilcoxon(log_ratios).pvalue)) if log_ratios.any() else 1.0
    row.verdict = "unclear"
    if row.p_value < ALPHA:
        row.verdict = "worse" if np.median(log_ratios) > 0 else "better"
