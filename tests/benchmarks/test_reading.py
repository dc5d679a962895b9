"""A table gives the same dataset however it was saved, or a message that names the cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import load, mixed_table

from foldboard.benchmarks import limits
from foldboard.features.errors import InputError
from foldboard.features.recipe import FeatureSet, Recipe

TABLE = mixed_table(120)
CLEAN = TABLE.to_csv(index=False)


def text(content):
    Path("t.csv").write_bytes(content.encode())
    return "t.csv"


def csv(name="t.csv", table=TABLE, **options):
    table.to_csv(name, **{"index": False} | options)
    return name


def parquet():
    TABLE.to_parquet("t.parquet")
    return "t.parquet"


def what_models_get(dataset):
    table = dataset.table
    matrix = Recipe(FeatureSet("raw"), "dense").fit(table.rows, table.labels)[1]
    return np.column_stack([matrix.values, table.labels, table.folds])


WAYS = {
    "semicolons and decimal commas": lambda: csv(sep=";", decimal=","),
    "quoted decimal commas": lambda: csv(decimal=","),
    "tabs": lambda: csv(sep="\t"),
    "bars": lambda: csv(sep="|"),
    "byte-order mark and CRLF": lambda: csv(encoding="utf-8-sig", lineterminator="\r\n"),
    "everything quoted": lambda: csv(quoting=1),
    "spaces after commas": lambda: text(
        TABLE.to_csv(index=False, sep="|").replace("dark, blue", '"dark, blue"').replace("|", ", ")
    ),
    "empty rows": lambda: text("\n" + CLEAN.replace("\n", "\n\n,,,,,\n  \n", 5) + ",,,,,\n"),
    "a title": lambda: text("Customers, 2024\nby Ann\n\n" + CLEAN),
    "a spreadsheet's title": lambda: text("Customers,,,,,\r\n,,,,,\r\n" + CLEAN),
    "a footnote": lambda: text(CLEAN + "\nSource: our records\n"),
    "trailing commas": lambda: text(CLEAN.replace("\n", ",\n")),
    "the index": lambda: csv(index=True),
    "upper case": lambda: text(CLEAN.upper()),
    "mixed case": lambda: text(CLEAN.replace("red", "Red", 9).replace("yes", "YES", 9)),
    "question marks": lambda: csv(na_rep="?"),
    "NA": lambda: csv(na_rep="NA"),
    "true and false": lambda: csv(
        table=TABLE.assign(member=TABLE["member"] == "yes", y=TABLE["y"] == 1)
    ),
    "currency": lambda: csv(
        table=TABLE.assign(weight=TABLE["weight"].map("${:,.2f}".format, na_action="ignore"))
    ),
    "day first": lambda: csv(date_format="%d.%m.%Y"),
    "month first": lambda: csv(date_format="%m/%d/%y"),
    "month names": lambda: csv(date_format="%B %d, %Y"),
    "short month names": lambda: csv(date_format="%d-%b-%y"),
    "times": lambda: csv(date_format="%Y-%m-%dT%H:%M:%SZ"),
    "gzip": lambda: csv("t.csv.gz"),
    "zip": lambda: csv("t.zip"),
    "Parquet": parquet,
    "a DataFrame": lambda: TABLE.set_axis(np.arange(120)[::-1]),
}


@pytest.mark.parametrize("way", WAYS)
def test_saved_another_way_it_is_the_same_table(way):
    clean = load(text(CLEAN))
    assert list(clean.schema.kinds.values()) == ["number", "number", "category", "yes/no", "date"]
    np.testing.assert_array_equal(what_models_get(load(WAYS[way]())), what_models_get(clean))


def test_semicolons_with_a_decimal_comma_in_every_cell():
    data = load(
        text("a;b;y\n" + "".join(f"{i * 7 % 20},5;{i % 3},25;{i % 2},0\n" for i in range(20)))
    )
    assert data.table.rows.iloc[1].tolist() == [7.5, 1.25]


def with_column(values, **options):
    return load(csv(table=TABLE.assign(x=np.resize(np.array(values, object), 120))), **options)


def test_dates_that_could_be_either_way_are_refused_until_told():
    with pytest.raises(InputError, match=r"'x' may be day or month first.*03/02/2021.*--kind"):
        with_column(["03/02/2021", "04/05/2021"])
    assert with_column(["03/02/2021", ""], kind={"x": "date-mdy"}).table.rows["x"][
        0
    ] == pd.Timestamp("2021-03-02")
    dates = with_column(["03/02/2021", "25/02/2021", ""]).table.rows["x"]
    assert (dates[0], pd.isna(dates[2])) == (pd.Timestamp("2021-02-03"), True)


def test_a_comma_that_could_be_either_mark_is_refused_until_told():
    file = text("a;y\n" + "".join(f"{i % 7 + 1},250;{i % 2}\n" for i in range(30)))
    with pytest.raises(InputError, match="--decimal"):
        load(file)
    assert [load(file, decimal=mark).table.rows["a"][0] for mark in ",."] == [1.25, 1250]


def test_infinite_and_huge_cells_are_missing_with_a_count():
    data = with_column(["inf", "1e39", *np.linspace(0, 1, 118)])
    assert data.table.rows["x"].isna().sum() == 2
    assert "x: 2 unreadable or infinite cells are missing" in data.notes


def test_none_and_na_can_be_categories():
    assert with_column(["None", "NA", "Some", ""]).table.rows["x"].nunique() == 3


def test_codes_too_long_for_a_float_stay_apart():
    assert (
        with_column(["9007199254740993", "9007199254740992", "9007199254740995"])
        .table.rows["x"]
        .nunique()
        == 3
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("y,a,y\n1,2,1\n0,3,0\n", "'y' 2 times"),
        ("", "has no table"),
        ("a,y\n", "has no rows"),
        ("a,b,y\n1,2,0\n3,4,1,9\n5,6,1\n", "Expected 3 columns, got 4"),
        ("a,y\n" + "1,2,0\n" * 5, "Line 1 of t.csv has 2 cells"),
        (",".join(f"c{i}" for i in range(10_001)) + "\n", "the limit is 10,000"),
    ],
    ids=range(6),
)
def test_a_broken_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        load(text(content))


def test_other_encodings_are_refused():
    with pytest.raises(InputError, match="not UTF-8"):
        load(csv(encoding="utf-16"))


def test_what_cannot_fit_in_memory_is_refused():
    with pytest.raises(InputError, match="GB of memory"):
        load(None, target=None, rows=10**10)
    with pytest.raises(InputError, match="GB of memory"):
        limits.affordable_workers(10**9, 5000)
