"""The terminal, the recommendation and the page, from records made by hand."""

import io
import shlex
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from playwright.sync_api import sync_playwright
from rich.console import Console
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_score, recall_score, roc_auc_score

import foldboard
from foldboard.benchmarks import records
from foldboard.benchmarks.analysis import entries
from foldboard.benchmarks.reports import page, tables
from foldboard.benchmarks.reports.charts import Axis, Intervals, Range
from foldboard.benchmarks.reports.page import predictions
from foldboard.benchmarks.reports.progress import Messages
from foldboard.benchmarks.reports.recommendation import recommend

SETTINGS = records.RunSettings(
    features="auto", preset="default", seed=0, seeds=1, folds=2, split="2 folds"
)
CLASSES = {"binary": ["no", "yes"], "multiclass": ["a", "b:c", "7"], "regression": []}
ODD_TEXT = "<script>alert(1)</script> [red]$x$ größe 大"


def data(task="binary", **fields):
    classes = fields.pop("classes", CLASSES[task])
    plain = records.Data(
        name="table",
        stand_in=False,
        rows=1000,
        target="y",
        classes=classes,
        class_rows=[940, 60] if task == "binary" else [100] * len(classes),
        mean=180921.2 if task == "regression" else None,
        kinds={"size": "number"},
        left_out={"ticket": "an id"},
        giveaways={},
    )
    return replace(plain, **fields)


def heading(task="binary", title="AUC", higher=True, **fields):
    plain = {"data": data(task), "settings": SETTINGS, "versions": {"numpy": "2"}, "setup": ""}
    metric = {"metric": title.lower(), "metric_title": title, "higher_is_better": higher}
    return {"task": task} | metric | plain | fields


def difference(delta, half, verdict):
    ends = {"ci_low": delta - half, "ci_high": delta + half}
    return {"delta": delta, "detectable": half, "margin": 0.001, "verdict": verdict} | ends


def row(name, score=0.9, seconds=1.0, gap=None, **fields):
    """`gap` is (delta, half of the interval, verdict), against the best."""
    return records.BoardRow(
        name=name,
        status="ok",
        score=score,
        ci_low=score - abs(score) / 50,
        ci_high=score + abs(score) / 50,
        fold_scores=[score * 0.99, score * 1.01],
        seconds=seconds,
        vs_best=gap and records.Comparison(name=name, against="", **difference(*gap)),
        **fields,
    )


def board(rows, **fields):
    fields = (
        heading(**{k: fields.pop(k) for k in ("task", "title", "higher") if k in fields}) | fields
    )
    advice = recommend(rows, fields["metric_title"], fields["higher_is_better"])
    return records.Leaderboard(rows=rows, comparisons=[], recommendation=advice, **fields)


def change(name, before, after, half=0.001, verdict="better"):
    gap = difference(after - before, half, verdict)
    return records.Change(name=name, before=before, after=after, **gap)


def printed(leaderboard):
    return tables.as_text(tables.of_run(records.RunRecords(leaderboard=leaderboard)))


def words(text):
    return " ".join(text.split())


def out_of_fold(task, rows=2000, classes=None):
    """Predictions of a row called `model`, with a first tenth that was never scored."""
    rng = np.random.default_rng(0)
    if task == "regression":
        predicted = rng.lognormal(12, 0.4, rows)
        columns = {"target": predicted * rng.lognormal(0, 0.1, rows), "model": predicted}
    elif task == "binary":
        chances = rng.beta(1, 4, rows)
        columns = {"target": (rng.random(rows) < chances).astype(int), "model": chances}
    else:
        classes = classes or CLASSES[task]
        chances = rng.dirichlet(np.full(len(classes), 0.3), rows)
        labels = (chances.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
        columns = {f"model:{label}": chances[:, i] for i, label in enumerate(classes)}
        columns["target"] = np.array(classes)[labels]
    oof = pd.DataFrame({"fold": pd.array(np.arange(rows) % 2, "Int64")} | columns)
    oof.loc[: rows // 10, oof.columns != "target"] = None
    return oof


# The terminal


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


# The recommendation


@pytest.mark.parametrize("higher", [True, False])
def test_recommends_the_cheapest_row_that_is_not_worse(higher):
    sign = -1 if higher else 1
    rows = [
        row("slow", seconds=60),
        row("close", seconds=20, gap=(sign * 0.0001, 0.0001, "tied")),
        row("quick", seconds=2, gap=(sign * 0.01, 0.04, "unclear")),
        row("poor", seconds=0.1, gap=(sign * 0.2, 0.04, "worse")),
        records.BoardRow(name="broken", status="failed", seconds=0.0),
    ]
    advice = recommend(rows, "score", higher)
    assert (advice.best, advice.cheapest) == ("slow", "quick")
    assert advice.gives_up_at_most == pytest.approx(0.05)
    assert "cannot tell" in advice.text and "as much as 0.05" in advice.text
    assert "quick with --submit recommended" in advice.text
    assert "close ties with it" in recommend(rows[:2], "score", higher).text
    alone = recommend([rows[0], rows[3]], "score", higher)
    assert (alone.cheapest, alone.gives_up_at_most) == ("slow", 0)
    assert recommend(rows[4:], "score", higher) is None


def test_recommends_a_row_that_can_be_refitted_if_any_is_not_worse():
    tied = partial(row, gap=(-0.0001, 0.0001, "tied"))
    rows = [
        row("theirs", seconds=None),
        tied("ranks", seconds=1, blend="rank"),
        tied("mix", seconds=2, blend="weighted", weights={"theirs": 0.9, "ours": 0.1}),
    ]
    advice = recommend([*rows, tied("ours", seconds=5)], "AUC", True)
    assert (advice.best, advice.cheapest) == ("theirs", "ours")
    advice = recommend([*rows, row("ours", gap=(-0.1, 0.01, "worse"))], "AUC", True)
    assert advice.cheapest == "theirs"
    assert "--submit ours" in advice.text and "recommended" not in advice.text


@pytest.mark.parametrize("verdict", ["better", "unclear", "worse"])
def test_says_when_a_board_is_at_chance(verdict):
    vs_chance = records.Difference(**difference(0.02, 0.01, verdict))
    advice = recommend([row("a", 0.52)], "AUC", True, vs_chance=vs_chance)
    assert ("No row is clearly better" in advice.text) == (verdict != "better")


# The page


def charts_of(result, oof):
    return {chart.title: chart for chart in predictions.figures(result, oof)}


def series_of(chart):
    return {series.name: series for series in chart.series if series.style != "guide"}


def test_binary_charts_agree_with_scikit_learn_and_skip_a_row_of_ranks():
    oof = out_of_fold("binary").assign(ranks=lambda oof: oof["model"].rank(pct=True))
    charts = charts_of(board([row("ranks", blend="rank"), row("model", threshold=0.31)]), oof)
    labels, chances = oof.dropna()["target"], oof.dropna()["model"]

    chart = charts["Precision and recall of model, by threshold"]
    precision, recall = (f(labels, chances > 0.31) for f in (precision_score, recall_score))
    assert f"precision is {precision:.1%} and recall {recall:.1%}" in chart.caption
    observed, predicted = calibration_curve(labels, chances, n_bins=10, strategy="quantile")
    line = series_of(charts["Calibration of model"])[""]
    np.testing.assert_allclose([line.x, line.y], [predicted, observed])
    assert series_of(charts["Predictions of model, by class"])["positive rows"].y[::2].sum() == (
        labels.sum()
    )
    curve = series_of(charts["ROC curves"])["ranks"]
    area = -np.trapezoid(curve.y, curve.x)
    assert area == pytest.approx(roc_auc_score(labels, chances), abs=0.002)


def test_the_confusion_matrix_agrees_with_scikit_learn():
    oof, classes = out_of_fold("multiclass"), CLASSES["multiclass"]
    chart = charts_of(board([row("model")], task="multiclass"), oof)["Confusion matrix of model"]
    scored = oof.dropna()
    likeliest = scored.filter(like="model:").idxmax(axis=1).str.removeprefix("model:")
    expected = confusion_matrix(scored["target"], likeliest, labels=classes)
    np.testing.assert_array_equal(chart.counts, expected)


def test_residuals_are_actual_minus_predicted():
    oof = out_of_fold("regression").assign(target=lambda oof: oof["model"] + 500)
    charts = charts_of(board([row("model")], task="regression"), oof)
    np.testing.assert_allclose(series_of(charts["Residuals of model"])["median"].y, 500)
    assert "90% within 500." in charts["How far model is off"].caption


@pytest.mark.parametrize(
    ("task", "classes"), [("binary", 2), ("regression", 0), ("multiclass", 20), ("multiclass", 60)]
)
def test_the_page_opens_with_the_answer_and_stays_small(task, classes):
    names = [f"class {i}" for i in range(classes)]
    result = board([row("model")], task=task, data=data(task, classes=names, notes=["a note"]))
    html = page.render(records.RunRecords(leaderboard=result), out_of_fold(task, 50_000, names))
    order = [result.recommendation.text, f"({task})", "ticket (an id)", "a note", "Leaderboard on"]
    places = [html.index(phrase) for phrase in order]
    assert places == sorted(places)
    assert "0.89100" in html  # the first fold's score
    assert len(html) < 100_000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", CLASSES)
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_constant_predictions_and_perfect_scores_can_be_drawn(task, value):
    oof = out_of_fold(task, 20)
    oof[[name for name in oof if name.startswith("model")]] = value
    rows = [row("model", value), row("model", value, gap=(0, 0, "tied"))]
    result = board(rows, task=task, higher=bool(value))
    html = page.render(records.RunRecords(leaderboard=result), oof)
    assert "Predictions" in html and "nan" not in html


def test_a_board_where_nothing_ran_says_why():
    result = board([records.BoardRow(name="a", status="failed", reason="no luck")])
    html = page.render(records.RunRecords(leaderboard=result), out_of_fold("binary"))
    assert "a failed: no luck" in html and "a failed: no luck" in printed(result)


@pytest.mark.parametrize("far", [-100, 100])
def test_one_far_row_does_not_squeeze_the_others(far):
    ranges = [Range("", value, value - 1, value + 1, "") for value in (0, 1, far)]
    axis = Intervals("", "", ranges).axis
    assert -2 < axis.low < -1 and 2 < axis.high < 3


def test_ticks_are_round_and_short():
    def ticks(axis):
        return [text for _, text in axis.ticks]

    assert ticks(Axis("", 0, 1)) == ["0", "0.2", "0.4", "0.6", "0.8", "1"]
    assert ticks(Axis("", 50_000, 450_000)) == ["100k", "200k", "300k", "400k"]
    assert ticks(Axis("", -0.1, 1.1, whole=True)) == ["0", "1"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_the_report_opens_offline_in_a_browser_and_names_stay_text(tmp_path):
    rng = np.random.default_rng(0)
    names = ["<script>alert(1)</script>", "[red]$x$", "c", "d"]
    table = pd.DataFrame(rng.normal(size=(3000, 4)), columns=names)
    table["y"] = table[names[0]] * table[names[1]] > 0.3
    models = ["logistic", "lightgbm"]
    result = foldboard.compare(table, target="y", models=models, folds=2, ablate=True)
    assert names[1] in repr(result)
    assert "&lt;script&gt;" in result._repr_html_()
    expected = {(result.folder / "report.html").resolve(): f"`{names[0]}` * `{names[1]}`"}

    classes = [f"{ODD_TEXT} {i}" for i in range(20)]
    for task in ("multiclass", "regression"):
        by_hand = board([row("model")], task=task, data=data(task, classes=classes, name=ODD_TEXT))
        run = records.RunRecords(leaderboard=by_hand)
        file = tmp_path / f"{task}.html"
        file.write_text(page.render(run, out_of_fold(task, classes=classes)), encoding="utf-8")
        expected[file] = ODD_TEXT

    problems = []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            tab.on(event, lambda problem: problems.append(problem))
        tab.context.set_offline(True)
        for file, text in expected.items():
            tab.goto(file.as_uri())
            assert text in tab.inner_text("body")
            assert tab.locator("polyline").count() > 4
            for width in (1280, 375):
                tab.set_viewport_size({"width": width, "height": 800})
                assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert problems == []
