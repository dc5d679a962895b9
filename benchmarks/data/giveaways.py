"""Find columns that give the answer away."""

import numpy as np
import pandas as pd

SAMPLE_CELLS = 2_000_000
SUPPORT = 15  # rows, before a value's purity means anything


def giveaways(table: pd.DataFrame, labels: np.ndarray) -> dict[str, str]:
    """Column to reason."""
    step = 1 + len(table) // max(5000, SAMPLE_CELLS // table.shape[1])
    table, labels = table.iloc[::step], labels[::step]
    rare = labels == (labels.mean() < 0.5)
    if not rare.any():
        return {}
    reasons = {name: _reason(table[name], rare) for name in table.columns}
    return {name: reason for name, reason in reasons.items() if reason}


def _reason(column: pd.Series, rare: np.ndarray) -> str | None:
    ordered = column.dtype.kind in "iufM"
    codes, levels = pd.factorize(column, sort=ordered, use_na_sentinel=False)
    counts, hits = np.bincount(codes), np.bincount(codes, rare)
    errors = np.minimum(hits, counts - hits)[counts >= 5].sum() + hits[counts < 5].sum()
    if ordered:  # or one threshold, either way round
        below = np.cumsum(counts - hits) + hits.sum() - np.cumsum(hits)
        errors = min(errors, below.min(), (len(rare) - below).min())
    if errors <= 0.04 * rare.sum() and rare.sum() >= 10:
        return "nearly equals the target"
    # The last test: chance alone should not make a value this pure.
    pure = (counts >= SUPPORT) & (hits >= 0.98 * counts) & (hits >= 0.05 * rare.sum())
    pure &= hits * np.log(rare.mean()) < np.log(1e-6)
    if pure.any():
        level = levels[int(np.argmax(pure * counts))]
        value = "a blank" if pd.isna(level) else f"{level:g}" if isinstance(level, float) else level
        return f"at {value} it nearly always means the rarer class"
    return None
