"""report.html: one self-contained page, drawn from a run's records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from foldboard.benchmarks.records import Leaderboard, RunRecords
from foldboard.benchmarks.reports import charts, tables, wording
from foldboard.benchmarks.reports.page import features, predictions, standings, training
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.reports.tables.board import (
    fold_scores,
    segment_board,
    tuning,
    unscored_segments,
)

Figure = Sheet | charts.Plot | charts.Intervals | charts.Confusion | charts.Graph


@dataclass(frozen=True)
class Section:
    title: str
    figures: Sequence[Figure]
    side_by_side: bool = False  # its sheets are narrow enough to share the page's width


def render(records: RunRecords, oof: pd.DataFrame | None) -> str:
    """The page of a run. `oof` is as oof.parquet; without it, predictions are not drawn."""
    board = records.leaderboard
    heading = board or records.findings or records.ablation or records.rules
    assert heading, "a page needs a result"
    sections = _board_sections(board, oof) if board else []
    if records.rules:
        sections.append(Section("Rules and branches", features.discovered(records.rules)))
    if records.ablation:
        sections.append(Section("Ablation", features.ablation(records.ablation)))
    if records.findings:
        sections.append(Section("The write-up's findings", [tables.findings(records.findings)]))
    template = _templates().get_template("report.html")
    return template.render(
        heading=heading,
        recommendation=board.recommendation if board else None,
        label=wording.data_label(heading),
        target=wording.target_summary(heading.data, heading.task),
        columns=wording.columns_by_kind(heading.data),
        left_out=wording.left_out(heading.data),
        warnings=wording.giveaway_warning(heading.data.giveaways),
        sections=[section for section in sections if section.figures],
    )


def as_html(sheets: list[Sheet]) -> str:
    """Sheets alone, for a notebook."""
    return _templates().get_template("sheets.html").render(sheets=sheets)


def _board_sections(board: Leaderboard, oof: pd.DataFrame | None) -> list[Section]:
    sheet = replace(tables.leaderboard(board), conclusion="")  # the page opens with it
    sections = [Section("Leaderboard", [sheet, *standings.overall(board)])]
    if board.changes and board.changes.rows:
        changes: list[Figure] = [tables.changes(board), *standings.changes(board)]
        sections.append(Section("Did the change help?", changes, side_by_side=True))
    if (folds := fold_scores(board)).rows:
        sections.append(Section("Folds", [standings.by_fold(board), folds], side_by_side=True))
    if board.by:
        sections.append(Section("Segments", _segment_boards(board), side_by_side=True))
    if oof is not None:
        sections.append(Section("Predictions", predictions.figures(board, oof)))
    sections.append(Section("Tuning", [tuning(row) for row in board.rows if row.chosen]))
    sections.append(Section("Training", training.learning_curves(board.rows)))
    return sections


def _segment_boards(board: Leaderboard) -> list[Sheet]:
    assert board.by
    column, segments = board.by.column, board.by.segments
    sheets = [segment_board(board, column, segment) for segment in segments if segment.rows]
    if reasons := unscored_segments(segments):
        sheets.append(Sheet("Segments without a score", [], "", [], reasons))
    return sheets


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("foldboard.benchmarks.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
