"""Each kind is recognised and read rightly, and a cell's value never depends on its batch."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldboard.features.errors import InputError
from foldboard.features.kinds import (
    KINDS,
    AnyFormat,
    Category,
    Date,
    Letters,
    Number,
    Text,
    Time,
    YesNo,
    infer_format,
)

NUMBERS = np.arange(1, 41) * 61.5


def column(cells):
    return pd.Series(list(cells), name="c")


def read(cells, **options):
    """The kind and the values of a training column."""
    cells = column(cells)
    format = infer_format(cells, **options)
    return format.kind, pd.Series(format.read(cells)[0]).tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        *["{:.1f} kg", "{:.1f}km/h", "{:.1f} °C", "{:.1f} m²", "{:.1f}%", "{:,.1f} zł"],
        *["₹{:,.1f}", "R$ {:.2f}", "USD {:,.2f}", "{:,.2f} USD", "Rs. {:.1f}", "${:,.2f}"],
    ],
)
def test_numbers_with_a_unit_or_a_currency_are_numbers(spelling):
    assert read(map(spelling.format, NUMBERS)) == ("number", NUMBERS.tolist())


def test_a_negative_amount_keeps_its_sign():
    cells = ["-₹5", "₹-6", "(₹7)"]
    assert Number(unit="₹").read(cells)[0].tolist() == [-5, -6, -7]


@pytest.mark.parametrize(
    "cells",
    [
        [f"A{i}" for i in range(40)],
        [f"{i}{seat}" for i in range(1, 20) for seat in "ABC"],
        [*(f"{i}k" for i in range(1, 40)), "950"],
        ["1", "2", "3", ">3"],
        ["36 months", "60 months"],
        [f"{i}.{j}.0" for i in range(9) for j in range(9)],
    ],
    ids=["codes", "seats", "thousands beside ones", "few counts", "two terms", "versions"],
)
def test_what_only_looks_like_an_amount_is_never_misread(cells):
    assert read(cells)[0] == "category"


def test_a_limit_is_one_step_beyond_its_number():
    assert read(["<1", ">20", *map(str, range(1, 21))])[1][:3] == [0, 21, 1]
    assert read(["<5", "≥ 40", *map(str, NUMBERS)])[1][:2] == pytest.approx([4.9, 40])


def test_a_point_that_could_be_either_mark_is_asked_about():
    cells = ["986", "1.212", "12.450"]
    with pytest.raises(InputError, match=r"'c', the point of '1\.212'.*--decimal"):
        read(cells)
    assert read(cells, decimal=",")[1] == [986, 1212, 12450]
    assert read(cells, decimal=".")[1] == [986, 1.212, 12.45]
    assert read(["1.212", "12.450", "0"])[1] == [1.212, 12.45, 0]


def test_a_time_with_a_zone_is_the_clock_as_written():
    cells = ["2022-03-04T09:30:00-08:00", "2022-03-04T09:30:00+09:00", "2022-03-04T09:30:00Z"]
    clock = pd.Timestamp("2022-03-04 09:30")
    assert read(cells)[1] == [clock] * 3
    assert read([*cells, "4 Mar 2022 9:30 AM EST"])[1] == [clock] * 4
    assert read([pd.Timestamp(cells[0])])[1] == [clock]
    assert Date(utc=True).read(column(cells))[0][0] == np.datetime64("2022-03-04T17:30")


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%d-%b-%y"])
@pytest.mark.parametrize(("first", "last"), [(1945, 1999), (1928, 2009), (1995, 2040)])
def test_two_digit_years_take_the_century_that_keeps_them_together(spelling, first, last):
    dates = [pd.Timestamp(year, 3, 25) for year in range(first, last + 1)]
    assert read(day.strftime(spelling) for day in dates)[1] == dates


@pytest.mark.parametrize(
    ("spell", "seconds"),
    [
        (lambda i: f"{i:02}:05:09", lambda i: i * 3600 + 309),
        (lambda i: f"{i}:05", lambda i: i * 3600 + 300),
        (lambda i: datetime(2020, 1, 1, i).strftime("%I:%M %p"), lambda i: i * 3600),
        (lambda i: f"{i} days 00:00:01.5", lambda i: i * 86400 + 1.5),
        (lambda i: f"{i}h 20m", lambda i: i * 3600 + 1200),
        (lambda i: f"PT{i}M5S", lambda i: i * 60 + 5),
        (lambda i: f"{50 + i}:00" if i < 10 else f"1:{i - 10:02}:00", lambda i: 3000 + i * 60),
        (lambda i: timedelta(minutes=i), lambda i: i * 60),
    ],
)
def test_clock_times_and_durations_are_seconds(spell, seconds):
    assert read(map(spell, range(24))) == ("time", [seconds(i) for i in range(24)])


def test_full_width_letters_are_the_same_level():
    assert read(["Tokyo", "\uff34\uff4f\uff4b\uff59\uff4f\u3000"])[1] == ["tokyo"] * 2


def test_the_unicode_form_is_the_saved_one():
    cells = ["e\u0301cole", "\xe9cole", "\xe9\uff43ole"]
    counts = [len(Category(form).read(cells)[0].categories) for form in (None, "NFC", "NFKC")]
    assert counts == [3, 2, 1]


def phrases(words, length, spell=str):
    rng = np.random.default_rng(0)
    return [spell(" ".join(rng.choice(words.split(), length))) for _ in range(300)]


WORDS = "love this dress so soft but runs small and the colour faded"
NAMES = "Ann Bo Carl Dora Eve Finn Gray Hill Ives Jones King Lee"


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (phrases(WORDS, 30), "text"),
        (phrases(WORDS, 3, str.capitalize), "text"),
        (phrases(WORDS, 8, str.title), "text"),
        (phrases("这件 衣服 很 好看 但是 太小 了", 9, lambda text: text.replace(" ", "")), "text"),
        (phrases(NAMES, 2), "category"),
        (phrases(NAMES, 2, str.lower), "category"),
        (phrases(NAMES, 3, "Smith, Mr. {}".format), "category"),
        (phrases(WORDS, 8)[:12] * 25, "category"),
    ],
    ids=["reviews", "titles", "headlines", "Chinese", "names", "lower", "full names", "answers"],
)
def test_sentences_are_text_and_names_are_not(cells, kind):
    assert read(cells)[0] == kind


def test_text_is_kept_as_written():
    values = Text().read([" Love it! ", "", None])[0]
    assert (values.dtype, values[0], values.isna().tolist()) == ("str", "Love it!", [0, 1, 1])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_can_be_asked_for_and_saved(kind):
    format = infer_format(column(["1", "0"]), kind)
    assert format.kind == kind
    assert msgspec.json.decode(msgspec.json.encode(format), type=AnyFormat) == format


def test_an_unknown_kind_is_refused():
    with pytest.raises(InputError, match=r"--kind takes .*category; not 'colour'"):
        infer_format(column(["a"]), "colour")


FORMATS = [
    *[Number(), Number(","), Number(".", "kg", 0.1), YesNo(), Time(), Letters(), Text()],
    *[Date(), Date("dmy", 1930, 1930), Date("mdy", utc=True)],
    *[Category(spellings={"m": "M", "7": "007", "": "NA"}), Category(None)],
]
MOMENTS = st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1))
SPELLINGS = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M+09:00", "%d/%m/%y", "%b %d, %y"]
ODD_TEXT = ["", " ", "NA", "nan", "inf", "1e39", "+-1", "+1", "1.500", "1,5", "<5", "5 kg", "45%"]
ODD_TEXT += ["m", "M", "7", "007", "yes", "1", "12:30", "2021-02-30", "2021-03-04 24:00", "\v1"]
KINDS_OF_CELL = [
    st.sampled_from(ODD_TEXT),
    st.text("0123456789.,+-eE ", max_size=6),
    st.floats().map(repr),
    st.builds(datetime.strftime, MOMENTS, st.sampled_from(SPELLINGS[:3])),
    st.builds(datetime.strftime, MOMENTS, st.sampled_from(SPELLINGS)),
    st.floats(),
    st.integers(-300, 300),
    MOMENTS,
    st.sampled_from([True, 1, 1.0, Decimal("1.5"), date(2021, 3, 4), ["a"], np.float32(0.1)]),
]
BATCHES = st.one_of(
    [
        st.lists(cell | st.none(), min_size=1, max_size=4)
        for cell in [*KINDS_OF_CELL, st.one_of(KINDS_OF_CELL)]
    ]
)


def plain(values):
    return [None if pd.isna(value) else value for value in values]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(BATCHES)
def test_a_cell_reads_the_same_alone_and_in_any_batch(cells):
    as_objects = pd.Series(cells, dtype=object)
    whole_numbers_kept = not any(isinstance(cell, int) for cell in cells)
    batches = [cells, as_objects, *([as_objects.infer_objects()] if whole_numbers_kept else [])]
    for format in FORMATS:
        alone = [format.read([cell]) for cell in cells]
        for batch in batches:
            assert plain(format.read(batch)[0]) == [plain(values)[0] for values, _ in alone]
