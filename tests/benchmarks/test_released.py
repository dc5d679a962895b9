"""Folders that earlier releases wrote, kept in tests/released, open and predict as before."""

import platform
import shutil
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, mixed_table, read_json
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from foldboard import InputError, compare, predict
from foldboard.benchmarks.records import Ablation, Findings, Leaderboard, Rules, RunRecords
from foldboard.benchmarks.reports import page
from foldboard.benchmarks.saved import results

RELEASED = ROOT / "tests" / "released"
RUN = RELEASED / "format-2-ranks"


@pytest.mark.parametrize("folder", sorted(p.parent.name for p in RELEASED.glob("*/saved")))
def test_a_saved_model_predicts_what_it_submitted(folder):
    kept = RELEASED / folder
    expected = pd.read_csv(kept / "submission.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(predict(kept, kept / "test.csv"), expected, atol=1e-5)


def test_a_model_that_ranks_its_batch_refuses_a_single_row():
    with pytest.raises(InputError, match="cannot score one alone"):
        predict(RUN, pd.read_csv(RUN / "test.csv")[:1])


def test_every_result_file_opens_whole():
    records = RunRecords(
        leaderboard=results.read_record(RUN / "leaderboard.json", Leaderboard),
        rules=results.read_record(RUN / "rules.json", Rules),
        ablation=results.read_record(RUN / "ablation.json", Ablation),
        findings=results.read_record(RELEASED / "findings.json", Findings),
    )
    written = read_json(RUN / "leaderboard.json")
    assert [row.score for row in records.leaderboard.rows] == [r["auc"] for r in written["rows"]]
    assert len(records.ablation.rows) == len(read_json(RUN / "ablation.json")["rows"])
    assert "More epochs" in page.render(records, results.read_out_of_fold(RUN))


def test_an_old_run_can_be_compared_with_and_its_model_stays():
    shutil.copytree(RUN, "run")
    table = pd.read_csv(RUN / "train.csv", dtype=str)
    table["part"] = pd.read_parquet(RUN / "oof.parquet")["fold"]
    table.to_csv("train.csv", index=False)
    options = {"target": "y", "models": "lightgbm", "fold_column": "part", "jobs": 1}
    [change] = compare("train.csv", **options, against="run").changes.itertuples()
    before = next(r for r in read_json("run/leaderboard.json")["rows"] if "lightgbm" in r["name"])
    np.testing.assert_allclose(change.before, before["auc"])
    with pytest.raises(InputError, match="saved model of another table"):
        compare(table[:100], **options, out="run")


def submitted(model):
    """The rows that a run with this model scored."""
    table = mixed_table(200)[["size", "weight", "y"]]
    rows = table.drop(columns="y")[:5]
    compare(table, target="y", models=[model], test=rows, submit=True, folds=2, jobs=1, out="run")
    return rows


def test_bytecode_is_refused_under_another_python(monkeypatch):
    rows = submitted(make_pipeline(FunctionTransformer(lambda x: x * 2), LogisticRegression()))
    assert len(predict("run", rows)) == len(rows)
    monkeypatch.setattr(platform, "python_version", lambda: "3.99.0")
    with pytest.raises(InputError, match=r"holds a lambda.*this is 3\.99"):
        predict("run", rows)


def test_a_pickle_without_bytecode_scores_under_another_python(monkeypatch):
    rows = submitted(LogisticRegression())
    monkeypatch.setattr(platform, "python_version", lambda: "3.99.0")
    np.testing.assert_allclose(predict("run", rows)["y"], pd.read_csv("run/submission.csv")["y"])


def test_a_pickle_that_a_newer_library_cannot_load_names_its_own_version(monkeypatch):
    rows, saved_with = submitted(LogisticRegression()), metadata.version("scikit-learn")
    monkeypatch.setattr(metadata, "version", lambda _: "99")
    monkeypatch.setattr(LogisticRegression, "__setstate__", lambda self: None)
    with pytest.raises(InputError, match=f"saved with: .*scikit-learn=={saved_with}"):
        predict("run", rows)
