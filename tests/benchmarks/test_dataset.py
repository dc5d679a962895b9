"""Labels, ids, give-aways, copies and folds."""

import numpy as np
import pandas as pd
import pytest
from helpers import load, mixed_table

from foldboard.benchmarks.data import dataset
from foldboard.benchmarks.data.outside import read_predictions
from foldboard.benchmarks.data.sources import locate
from foldboard.benchmarks.data.table import Part
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.writeup import standin
from foldboard.features.errors import InputError
from foldboard.features.recipe import Recipe
from foldboard.features.rules import Structure
from foldboard.features.sets import FeatureSet
from foldboard.features.task import Binary, Multiclass, Regression

TABLE = mixed_table(200)


@pytest.mark.parametrize(
    ("no", "yes"),
    [("No", "Yes"), ("1", "2"), ("-1", "1"), ("FALSE", "TRUE"), ("<=50K", ">50K"), ("9", "10")],
)
def test_the_positive_label_is_the_natural_one(no, yes):
    data = load(TABLE.assign(y=np.where(TABLE["y"], yes, no)))
    assert (data.target.classes, data.target.positive_guessed) == ([no, yes], False)
    np.testing.assert_array_equal(data.table.labels, TABLE["y"])


def test_blank_labels_are_left_out_with_a_count():
    data = load(TABLE.assign(y=TABLE["y"].where(TABLE.index >= 7)))
    np.testing.assert_array_equal(data.table.labels, TABLE["y"][7:])
    assert "7 rows without a label are left out" in data.notes


def test_a_binary_target_of_one_or_three_labels_is_refused_unless_one_is_chosen():
    with pytest.raises(InputError, match="needs two labels, but has 'same'"):
        load(TABLE.assign(y="same"))
    with pytest.raises(InputError, match="3 labels: 'dark, blue', 'green', 'red'"):
        load(TABLE, target="colour", task="binary")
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
    names = Recipe.fit(data.training(Part(None)), FeatureSet("auto"), "tree", Structure())[1].names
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
    assert load(bits.assign(y=bits["a"] ^ bits["b"])).units is None
    city = rng.integers(0, 400, 4000)
    places = pd.DataFrame({"city": city, "state": city % 40, "y": rng.random(4000) < city / 400})
    assert load(places).units is None


def test_a_fold_column_overrides_every_other_rule():
    copied = pd.concat([TABLE] * 2).assign(part=np.repeat([10, 2], 200))
    data = load(copied, fold_column="part", folds=7, time=True)
    assert data.table.folds.tolist() == [1] * 200 + [0] * 200
    assert "part" not in data.table.rows


def test_a_time_ordered_fold_trains_on_earlier_rows_only():
    table = load(TABLE, time="joined").table
    for fold in range(5):
        assert (
            table.training(Part(fold)).table["joined"].max()
            < table.rows["joined"][table.folds == fold].min()
        )


def test_a_kaggle_folder_needs_no_options(tmp_path):
    keyed = TABLE.assign(Key=[f"{i * 37 % 200:03}" for i in range(200)])
    keyed.to_csv("train.csv", index=False)
    keyed.drop(columns="y").iloc[:, ::-1].to_csv("test.csv", index=False)
    keyed[["Key", "y"]].to_csv("sample_submission.csv", index=False)
    data = load(tmp_path, target=None)
    assert (data.target.name, data.id_column, data.test_ids[1]) == ("y", "Key", "037")
    pd.testing.assert_frame_equal(data.table.test, data.table.rows)


def test_a_column_missing_from_the_test_table_is_named():
    with pytest.raises(InputError, match="has no column 'colour'"):
        load(TABLE, test=TABLE.drop(columns="colour"))


@pytest.mark.parametrize(
    ("labels", "options", "task", "classes"),
    [
        (["b", "a", "C10", "C9"], {}, Multiclass(4), ["a", "b", "C9", "C10"]),
        ([10, 9, -1, 2], {}, Multiclass(4), ["-1", "2", "9", "10"]),
        (range(12), {}, Multiclass(12), [str(n) for n in range(12)]),
        (range(13), {}, Regression(), []),
        ([0.5, 1.0, 1.5], {}, Regression(), []),
        (["yes", "no", "yes", "no", "Y", "false"], {}, Binary(), ["no", "yes"]),
        ([0.5, 1.5], {}, Binary(), ["0.5", "1.5"]),
        ([0, 1], {"task": "regression"}, Regression(), []),
        (range(13), {"task": "multiclass"}, Multiclass(13), [str(n) for n in range(13)]),
        ([1, 2, 3], {"positive": [2, "3"]}, Binary(), ["1", "2 or 3"]),
        ([1, 2, 3], {"positive": 2}, Binary(), ["not 2", "2"]),
    ],
)
def test_the_task_is_inferred_or_given(labels, options, task, classes):
    target = load(TABLE.assign(y=np.resize(labels, len(TABLE))), **options).target
    assert (target.task, target.classes) == (task, classes)
    assert target.pooled == ("positive" in options)


def test_a_regression_reads_numbers_as_people_type_them():
    prices = np.random.default_rng(0).uniform(500, 5000, len(TABLE)).round(2)
    cells = [f"${price:,.2f}" for price in [*prices[:-1], prices[:-1].sum()]]
    data = load(TABLE.assign(y=["on request", *cells[1:]]))
    np.testing.assert_array_equal(data.table.labels, prices[1:-1])
    assert "'on request' (1 row)" in " ".join(data.notes)
    assert "total" in " ".join(data.notes)


@pytest.mark.parametrize(
    ("labels", "stray"), [(["no", "yes"], "yse"), ([0, 1], 97), (["a", "b", "c"], "Total")]
)
def test_a_stray_label_is_named_and_is_no_class(labels, stray):
    table = TABLE.assign(y=[*np.resize(labels, len(TABLE) - 1).tolist(), stray])
    data = load(table)
    assert data.target.classes == [str(label) for label in labels]
    assert data.source_rows.tolist() == list(range(len(TABLE) - 1))
    assert f"'{stray}' (1 row)" in " ".join(data.notes)
    assert str(stray) in load(table, task="multiclass").target.classes


def test_a_repeated_header_is_no_class_however_often_it_comes():
    data = load(TABLE.assign(y=np.resize(["cat", "dog", "cat", "dog", "y"], len(TABLE))))
    assert set(data.target.classes) == {"cat", "dog"}


def test_a_target_of_names_is_refused():
    with pytest.raises(InputError, match="has 100 labels"):
        load(TABLE.assign(y=[f"name {i // 2}" for i in range(len(TABLE))]))


def test_a_sample_with_a_column_a_class_still_gives_the_target_and_the_id(tmp_path):
    keyed = TABLE.drop(columns="y").assign(ref=np.arange(200) ** 2)
    keyed = keyed.assign(colour=np.resize(["size", "red", "blue"], 200))  # a class like a column
    keyed.to_csv(tmp_path / "train.csv", index=False)
    keyed.drop(columns="colour").to_csv(tmp_path / "test.csv", index=False)
    sample = keyed[["ref"]].assign(size=0.3, red=0.3, blue=0.4)
    sample.to_csv(tmp_path / "sample_submission.csv", index=False)
    data = load(tmp_path, target=None)
    assert (data.target.name, data.id_column) == ("colour", "ref")


@pytest.mark.parametrize(
    ("name", "span"),
    [
        ("Unnamed: 0", 10**6),
        (" ", 10**6),
        ("EmployeeNumber", 10**6),
        ("CLIENTNUM", 10**6),
        ("n", 700),
    ],
)
def test_a_saved_index_or_a_numbering_is_not_a_feature(name, span):
    table = TABLE.copy()
    table.insert(0, name, np.random.default_rng(0).choice(span, len(TABLE), replace=False))
    assert list(load(table).table.rows) == list(TABLE.columns[:-1])


def test_measurements_that_differ_on_every_row_are_features():
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.choice(1500, 200, replace=False))
    words = ["the", "fit", "was", "good", "but", "colour", "not", "quite", "right"]
    table = TABLE.assign(
        income=np.sort(rng.lognormal(11, 0.6, 200).astype(int)),
        at=pd.to_datetime(seconds, unit="s").strftime("%H:%M:%S"),
        wait=pd.to_timedelta(seconds, "s"),
        review=[" ".join(rng.choice(words, 12)) for _ in range(200)],
    )
    assert not load(table).left_out


def test_a_strong_score_is_not_a_give_away():
    rng = np.random.default_rng(0)
    ill = rng.random(700) < 0.35
    score = np.clip(np.where(ill, rng.normal(8, 3, 700), rng.normal(2, 1.5, 700)), 1, 10).round()
    assert ill[score == 10].all()
    assert not load(pd.DataFrame({"score": score, "x": rng.normal(size=700), "y": ill})).giveaways


def test_give_aways_are_named_for_every_task():
    in_cents = TABLE.assign(cents=TABLE["size"] * 100, strong=TABLE["size"] + TABLE["y"] / 2)
    assert set(load(in_cents, target="size").giveaways) == {"cents"}
    assert set(load(TABLE.assign(code=TABLE["colour"].str[0]), target="colour").giveaways) == {
        "code"
    }


def test_columns_may_be_numbered():
    times = np.random.default_rng(0).normal(size=200)
    table = pd.DataFrame({0: times, 1: TABLE["size"], 2: -times, 3: TABLE["y"]})
    for column in (0, 2):
        folds = load(table, target=3, time=column).table.folds
        assert (np.diff(folds[np.argsort(table[column])]) >= 0).all()
        assert folds.min() == -1
    assert load(table, target=3, id=0).id_column == "0"


def test_a_sample_can_be_widened_to_all_rows():
    data = load(TABLE, rows=50, by="colour")
    assert data.segments.tolist() == TABLE["colour"][data.source_rows].tolist()
    whole = data.whole()
    assert (len(data.table.labels), len(whole.table.labels)) == (50, 200)
    assert whole.identity == data.identity
    assert whole.whole() is None


def test_users_own_code_gets_every_column_but_the_target_and_the_dropped():
    table = TABLE.assign(id=range(200), colour=TABLE["colour"].str.title())
    options = Options(table, target="y", drop="weight", extra=TABLE, test=table.iloc[:, ::-1])
    sources = locate(options)
    roles = dataset.assign_roles(sources, options)
    loaded = dataset.load(sources, roles, options, with_test=True, with_as_typed=True).table
    expected = table.drop(columns=["y", "weight"])
    pd.testing.assert_frame_equal(loaded.test_as_typed, expected)
    pd.testing.assert_frame_equal(loaded.as_typed[:200], expected, check_dtype=False)
    assert (len(loaded.as_typed), loaded.unlearnable) == (400, ("id",))


def test_outside_predictions_have_a_column_a_class_and_are_matched_by_id():
    data = load(TABLE.assign(id=range(200)), target="colour")
    chances = np.random.default_rng(0).dirichlet([1, 1, 1], 200)
    given = pd.DataFrame(chances, columns=["m:dark, blue", "m:green", "m:red"])
    given = given.assign(id=range(200), fold=data.table.folds).iloc[::-1, ::-1]
    np.testing.assert_allclose(read_predictions(given, data, set())["m"], chances)
    with pytest.raises(InputError, match="lacks a column 'm:red'"):
        read_predictions(given.drop(columns="m:red"), data, set())
    with pytest.raises(InputError, match="other folds"):
        read_predictions(given.assign(fold=np.arange(200) % 5), data, set())
