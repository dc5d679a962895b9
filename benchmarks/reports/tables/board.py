"""The leaderboard's sheets: the board, its folds, changes, segments and tuning."""

import shlex

from foldboard.benchmarks.records import BoardRow, Leaderboard, Segment
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.reports.tables import notes
from foldboard.benchmarks.reports.wording import (
    Digits,
    data_label,
    duration,
    giveaway_warning,
    listed,
)

LEAST_WEIGHT = 0.005  # a smaller one would be printed as 0.00


def scored_rows(rows: list[BoardRow]) -> list[BoardRow]:
    return [row for row in rows if row.status == "ok"]


def digits_of(board: Leaderboard) -> Digits:
    return Digits.of((row.score for row in board.rows), higher_is_better=board.higher_is_better)


def fitted_weights(row: BoardRow) -> dict[str, float]:
    """The members that count in a weighted blend, heaviest first; none for any other row."""
    if row.blend != "weighted" or not row.weights:
        return {}
    heaviest_first = sorted(row.weights.items(), key=lambda member: -member[1])
    return {name: weight for name, weight in heaviest_first if weight >= LEAST_WEIGHT}


def leaderboard(board: Leaderboard) -> Sheet:
    """The board, with the recommendation under it. Skipped rows are only a note."""
    digits = digits_of(board)
    rows = [
        [str(rank), *_standing(row, digits), duration(row.seconds)]
        for rank, row in enumerate(scored_rows(board.rows), 1)
    ]
    rows += [
        ["", row.name, "", "", "", "failed", ""] for row in board.rows if row.status == "failed"
    ]
    return Sheet(
        f"Leaderboard on {data_label(board)}",
        ["#", *_standing_header(board), "time"],
        "rLrrrlr",
        rows,
        _board_notes(board, digits),
        board.recommendation.text if board.recommendation else "",
    )


def _standing_header(board: Leaderboard) -> list[str]:
    return ["model", board.metric_title, "95% interval", "vs best", "verdict"]


def _standing(row: BoardRow, digits: Digits) -> list[str]:
    gap = row.vs_best
    against = [digits.signed(gap.delta), gap.verdict] if gap else ["", "best"]
    return [row.name, digits.plain(row.score), digits.interval(row.ci_low, row.ci_high), *against]


def _board_notes(board: Leaderboard, digits: Digits) -> list[str]:
    scored = scored_rows(board.rows)
    lines = []
    if scored and not board.higher_is_better:
        lines.append(f"Lower {board.metric_title} is better.")
    if (ceiling := board.data.best_possible_auc) is not None:
        lines.append(f"Best possible AUC on these rows: {Digits().plain(ceiling)}.")
    gaps = [row.vs_best for row in scored if row.vs_best]
    lines += notes.on_ties(gaps) + notes.on_unclear(gaps)
    if board.settings.in_time_order and scored and (folds := scored[0].fold_scores):
        # Periods can differ by far more than the interval of their mean suggests.
        lowest, highest = digits.plain(min(folds)), digits.plain(max(folds))
        lines.append(f"Over time, the folds of {scored[0].name} range from {lowest} to {highest}.")
    for row in scored:
        if weights := fitted_weights(row):
            shares = ", ".join(f"{name} {weight:.2f}" for name, weight in weights.items())
            lines.append(f"Ensemble weights (cross-fitted): {shares}")
    for row in scored:
        if row.chosen and row.chosen[0]:
            lines.append(f"In the first fold, {row.name} chose {shlex.quote(row.chosen[0][0])}")
    lines += notes.on_reasons(
        (row.name, row.status, row.reason) for row in board.rows if row.status != "ok"
    )
    return lines + giveaway_warning(board.data.giveaways)


def fold_scores(board: Leaderboard) -> Sheet:
    digits = digits_of(board)
    rows = [
        [row.name, *map(digits.plain, row.fold_scores)] for row in board.rows if row.fold_scores
    ]
    folds = [f"fold {fold}" for fold in range(len(rows[0]) - 1)] if rows else []
    title = f"Each fold's {board.metric_title}"
    return Sheet(title, ["model", *folds], "L" + "r" * len(folds), rows)


def changes(board: Leaderboard) -> Sheet:
    """Each row against itself in an earlier run; only a title when no score moved."""
    assert board.changes
    digits, earlier = digits_of(board), board.changes.against
    moved = [change for change in board.changes.rows if change.delta]
    if not moved:
        return Sheet(f"No score has changed since {earlier}.", [], "", [])
    rows = [
        [
            change.name,
            digits.plain(change.before),
            digits.plain(change.after),
            digits.signed(change.delta),
            digits.signed_interval(change.ci_low, change.ci_high),
            change.verdict,
        ]
        for change in moved
    ]
    lines = notes.on_ties(moved) + notes.on_unclear(moved)
    if unchanged := [change.name for change in board.changes.rows if not change.delta]:
        lines.append(f"Unchanged: {listed(unchanged)}.")
    header = ["model", "before", "now", "change", "95% interval", "verdict"]
    return Sheet(f"Change in {board.metric_title} since {earlier}", header, "Lrrrrl", rows, lines)


def segments(board: Leaderboard) -> Sheet:
    """A line a segment: its best row, and how the whole board's best row does there."""
    assert board.by
    digits = digits_of(board)
    leader = next((row.name for row in scored_rows(board.rows)), "")
    scorable = [segment for segment in board.by.segments if scored_rows(segment.rows)]
    rows = [_segment_line(segment, leader, digits) for segment in scorable]
    lines = [f"vs best and verdict are of {leader}, the best row overall."] if rows else []
    return Sheet(
        f"Best row by {board.by.column}",
        ["segment", "rows", "best row", board.metric_title, "vs best", "verdict"],
        "LrLrrl",
        rows,
        lines + unscored_segments(board.by.segments),
    )


def _segment_line(segment: Segment, leader: str, digits: Digits) -> list[str]:
    best = segment.rows[0]
    gap = next((row.vs_best for row in segment.rows if row.name == leader), None)
    against = [digits.signed(gap.delta), gap.verdict] if gap else ["", "best"]
    return [segment.value, f"{segment.size:,}", best.name, digits.plain(best.score), *against]


def unscored_segments(found: list[Segment]) -> list[str]:
    return notes.on_reasons(
        (segment.value, "not scored", segment.reason) for segment in found if not segment.rows
    )


def segment_board(board: Leaderboard, column: str, segment: Segment) -> Sheet:
    """The whole board within one segment."""
    digits, scored = digits_of(board), scored_rows(segment.rows)
    gaps = [row.vs_best for row in scored if row.vs_best]
    return Sheet(
        f"{column} = {segment.value}: {segment.size:,} rows",
        _standing_header(board),
        "Lrrrl",
        [_standing(row, digits) for row in scored],
        notes.on_ties(gaps) + notes.on_unclear(gaps),
    )


def tuning(row: BoardRow) -> Sheet:
    """All settings that a tuned row chose."""
    rows = [
        [str(fold), str(rank), shlex.quote(settings)]
        for fold, chosen in enumerate(row.chosen or [])
        for rank, settings in enumerate(chosen, 1)
    ]
    note = "Chosen within each fold's training rows, best first. Paste one after --models."
    return Sheet(f"Settings of {row.name}", ["fold", "#", "settings"], "rrL", rows, [note])
