"""Unpack a typed table into plain numbers and categories.

A column's dtype is its kind: numbers, `category`, datetimes, or `str` for fixed-length codes.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldboard.features.signal import level_signal

SMALL_ALPHABET = 6  # up to here letters are categories (DNA); beyond, their order may matter
MANY_LEVELS = 50
MOST_PARTS = 4


@dataclass(frozen=True)
class Column:
    name: str
    groups: tuple[str, ...]  # ablating any one of these removes the column
    values: np.ndarray | pd.Categorical
    rate_only: bool = False  # a category whose levels are not worth a feature each


@dataclass(frozen=True)
class Unpacking:
    """How to take one text column apart, decided on the training rows."""

    separator: str = ""  # empty: one piece a letter
    numeric: list[bool] = field(default_factory=list)  # one flag a piece
    whole: bool = True  # keep the text itself too, as a category


def letter_codes(strings: pd.Series, width: int) -> np.ndarray:
    """[width, rows]: each letter as a number, with A = 0; NaN for a blank or another length."""
    text = pa.chunked_array(pa.array(strings, pa.large_string())).combine_chunks()
    fits = pc.fill_null(pc.equal(pc.binary_length(text), width), False)
    packed = pc.if_else(fits, text, "A" * width).cast(pa.binary(width))
    letters = np.frombuffer(packed.buffers()[1], np.uint8, len(text) * width).reshape(-1, width)
    codes = np.ascontiguousarray(letters.T).astype(np.float32) - ord("A")
    codes[:, ~fits.to_numpy(zero_copy_only=False)] = np.nan
    return codes


def distinct_per_row(letters: np.ndarray) -> np.ndarray:
    count = np.ones(letters.shape[1], np.float32)
    for position in range(1, len(letters)):
        count += (letters[:position] != letters[position]).all(axis=0)
    return np.where(np.isnan(letters[0]), np.float32(np.nan), count)


def plan_unpacking(table: pd.DataFrame, labels: np.ndarray) -> dict[str, Unpacking]:
    plans = {}
    for name in table.columns:
        if isinstance(table[name].dtype, pd.StringDtype):
            plans[name] = _plan_letters(table[name], labels)
        elif isinstance(table[name].dtype, pd.CategoricalDtype):
            plans[name] = _plan_parts(table[name])
    return plans


def _plan_letters(strings: pd.Series, labels: np.ndarray) -> Unpacking:
    step = 1 + len(strings) // 50_000
    strings, labels = strings.iloc[::step], labels[::step]
    if strings.isna().all():
        return Unpacking()
    letters = letter_codes(strings, int(strings.str.len().mode().iloc[0]))
    pieces = [*letters, distinct_per_row(letters)]
    levels = [np.unique(piece, return_inverse=True)[1] for piece in pieces]
    whole = strings.nunique() < len(strings) / 2
    # A random token has no signal at any position, and would only hand the models noise.
    if max(level_signal(codes, labels) for codes in levels) < 3:
        return Unpacking(whole=whole)
    ordered = len(np.unique(letters)) > SMALL_ALPHABET
    return Unpacking(numeric=[ordered] * len(letters), whole=whole)


def _plan_parts(categories: pd.Series) -> Unpacking:
    """Split values such as `B/12/P` when nearly all of them have the same number of parts."""
    levels = pd.Series(categories.dropna().unique().astype(str))
    if len(levels) > MANY_LEVELS:
        for separator in "/_-:| ":
            parts = levels.str.split(separator, regex=False)
            count = int(parts.str.len().mode().iloc[0])
            if 1 < count <= MOST_PARTS and (parts.str.len() == count).mean() > 0.95:
                digits = [parts.str[i].astype(str).str.isdigit().mean() for i in range(count)]
                return Unpacking(separator, [bool(share > 0.95) for share in digits])
    return Unpacking()


def unpack(table: pd.DataFrame, plans: dict[str, Unpacking], *, counts: bool) -> list[Column]:
    """Every column's pieces; `counts` adds how often letters occur in fixed-length codes."""
    columns = []
    for name in table.columns:
        series = table[name]
        if isinstance(series.dtype, pd.StringDtype):
            pieces = _letters(series, plans[name], counts)
        elif isinstance(series.dtype, pd.CategoricalDtype):
            pieces = _parts(pd.Categorical(series), plans[name])
        elif series.dtype.kind == "M":
            pieces = _date_parts(series)
        else:
            pieces = {"": series.to_numpy()}
        columns += [Column(name + suffix, (name,), values) for suffix, values in pieces.items()]
    return columns


def crossed(
    first: np.ndarray | pd.Categorical, second: np.ndarray | pd.Categorical
) -> pd.Categorical:
    """The combinations of two columns' values."""
    spelt = []
    for values in (first, second):
        codes, levels = pd.factorize(
            values if isinstance(values, pd.Categorical) else values.astype(float)
        )
        spelt.append(
            pa.array([*map(str, np.asarray(levels).tolist()), ""]).take(codes % (len(levels) + 1))
        )
    return pc.binary_join_element_wise(*spelt, "\x1f").dictionary_encode().to_pandas().array


Pieces = dict[str, np.ndarray | pd.Categorical]


def _letters(strings: pd.Series, plan: Unpacking, counts: bool) -> Pieces:
    pieces: Pieces = {"": pd.Categorical(strings)} if plan.whole else {}
    if plan.numeric:
        letters = letter_codes(strings, len(plan.numeric))
        for i, (codes, ordered) in enumerate(zip(letters, plan.numeric, strict=True)):
            pieces[f" › letter {i + 1}"] = codes if ordered else pd.Categorical(codes)
        if counts:
            pieces[" › distinct letters"] = distinct_per_row(letters)
            pieces[" › repeated letters"] = (letters[1:] == letters[:-1]).sum(0, dtype=np.float32)
    return pieces


def _parts(categories: pd.Categorical, plan: Unpacking) -> Pieces:
    pieces: Pieces = {"": categories}
    if plan.separator:
        # The added blank is what code -1, a missing value, picks.
        levels = pd.Series([*categories.categories.astype(str), ""], dtype="str")
        parts = levels.str.split(plan.separator, regex=False)
        for i, numeric in enumerate(plan.numeric):
            part = parts.str[i].astype("str").replace("", np.nan)
            pieces[f" › part {i + 1}"] = (
                pd.to_numeric(part.where(part.str.fullmatch(r"\d{1,18}"))).to_numpy(np.float64)
                if numeric
                else pd.Categorical(part)
            )[categories.codes]
    return pieces


def _date_parts(dates: pd.Series) -> Pieces:
    parts = {
        " › days": (dates - pd.Timestamp("2000-01-01")) / pd.Timedelta(days=1),
        " › month": dates.dt.month,
        " › day": dates.dt.day,
        " › weekday": dates.dt.day_of_week,
        " › hour": dates.dt.hour,
    }
    return {suffix: part.to_numpy(np.float64) for suffix, part in parts.items()}
