import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, mixed_table, read_json, run
from sklearn.metrics import roc_auc_score

from foldboard.benchmarks.writeup import standin
from foldboard import InputError, compare, predict

QUICK = {"target": "y", "models": "logistic", "folds": 2, "jobs": 1, "out": "run"}


def test_a_submitted_ensemble_is_reproduced_in_a_fresh_process(tmp_path):
    new = mixed_table(300, seed=1)
    ids = ["007", "0001_01", "9007199254740993", *map(str, range(297))]
    mixed_table().assign(Key=np.arange(400)).to_csv("train.csv", index=False)
    new.assign(Key=ids).drop(columns="y").to_csv("test.csv", index=False)
    Path("sample_submission.csv").write_text("Key,Chance\n007,0.5\n")
    done = run(
        "--data",
        tmp_path,
        "--models",
        "logistic",
        "xgboost",
        "--submit",
        "ensemble",
        "--out",
        "run",
    )
    assert done.returncode == 0, done.stderr

    submission = pd.read_csv("run/submission.csv", dtype={"Key": str})
    assert (list(submission.columns), submission["Key"].tolist()) == (["Key", "Chance"], ids)
    assert roc_auc_score(new["y"], submission["Chance"]) > 0.8
    assert list(Path("run/saved").glob("*/*.ubj"))

    shutil.rmtree("run/store")
    assert run("run", "test.csv", "--out", "again.csv", module="benchmarks.predict").returncode == 0
    assert Path("again.csv").read_bytes() == Path("run/submission.csv").read_bytes()

    # Other columns' order, fewer categories and a new one leave each row's prediction alone.
    red = new.assign(Key=ids)[new["colour"] == "red"].iloc[:, ::-1]
    scored = predict("run", pd.concat([red, red[:1].assign(colour="pink")]))
    np.testing.assert_allclose(scored["Chance"][:-1], submission["Chance"][red.index], atol=1e-7)


def test_labels_are_the_users_own_and_the_positive_must_be_named():
    table = mixed_table().assign(y=lambda t: np.where(t["y"], "Stayed", "Left"))
    with pytest.raises(InputError, match="--submit needs --positive"):
        compare(table, **QUICK, test=table, submit=True)
    result = compare(table, **QUICK, test=table, submit=True, positive="stayed", labels=True)
    assert (result.submission["y"] == table["y"]).mean() > 0.75


def test_the_write_ups_submission_is_the_mean_of_ten_seeds_ranks():
    result = compare(
        rows=900,
        models={"mlp": "mlp(epochs=3)"},
        variants="none",
        preset="writeup",
        folds=2,
        submit=True,
        jobs=1,
    )
    [member] = read_json(result.folder / "saved/manifest.json")["members"]
    assert [fit["seed"] for fit in member["fits"]] == [0, 5, 10, 15, 20, 25, 30, 42, 50, 52]
    assert result.submission["target"].mean() == pytest.approx(0.5)
    assert result.submission["id"].tolist() == standin.generate(900, test=True)["id"].tolist()


def test_a_plug_in_and_a_feature_function_travel_with_the_saved_model(plugins):
    table = mixed_table()
    options = QUICK | {
        "models": "mine.py:Good",
        "feature_function": lambda t: t[["size"]].abs().add_suffix("!"),
    }
    submitted = compare(table, **options, test=table, submit=True).submission
    plugins.unlink()
    pd.testing.assert_frame_equal(predict("run", table), submitted)
    next(Path("run/saved").glob("*/estimator.pkl")).write_text("x")
    with pytest.raises(InputError, match="missing or damaged"):
        predict("run", table)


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


@pytest.mark.parametrize("folder", ["format-1", "format-1-accents"])
def test_a_model_saved_in_format_1_still_predicts_the_same(folder):
    kept = ROOT / "tests" / folder
    expected = pd.read_csv(kept / "submission.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(predict(kept, kept / "test.csv"), expected, atol=1e-5)
