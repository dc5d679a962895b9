"""The tables and notes that a run prints."""

import io
import shlex

import pytest
from boards import (
    ODD_TEXT,
    SETTINGS,
    board,
    change,
    data,
    heading,
    printed,
    row,
    words,
)
from msgspec.structs import replace
from rich.console import Console

from foldboard.benchmarks import records
from foldboard.benchmarks.analysis import entries
from foldboard.benchmarks.reports import page, tables
from foldboard.benchmarks.reports.progress import Messages


@pytest.mark.parametrize(
    ("title", "higher", "score", "shown"),
    [
        ("AUC", True, 0.998123, "0.99812"),
        ("AUC", True, 1.0, "1.00000"),
        ("balanced accuracy", True, 0.71, "0.71000"),
        ("R²", True, -0.0123456, "-0.01235"),
        ("log loss", False, 0.0456789, "0.04568"),
        ("RMSE", False, 30123.456, "30,123"),
        ("RMSE", False, 4.56789, "4.5679"),
        ("RMSE", False, 0.00030123, "0.0003012"),
        ("RMSE", False, 3.0123e-9, "3.012e-09"),
        ("MAE", False, 3.0123e12, "3.012e+12"),
    ],
)
def test_a_board_of_any_metric_fits_80_columns_with_its_numbers_whole(title, higher, score, shown):
    step = abs(score) / (-100 if higher else 100)
    rows = [
        row("two-branch", score, 1234),
        row("logistic", score + step, 1, (step, step, "unclear")),
    ]
    changes = records.Changes(
        against="the last run", rows=[change("mlp", score + step, score, step)]
    )
    text = printed(board(rows, title=title, higher=higher, changes=changes))
    lines = text.splitlines()
    assert max(map(len, lines)) <= 80
    first = next(line.split() for line in lines if line.startswith("1 "))
    assert first[:3] == ["1", "two-branch", shown]
    assert first[-3:] == ["best", "1234", "s"]
    assert next(line.split() for line in lines if line.startswith("mlp"))[2] == shown
    assert (f"Lower {title} is better" in text) == (not higher)


def test_notes_are_short_and_no_row_is_known_by_its_name():
    weights = {"ensemble": 0.3, "b": 0.7, "c": 0.001}
    rows = [
        row("mix", blend="weighted", weights=weights, seconds=9),
        row("ensemble", gap=(-0.0001, 0.0002, "tied")),
        row("b", gap=(-0.004, 0.0123, "unclear"), seconds=2),
        row("c", gap=(-0.1, 0.01, "worse")),
        records.BoardRow(name="broken", status="failed", reason="no luck"),
        *(records.BoardRow(name=name, status="skipped", reason="too many rows") for name in "xyz"),
    ]
    sheet = tables.leaderboard(board(rows))
    assert [cells[5] for cells in sheet.rows] == ["best", "tied", "unclear", "worse", "failed"]
    assert sheet.notes == [
        "tied: the gap is within 0.001, too small to matter (--margin).",
        "unclear: the smallest gap that could have been seen is 0.012.",
        "Ensemble weights (cross-fitted): b 0.70, ensemble 0.30",
        "broken failed: no luck",
        "x, y, z skipped: too many rows",
    ]
    assert words(tables.as_text([sheet])).endswith(board(rows).recommendation.text)


def test_folds_in_time_order_show_their_range():
    rows = [replace(row("a", 0.63), fold_scores=[0.52, 0.75])]
    in_time = replace(SETTINGS, in_time_order=True)
    assert "0.52000 to 0.75000" in printed(board(rows, settings=in_time))
    assert "0.52000" not in printed(board(rows))


def test_changes_list_the_rows_that_moved_or_take_one_line():
    def since(*rows):
        changes = records.Changes(against="the last run", rows=list(rows))
        return tables.changes(board([row("a")], changes=changes))

    same = change("b", 0.8, 0.8, 0, "tied")
    sheet = since(change("a", 0.88, 0.9), same)
    assert sheet.rows == [["a", "0.88000", "0.90000", "+0.02000", "+0.01900 to +0.02100", "better"]]
    assert sheet.notes == ["Unchanged: b."]
    assert tables.as_text([since(same)]) == "No score has changed since the last run."


def test_segments_and_tuning_are_brief_in_the_terminal_and_whole_on_the_page():
    within = [row("b", 0.8), row("a", 0.7, gap=(-0.1, 0.01, "worse"))]
    segments = [records.Segment(value=f"site{i}", size=50, rows=within) for i in range(3)]
    segments.append(records.Segment(value="tiny", size=2, rows=[], reason="too few rows"))
    chosen = [["m(kind='x y', depth=3)", "m(depth=4)"], ["m(depth=5)"]]
    result = board([row("a", chosen=chosen)], by=records.Segments(column="site", segments=segments))
    text, html = printed(result), page.render(records.RunRecords(leaderboard=result), None)
    assert "site0 50 b 0.80000 -0.10000 worse" in words(text)
    assert "0.70000" not in text and html.count(">0.70000<") == 3
    assert all("tiny not scored: too few rows" in report for report in (text, html))
    pasted = next(line for line in text.splitlines() if "chose" in line)
    assert shlex.split(pasted)[-1] == chosen[0][0]
    assert "depth=5" not in text and "depth=4" in html and "depth=5" in html


def test_long_settings_can_be_pasted_with_their_line_breaks():
    settings = {"num_leaves": 31, "learning_rate": 0.031, "boosting": "gbdt", "lambda_l2": 0.785}
    text = printed(board([row("a", chosen=[[entries.spell("lightgbm", settings)]])]))
    (pasted,) = shlex.split(text.partition("chose")[2].partition("\n\n")[0])
    assert "\n" in pasted
    assert entries.parse_models(pasted)[0].model.settings == settings


@pytest.mark.parametrize(
    ("task", "label", "steps", "shown"),
    [
        ("binary", None, [0.1, 0.85], "10% to 85%"),
        ("multiclass", 2, [0.1, 0.85], "7: 10% to 85%"),
        ("regression", None, [120000.4, 0.5], "120,000 to 0.5"),
    ],
)
def test_a_rule_steps_in_rates_or_in_means(task, label, steps, shown):
    rule = records.FoundRule(
        fold=0,
        expression="a * b",
        family="",
        operation="product",
        columns=["a", "b"],
        weights=[1, 1],
        thresholds=[0.3],
        steps=[steps],
        label=label,
        folds=2,
    )
    found = records.Rules(rules=[rule], branches=[], summary=[rule], seconds=1, **heading(task))
    assert tables.rules(found).rows == [["a * b", "0.3", shown, "2 of 2"]]
    assert shown in page.render(records.RunRecords(rules=found), None)


def test_ablation_and_findings_show_rows_without_a_score():
    gap = {"delta": 1500.0, "ci_low": 1000.0, "ci_high": 2000.0}
    ablation = records.Ablation(
        rows=[
            records.AblationRow(model="m", group="size", verdict="helps", **gap),
            records.AblationRow(model="m", group="age", verdict="failed", reason="no luck"),
        ],
        ladder=[records.LadderStep(model="m", step="raw", score=30000.0, ci_low=0, ci_high=1)],
        **heading("regression", "RMSE", False),
    )
    unknown = records.Evidence(first="a", second="b", verdict="inconclusive", reason="it failed")
    finding = records.Finding(
        number=1, text="Nets win", claim="", verdict="inconclusive", comparisons=[unknown]
    )
    findings = records.Findings(margin=0.0002, findings=[finding], **heading())
    run = records.RunRecords(ablation=ablation, findings=findings)
    text, html = words(tables.as_text(tables.of_run(run))), page.render(run, None)
    assert "m size +1,500 +1,000 to +2,000 helps m age failed" in text
    assert "Right of zero, the group helps" in html
    for phrase in ("m without age failed: no luck", "a vs b: it failed", "30,000"):
        assert phrase in text and phrase in html


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [("ascii", r"gr\xf6\xdfe \u5927"), ("cp1252", r"größe \u5927"), ("utf-8", "größe 大")],
)
def test_a_terminal_of_any_encoding_shows_names_as_text(encoding, shown):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    result = board([row("大\x1b[2J")], title="R²", data=data(name=ODD_TEXT))
    tables.show([tables.leaderboard(result)], Console(file=stream, width=80))
    text = stream.buffer.getvalue().decode(encoding)
    assert f"<script>alert(1)</script> [red]$x$ {shown}" in words(text)
    assert r"\x1b[2J" in text


@pytest.mark.parametrize(
    ("task", "target"),
    [
        ("binary", "binary target y: 'yes' is positive (6.0%), 'no' negative"),
        ("multiclass", "multiclass target y: 3 classes, 'a' 33.3%, 'b:c' 33.3%, '7' 33.3%"),
        ("regression", "regression target y: mean 180,921"),
    ],
)
def test_the_account_names_the_task_on_standard_error(task, target, capsys):
    understood = data(task, notes=["a [red]note"], giveaways={"paid out": "it is the target"})
    Messages(quiet=True).account(understood, SETTINGS, task)
    Messages(quiet=False).account(understood, SETTINGS, task)
    output = capsys.readouterr()
    assert output.out == ""
    assert output.err.splitlines() == [
        "table: 1,000 rows, 2 folds, auto features",
        f"  {target}",
        "  number: size",
        "  left out: ticket (an id)",
        "  a [red]note",
        "Warning: paid out may give the answer away: it is the target.",
        "If so, add: --drop 'paid out'",
    ]
