"""The board within each segment of a column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldboard.benchmarks.analysis.experiment import Row
from foldboard.benchmarks.analysis.leaderboard import best_first, standings
from foldboard.benchmarks.records import Segment, Segments
from foldboard.benchmarks.scoring.scorer import Scorer
from foldboard.features.errors import InputError

MOST_SEGMENTS = 12  # beyond, numbers are cut into quarters and rare categories are pooled
QUARTERS = 4
BLANK, OTHERS = "(blank)", "(all others)"


def segments(name: str, column: pd.Series, rows: Sequence[Row], scorer: Scorer) -> Segments:
    """`column` has a value for each row that can be scored; extra rows come after those."""
    values = _segment_of_each(column)
    found = []
    for value in values.cat.categories:
        mask = np.zeros(len(scorer.labels), bool)
        mask[: len(values)] = values == value
        if size := int((mask & scorer.scored).sum()):
            found.append(_segment(str(value), size, mask, rows, scorer))
    return Segments(column=name, segments=found)


def _segment(
    value: str, size: int, mask: np.ndarray, rows: Sequence[Row], whole: Scorer
) -> Segment:
    try:
        scorer = whole.within(mask)
    except InputError as error:
        return Segment(value=value, size=size, rows=[], reason=str(error))
    rescored = [
        Row(
            row.name,
            predictions=row.predictions,
            score=scorer.score(row.predictions),
            entry=row.entry,
        )
        for row in rows
        if row.score
    ]
    return Segment(value=value, size=size, rows=standings(best_first(rescored, scorer), scorer)[0])


def _segment_of_each(column: pd.Series) -> pd.Series:
    """A categorical of text, whose categories are in the order to show."""
    if column.dtype.kind in "iufM":
        many = column.nunique() > MOST_SEGMENTS
        bins = pd.qcut(column.rank(method="max"), QUARTERS, duplicates="drop") if many else column
        spans = column.groupby(bins, observed=True).agg(["min", "max"])
        names = {
            each: _spelt(low) if low == high else f"{_spelt(low)} to {_spelt(high)}"
            for each, (low, high) in spans.iterrows()
        }
        named, order = bins.astype(object).map(names), list(dict.fromkeys(names.values()))
    else:
        named = column.astype("str")
        order = named.value_counts().index[:MOST_SEGMENTS].tolist()
        named = named.where(named.isin(order) | named.isna(), OTHERS)
    categories = list(dict.fromkeys([*order, OTHERS, BLANK]))
    return pd.Series(pd.Categorical(named.astype(object).fillna(BLANK), categories))


def _spelt(value: float | pd.Timestamp) -> str:
    return f"{value:%Y-%m-%d}" if isinstance(value, pd.Timestamp) else f"{value:.10g}"
