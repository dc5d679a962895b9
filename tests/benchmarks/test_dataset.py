"""Labels, ids, give-aways, copies and folds."""

import numpy as np
import pandas as pd
import pytest
from helpers import load, mixed_table
from requests import Response

from foldboard.benchmarks.writeup import standin
from foldboard.features.errors import InputError
from foldboard.features.recipe import FeatureSet, Recipe

TABLE = mixed_table(200)


@pytest.mark.parametrize(
    ("no", "yes"),
    [("No", "Yes"), ("1", "2"), ("-1", "1"), ("FALSE", "TRUE"), ("<=50K", ">50K"), ("9", "10")],
)
def test_the_positive_label_is_the_natural_one(no, yes):
    data = load(TABLE.assign(y=np.where(TABLE["y"], yes, no)))
    assert (data.schema.labels.positive, data.schema.labels.guessed) == (yes, False)
    np.testing.assert_array_equal(data.table.labels, TABLE["y"])


def test_blank_labels_are_left_out_with_a_count():
    data = load(TABLE.assign(y=TABLE["y"].where(TABLE.index >= 7)))
    np.testing.assert_array_equal(data.table.labels, TABLE["y"][7:])
    assert "7 rows without a label are left out" in data.notes


def test_one_or_three_labels_are_refused_unless_one_is_chosen():
    with pytest.raises(InputError, match="needs two labels, but has 'same'"):
        load(TABLE.assign(y="same"))
    with pytest.raises(InputError, match="3 labels: 'dark, blue', 'green', 'red'"):
        load(TABLE, target="colour")
    np.testing.assert_array_equal(
        load(TABLE, target="colour", positive="Red").table.labels, TABLE["colour"] == "red"
    )


def test_folds_that_cannot_be_scored_are_refused():
    with pytest.raises(InputError, match=r"3 positive rows cannot fill 5 folds\. Pass --folds 3"):
        load(TABLE.assign(y=TABLE.index < 3))
    with pytest.raises(InputError, match="Fold west does not have both"):
        load(
            TABLE.assign(part=np.where(TABLE["y"] & (TABLE.index < 50), "west", "east")),
            fold_column="part",
        )


@pytest.mark.parametrize(
    "numbers", [np.arange(200), np.arange(200) * 7 + 1000, [f"C{i:05}" for i in range(200)]]
)
def test_a_row_number_on_a_sorted_file_is_not_a_feature(numbers):
    data = load(TABLE.sort_values("y").assign(n=numbers))
    assert "n" not in data.table.rows
    assert data.left_out["n"] in ("a row number", "an id")


def test_a_unique_string_is_kept_where_its_letters_carry_signal():
    table = standin.generate(1000)
    rng = np.random.default_rng(0)
    tokens = ["".join(rng.choice(list("KLMNPQRSTV"), 8)) for _ in range(1000)]
    data = load(pd.DataFrame({"code": table["f_27"], "token": tokens, "y": table["target"]})).table
    names = Recipe(FeatureSet("auto"), "tree").fit(data.rows, data.labels)[1].names
    assert "code › letter 10" in names
    assert not [name for name in names if "token" in name]


def test_columns_that_give_the_answer_away_are_named():
    rare = TABLE.index % 5 == 0
    data = load(TABLE.assign(y=rare, echo=rare + TABLE["size"] / 100, mode=TABLE.index % 10 == 0))
    assert set(data.giveaways) == {"echo", "mode"}
    assert not load(TABLE).giveaways


def test_copies_and_groups_stay_in_one_fold():
    copied = pd.concat([TABLE] * 3).assign(row=np.arange(600), shop=np.arange(600) // 2)
    data = load(copied, group="shop")
    assert "shop" not in data.table.rows
    for key in (copied.index, "shop"):
        assert copied.assign(fold=data.table.folds).groupby(key)["fold"].nunique().max() == 1


def test_a_group_is_one_however_its_name_is_encoded():
    shop = np.arange(len(TABLE)) // 2
    spellings = np.resize(["Caf\xe9 no. ", "Cafe\u0301\xa0no. "], len(TABLE))
    data = load(TABLE.assign(shop=np.char.add(spellings, shop.astype(str))), group="shop")
    assert pd.Series(data.table.folds).groupby(shop).nunique().max() == 1


def test_rows_that_repeat_by_chance_are_not_copies():
    rng = np.random.default_rng(0)
    bits = pd.DataFrame(rng.integers(0, 2, (1000, 3)), columns=list("abc"))
    assert load(bits.assign(y=bits["a"] ^ bits["b"])).groups is None
    city = rng.integers(0, 400, 4000)
    places = pd.DataFrame({"city": city, "state": city % 40, "y": rng.random(4000) < city / 400})
    assert load(places).groups is None


def test_a_fold_column_overrides_every_other_rule():
    copied = pd.concat([TABLE] * 2).assign(part=np.repeat([10, 2], 200))
    data = load(copied, fold_column="part", folds=7, time=True)
    assert data.table.folds.tolist() == [1] * 200 + [0] * 200
    assert "part" not in data.table.rows


def test_a_time_ordered_fold_trains_on_earlier_rows_only():
    table = load(TABLE, time="joined").table
    for fold in range(5):
        assert (
            table.training(fold)[0]["joined"].max()
            < table.rows["joined"][table.folds == fold].min()
        )


def test_a_kaggle_folder_needs_no_options(tmp_path):
    keyed = TABLE.assign(Key=[f"{i * 37 % 200:03}" for i in range(200)])
    keyed.to_csv("train.csv", index=False)
    keyed.drop(columns="y").iloc[:, ::-1].to_csv("test.csv", index=False)
    keyed[["Key", "y"]].to_csv("sample_submission.csv", index=False)
    data = load(tmp_path, target=None)
    assert (data.schema.target, data.schema.id, data.test_ids[1]) == ("y", "Key", "037")
    pd.testing.assert_frame_equal(data.table.test, data.table.rows)


def test_a_column_missing_from_the_test_table_is_named():
    with pytest.raises(InputError, match="has no column 'colour'"):
        load(TABLE, test=TABLE.drop(columns="colour"))


@pytest.mark.parametrize(
    ("status", "advice"), [(None, "needs your credentials"), (403, "Accept the rules")]
)
def test_kaggle_problems_say_what_to_do(monkeypatch, status, advice):
    from kagglehub.exceptions import KaggleApiHTTPError, UnauthenticatedError

    def refuse(_):
        response = Response()
        response.status_code = status
        raise KaggleApiHTTPError("no", response=response) if status else UnauthenticatedError()

    monkeypatch.setattr("kagglehub.competition_download", refuse)
    with pytest.raises(InputError, match=advice):
        load("kaggle", target=None)
