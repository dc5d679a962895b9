"""Charts of the board: scores, gaps, time, weights and folds."""

import numpy as np

from foldboard.benchmarks.records import AblationRow, BoardRow, Difference, Leaderboard
from foldboard.benchmarks.reports.charts import COLOURS, Axis, Intervals, Plot, Range, Series
from foldboard.benchmarks.reports.tables.board import digits_of, fitted_weights, scored_rows
from foldboard.benchmarks.reports.wording import Digits, capitalised


def overall(board: Leaderboard) -> list[Intervals | Plot]:
    rows = scored_rows(board.rows)
    if not rows:
        return []
    charts: list[Intervals | Plot] = [_scores(board, rows)]
    if len(rows) > 1:
        charts.append(_gaps(board, rows))
    if sum(bool(row.seconds) for row in rows[:COLOURS]) > 1:
        charts.append(_against_time(board, rows))
    return charts + [_weights(row) for row in rows if fitted_weights(row)]


def gap_range(name: str, gap: Difference | AblationRow, digits: Digits) -> Range:
    delta, low, high = np.array([gap.delta, gap.ci_low, gap.ci_high], float)
    return Range(name, delta, low, high, digits.signed(delta), gap.verdict)


def changes(board: Leaderboard) -> list[Intervals]:
    assert board.changes
    digits = digits_of(board)
    gaps = [gap_range(row.name, row, digits) for row in board.changes.rows if row.delta]
    side = "Right" if board.higher_is_better else "Left"
    caption = f"With 95% intervals. {side} of zero, this run is better."
    return [Intervals("Each row against itself", caption, gaps, [0])] if gaps else []


def by_fold(board: Leaderboard) -> Plot:
    series = [
        Series(row.name, np.arange(len(row.fold_scores)), row.fold_scores, colour, "joined dots")
        for colour, row in enumerate(scored_rows(board.rows)[:COLOURS])
        if row.fold_scores
    ]
    order = "Later folds are later in time. " if board.settings.in_time_order else ""
    return Plot(
        f"{capitalised(board.metric_title)} by fold",
        f"{order}Lines that move together show harder and easier folds.",
        Axis.around("fold", series[0].x, whole=True),
        Axis.around(board.metric_title, np.concatenate([line.y for line in series])),
        series,
    )


def _scores(board: Leaderboard, rows: list[BoardRow]) -> Intervals:
    digits = digits_of(board)
    ranges = []
    for row in rows:
        score, low, high = np.array([row.score, row.ci_low, row.ci_high], float)
        ranges.append(Range(row.name, score, low, high, digits.plain(score)))
    title = capitalised(board.metric_title)
    caption = f"With 95% intervals. {'Higher' if board.higher_is_better else 'Lower'} is better."
    if board.metric == "auc" and (ceiling := board.data.best_possible_auc):
        caption += " The dashed line is the best possible AUC."
        return Intervals(title, caption, ranges, [ceiling])
    return Intervals(title, caption, ranges)


def _gaps(board: Leaderboard, rows: list[BoardRow]) -> Intervals:
    digits = digits_of(board)
    return Intervals(
        f"Difference from {rows[0].name}",
        "Paired 95% intervals, which allow for the rows, for training noise and for the best "
        "having been picked after looking.",
        [gap_range(row.name, row.vs_best, digits) for row in rows if row.vs_best],
        [0],
    )


def _against_time(board: Leaderboard, rows: list[BoardRow]) -> Plot:
    """The error, so that a logarithmic axis can part scores that are all near 1."""
    series = []
    for colour, row in enumerate(rows[:COLOURS]):
        if row.seconds and row.score is not None:
            error = 1 - row.score if board.higher_is_better else row.score
            series.append(Series(row.name, [row.seconds], [error], colour, "dots"))
    errors = [dot.y[0] for dot in series]
    label = f"1 - {board.metric_title}" if board.higher_is_better else board.metric_title
    return Plot(
        f"{capitalised(board.metric_title)} against time",
        "Lower left is better and sooner.",
        Axis.around("seconds of training", [dot.x[0] for dot in series], log=True),
        Axis.around(label, errors, log=min(errors) > 0),
        series,
    )


def _weights(row: BoardRow) -> Intervals:
    weights = fitted_weights(row).items()
    bars = [Range(name, weight, 0, weight, f"{weight:.2f}") for name, weight in weights]
    return Intervals("Ensemble weights", "Cross-fitted, averaged over the folds.", bars, bars=True)
