"""Finished jobs, a zip file each, named by the job's key."""

import io
import os
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from foldboard.benchmarks.data.table import Table
from foldboard.benchmarks.engine.fingerprints import Installation
from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.engine.jobs import Facts, Inspect, Job, Outcome
from foldboard.benchmarks.engine.keys import Keys

ENTRY_PATTERN = "[0-9a-f]" * 32 + ".*"
FASTEST_COMPRESSION = 1  # zlib's level; the higher ones take longer than a small fit
# Earlier runs' entries are kept up to the largest of: these bytes, the predictions of so many
# leaderboard rows (an ablation of five models), and what this run used.
LEAST_BUDGET_BYTES = 20e6
BUDGET_ROWS = 150


class Header(msgspec.Struct):
    key: str
    facts: Facts
    seconds: float
    shape: tuple[int, ...]  # of the predictions
    files: list[str]


class Store:
    def __init__(self, folder: RunFolder, table: Table) -> None:
        self._folder = folder
        self.installation = Installation.read()
        self._keys = Keys(table, self.installation)
        self.data_fingerprint = self._keys.table_fingerprint()
        self._row_bytes = len(table.labels) * table.task.outputs * np.float64().itemsize

    def key(self, job: Job) -> str:
        return self._keys.of(job)

    def get(self, job: Job) -> Outcome | None:
        """The stored outcome; None if it is absent, damaged or lacks the files that are wanted."""
        key = self.key(job)
        try:
            with zipfile.ZipFile(self._file(job)) as entry:  # checks each CRC
                header = msgspec.json.decode(entry.read("header.json"), type=Header)
                values = np.frombuffer(entry.read("predictions.f64"), "<f8").reshape(header.shape)
                files = {name: entry.read(f"model/{name}") for name in header.files if job.keep}
        except Exception:  # damage shows as many kinds of error, and the cure is always to retrain
            return None
        if header.key != key or (job.keep and not files):
            return None
        return Outcome(values, header.facts, files, header.seconds)

    def put(self, job: Job, outcome: Outcome) -> None:
        key = self.key(job)
        shape, names = outcome.predictions.shape, list(outcome.files)
        header = Header(key, outcome.facts, outcome.seconds, shape, names)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as entry:
            entry.writestr("header.json", msgspec.json.encode(header))
            entry.writestr("predictions.f64", outcome.predictions.astype("<f8").tobytes())
            for name, content in outcome.files.items():
                entry.writestr(f"model/{name}", content, zipfile.ZIP_DEFLATED, FASTEST_COMPRESSION)
        self._folder.replace(self._file(job), buffer.getvalue())

    def prune(self) -> None:
        """Delete the least recently used entries beyond the budget, but none of this run's."""
        used = self._keys.taken()
        entries = {file: file.stat() for file in self._folder.store.glob(ENTRY_PATTERN)}
        used_bytes, now = 0, time.time_ns()
        for file in [file for file in entries if file.stem in used]:
            status = entries.pop(file)
            used_bytes += status.st_size
            with suppress(PermissionError):  # another user's file
                os.utime(file, ns=(now, status.st_mtime_ns))  # many disks do not record a read

        budget = max(LEAST_BUDGET_BYTES, BUDGET_ROWS * self._row_bytes, used_bytes)
        for file in sorted(entries, key=lambda file: entries[file].st_atime_ns, reverse=True):
            budget -= entries[file].st_size
            if budget < 0:
                file.unlink()

    def _file(self, job: Job) -> Path:
        # A check of settings trains nothing; whoever counts the .zip files counts trained jobs.
        suffix = "check" if isinstance(job, Inspect) else "zip"
        return self._folder.store / f"{self.key(job)}.{suffix}"
