"""No run replaces another table's, and no file of the user's is lost."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import mixed_table, read_json, run

from foldboard import InputError, compare, predict

QUICK = {"target": "y", "models": "logistic", "features": "raw", "folds": 2, "jobs": 1}
ROWS = mixed_table(20, seed=9)


def saved(name, seed):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    mixed_table(200, seed).to_csv(name, index=False)
    return name


@pytest.mark.parametrize(
    "names",
    [
        ("churn/data/train.csv", "fraud/data/train.csv"),
        ("sales.2023.csv", "sales.2024.csv"),
        ("same.csv", "same.csv"),
        (None, None),
    ],
)
def test_a_second_table_leaves_the_first_ones_run_alone(names):
    runs = [
        compare(
            saved(name, seed) if name else mixed_table(200, seed), **QUICK, test=ROWS, submit=True
        )
        for seed, name in enumerate(names)
    ]
    for result in runs:
        pd.testing.assert_frame_equal(predict(result.folder, ROWS), result.submission)
        assert (
            read_json(result.folder / "leaderboard.json")["rows"][0]["auc"]
            == result.board.rows[0].auc
        )
    assert read_json(runs[0].folder / "saved/manifest.json")["data"]["rows"] == 200


def test_the_same_rows_with_another_column_keep_their_folder():
    table = mixed_table()
    assert (
        compare(table, **QUICK).folder
        == compare(table.assign(more=table["size"] ** 2), **QUICK).folder
    )


def test_a_named_folder_is_refused_for_another_file_and_set_aside_for_a_new_version():
    first = compare(saved("a.csv", 0), **QUICK, test=ROWS, submit=True, out="run")
    with pytest.raises(InputError, match="saved model of another table"):
        compare(saved("b.csv", 1), **QUICK, out="run")
    compare(saved("a.csv", 2), **QUICK, submit=True, out="run")
    [earlier] = Path("run/earlier").iterdir()
    pd.testing.assert_frame_equal(predict(earlier, ROWS), first.submission)


def test_an_edited_submission_is_kept():
    options = QUICK | {"test": ROWS, "submit": True, "out": "run"}
    for _ in range(2):
        compare(mixed_table(), **options)
    assert not Path("run/earlier").exists()
    Path("run/submission.csv").write_text("my own")
    compare(mixed_table(), **options)
    assert [file.read_text() for file in Path("run/earlier").glob("*/*")] == ["my own"]


def test_predict_replaces_only_its_own_scores():
    compare(saved("train.csv", 0), **QUICK, submit=True, out="run")
    before = Path("train.csv").read_bytes()

    def score(seed, out):
        return run("run", saved("new.csv", seed), "--out", out, module="benchmarks.predict")

    assert (score(1, "train.csv").returncode, Path("train.csv").read_bytes()) == (2, before)
    Path("scores.csv").write_text("row,y\n0,mine\n")
    assert [score(seed, "scores.csv").returncode for seed in (1, 2)] == [0, 0]
    assert [file.read_text() for file in Path().glob("scores.earlier*")] == ["row,y\n0,mine\n"]
