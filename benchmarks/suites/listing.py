"""Read a suite's list of tables, and figures that were published for them."""

import shlex
import tomllib
from collections import defaultdict
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from foldboard.benchmarks.data.files import read_table
from foldboard.benchmarks.data.frames import without_empty_rows
from foldboard.benchmarks.data.names import find_column
from foldboard.benchmarks.options import DataOptions, FoldOptions, ScoringOptions
from foldboard.benchmarks.records import SuiteResult
from foldboard.features.errors import InputError

# A list's own `rows` is more likely a table's size than a wish for a sample.
TABLE_OPTIONS = {
    declared.name: declared.metadata["flag"]
    for group in (DataOptions, FoldOptions, ScoringOptions)
    for declared in fields(group)
    if declared.name != "rows"
}
FILE_OPTIONS = ("data", "test", "extra")


@dataclass(frozen=True)
class Listed:
    name: str
    options: dict[str, Any]  # keywords of `compare` for this table alone


@dataclass(frozen=True)
class Published:
    result: SuiteResult
    metric: str | None


def read_list(file: Path, folder: Path | None) -> list[Listed]:
    """A CSV file with a row a table, or a TOML file with a section a table."""
    if file.suffix.lower() == ".toml":
        try:
            sections = tomllib.loads(file.read_text(encoding="utf-8"))
        except (tomllib.TOMLDecodeError, UnicodeError) as error:
            raise InputError(f"Cannot read {file.name}: {error}") from error
        described = [
            {"name": name, **keys} for name, keys in sections.items() if type(keys) is dict
        ]
    else:
        rows = without_empty_rows(read_table(file, "utf-8"))
        described = [row.dropna().str.strip().to_dict() for _, row in rows.astype("str").iterrows()]
    listed = [_listed(keys, folder or file.parent) for keys in described]
    names = [table.name for table in listed]
    if not names:
        raise InputError(f"{file.name} lists no table.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{file.name} lists {repeated[0]!r} twice. Give each table its own name.")
    return listed


def read_published(file: Path) -> dict[str, list[Published]]:
    """By table, from the columns table, method and error; metric and seconds are optional."""
    rows = without_empty_rows(read_table(file, "utf-8"))
    table, method, error = (
        rows[find_column(name, list(rows.columns), file.name)]
        for name in ("table", "method", "error")
    )
    blank = pd.Series(None, rows.index, "str")
    timed = next((rows[name] for name in rows.columns if name.endswith("seconds")), blank)
    try:
        errors, seconds = pd.to_numeric(error), pd.to_numeric(timed)
    except ValueError as cause:
        raise InputError(f"{file.name}: {cause}") from cause
    found = defaultdict(list)
    for i in errors.dropna().index:
        time = None if pd.isna(seconds[i]) else float(seconds[i])
        result = SuiteResult(name=method[i], error=float(errors[i]), seconds=time, published=True)
        metric = rows.get("metric", blank)[i]
        found[table[i]].append(Published(result, None if pd.isna(metric) else metric))
    return found


def _listed(keys: dict[str, Any], folder: Path) -> Listed:
    keys = {key.lower().replace("-", "_"): value for key, value in keys.items()}
    data = keys.get("file") or keys.get("data")
    name = keys.get("name") or (data and Path(data).name.split(".")[0])
    if not name or Path(name).name != name or name == "..":
        raise InputError("Each listed table needs a file, or a plain name.")
    options = {key: _typed(key, value) for key, value in keys.items() if key in TABLE_OPTIONS}
    options["data"] = data or _file_called(name, folder)
    paths = {key: folder / options[key] for key in FILE_OPTIONS if key in options}
    if absent := [path for path in paths.values() if not path.exists()]:
        raise InputError(f"There is no {absent[0]}.")
    return Listed(name, options | paths)


def _file_called(name: str, folder: Path) -> str:
    files = sorted(file.name for file in folder.iterdir() if f"{file.name}.".startswith(f"{name}."))
    return files[0] if files else name


def _typed(key: str, value: Any) -> Any:
    """A CSV file's cell as its option takes it."""
    flag = TABLE_OPTIONS[key]
    if not isinstance(value, str):
        return value
    try:
        if flag.limits:
            return type(flag.limits[0])(value)
        if key == "kind":
            return dict(pair.rsplit("=", 1) for pair in shlex.split(value))
        return shlex.split(value) if key == "drop" else value
    except ValueError as error:
        raise InputError(f"Cannot read {value!r} as the list's {key}.") from error
