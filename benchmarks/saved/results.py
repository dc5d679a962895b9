"""Write a run's result files, and read them back."""

from pathlib import Path

import msgspec
import pandas as pd

from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.records import (
    RESULT_FORMAT,
    Ablation,
    Findings,
    Heading,
    Leaderboard,
    Rules,
)
from foldboard.benchmarks.saved import migrations
from foldboard.features.errors import InputError

OUT_OF_FOLD = "oof.parquet"
REPORT = "report.html"
SUBMISSION = "submission.csv"
SAVED = "saved"


def file_name(kind: type[Heading]) -> str:
    return f"{kind.__name__.lower()}.json"


ALL_RESULTS = [
    *(file_name(Leaderboard), file_name(Rules), file_name(Ablation), file_name(Findings)),
    *(OUT_OF_FOLD, REPORT, SUBMISSION, SAVED),
]


def write_record(folder: RunFolder, record: Heading) -> None:
    folder.write(file_name(type(record)), as_json(record))


def as_json(record: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def read_record[Record: Heading](file: Path, kind: type[Record]) -> Record:
    """A result file of any released format; `InputError` if it is absent or damaged."""
    if not file.is_file():
        raise InputError(f"There is no {file}.")
    try:
        content = msgspec.json.decode(file.read_bytes(), type=dict)
        if content["format"] > RESULT_FORMAT:
            raise InputError(f"{file} has format {content['format']}; upgrade foldboard.")
        return msgspec.convert(migrations.upgrade_result(content), kind)
    except InputError:
        raise
    except (msgspec.MsgspecError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{file} is damaged ({error}).") from error


def find_record[Record: Heading](run_folder: Path, kind: type[Record]) -> Record | None:
    """The folder's result file of this kind, if it has a readable one."""
    try:
        return read_record(run_folder / file_name(kind), kind)
    except InputError:
        return None


def read_out_of_fold(run_folder: Path) -> pd.DataFrame:
    file = run_folder / OUT_OF_FOLD
    try:
        return pd.read_parquet(file)
    except (OSError, ValueError) as error:
        raise InputError(f"{file} is missing or damaged.") from error
