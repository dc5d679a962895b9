"""Recognise and parse dates, without ever guessing between day-first and month-first."""

import numpy as np
import pandas as pd

from foldboard.features.errors import InputError

TIME = r"([ T,]+\d{1,2}:\d{2}.*)?"
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
YEAR_FIRST = rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{TIME}|\d{{4}}-(0[1-9]|1[0-2])"
YEAR_LAST = rf"(\d{{1,2}})[-/.](\d{{1,2}})[-/.](\d{{4}}|\d{{2}}){TIME}"
DAY = r"\d{1,2}(st|nd|rd|th|\.)?"
NAMED = rf"([a-z]+,? )?({DAY}[- /]?{MONTH}|{MONTH}[- /]{DAY}),?[- /]?(\d{{4}}|\d{{2}}){TIME}"


def _matches(text: pd.Series, *patterns: str) -> pd.Series:
    return text.str.fullmatch("(" + "|".join(patterns) + ")", case=False)


def date_kind(column: pd.Series, sample: pd.Series) -> str | None:
    if _matches(sample, YEAR_FIRST, YEAR_LAST, NAMED).mean() < 0.9:
        return None
    text = pd.Series(column.dropna().unique(), dtype="str").str.strip()
    parts = text[_matches(text, YEAR_LAST)].str.extract(YEAR_LAST)[[0, 1]].astype(int)
    day_first, month_first = (parts[0] > 12).any(), (parts[1] > 12).any()
    if (parts[0] == parts[1]).all():
        return "date"
    if (parts.min(axis="columns") > 12).mean() > 0.1 or (parts == 0).any(axis=None):
        return None  # such as version numbers
    if day_first != month_first:
        return "date-dmy" if day_first else "date-mdy"
    example = text[parts.index[parts[0] != parts[1]][0]]
    doubt = "mixes day-first and month-first dates" if day_first else "may be day or month first"
    raise InputError(
        f"Column {column.name!r} {doubt}, as in {example!r}. "
        f"Pass --kind '{column.name}=date-dmy' or --kind '{column.name}=date-mdy'."
    )


def parse_dates(text: pd.Series, kind: str) -> np.ndarray:
    text = text.where(_matches(text, YEAR_FIRST, YEAR_LAST, NAMED, r"\d{8}"))
    year_last = text[_matches(text, YEAR_LAST)]
    if len(year_last):
        if kind == "date":  # training had no such spelling, so these must speak for themselves
            kind = date_kind(year_last.rename("a date column"), year_last) or kind
        parts = year_last.str.extract(YEAR_LAST)
        day, month = (parts[1], parts[0]) if kind == "date-mdy" else (parts[0], parts[1])
        century = np.where(parts[2].str.len() == 4, "", np.where(parts[2] < "69", "20", "19"))
        iso = century + parts[2] + "-" + month.str.zfill(2) + "-" + day.str.zfill(2)
        text = text.copy()
        text[iso.index] = (iso + parts[3].fillna("")).where(month.astype(int) <= 12)
    dates = pd.to_datetime(text, format="mixed", errors="coerce", utc=True)
    return dates.dt.tz_localize(None).to_numpy("datetime64[us]")
