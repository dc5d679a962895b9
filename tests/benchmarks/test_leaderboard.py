"""The main job, through the command and the Python call."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, read_json, run
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from foldboard import InputError, compare
from foldboard.models.registry import BUILT_IN

QUICK = {"target": "y", "models": "logistic", "features": "raw", "jobs": 1}
AWKWARD = ["T [K]", "a<b", "a,b", "a b", "a_b", "A_b", "<b>x</b>", "[red]", "$x$", "=1+1"]


def test_all_models_run_on_awkward_names_and_a_seed_repeats_across_processes(tmp_path):
    table = mixed_table(500)
    table[AWKWARD] = np.random.default_rng(0).normal(size=(500, 10))
    table = table.assign(
        constant=1, gappy=np.where(table.index % 3, 1, np.nan), sparse=table["size"][:5]
    )
    table.to_csv("train.csv", index=False)
    table.drop(columns="y").to_csv("test.csv", index=False)
    options = ("--models", "all", "--data", tmp_path, "--folds", 2)
    done = run(*options, "--out", "a", "--jobs", 2)
    assert done.returncode == 0, done.stdout + done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert all(name in done.stderr for name in AWKWARD)
    assert "tensorflow" not in done.stderr.lower()

    board, oof = read_json("a/leaderboard.json"), pd.read_parquet("a/oof.parquet")
    names = {*BUILT_IN, "mlp+pseudo", "ensemble", "rank-average"}
    assert (board["format"], {row["name"] for row in board["rows"]}) == (2, names)
    assert [row["auc"] for row in board["rows"]] == sorted(
        (row["auc"] for row in board["rows"]), reverse=True
    )
    np.testing.assert_array_equal(oof["target"], table["y"])
    for row in board["rows"]:
        expected = [
            roc_auc_score(fold["target"], fold[row["name"]]) for _, fold in oof.groupby("fold")
        ]
        np.testing.assert_allclose(row["fold_aucs"], expected)
        assert 0.7 < row["auc"] == pytest.approx(np.mean(expected))
        assert f"{row['auc']:.5f}" in done.stdout

    assert run(*options, "--out", "b", "--jobs", 1).returncode == 0
    pd.testing.assert_frame_equal(pd.read_parquet("b/oof.parquet"), oof, check_exact=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "nowhere.csv"], "no file nowhere.csv"),
        (["--models", "xgbost"], "Unknown model 'xgbost'"),
        (["--models", "absent.py:Model"], "no file absent.py"),
        (["--data", "table.csv", "--target", "colur"], "Did you mean 'colour'?"),
        (["--data", "table.csv"], "--target"),
        (["--data", "table.csv", "--target", "y", "--submit", "tree"], "not 'tree'"),
        (["--folds", "1"], "--folds must be"),
        (["--data", "table.csv", "--target", "y", "--metric", "rmse"], "rmse"),
    ],
)
def test_bad_input_gets_one_line_before_any_training(table_file, arguments, message):
    done = run(*arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert not Path("results").exists()


def test_runs_beside_a_users_own_models_and_features_files(table_file):
    Path("models.py").write_text("from sklearn.naive_bayes import GaussianNB as Mine")
    Path("features.py").write_text("def more(t):\n    return (t[['size']] ** 2).add_suffix('2')")
    script = Path(sys.executable).with_name("foldboard")
    line = [script, "--data", table_file, "--target", "y", "--models", "logistic", "models.py:Mine"]
    done = subprocess.run(
        [*line, "--feature-function", "features.py:more"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "size2" in done.stderr
    assert "Mine" in done.stdout


def test_a_plain_script_needs_no_main_guard_and_loads_no_model_library(table_file):
    Path("script.py").write_text(
        "import sys, foldboard\n"
        "foldboard.compare('table.csv', target='y', models='lightgbm', folds=2)\n"
        "print({'tensorflow', 'xgboost', 'lightgbm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "set()\n"


def test_random_labels_score_one_half_though_every_row_is_repeated():
    noise = mixed_table(200).assign(y=np.random.default_rng(1).integers(0, 2, 200))
    for table in (noise, pd.concat([noise] * 5)):
        result = compare(table, **QUICK | {"models": ["logistic", "lightgbm", "xgboost"]})
        assert (result.leaderboard.eval("ci_low < 0.5 < ci_high")).all()
        assert set(result.comparisons["verdict"]) <= {"unclear", "tied"}


def test_three_yes_no_columns_get_their_true_auc():
    rng = np.random.default_rng(0)
    bits = pd.DataFrame(rng.integers(0, 2, (2000, 3)), columns=list("abc"))
    chance = np.where(bits["a"] ^ bits["b"], 0.8, 0.2)
    result = compare(bits.assign(y=rng.random(2000) < chance), **QUICK | {"models": "lightgbm"})
    assert result.leaderboard["auc"][0] == pytest.approx(0.8, abs=0.03)


def test_integer_codes_work_as_categories():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 1500, 12_000)
    table = pd.DataFrame(
        {"code": 3_000_000_000 + level, "y": rng.random(12_000) < rng.beta(0.3, 0.3, 1500)[level]}
    )
    assert compare(table, **QUICK).leaderboard["auc"][0] > 0.85


def test_seeds_average_probabilities():
    options = QUICK | {"models": {"m": "lightgbm"}, "fold_column": "part"}
    table = mixed_table().assign(part=np.arange(400) % 2)
    singles = [compare(table, **options, seed=seed).predictions["m"] for seed in np.arange(2)]
    both = compare(table, **options, seeds=2)
    np.testing.assert_allclose(both.predictions["m"], np.mean(singles, axis=0))
    assert both.files["leaderboard"]["jobs_trained"] == 0


def test_in_time_order_the_first_rows_are_null_and_pseudo_is_skipped_with_a_reason():
    result = compare(
        mixed_table(),
        **QUICK | {"models": ["logistic", "lightgbm", "logistic+pseudo"]},
        time=True,
        folds=3,
    )
    unscored = result.predictions[["fold", "logistic", "ensemble", "rank-average"]].isna()
    assert unscored[:100].all(axis=None)
    assert not unscored[100:].any(axis=None)
    assert result.leaderboard.iloc[-1]["status"] == "skipped"
    assert "no test table" in result.leaderboard.iloc[-1]["reason"]


def test_predictions_made_elsewhere_join_in_if_the_folds_are_the_same():
    table = mixed_table().assign(id=np.arange(400))
    oof = compare(table, **QUICK).predictions
    outside = oof[["id", "fold"]].assign(theirs=1 / (1 + np.exp(-table["size"])))[::-1]
    result = compare(table, **QUICK, predictions=outside)
    np.testing.assert_allclose(result.predictions["theirs"], outside["theirs"][::-1])
    assert "ensemble" in result.predictions
    with pytest.raises(InputError, match="other folds"):
        compare(table, **QUICK, predictions=outside, seed=1)


def test_ablation_tells_a_useful_group_from_a_useless_one():
    rows = compare(mixed_table(3000), **QUICK, ablate=True).ablation.set_index("group")
    assert rows.loc["size", "ci_high"] < -0.1
    assert list(rows.loc[["size", "colour"], "verdict"]) == ["helps", "helps"]
    assert "helps" not in set(rows.loc[["weight", "joined", "noise"], "verdict"])


def test_a_wide_tables_weak_columns_are_ablated_together_unless_all_are_asked_for():
    table = mixed_table(300)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 96))).add_prefix("n")
    options = {"target": "y", "models": "logistic", "features": "raw", "folds": 2, "out": "run"}
    rows = compare(table.join(noise), **options, ablate=True).ablation.set_index("group")
    assert len(rows) == 22
    assert set(rows.index[:3]) == {"size", "colour", "member"}
    assert rows.loc["size", "ci_high"] < rows.loc["the other 81 columns", "ci_low"]

    every = compare(table.join(noise), **options, ablate="all").ablation.set_index("group")
    assert len(every) == 102
    pd.testing.assert_series_equal(every.loc[rows.index[:20], "delta"], rows["delta"][:20])


def test_a_rows_name_changes_nothing():
    table = mixed_table()
    options = {"target": "y", "features": "raw", "folds": 2, "test": table}
    models = ["logistic", "lightgbm(rounds=9)", "mlp(epochs=2)"]
    plain = compare(table, **options, models=models).predictions
    named = compare(table, **options, models=dict(zip("abc", models, strict=True))).predictions
    assert "c+pseudo" in named
    pd.testing.assert_frame_equal(
        named[["ensemble", "rank-average"]], plain[["ensemble", "rank-average"]]
    )


@pytest.mark.parametrize(("task", "metric"), [("multiclass", "logloss"), ("regression", "rmse")])
def test_other_tasks_are_inferred_and_scored_as_scikit_learn_does(task, metric):
    table = mixed_table(1000, task=task)
    result = compare(table, target="y", models=["logistic", "xgboost"], folds=3, ablate=True)
    board, oof = read_json(result.folder / "leaderboard.json"), result.predictions
    assert (board["task"], board["metric"], result.problems) == (task, metric, [])
    assert oof["target"].tolist() == table["y"].tolist()
    for row in board["rows"]:
        columns = sorted(oof.filter(regex=f"^{row['name']}"))
        measure = log_loss if task == "multiclass" else root_mean_squared_error
        expected = [measure(fold["target"], fold[columns]) for _, fold in oof.groupby("fold")]
        np.testing.assert_allclose(row["fold_scores"], expected)
    assert set(result.ablation.query("group == 'size'")["verdict"]) == {"helps"}


CELLS = st.sampled_from(
    [
        st.floats(),
        st.integers(-3, 3),
        st.integers(),
        st.booleans(),
        st.dates(),
        st.text(max_size=4),
        st.sampled_from(["", "NA", "?", "1,5", "2.5", "a", "01/02/2020", "1e39"]),
    ]
)


@st.composite
def small_tables(draw):
    rows = draw(st.integers(4, 40))
    names = draw(st.lists(st.text("ab ,<", max_size=3), min_size=1, max_size=3, unique=True))
    columns = {name: draw(st.lists(draw(CELLS), min_size=rows, max_size=rows)) for name in names}
    labels = draw(st.sampled_from([[0, 1], ["a", "b", "a"], [1, 0, 0, None], [0, 1, 2]]))
    return pd.DataFrame(columns | {"y": (labels * rows)[:rows]})


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(small_tables())
def test_any_small_table_gives_a_leaderboard_or_a_clear_error(table):
    table.to_csv("t.csv", index=False)
    try:
        result = compare(
            "t.csv", target="y", models=["logistic", "lightgbm", "xgboost"], folds=2, jobs=1
        )
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert result.problems == []
        assert result.leaderboard["score"].ge(0).all()
