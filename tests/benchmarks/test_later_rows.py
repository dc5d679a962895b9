"""Later rows are read as the training rows were, noted where odd, and refused where unlike."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table

from foldboard.benchmarks.data.schema import Schema
from foldboard.features.errors import InputError

ROWS = 60
SIZES = np.linspace(5, 95, ROWS).round(1)
DAYS = pd.date_range("2021-01-01", periods=ROWS)
TABLE = mixed_table(ROWS).drop(columns="y")
AS_TEXT = TABLE.astype("str")


def filled(cells):
    return pd.DataFrame({"c": np.resize(np.array(list(cells), object), ROWS)}, dtype="str")


def saved(table):
    schema = Schema.infer(table, {}).schema
    return msgspec.json.decode(msgspec.json.encode(schema), type=Schema)


def read(train, test):
    return saved(filled(train)).read(filled(test), "test.csv")


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (["M", "F"], ["m", "f"]),
        (["m", "f"], ["M", "F"]),
        (["03252", "00017", "unlisted"], ["3252", "17.0", "unlisted"]),
        (["3252", "17", "unlisted"], ["03252", "00017", "unlisted"]),
        (["NA", "Gravel"], [None, "Gravel"]),
        ([None, "Gravel"], ["NA", "Gravel"]),
        (map("{}%".format, SIZES), SIZES),
        (map("{} kg".format, SIZES), SIZES),
        (["yes", "no"], ["1", "0"]),
        (DAYS.strftime("%d/%m/%Y"), DAYS.strftime("%Y-%m-%d")),
    ],
)
def test_another_spelling_of_the_same_values_is_read_alike(train, test):
    train = list(train)
    got = read(train, test)
    expected = read(train, train).columns["c"]
    pd.testing.assert_series_equal(pd.Series(list(got.columns["c"])), pd.Series(list(expected)))
    assert got.notes == []


def test_spellings_that_training_tells_apart_stay_apart():
    assert list(read(["aB", "Ab"], ["Ab", "ab", "aB"]).columns["c"][:3]) == ["Ab", "ab", "aB"]


@pytest.mark.parametrize(
    ("train", "test", "examples"),
    [
        (["M", "F"], ["1", "0"], "'1', '0'.*'M', 'F'"),
        (["M", "F"], ["Male", "Female"], "'Male', 'Female'.*'M', 'F'"),
        ([f"shop {i}" for i in range(30)], range(30), "'0'.*'shop 0'"),
        (map("{}%".format, SIZES), SIZES / 100, r"'0\.05'.*'5\.0%'"),
        (SIZES / 100, map("{}%".format, SIZES), r"'5\.0%'.*'0\.05'"),
        (map("${}".format, SIZES), map("€{}".format, SIZES), r"'€5\.0'.*'\$5\.0'"),
        (SIZES, SIZES * 1000, r"'5000\.0'.*'5\.0'"),
        (SIZES, ["51.3", "51,3", "7"], r"'51,3'.*'5\.0'"),
        (["a", "b", "c", "None"], [None], "blank on 60 of 60 rows.*'a'"),
        (SIZES, [None], r"blank on 60 of 60 rows.*'5\.0'"),
        (DAYS.strftime("%d/%m/%Y"), DAYS.strftime("%m/%d/%Y"), "'01/13/2021'.*'01/01/2021'"),
    ],
)
def test_a_column_written_in_another_way_is_refused_with_examples(train, test, examples):
    with pytest.raises(InputError, match=f"test.csv: column 'c' .*{examples}"):
        read(train, test)


@pytest.mark.parametrize(
    ("train", "test", "note"),
    [
        ([f"C-{i}" for i in range(20)], [f"C-{i}" for i in range(90, 110)], "60 cells with a lev"),
        (["Oslo", "Rome", "Paris"], ["Madrid"], "60 cells with a level that training lacks"),
        (["jan", "feb"], ["mar", "apr"], "60 cells with a level that training lacks"),
        (["M", "F"], ["M"] * 59 + ["1"], "1 cell with a level that training lacks: '1'"),
        (DAYS, DAYS + pd.Timedelta(days=400), "60 cells outside the range"),
        (range(2000, 2020), [2024], "60 cells outside the range"),
        (SIZES, [*SIZES[1:], "oops"], "1 cell unreadable or infinite, and so missing: 'oops'"),
    ],
)
def test_new_levels_later_dates_and_a_stray_cell_are_counted(train, test, note):
    (got,) = read(train, test).notes
    assert got.startswith(f"test.csv, c: {note}")


@pytest.mark.parametrize("cell", ["oops", None, 5e9])
def test_a_single_odd_row_is_scored_with_a_note(cell):
    got = saved(filled(SIZES)).read({"c": [cell]}, "The row")
    assert (len(got.columns["c"]), len(got.notes)) == (1, 1)


def test_columns_are_found_in_any_order_and_case_and_a_missing_one_is_named():
    schema = saved(TABLE)
    got = schema.read(TABLE.iloc[:, ::-1].rename(columns=str.upper), "test.csv")
    assert list(got.columns) == list(TABLE.columns)
    np.testing.assert_array_equal(got.columns["size"], TABLE["size"])
    with pytest.raises(InputError, match=r"test\.csv has no column 'size'\. Did you mean 'sise'"):
        schema.read(TABLE.rename(columns={"size": "sise"}), "test.csv")
    with pytest.raises(InputError, match="no column 'A'"):
        saved(pd.DataFrame({"a": [1, 2], "A": [3, 4]})).read({"a": [1]}, "test.csv")
    assert list(schema.only(["size"]).read({"size": [0.5]}, "The row").columns) == ["size"]


def test_a_row_reads_the_same_alone_in_every_form_and_from_several_threads():
    schema = saved(AS_TEXT)
    whole = pd.DataFrame(schema.read(AS_TEXT, "all").columns).astype(object)
    from_lists = schema.read(TABLE.to_dict("list"), "all").columns
    pd.testing.assert_frame_equal(pd.DataFrame(from_lists).astype(object), whole)
    rows = [table.iloc[[i]] for table in (TABLE, AS_TEXT) for i in range(ROWS)]
    rows += [row.to_dict("list") for row in rows]
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda row: schema.read(row, "one").columns, rows))
    for i, columns in enumerate(alone):
        row = pd.Series({name: values[0] for name, values in columns.items()}, dtype=object)
        pd.testing.assert_series_equal(row, whole.iloc[i % ROWS], check_names=False)


def test_users_code_gets_their_values_with_the_types_of_training():
    table = TABLE.assign(count=range(ROWS), flag=TABLE["size"] > 0, name=" Mr. X")
    text = table.astype("str")
    for train in (table, text):
        for later in (table, text, text.rename(columns=str.upper)):
            pd.testing.assert_frame_equal(saved(train).as_typed(later), table)


def test_a_dataframe_keeps_its_own_dtypes():
    table = pd.DataFrame({"zip": ["007", "012"], "n": np.float32([1, 2]), "c": ["a", "b"]})
    table = table.astype({"c": "category"})
    pd.testing.assert_frame_equal(saved(table).as_typed(table), table)
