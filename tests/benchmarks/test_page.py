"""report.html and its charts."""

import shutil

import numpy as np
import pandas as pd
import pytest
from boards import CLASSES, ODD_TEXT, board, data, out_of_fold, printed, row
from playwright.sync_api import sync_playwright
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_score, recall_score, roc_auc_score

import foldboard
from foldboard.benchmarks import records
from foldboard.benchmarks.reports import page
from foldboard.benchmarks.reports.charts import Axis, Intervals, Range
from foldboard.benchmarks.reports.page import predictions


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
