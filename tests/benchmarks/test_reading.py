"""A table gives the same dataset however it was saved, or a message that names the cause."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import mixed_table

from foldboard.benchmarks import limits
from foldboard.benchmarks.data import files
from foldboard.benchmarks.data.files import as_ids, without_empty_rows
from foldboard.benchmarks.data.schema import Schema
from foldboard.benchmarks.data.sources import Source, locate
from foldboard.benchmarks.options import DataOptions
from foldboard.features.errors import InputError

TABLE = mixed_table(120)


def csv_of(table):
    return table.to_csv(index=False)


CLEAN = csv_of(TABLE)


def text(content):
    Path("t.csv").write_bytes(content.encode())
    return "t.csv"


def csv(name="t.csv", table=TABLE, **options):
    table.to_csv(name, **{"index": False} | options)
    return name


def parquet():
    TABLE.to_parquet("t.parquet")
    return "t.parquet"


def workbook():
    TABLE.to_excel("t.xlsx", index=False, startrow=2)
    return "t.xlsx"


def arff():
    header = "".join(f"@ATTRIBUTE '{name}' string\n" for name in TABLE.columns)
    rows = TABLE.to_csv(header=False, index=False, quotechar="'", na_rep="?")
    return text(f"% By Ann, 2024\n@relation t\n\n{header}\n@data\n% 120, in all\n{rows}%\n")


def load(data, kind=None, decimal=None, **options):
    raw = without_empty_rows(Source.of(data, **options).read())
    return Schema.infer(raw, kind or {}, decimal)


def what_models_get(typed):
    """The values, without the unnamed columns that a saved index or a trailing comma adds."""
    table = typed.table.rename(columns=str.lower)[TABLE.columns]
    return table.astype({"colour": "str"})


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
    "upper-case suffixes": lambda: csv("T.CSV.GZ", compression="gzip"),
    "a workbook": workbook,
    "ARFF": arff,
    "R's row names": lambda: csv(index=True, index_label=False),
    "two files joined": lambda: text(csv_of(TABLE[:50]) + "\ufeff" + csv_of(TABLE[50:])),
    "polars": lambda: pl.from_pandas(TABLE),
    "Arrow's dtypes": lambda: TABLE.convert_dtypes(dtype_backend="pyarrow").astype(
        {"joined": "date32[pyarrow]"}
    ),
    "a dict": lambda: TABLE.to_dict("list"),
    "a list of dicts": lambda: TABLE.to_dict("records"),
}


@pytest.mark.parametrize("way", WAYS)
def test_saved_another_way_it_is_the_same_table(way):
    clean = load(text(CLEAN))
    kinds = ["number", "number", "category", "yes/no", "date", "number"]
    assert list(clean.schema.kinds.values()) == kinds
    got = what_models_get(load(WAYS[way]()))
    pd.testing.assert_frame_equal(got, what_models_get(clean), check_exact=True)


def test_semicolons_with_a_decimal_comma_in_every_cell():
    data = load(
        text("a;b;y\n" + "".join(f"{i * 7 % 20},5;{i % 3},25;{i % 2},0\n" for i in range(20)))
    )
    assert data.table.iloc[1].tolist() == [7.5, 1.25, 1]


def with_column(values, **options):
    return load(csv(table=TABLE.assign(x=np.resize(np.array(values, object), 120))), **options)


def test_dates_that_could_be_either_way_are_refused_until_told():
    with pytest.raises(InputError, match=r"'x' may be day or month first.*03/02/2021.*--kind"):
        with_column(["03/02/2021", "04/05/2021"])
    assert with_column(["03/02/2021", ""], kind={"x": "date-mdy"}).table["x"][0] == pd.Timestamp(
        "2021-03-02"
    )
    dates = with_column(["03/02/2021", "25/02/2021", ""]).table["x"]
    assert (dates[0], pd.isna(dates[2])) == (pd.Timestamp("2021-02-03"), True)


def test_a_comma_that_could_be_either_mark_is_refused_until_told():
    file = text("a;y\n" + "".join(f"{i % 7 + 1},250;{i % 2}\n" for i in range(30)))
    with pytest.raises(InputError, match="--decimal"):
        load(file)
    assert [load(file, decimal=mark).table["a"][0] for mark in ",."] == [1.25, 1250]


def test_infinite_and_huge_cells_are_missing_with_a_count():
    data = with_column(["inf", "1e39", *np.linspace(0, 1, 118)])
    assert data.table["x"].isna().sum() == 2
    assert "x: 2 unreadable or infinite cells are missing" in data.notes


def test_a_column_may_be_mostly_infinite():
    assert with_column(["inf", "inf", "1"]).table["x"].isna().sum() == 80


def test_a_named_index_is_a_column_of_a_parquet_file():
    TABLE.rename_axis("key").to_parquet("t.parquet")
    source = Source.of("t.parquet")
    assert source.names == list(source.read().columns) == ["key", *TABLE.columns]


def test_none_and_na_can_be_categories():
    assert with_column(["None", "NA", "Some", ""]).table["x"].nunique() == 3


def test_codes_too_long_for_a_float_stay_apart():
    assert (
        with_column(["9007199254740993", "9007199254740992", "9007199254740995"])
        .table["x"]
        .nunique()
        == 3
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("y,a,y\n1,2,1\n0,3,0\n", "'y' 2 times"),
        ("", "has no table"),
        ("a,b,y\n1,2,0\n3,4,1,9\n5,6,1\n", "Line 3 of t.csv has 4 cells, but the header has 3"),
        ("a,y\n" + "1,2,0\n" * 5, "Line 1 of t.csv has 2 cells"),
        (",".join(f"c{i}" for i in range(10_001)) + "\n", "the limit is 10,000"),
        ("a,y,c\n" + "1,0,x\n" * 3 + '1,0,"Big Al\n' + "1,0,x\n" * 9, "Line 5 .* opens a quote"),
        ("c,a,y\n" + ("x,1,0\n" * 3 + '"Big Al,1,0\n') * 2 + "x,1,0\n", "Line 5 .* opens a quote"),
        ('a,y,c\n1,0,x\n1,0,"Al\n1,0,x\n1,0,6ft 2"\n1,0,x\n', "Line 3 .* opens a quote"),
        (TABLE.to_csv(header=False, index=False), "has no header: line 1 holds values"),
        ("e,x,s\np,x,y\ne,b,s\np,b,y\n", "has no header"),
        ("@relation t\n@attribute a real\n@data\n{0 1}\n", "sparse ARFF"),
    ],
    ids=range(11),
)
def test_a_broken_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        load(text(content))


@pytest.mark.parametrize("header", ["0,1,2", "0,1,3", "shop,2023,2024", "a,b,1"])
def test_numbers_can_be_names(header):
    assert Source.of(text(f"{header}\n7,5,6\n8,1,1\n")).names == header.split(",")


def test_a_header_alone_has_no_rows():
    schema = load(text("a,y\n1,0\n")).schema
    with pytest.raises(InputError, match="has no rows"):
        schema.read(Source.of(text("a,y\n")).read(), "t.csv")


def test_a_quoted_cell_may_have_several_lines():
    cells = ['12 Main St\nSpringfield, "IL"', "a, b\nc, d\ne, f", "x"]
    table = pd.DataFrame({"y": ["0", "1", "0"], "address": cells})
    pd.testing.assert_frame_equal(Source.of(csv(table=table)).read(), table)


def test_a_table_to_score_may_have_one_column():
    table = pd.DataFrame({"review": ["Soft, warm", None, "Too small", "Fine"]})
    pd.testing.assert_frame_equal(Source.of(csv(table=table)).read(), table)


def test_a_blank_row_keeps_its_place():
    raw = Source.of(text("a,b\n1,2\n,\n\n3,4\n")).read()
    assert raw["a"].fillna("").tolist() == ["1", "", "3"]
    assert len(without_empty_rows(raw)) == 2


@pytest.mark.parametrize(
    ("name", "encoding"), [("t.csv", "cp1252"), ("t.zip", "utf-16"), ("t.csv.gz", "utf-16")]
)
def test_another_encoding_is_refused_until_named(name, encoding):
    file = csv(name, TABLE.assign(town="Köln"), encoding=encoding)
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding cp1252"):
        load(file)
    assert load(file, encoding=encoding).table["town"][0] == "köln"
    with pytest.raises(InputError, match="--encoding takes"):
        load(file, encoding="windows")


def test_ids_keep_their_digits_beside_a_gap():
    ids = [9007199254740993, None, 7]
    pa.parquet.write_table(pa.table({"id": ids}), "t.parquet")
    for table in ("t.parquet", pl.DataFrame({"id": ids}), {"id": ids}, [{"id": i} for i in ids]):
        written = as_ids(Source.of(table).read()["id"]).to_csv(index=False).split()
        assert written == ["id", "9007199254740993", '""', "7"]


def test_a_column_of_lists_is_a_category():
    pd.DataFrame({"tags": [["a"], ["a", "b"], [], ["a"]]}).to_parquet("t.parquet")
    assert load("t.parquet").table["tags"].cat.codes.tolist() == [0, 1, 2, 0]


def test_tables_in_memory():
    assert Source.of(np.eye(3)).names == ["0", "1", "2"]
    assert Source.of({"a": 1, "b": "x"}).read().to_dict("records") == [{"a": 1, "b": "x"}]
    shuffled = Source.of(TABLE.iloc[[5, 2]])
    assert (list(shuffled.index), list(shuffled.read().index)) == ([5, 2], [0, 1])
    for table, cause in [(np.ones(3), "two-dim"), ([1], "dict"), ({"a": [1], "b": []}, "lengths")]:
        with pytest.raises(InputError, match=cause):
            Source.of(table)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.zip", "t.csv.gz"])
def test_a_damaged_file_is_refused_in_one_line(name):
    Path(name).write_text(CLEAN)
    with pytest.raises(InputError, match=f"^Cannot read {name}[^\n]*$"):
        load(name)


@pytest.mark.parametrize(
    ("file", "name"),
    [("sales.2023.csv", "sales.2023"), ("sales.csv.gz", "sales"), ("churn/train.csv", "churn")],
)
def test_a_run_is_named_after_its_table(file, name):
    Path("churn").mkdir()
    assert locate(DataOptions(csv(file))).name == name


def test_a_packed_file_too_large_for_memory_is_refused_from_its_start(monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 1e9)
    monkeypatch.setattr(files, "UNPACKING_STEP", 1 << 20)
    megabyte = gzip.compress(b"1,0\n" * 250_000)
    # The end is damaged, so a reader that got that far would give another reason.
    Path("t.csv.gz").write_bytes(gzip.compress(b"a,y\n") + megabyte * 10_000 + b"damaged")
    with pytest.raises(InputError, match="GB of memory"):
        load("t.csv.gz")
