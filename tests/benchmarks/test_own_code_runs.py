"""Users' Pipelines, features and search spaces, through `compare` and a saved model."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

import foldboard

QUICK = {"target": "y", "features": "raw", "folds": 2, "jobs": 1, "out": "run", "quiet": True}
OWN = """
import pandas as pd
from scipy.stats import loguniform
from sklearn.linear_model import LogisticRegression

class Model(LogisticRegression):
    search_space = {"C": loguniform(1e-3, 10)}

    def predict_proba(self, x):
        import own_helper
        return own_helper.same(super().predict_proba(x))

class ColourMeans:
    def fit(self, table, labels):
        self.means = labels.groupby(table["colour"]).mean()

    def transform(self, table):
        return pd.DataFrame({"colour mean": table["colour"].map(self.means)})
"""


def by_name(final):
    encode = make_column_transformer(
        (OneHotEncoder(categories=[["Red", "Green", "Dark, Blue"]]), ["colour"]),
        (StandardScaler(), ["size"]),
    )
    return make_pipeline(encode, final)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_pipeline_gives_scikit_learns_predictions_on_the_same_folds(task):
    table = mixed_table()
    table["colour"] = table["colour"].str.title()
    targets = {"multiclass": table["y"] + (table["size"] > 1), "regression": table["weight"]}
    table["y"] = targets.get(task, table["y"]).fillna(1)
    table = table.drop(columns="weight")
    table.to_csv("table.csv", index=False)
    final, method = (Ridge(), "predict") if task == "regression" else (None, "predict_proba")
    final = final or LogisticRegression()
    models = {"own": by_name(final), "plain": make_pipeline(StandardScaler(), final)}

    result = foldboard.compare("table.csv", **QUICK, models=models, submit="own")
    assert result.problems == []
    folds = PredefinedSplit(result.predictions["fold"])
    expected = cross_val_predict(models["own"], table, table["y"], cv=folds, method=method)
    got = result.predictions.filter(regex="^own").to_numpy()
    np.testing.assert_allclose(got, expected.reshape(len(table), -1)[:, -got.shape[1] :], atol=1e-9)

    whole = getattr(models["own"].fit(table, table["y"]), method)(table[:5]).reshape(5, -1)
    scores = foldboard.predict("run", table[:5], labels=False).iloc[:, 1:].to_numpy(float)
    np.testing.assert_allclose(scores, whole[:, -scores.shape[1] :], atol=1e-9)


def test_a_feature_function_sees_a_left_out_column_as_typed():
    table = mixed_table()
    titles = np.where(table["y"], "Mrs.", "Mr.")
    table["Name"] = [f"Person{row}, {title} X" for row, title in enumerate(titles)]

    def title(rows):
        return pd.DataFrame({"mister": rows["Name"].str.contains("Mr.", regex=False)})

    result = foldboard.compare(table, **QUICK, models="logistic", feature_function=title)
    assert result.files["leaderboard"]["rows"][0]["auc"] == 1


def test_a_target_encoder_of_noise_learns_nothing_of_the_scored_rows():
    generator = np.random.default_rng(0)
    codes, labels = generator.integers(0, 300, 600), generator.integers(0, 2, 600)
    table = pd.DataFrame({"code": codes, "x": generator.random(600), "y": labels})
    encoder = make_column_transformer((TargetEncoder(smooth=0), ["code"]))
    result = foldboard.compare(table, **QUICK, models="logistic", feature_function=encoder)
    assert result.files["leaderboard"]["rows"][0]["auc"] < 0.58


def test_a_tuned_plug_in_with_a_transformer_is_saved_and_scores_from_threads():
    Path("own.py").write_text(OWN)
    Path("own_helper.py").write_text("def same(x):\n    return x\n")
    rows = mixed_table(30, seed=1).drop(columns="y").fillna(20.0)
    result = foldboard.compare(
        mixed_table(),
        **QUICK,
        models="own.py:Model",
        feature_function="own.py:ColourMeans",
        tune=2,
        test=rows,
        submit="Model+tuned",
    )
    assert result.problems == []
    for file in Path().glob("own*.py"):
        file.unlink()
    path, model = list(sys.path), foldboard.load("run")
    with ThreadPoolExecutor(4) as threads:
        alone = pd.concat(threads.map(lambda row: model.predict(rows[row : row + 1]), range(30)))
    np.testing.assert_allclose(alone["y"], result.submission["y"], atol=1e-6)
    assert sys.path == path
    assert not {"own", "own_helper"} & sys.modules.keys()


def test_a_mistyped_setting_stops_the_run_before_training():
    with pytest.raises(foldboard.InputError, match="did you mean max_iter"):
        models = "sklearn.linear_model:LogisticRegression(max_itr=5)"
        foldboard.compare(mixed_table(), **QUICK, models=models)
