"""Finished jobs, one file each, under a key made of everything that shaped them."""

import hashlib
import io
import json
import platform
import zipfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd

from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.engine.jobs import Fit, Job, Outcome, Score, Table
from foldboard.benchmarks.engine.specs import ADAPTERS

ROOT = Path(__file__).parents[2]
LIBRARIES = (
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "scikit-learn",
    "xgboost",
    "lightgbm",
    "tensorflow",
    "keras",
)


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: metadata.version(name) for name in LIBRARIES
    }


def code_fingerprint() -> str:
    """The code that every job runs. An adapter's own file is in its jobs' keys alone."""
    files = [*ROOT.glob("features/**/*.py"), *ROOT.glob("models/*.py")]
    files.append(ROOT / "benchmarks" / "engine" / "jobs.py")
    return digest([json.dumps(versions()).encode(), *(file.read_bytes() for file in sorted(files))])


def installation_fingerprint() -> str:
    adapters = (file.read_bytes() for file in sorted(ADAPTERS.glob("*.py")))
    return digest([code_fingerprint().encode(), *adapters])


def digest(parts: Iterable[bytes | memoryview]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(len(part).to_bytes(8, "little"))
        total.update(part)
    return total.hexdigest()[:32]


def _content(values: pd.DataFrame | np.ndarray | None) -> Iterable[bytes | memoryview]:
    if not isinstance(values, pd.DataFrame):
        yield b"" if values is None else np.ascontiguousarray(values).view(np.uint8).data
        return
    for name, column in values.items():
        yield f"{name}:{column.dtype}".encode()
        if isinstance(column.dtype, pd.CategoricalDtype):
            yield from _content(column.cat.codes.to_numpy())
            yield json.dumps(column.cat.categories.tolist()).encode()
        elif column.dtype == "str":
            # By value, so that the key does not depend on how Arrow lays the text out.
            yield from _content(
                pd.util.hash_pandas_object(column, index=False, categorize=False).to_numpy()
            )
        else:
            yield from _content(column.to_numpy())


class Store:
    def __init__(self, folder: RunFolder, table: Table) -> None:
        self._folder, self._code = folder, code_fingerprint()
        parts = (table.rows, table.labels, table.folds, table.groups, table.repeats)
        self.data_fingerprint = digest(part for values in parts for part in _content(values))
        self._test_fingerprint = digest(_content(table.test))

    def key(self, job: Job) -> str:
        parts = [self._code, self.data_fingerprint, repr(job), *map(self.key, job.needs)]
        if isinstance(job, Score):
            parts.append(self._test_fingerprint)
        adapter = job.model.file if isinstance(job, Fit | Score) else None
        return digest(
            [*(part.encode() for part in parts), adapter.read_bytes() if adapter else b""]
        )

    def get(self, job: Job) -> Outcome | None:
        """None for an entry that is absent, damaged or lacks the files that the job keeps."""
        key = self.key(job)
        try:
            with zipfile.ZipFile(self._folder.store / f"{key}.zip") as entry:  # checks each CRC
                facts = json.loads(entry.read("facts.json"))
                predictions = np.frombuffer(entry.read("predictions.f64"), "<f8")
                files = {name: entry.read(f"model/{name}") for name in facts["files"]}
        except Exception:  # damage shows as many kinds of error, and the cure is always to retrain
            return None
        if facts["key"] != key or (isinstance(job, Fit) and job.keep and not files):
            return None
        return Outcome(predictions, facts["details"], files, facts["seconds"])

    def put(self, job: Job, outcome: Outcome) -> None:
        key = self.key(job)
        facts = {
            "key": key,
            "details": outcome.details,
            "seconds": outcome.seconds,
            "files": list(outcome.files),
        }
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as entry:
            entry.writestr("facts.json", json.dumps(facts))
            entry.writestr("predictions.f64", outcome.predictions.astype("<f8").tobytes())
            for name, content in outcome.files.items():
                entry.writestr(f"model/{name}", content)
        self._folder.replace(self._folder.store / f"{key}.zip", buffer.getvalue())
