"""Where the rows come from: a folder, a file, or a table in memory."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from foldboard.benchmarks.data.files import TABLE_SUFFIXES, column_names, read_table
from foldboard.benchmarks.data.frames import as_frame
from foldboard.benchmarks.options import DataOptions
from foldboard.features.errors import InputError


@dataclass(frozen=True)
class Source:
    """A table whose names are known before its rows are read."""

    label: str  # for messages
    names: list[str]
    read: Callable[[], pd.DataFrame]  # with a default index, and its blank rows
    path: Path | None = None
    index: pd.Index | None = None  # the caller's, if the table is a pandas DataFrame

    @classmethod
    def of(cls, table: Any, label: str = "The DataFrame", encoding: str = "utf-8") -> Source:
        """From a path, a pandas or polars frame, an array, a dict or a list of dicts."""
        if isinstance(table, str | os.PathLike):
            path = Path(table).expanduser()
            names = column_names(path, encoding)
            return cls(path.name, names, lambda: read_table(path, encoding), path)
        frame = as_frame(table, label)
        index = table.index if isinstance(table, pd.DataFrame) else None
        return cls(label, list(frame.columns), lambda: frame.copy(deep=False), index=index)


@dataclass(frozen=True)
class Sources:
    """The tables of one run."""

    name: str  # of the run folder
    train: Source
    test: Source | None = None
    sample: Source | None = None  # the sample submission
    extra: Source | None = None
    generated: bool = False


def locate(options: DataOptions) -> Sources:
    """The tables that the options name. `options.data` is a path or a table."""

    def source(table: Any, label: str = "The DataFrame") -> Source | None:
        return None if table is None else Source.of(table, label, options.encoding)

    name, train, test, sample = "dataframe", options.data, None, None
    if isinstance(train, str | os.PathLike):
        path = Path(train).expanduser()
        name = _run_name(path)
        if path.is_dir():
            train, test, sample = _folder_tables(path)
    return Sources(
        name,
        Source.of(train, encoding=options.encoding),
        source(test if options.test is None else options.test, "The test DataFrame"),
        source(sample),
        source(options.extra, "The extra DataFrame"),
    )


def _stem(path: Path) -> str:
    """The name without its file types: `sales.2023` for `sales.2023.csv.gz`."""
    path = Path(path.stem)
    while path.suffix.lower() in TABLE_SUFFIXES:
        path = Path(path.stem)
    return path.name


def _run_name(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name
    stem = _stem(path)
    return (path.resolve().parent.name or stem) if stem.lower() in ("train", "data") else stem


def _folder_tables(folder: Path) -> tuple[Path, Path | None, Path | None]:
    """The training table, the test table and the sample submission of a Kaggle-style folder."""
    tables = sorted(file for file in folder.iterdir() if file.suffix.lower() in TABLE_SUFFIXES)

    def named(*stems: str) -> Path | None:
        return next((file for file in tables if file.name.lower().split(".")[0] in stems), None)

    train = named("train", "training") or (tables[0] if len(tables) == 1 else None)
    if train is None:
        raise InputError(f"{folder} has no train.csv. Pass the training file itself to --data.")
    sample = named("sample_submission", "samplesubmission")
    others = (file for file in tables if "submission" in file.name.lower() and file != train)
    return train, named("test"), sample or next(others, None)
