"""Where the rows come from: the stand-in, Kaggle, a folder, a file or a DataFrame."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from foldboard.benchmarks.writeup import standin
from foldboard.benchmarks.data.files import column_names, read_table, tidy
from foldboard.benchmarks.limits import check_memory
from foldboard.benchmarks.options import Options
from foldboard.features import writeup
from foldboard.features.errors import InputError

COMPETITION = "tabular-playground-series-may-2022"
STAND_IN = "stand-in"
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".pq", ".gz", ".zip", ".bz2", ".zst"}


@dataclass(frozen=True)
class Source:
    """A table whose names are known before its rows are read."""

    label: str
    names: list[str]
    read: Callable[[], pd.DataFrame]

    @classmethod
    def of(cls, table: pd.DataFrame | str | Path, label: str = "The DataFrame") -> "Source":
        if isinstance(table, pd.DataFrame):
            tidied = tidy(table)
            return cls(label, list(tidied.columns), lambda: tidied)
        path = Path(table).expanduser()
        return cls(path.name, column_names(path), lambda: read_table(path))


@dataclass(frozen=True)
class Sources:
    name: str
    train: Source
    test: Source | None = None
    sample_header: list[str] | None = None
    generated: bool = False


def locate(options: Options) -> Sources:
    data = options.data
    test = None if options.test is None else Source.of(options.test, "The test DataFrame")
    if data is None:
        return _stand_in(options.rows or standin.DEFAULT_ROWS, test)
    if isinstance(data, pd.DataFrame):
        return Sources("dataframe", Source.of(data), test)
    path = _download() if data == "kaggle" else Path(data).expanduser()
    if not path.is_dir():
        stem = path.name.split(".")[0]
        name = path.resolve().parent.name if stem.lower() in ("train", "data") else stem
        return Sources(name or stem, Source.of(path), test)

    tables = sorted(file for file in path.iterdir() if file.suffix.lower() in TABLE_SUFFIXES)

    def named(*stems: str) -> Path | None:
        return next((file for file in tables if file.name.lower().split(".")[0] in stems), None)

    train = named("train", "training") or (tables[0] if len(tables) == 1 else None)
    if train is None:
        raise InputError(f"{path} has no train.csv. Pass the training file itself to --data.")
    test_file = named("test")
    sample = next((file for file in tables if "submission" in file.name.lower()), None)
    return Sources(
        path.resolve().name,
        Source.of(train),
        test or (Source.of(test_file) if test_file else None),
        column_names(named("sample_submission", "samplesubmission") or sample) if sample else None,
    )


def _stand_in(rows: int, test: Source | None) -> Sources:
    check_memory(rows * 400, f"Generating {rows:,} rows")
    names = ["id", *writeup.SOURCE_COLUMNS]
    train = Source("The stand-in", [*names, "target"], lambda: standin.generate(rows))
    test = test or Source("The stand-in", names, lambda: standin.generate(rows, test=True)[names])
    return Sources(STAND_IN, train, test, ["id", "target"], generated=True)


def _download() -> Path:
    try:
        import kagglehub
        from kagglehub.exceptions import KaggleApiHTTPError, UnauthenticatedError
    except ImportError as error:
        raise InputError("--data kaggle needs kagglehub: pip install kagglehub") from error
    sign_in = "Make a token at kaggle.com/settings, and set KAGGLE_API_TOKEN to it."
    try:
        return Path(kagglehub.competition_download(COMPETITION))
    except UnauthenticatedError as error:
        raise InputError(f"Kaggle needs your credentials. {sign_in}") from error
    except KaggleApiHTTPError as error:
        advice = {
            401: f"Kaggle refused your credentials. {sign_in}",
            403: f"Accept the rules at kaggle.com/c/{COMPETITION}/rules, then run this again.",
        }
        status = getattr(error.response, "status_code", 0)
        raise InputError(advice.get(status, f"Kaggle answered: {error}")) from error
    except OSError as error:
        raise InputError(
            f"Cannot reach Kaggle ({type(error).__name__}). Check the network."
        ) from error
