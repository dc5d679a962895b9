"""Changes between runs, segments, tuning and the suite."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TASKS, mixed_table, read_json, run
from sklearn.metrics import brier_score_loss, roc_auc_score

from foldboard import InputError, compare
from foldboard.benchmarks.records import SuiteResult, SuiteTable
from foldboard.benchmarks.suites.ranking import rank_rows

QUICK = {"target": "y", "models": "logistic", "features": "raw", "folds": 3, "jobs": 1}


def test_a_second_run_shows_each_models_paired_change():
    table = mixed_table(1000)
    first = compare(table, **QUICK, drop="size")
    assert first.changes.empty
    second = compare(table, **QUICK | {"models": "logistic(C=1)"})
    [change] = second.changes.itertuples()
    assert (change.before, change.verdict) == (first.leaderboard["auc"][0], "better")
    assert change.delta == pytest.approx(second.leaderboard["auc"][0] - change.before)
    assert compare(table, **QUICK | {"models": "logistic(C=1)"}).changes.empty


def test_against_takes_any_run_on_the_same_folds_and_says_why_not():
    table = mixed_table(task="multiclass")
    compare(table, **QUICK, out="base")
    assert compare(table, **QUICK, drop="size", against="base").changes["verdict"][0] == "worse"
    for options, reason in (({"seed": 1}, "another fold"), ({"rows": 300}, "scored 400 rows")):
        with pytest.raises(InputError, match=reason):
            compare(table, **QUICK | options, against="base")
    Path("base/leaderboard.json").write_text('{"format": 2, "rows": 3}')
    with pytest.raises(InputError, match="damaged"):
        compare(table, **QUICK, against="base")


def test_another_metric_retrains_nothing():
    compare(mixed_table(), **QUICK)
    result = compare(mixed_table(), **QUICK, metric="brier")
    folds = result.predictions.groupby("fold")
    expected = [brier_score_loss(fold["target"], fold["logistic"]) for _, fold in folds]
    [row] = read_json(result.folder / "leaderboard.json")["rows"]
    assert (result.board.jobs_trained, "auc" in row) == (0, False)
    np.testing.assert_allclose(row["fold_scores"], expected)


@pytest.mark.parametrize(("column", "count"), [("colour", 3), ("weight", 5), ("joined", 4)])
def test_segments_share_out_the_rows(column, count):
    table = mixed_table(900)
    result = compare(table, **QUICK, by=column)
    segments = {segment.value: segment for segment in result.board.by.segments}
    assert (len(segments), sum(segment.size for segment in segments.values())) == (count, 900)
    if column == "colour":
        folds = result.predictions[table["colour"] == "red"].groupby("fold")
        expected = np.mean([roc_auc_score(fold["target"], fold["logistic"]) for _, fold in folds])
        assert segments["red"].rows[0].score == pytest.approx(expected)


def test_ablation_says_whether_extra_rows_help():
    misleading = mixed_table(3000, seed=1).assign(y=lambda table: 1 - table["y"])
    result = compare(mixed_table(), **QUICK, extra=misleading, ablate=True)
    assert len(result.predictions) == 400
    assert result.ablation.set_index("group").loc["extra rows", "verdict"] == "hurts"


TUNABLE = """
from sklearn.tree import DecisionTreeClassifier

class Tree(DecisionTreeClassifier):
    search_space = {"min_samples_leaf": [1, 2, 20, 30, 40, 60]}
"""


def test_tuning_mends_a_bad_default_and_its_choice_can_be_pasted_back():
    Path("tree.py").write_text(TUNABLE)
    table, options = mixed_table(900), QUICK | {"models": "tree.py:Tree", "variants": "none"}
    result = compare(table, **options, tune=6)
    tuned, default = result.board.rows
    assert (tuned.name, default.vs_best.verdict) == ("Tree+tuned", "worse")
    assert compare(table, **options, tune=6).board.jobs_trained == 0

    chosen = compare(table, **options | {"models": tuned.chosen[0]}).predictions
    first = chosen["fold"] == 0
    pasted = chosen.drop(columns=["fold", "target"]).mean(axis="columns")
    np.testing.assert_allclose(pasted[first], result.predictions["Tree+tuned"][first])


def test_a_setting_typed_under_an_alias_stays_fixed_and_the_others_are_tuned():
    models = ["trees=lightgbm(subsample=0.7, n_estimators=20)", "logistic(C=1)"]
    result = compare(mixed_table(300), **QUICK | {"models": models}, variants="none", tune=3)
    rows = {row.name: row for row in result.board.rows}
    chosen = rows["trees+tuned"].chosen[0]
    assert sum("num_leaves" in trial for trial in chosen) >= 2
    assert all("subsample=0.7" in trial and "bagging_fraction" not in trial for trial in chosen)
    assert rows["logistic(C=1)+tuned"].status == "skipped"


def test_a_tuned_row_whose_trials_all_fail_is_not_passed_off_as_tuned():
    Path("tree.py").write_text(TUNABLE.replace("1, 2, 20, 30, 40, 60", "-1, -2"))
    result = compare(mixed_table(300), **QUICK | {"models": "tree.py:Tree"}, tune=2)
    [problem] = result.problems
    assert "Tree+tuned" in problem
    assert "min_samples_leaf" in problem


@pytest.mark.parametrize("model", ["lightgbm", "gaussian-process"])
def test_a_tuned_row_on_random_labels_covers_chance(model):
    table = mixed_table(300).assign(y=np.random.default_rng(3).integers(0, 2, 300))
    rows = compare(table, **QUICK | {"models": model}, tune=8).leaderboard.set_index("name")
    assert rows.loc[f"{model}+tuned", "ci_low"] < 0.5 < rows.loc[f"{model}+tuned", "ci_high"]


@pytest.mark.parametrize("task", TASKS)
def test_no_row_sees_the_labels_of_the_fold_that_it_predicts(task):
    table = mixed_table(450, task=task).assign(part=np.arange(450) // 225)
    table["shop"] = [f"shop {n}" for n in np.random.default_rng(0).integers(0, 40, 450)]
    first = table["part"] == 0
    shuffled = table.copy()
    shuffled.loc[first, "y"] = np.random.default_rng(0).permutation(table.loc[first, "y"])
    options = {"target": "y", "fold_column": "part", "test": table[:100], "variants": "pseudo"}
    tuned = ["logistic", "lightgbm-expanded(rounds=20)", "gaussian-process(steps=5)"]
    for more in ({}, {"models": tuned, "tune": 3, "variants": "none"}):
        results = [compare(each, **options | more) for each in (table, shuffled)]
        assert results[0].problems == []
        ours, theirs = (r.predictions[first].drop(columns="target") for r in results)
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True, check_like=True)


def test_a_suite_ranks_rows_over_its_tables_resumes_and_takes_published_figures():
    for task in TASKS:
        mixed_table(task=task).to_csv(f"{task}.csv", index=False)
    Path("list.csv").write_text("name,target,credit\n" + "".join(f"{t},y,us\n" for t in TASKS))
    Path("theirs.csv").write_text("table,method,error\nbinary,oracle,0.01\n")
    line = ("list.csv", "--models", "logistic", "lightgbm(rounds=2)", "--variants", "none")
    line += ("--published", "theirs.csv", "--folds", 2, "--out", "suite")
    done = run(*line, module="benchmarks.suite")
    assert done.returncode == 0, done.stderr
    suite = read_json("suite/suite.json")
    assert [(row["name"], row["tables"], row["wins"]) for row in suite["rows"]] == [
        ("logistic", 3, 2),
        ("lightgbm(rounds=2)", 3, 0),
        ("oracle", 1, 1),
    ]
    auc = read_json("suite/binary/leaderboard.json")["rows"][0]["auc"]
    assert suite["tables"][0]["results"][0]["error"] == pytest.approx(1 - auc)

    Path("list.toml").write_text("[binary]\ntarget = 'y'\n[bad]\nfile = 'binary.csv'\ntarget = 'z'")
    again = run("list.toml", *line[1:], module="benchmarks.suite")
    assert (again.returncode, "no column 'z'" in again.stdout) == (1, True)
    assert read_json("suite/binary/leaderboard.json")["jobs_trained"] == 0


def test_a_suites_verdict_needs_a_gap_that_holds_across_tables():
    rng = np.random.default_rng(0)
    tables = []
    for number, scale in enumerate(rng.lognormal(0, 3, 14)):
        errors = scale * rng.lognormal([0, 0, 0.2], 0.05)
        results = [
            SuiteResult(name=n, error=e, seconds=1) for n, e in zip("abc", errors, strict=True)
        ]
        facts = {"task": "binary", "metric": "auc", "rows": 1, "folds": 2, "wall_seconds": 1}
        tables.append(SuiteTable(name=str(number), results=results, **facts))
    assert [row.verdict for row in rank_rows(tables)] == ["best", "unclear", "worse"]
