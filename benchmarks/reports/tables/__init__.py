"""Result records as sheets."""

from foldboard.benchmarks.records import RunRecords
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.reports.tables.board import changes, leaderboard, segments
from foldboard.benchmarks.reports.tables.features import ablation, ladder, rules
from foldboard.benchmarks.reports.tables.writeup import findings
from foldboard.benchmarks.reports.terminal import as_text, show
from foldboard.benchmarks.reports.wording import data_label

__all__ = [
    "Sheet",
    "ablation",
    "as_text",
    "changes",
    "data_label",
    "findings",
    "ladder",
    "leaderboard",
    "of_run",
    "rules",
    "segments",
    "show",
]


def of_run(records: RunRecords) -> list[Sheet]:
    """The sheets that a run prints; the page has more."""
    sheets = []
    if board := records.leaderboard:
        sheets.append(leaderboard(board))
        if board.changes and board.changes.rows:
            sheets.append(changes(board))
        if board.by:
            sheets.append(segments(board))
    if records.rules and records.rules.summary:
        sheets.append(rules(records.rules))
    if records.ablation and records.ablation.rows:
        sheets.append(ablation(records.ablation))
    if records.ablation and records.ablation.ladder:
        sheets.append(ladder(records.ablation))
    if records.findings:
        sheets.append(findings(records.findings))
    return sheets
