import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from foldboard.benchmarks.scoring.statistics import auc
from helpers import load, mixed_table
from sklearn.linear_model import LogisticRegression

from foldboard.benchmarks.writeup import standin
from foldboard.features.recipe import FeatureSet, Recipe
from foldboard.features.rules import Rule, Structure
from foldboard.features.writeup import SOURCE_COLUMNS


def by_hand(row):
    def push(total, low, high):
        return 1 if total > high else -1 if total < low else 0

    return [
        *(row[name] for name in SOURCE_COLUMNS if name != "f_27"),
        *(ord(letter) - ord("A") for letter in row["f_27"]),
        len(set(row["f_27"])),
        push(row["f_02"] + row["f_21"], -5.3, 5.2),
        push(row["f_05"] + row["f_22"], -5.4, 5.1),
        push(row["f_00"] + row["f_01"] + row["f_26"], -5.0, 5.0),
    ]


def test_the_44_features_equal_a_row_by_row_computation():
    table = standin.generate(2000)
    recipe, matrix = Recipe(FeatureSet("writeup"), "tree").fit(
        table[SOURCE_COLUMNS], table["target"].to_numpy()
    )
    expected = np.array([by_hand(row) for row in table.to_dict("records")], np.float32)
    assert expected.shape == (2000, 44)
    np.testing.assert_array_equal(matrix.values, expected)
    np.testing.assert_array_equal(
        recipe.transform(table[SOURCE_COLUMNS][500:900]).values, expected[500:900]
    )
    assert [len(matrix.branch(side)) for side in (0, 1)] == [18, 26]


@pytest.mark.parametrize("form", ["tree", "dense", "frame"])
def test_a_row_is_encoded_alone_and_the_same_after_saving(form):
    data = load(mixed_table()).table
    structure = Structure([Rule("product", ["size", "weight"], [], [3.0])], [["colour", "member"]])
    recipe, _ = Recipe(FeatureSet("auto"), form, structure).fit(data.rows[:300], data.labels[:300])
    reloaded = Recipe.from_dict(json.loads(json.dumps(asdict(recipe))))
    together = recipe.transform(data.rows[300:]).values
    alone = [reloaded.transform(data.rows.iloc[[i]]).values[0] for i in range(300, 340)]
    np.testing.assert_array_equal(together[:40], alone)


def test_target_rates_do_not_contain_a_rows_own_label():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"code": pd.Categorical(rng.integers(0, 1500, 4000).astype(str))})
    labels = rng.integers(0, 2, 4000)
    _, matrix = Recipe(FeatureSet("raw"), "tree").fit(table, labels)
    assert abs(auc(matrix.values[:, matrix.names.index("code target rate")], labels) - 0.5) < 0.04


def test_dense_features_are_bounded_whatever_the_numbers():
    rng = np.random.default_rng(0)
    wild, sparse = rng.normal(size=500), np.full(500, np.nan)
    wild[:2], sparse[:5] = [1e37, -1e37], rng.normal(size=5)
    table = pd.DataFrame({"wild": wild, "sparse": sparse, "gappy": np.where(wild > 0, 7, np.nan)})
    _, matrix = Recipe(FeatureSet("raw"), "dense").fit(table, rng.integers(0, 2, 500))
    assert np.abs(matrix.values).max() <= 9
    assert matrix.values[2:, 0].std() == pytest.approx(1, abs=0.2)


def test_hundreds_of_useless_numbers_do_not_drown_a_useful_one():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2600, 400))).add_prefix("x")
    truth = 2 * table["x7"].to_numpy()
    labels = (rng.logistic(size=2600) < truth).astype(int)
    recipe, matrix = Recipe(FeatureSet("raw"), "dense").fit(table[:600], labels[:600])
    model = LogisticRegression(C=0.1).fit(matrix.values, labels[:600])
    scores = model.decision_function(recipe.transform(table[600:]).values)
    assert len(matrix.names) < 420
    plain = LogisticRegression(C=0.1).fit(table[:600], labels[:600]).decision_function(table[600:])
    best = auc(truth[600:], labels[600:])
    assert auc(plain, labels[600:]) < best - 0.1 < best - 0.03 < auc(scores, labels[600:])


def test_trees_see_small_differences_between_large_numbers():
    table = pd.DataFrame({"stamp": 1.7e12 + np.arange(100)})
    _, matrix = Recipe(FeatureSet("raw"), "tree").fit(table, np.arange(100) // 50)
    assert len(np.unique(matrix.values[:, 0])) == 100


def test_values_such_as_cabin_numbers_are_split_into_parts():
    rng = np.random.default_rng(0)
    numbers = rng.integers(0, 500, 400)
    table = pd.DataFrame({"cabin": pd.Categorical([f"{'AB'[n % 2]}/{n}" for n in numbers])})
    _, matrix = Recipe(FeatureSet("raw"), "tree").fit(table, numbers % 2)
    np.testing.assert_array_equal(matrix.values[:, matrix.names.index("cabin › part 2")], numbers)
