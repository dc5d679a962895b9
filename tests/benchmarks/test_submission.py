"""Submissions and saved models."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TASKS, mixed_table, read_json, run
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from foldboard import InputError, compare, load, predict
from foldboard.benchmarks.writeup import standin

pytestmark = pytest.mark.filterwarnings("ignore:The table to score")

QUICK = {"target": "y", "models": "logistic", "folds": 2, "jobs": 1, "out": "run"}
TWO = ["logistic", "lightgbm(rounds=20)"]


def test_a_submitted_ensemble_is_reproduced_in_a_fresh_process(tmp_path):
    new = mixed_table(300, seed=1)
    ids = ["007", "0001_01", "9007199254740993", *map(str, range(297))]
    mixed_table().assign(Key=np.arange(400)).to_csv("train.csv", index=False)
    new.assign(Key=ids).drop(columns="y").to_csv("test.csv", index=False)
    Path("sample_submission.csv").write_text("Key,Chance\n007,0.5\n")
    models = ("--models", "logistic", "xgboost")
    done = run("--data", tmp_path, *models, "--submit", "ensemble", "--out", "run")
    assert done.returncode == 0, done.stderr

    submission = pd.read_csv("run/submission.csv", dtype={"Key": str})
    assert (list(submission.columns), submission["Key"].tolist()) == (["Key", "Chance"], ids)
    assert roc_auc_score(new["y"], submission["Chance"]) > 0.8

    shutil.rmtree("run/store")
    script = Path(sys.executable).with_name("foldboard")
    subprocess.run([script, "predict", "run", "test.csv", "--out", "again.csv"], check=True)
    assert Path("again.csv").read_bytes() == Path("run/submission.csv").read_bytes()

    # Other columns' order, fewer categories and a new one leave each row's prediction alone.
    red = new.assign(Key=ids)[new["colour"] == "red"].iloc[:, ::-1]
    scored = predict("run", pd.concat([red, red[:1].assign(colour="pink")]))
    np.testing.assert_allclose(scored["Chance"][:-1], submission["Chance"][red.index], atol=1e-7)


def by_names():
    columns = (OneHotEncoder(handle_unknown="ignore"), ["colour"]), ("passthrough", ["size"])
    return make_pipeline(make_column_transformer(*columns), LogisticRegression())


SAVED_ROWS = {
    "every model": {"models": "all", "submit": "rank-average"},
    "ensemble": {"models": TWO, "submit": "ensemble"},
    "student": {"models": "logistic+pseudo"},
    "tuned": {"tune": 3, "submit": "logistic+tuned"},
    "write-up": {"models": "lightgbm(rounds=20)", "preset": "writeup"},
    "pipeline": {"models": by_names()},
    "function": {"feature_function": lambda t: t[["size"]].abs().add_suffix("!")},
    "multiclass": {"task": "multiclass", "models": TWO, "submit": "ensemble"},
    "regression": {"task": "regression", "models": TWO, "submit": "ensemble", "metric": "rmsle"},
}


@pytest.mark.parametrize("kind", SAVED_ROWS)
def test_a_row_scores_the_same_alone_in_any_batch_and_in_any_order(kind):
    options = QUICK | {"submit": True, "jobs": None} | SAVED_ROWS[kind]
    rows = mixed_table(40, seed=1).drop(columns="y")
    result = compare(mixed_table(300, task=options.get("task", "binary")), test=rows, **options)
    model, submitted = load("run"), result.submission.iloc[:, 1:]
    assert submitted.nunique().min() > 10

    @settings(max_examples=12)
    @given(st.lists(st.integers(0, 39), min_size=1, max_size=15))
    def check(batch):
        scored = model.predict(rows.iloc[batch]).iloc[:, 1:]
        pd.testing.assert_frame_equal(scored, submitted.iloc[batch], atol=1e-5)
        alone = model.predict(rows.iloc[batch[0]]).iloc[0, 1:]
        np.testing.assert_allclose(alone.astype(float), submitted.iloc[batch[0]], atol=1e-5)

    check()
    with ThreadPoolExecutor(4) as threads:
        singles = list(threads.map(lambda i: model.predict(rows.iloc[[i]]), range(40)))
    pd.testing.assert_frame_equal(pd.concat(singles).iloc[:, 1:], submitted, atol=1e-5)


def test_a_table_that_is_scored_in_threads_keeps_each_rows_score_and_place():
    compare(mixed_table(), **QUICK | {"models": [*TWO, "gaussian-process"]}, submit="ensemble")
    model, rows = load("run"), mixed_table(50, seed=1)
    drawn = np.random.default_rng(0).integers(0, 50, 25_000)
    scores, expected = model.predict(rows.iloc[drawn]), model.predict(rows).iloc[drawn]
    pd.testing.assert_frame_equal(scores.iloc[:, 1:], expected.iloc[:, 1:], atol=1e-9)


def test_loading_trees_imports_no_tensorflow_and_leaves_the_environment_alone():
    compare(mixed_table(), **QUICK | {"models": "lightgbm(rounds=5)"}, submit=True)
    mixed_table(5).to_csv("rows.csv", index=False)
    script = (
        "import os, sys; before = dict(os.environ), list(sys.path)\n"
        "import foldboard; scores = foldboard.load('run').predict('rows.csv')\n"
        "print(len(scores), 'tensorflow' in sys.modules, before == (dict(os.environ), sys.path))"
    )
    clean = {"PATH": os.environ["PATH"]}
    shown = subprocess.check_output([sys.executable, "-c", script], text=True, env=clean)
    assert shown == "5 False True\n"


def test_a_bare_submit_never_takes_a_row_of_ranks():
    for seed in range(10):
        result = compare(
            mixed_table(120, seed), **QUICK | {"models": TWO, "out": None}, submit=True
        )
        if result.leaderboard["name"][0] == "rank-average":
            break
    assert result.leaderboard["name"][0] == "rank-average"
    assert load(result.folder).manifest.name == result.leaderboard["name"][1]


def test_the_recommended_row_can_be_submitted():
    result = compare(mixed_table(), **QUICK | {"models": TWO}, submit="recommended")
    assert load("run").manifest.name == result.recommendation.cheapest


def test_scores_come_back_under_the_callers_index_and_blank_rows_get_one():
    table = mixed_table().sample(frac=1, random_state=0)
    result = compare(table, **QUICK, submit=True)
    table["p"], table["oof"] = predict("run", table)["y"], result.predictions["logistic"]
    assert min(roc_auc_score(table["y"], table[name]) for name in ("p", "oof")) > 0.8

    rows = mixed_table(6).drop(columns="y").astype(object)
    rows.iloc[3] = None
    rows.to_csv("rows.csv", index=False)
    assert predict("run", "rows.csv")["row"].tolist() == list(range(6))


def test_a_column_that_was_left_out_is_not_demanded():
    table = mixed_table()
    compare(table.assign(id=np.arange(400), same=1), **QUICK, submit=True)
    assert len(predict("run", table[:3].to_dict("records"))) == 3
    with pytest.raises(InputError, match="no column 'size'"):
        predict("run", table.drop(columns="size"))


def test_a_sample_of_the_rows_is_compared_and_all_of_them_are_refitted():
    table = mixed_table(1000)
    sampled = compare(table, **QUICK, rows=100, test=table, submit=True)
    whole = compare(table, **QUICK | {"out": "whole"}, test=table, submit=True)
    assert len(sampled.predictions) == 100
    pd.testing.assert_frame_equal(sampled.submission, whole.submission)


def test_labels_are_the_users_own_and_the_positive_must_be_named():
    table = mixed_table().assign(y=lambda t: np.where(t["y"], "Stayed", "Left"))
    with pytest.raises(InputError, match="--submit needs --positive"):
        compare(table, **QUICK, test=table, submit=True)
    result = compare(table, **QUICK, test=table, submit=True, labels=True)
    assert (result.submission["y"] == table["y"]).mean() > 0.75
    with pytest.raises(InputError, match="needs --positive"):
        predict("run", table, labels=False)
    result = compare(table, **QUICK, test=table, submit=True, positive="stayed")
    assert roc_auc_score(table["y"] == "Stayed", result.submission["y"]) > 0.8


def test_a_threshold_for_a_rare_class_travels_with_the_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    table = pd.DataFrame({"x": x, "y": (rng.logistic(size=6000) < x - 3.2).astype(int)})
    compare(table[:3000], **QUICK, metric="f1", submit=True)
    labels, scores = (predict("run", table[3000:], labels=each)["y"] for each in (None, False))
    truth = table["y"][3000:]
    assert f1_score(truth, labels.astype(int)) > 0.15 + f1_score(truth, scores > 0.5)


@pytest.mark.parametrize(
    ("task", "sample", "metric", "header", "pattern"),
    [
        ("binary", "id,p\n1,0\n2,1\n", None, "id,p", r"[01]"),
        ("binary", "id,p\n1,0\n2,0\n", None, "id,p", r"0\.\d+"),
        ("binary", "id,p\n1,0\n2,0\n", "accuracy", "id,p", r"[01]"),
        ("binary", "id,p\n1,0.2\n2,0.7\n", "accuracy", "id,p", r"0\.\d+"),
        ("multiclass", "id,y\n1,low\n", None, "id,y", r"low|mid|Top"),
        ("multiclass", "id,y\n1,low mid Top\n", "map@3", "id,y", r"\w+ \w+ \w+"),
        ("multiclass", "id,y_Top,y_low,y_mid\n1,1,0,0\n", None, "id,y_Top,y_low,y_mid", r"0\.\d+"),
        ("regression", "id,y\n1,7\n", "mae", "id,y", r"\d+\.\d+"),
    ],
)
def test_a_submission_takes_the_samples_form(tmp_path, task, sample, metric, header, pattern):
    table = mixed_table(task=task).assign(id=np.arange(400))
    table.to_csv("train.csv", index=False)
    table.drop(columns="y").to_csv("test.csv", index=False)
    Path("sample_submission.csv").write_text(sample)
    submitted = compare(tmp_path, **QUICK, metric=metric, submit=True).submission
    assert ",".join(submitted.columns) == header
    assert submitted.iloc[:20, 1].astype(str).str.fullmatch(pattern).all()
    pd.testing.assert_frame_equal(predict("run", "test.csv"), submitted)
    if "y_Top" in header:
        assert roc_auc_score(table["y"] == "Top", submitted["y_Top"]) > 0.8


def test_a_sample_of_true_or_false_asks_for_labels(tmp_path):
    table = mixed_table().assign(id=np.arange(400), y=lambda t: t["y"] == 1)
    table.to_csv("train.csv", index=False)
    table.drop(columns="y").to_csv("test.csv", index=False)
    Path("sample_submission.csv").write_text("id,y\n0,False\n1,False\n")
    assert set(compare(tmp_path, **QUICK, submit=True).submission["y"]) == {"True", "False"}
    assert compare(tmp_path, **QUICK, submit=True, labels=False).submission["y"].nunique() > 100


def test_the_write_ups_submission_is_the_mean_of_ten_seeds_ranks():
    options = {"models": {"net": "mlp(epochs=3)"}, "variants": "none", "preset": "writeup"}
    result = compare(rows=900, **options, folds=2, submit=True, jobs=1)
    [member] = read_json(result.folder / "saved/manifest.json")["members"]
    assert [fit["seed"] for fit in member["fits"]] == [0, 5, 10, 15, 20, 25, 30, 42, 50, 52]
    assert result.submission["target"].mean() == pytest.approx(0.5)
    test = standin.generate(900, test=True)
    assert result.submission["id"].tolist() == test["id"].tolist()
    alone = predict(result.folder, test[5:6])["target"].item()
    assert alone == pytest.approx(result.submission["target"][5], abs=1e-3)


def test_a_plug_in_and_a_feature_function_travel_with_the_saved_model(plugins):
    table = mixed_table()
    options = QUICK | {"models": "mine.py:Good"} | SAVED_ROWS["function"]
    submitted = compare(table, **options, test=table, submit=True).submission
    plugins.unlink()
    pd.testing.assert_frame_equal(predict("run", table), submitted)
    next(Path("run/saved").glob("*/estimator.pkl")).write_text("x")
    with pytest.raises(InputError, match="missing or damaged"):
        predict("run", table)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"weight": 1.0', '"weight": 0'), ('"1"', '"7"'), ('"members"', '"x"'), ("{", "")],
)
def test_an_edited_manifest_gets_one_clear_line(old, new):
    compare(mixed_table(), **QUICK, submit=True)
    manifest = Path("run/saved/manifest.json")
    manifest.write_text(manifest.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match="damaged"):
        load("run")


def test_new_rows_may_encode_accents_and_spaces_another_way():
    rng = np.random.default_rng(0)
    city = rng.integers(0, 3, 300)
    table = pd.DataFrame(
        {
            "city": np.array(["Li\xe8ge", "La Paz", "Oslo"])[city],
            "size": rng.normal(size=300),
            "y": rng.random(300) < np.array([0.1, 0.9, 0.5])[city],
        }
    )
    submitted = compare(table, **QUICK, test=table, submit=True).submission
    retyped = table.replace({"Li\xe8ge": "Lie\u0300ge", "La Paz": "La\xa0Paz"})
    pd.testing.assert_frame_equal(predict("run", retyped), submitted)


@pytest.mark.parametrize("task", TASKS[1:])
def test_a_plug_in_does_every_task(task):
    name = "Regressor" if task == "regression" else "Classifier"
    table = mixed_table(task=task)
    models = f"sklearn.neighbors:KNeighbors{name}(n_neighbors=15)"
    result = compare(table, **QUICK | {"models": models}, test=table, submit=True)
    assert result.problems == []
    pd.testing.assert_frame_equal(predict("run", table), result.submission)
