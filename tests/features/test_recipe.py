import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from typed_rows import TASKS, column, every_kind, fit, labels_for, training

from foldboard.benchmarks.writeup import standin
from foldboard.features.recipe import FeatureSet, Recipe
from foldboard.features.rows import columns_of
from foldboard.features.rules import Rule, Structure
from foldboard.features.signal import column_signal
from foldboard.features.task import Multiclass, Regression
from foldboard.features.writeup import SOURCE_COLUMNS

FORMS = ["tree", "dense", "frame", "expanded"]
STRUCTURE = Structure(
    [Rule("ratio", ["weight", "size"], [], [3.0])],
    [["colour", "size"], ["gene › letter 1", "cabin › part 1"]],
)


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
    recipe, matrix = fit(table[SOURCE_COLUMNS], table["target"], name="writeup")
    expected = np.array([by_hand(row) for row in table.to_dict("records")], np.float32)
    assert expected.shape == (2000, 44)
    np.testing.assert_array_equal(matrix.values, expected)
    later = recipe.transform(columns_of(table[SOURCE_COLUMNS][500:900]))
    np.testing.assert_array_equal(later.values, expected[500:900])
    assert [len(matrix.branch(side)) for side in (0, 1)] == [18, 26]


def test_columns_of_every_kind_are_used_beside_the_competitions():
    extra, effect = every_kind(600)
    table = standin.generate(600)[SOURCE_COLUMNS].join(extra)
    _, matrix = fit(table, effect > 1, name="writeup")
    assert all(any(name.startswith(added) for name in matrix.names[44:]) for added in extra)


@cache
def fitted_and_saved(task, form):
    table, effect = every_kind(700)
    labels = labels_for(task, effect[:500])
    recipe, _ = fit(table[:500], labels, form, "auto", task, STRUCTURE)
    reloaded = msgspec.json.decode(msgspec.json.encode(recipe), type=Recipe)
    return table[500:], recipe.transform(columns_of(table[500:])).values, reloaded


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(batch=st.lists(st.integers(0, 199), min_size=1, max_size=40))
def test_a_row_is_encoded_the_same_in_any_batch_and_after_saving(task, form, batch):
    table, together, reloaded = fitted_and_saved(task, form)
    rows = table.iloc[batch]
    rows = rows.assign(  # as a reader may type these rows alone
        visits=pd.to_numeric(rows["visits"], downcast="integer"),
        cabin=rows["cabin"].cat.remove_unused_categories(),
    )
    np.testing.assert_array_equal(reloaded.transform(columns_of(rows)).values, together[batch])


@pytest.mark.parametrize("form", FORMS)
def test_each_row_is_encoded_the_same_alone_from_several_threads(form):
    table, together, recipe = fitted_and_saved(TASKS[0], form)
    fresh = msgspec.json.decode(msgspec.json.encode(recipe), type=Recipe)
    with ThreadPoolExecutor(4) as threads:
        alone = threads.map(fresh.transform, [columns_of(table[i : i + 1]) for i in range(60)])
    np.testing.assert_array_equal([matrix.values[0] for matrix in alone], together[:60])
    assert fresh.transform(columns_of(table[:0])).values.shape == (0, together.shape[1])


@pytest.mark.parametrize("task", TASKS)
def test_target_encodings_do_not_contain_a_rows_own_label(task):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"code": pd.Categorical(rng.integers(0, 1500, 4000).astype(str))})
    labels = labels_for(task, rng.normal(size=4000))
    _, matrix = fit(table, labels, task=task)
    encodings = [name for name in matrix.names if name.endswith(("rate", "mean"))]
    assert len(encodings) == task.outputs
    for name in encodings:
        assert abs(roc_auc_score(labels > labels.mean(), column(matrix, name)) - 0.5) < 0.04


def test_with_several_classes_only_large_common_levels_give_training_rows_their_final_rates():
    rng = np.random.default_rng(0)
    sizes = [600] + [200] * 31 + [150] * 5 + [30] * 5
    shops = np.repeat(np.arange(len(sizes)), sizes)
    table = pd.DataFrame({"shop": pd.Categorical(shops.astype(str))})
    groups = np.where(shops == 1, -1, np.arange(len(shops)))  # one customer has all of a shop
    labels = rng.integers(0, 3, len(shops))
    recipe, matrix = fit(table, labels, task=Multiclass(3), groups=groups)
    name = "shop class 0 rate"
    is_final = column(matrix, name) == column(recipe.transform(columns_of(table)), name)
    assert is_final.tolist() == ((shops < 32) & (shops != 1)).tolist()


@pytest.mark.parametrize("task", TASKS)
def test_in_time_order_a_target_encoding_holds_no_later_label(task):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"shop": pd.Categorical(rng.integers(0, 12, 2000).astype(str))})
    times, labels = rng.permutation(2000), labels_for(task, rng.normal(size=2000))
    late = times >= 1700
    changed = labels.copy()
    changed[late] = rng.permutation(labels[late])
    before, after = (fit(table, y, task=task, times=times)[1].values for y in (labels, changed))
    np.testing.assert_array_equal(before[~late], after[~late])
    assert (before[late] != after[late]).any()


def test_twenty_classes_do_not_make_twenty_encodings_of_every_category():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 50, (2000, 12)).astype(str)).astype("category")
    _, matrix = fit(table.add_prefix("c"), rng.integers(0, 20, 2000), task=Multiclass(20))
    assert 12 <= sum(name.endswith("rate") for name in matrix.names) <= 60


def test_a_skewed_target_gives_nets_bounded_and_telling_encodings():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(0, 100, 3000), rng.normal(size=100)
    labels = 1e6 * np.exp(effects[codes] + rng.normal(size=3000))
    labels[0] = 1e15
    table = pd.DataFrame({"town": pd.Categorical(codes.astype(str))})
    encoded = column(fit(table, labels, "dense", task=Regression())[1], "town target mean")
    assert np.abs(encoded).max() < 5
    assert np.corrcoef(encoded, effects[codes])[0, 1] > 0.85


@pytest.mark.parametrize("task", TASKS)
def test_integer_codes_are_categories_and_smooth_numbers_are_not(task):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 60, (4000, 3)), columns=["code", "age", "noise"])
    effect = rng.normal(size=60)[table["code"]] + table["age"] / 20 + rng.normal(size=4000)
    labels = labels_for(task, effect.to_numpy())
    names = fit(table, labels, task=task)[1].names
    assert [name for name in names if name.endswith("category")] == ["code category"]
    assert (
        column_signal(table["noise"], task, labels) < 3 < column_signal(table["age"], task, labels)
    )


def test_ablating_a_column_removes_its_rules_and_crosses():
    table, effect = every_kind(300)
    features = FeatureSet("auto", without=("size",))
    _, matrix = Recipe.fit(training(table, effect > 1), features, "tree", STRUCTURE)
    assert not any("size" in name for name in matrix.names)
    assert any(" with " in name for name in matrix.names)


def test_dense_features_are_bounded_whatever_the_numbers():
    rng = np.random.default_rng(0)
    wild, sparse = rng.normal(size=500), np.full(500, np.nan)
    wild[:2], sparse[:5] = [1e37, -1e37], rng.normal(size=5)
    table = pd.DataFrame({"wild": wild, "sparse": sparse, "gappy": np.where(wild > 0, 7, np.nan)})
    _, matrix = fit(table, rng.integers(0, 2, 500), "dense")
    assert np.abs(matrix.values).max() <= 9
    assert matrix.values[2:, 0].std() == pytest.approx(1, abs=0.2)


def test_hundreds_of_useless_numbers_do_not_drown_a_useful_one():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2600, 400))).add_prefix("x")
    truth = 2 * table["x7"].to_numpy()
    labels = (rng.logistic(size=2600) < truth).astype(int)
    recipe, matrix = fit(table[:600], labels[:600], "dense")
    model = LogisticRegression(alpha=10).fit(matrix.values, labels[:600])
    scores = model.decision_function(recipe.transform(columns_of(table[600:])).values)
    assert len(matrix.names) < 420
    plain = (
        LogisticRegression(alpha=10).fit(table[:600], labels[:600]).decision_function(table[600:])
    )
    best, ours, theirs = (roc_auc_score(labels[600:], s) for s in (truth[600:], scores, plain))
    assert theirs < best - 0.1 < best - 0.03 < ours


def test_trees_see_small_differences_between_large_numbers():
    _, matrix = fit(pd.DataFrame({"stamp": 1.7e12 + np.arange(100)}), np.arange(100) // 50)
    assert len(np.unique(matrix.values[:, 0])) == 100


def test_indicators_need_little_more_memory_than_the_matrix():
    rng = np.random.default_rng(0)
    levels = [f"level {i}" for i in range(32)]
    table = pd.DataFrame(
        {f"c{i}": pd.Categorical.from_codes(rng.integers(0, 32, 30_000), levels) for i in range(10)}
    )
    tracemalloc.start()
    _, matrix = fit(table, rng.integers(0, 2, 30_000), "dense")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * matrix.values.nbytes


def test_importing_the_recipe_loads_no_heavy_library():
    code = "import sys, foldboard.features.recipe; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"sklearn", "scipy.stats", "lightgbm"} & set(loaded)
