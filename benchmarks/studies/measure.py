"""Time a command from outside, and keep a study's results."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from foldboard.benchmarks.analysis.heading import library_versions
from foldboard.benchmarks.records import Leaderboard
from foldboard.benchmarks.saved.results import as_json, read_record

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "results"
SAMPLING_SECONDS = 0.5  # between two readings of the memory


class Machine(msgspec.Struct):
    hardware: str
    versions: dict[str, str]

    @classmethod
    def this(cls) -> Machine:
        chip = platform.processor() or platform.machine()
        with suppress(OSError, StopIteration):
            lines = Path("/proc/cpuinfo").read_text().splitlines()
            chip = next(line for line in lines if line.startswith("model name")).split(":")[1]
        memory = psutil.virtual_memory().total / 2**30
        hardware = (
            f"{os.cpu_count()} cores of {chip.strip()}, {memory:.0f} GiB, {platform.system()}"
        )
        return cls(hardware, library_versions())


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float  # over the process and its workers; shared pages count once
    output: str


def measure(*arguments: object, code: Path = ROOT, memory: bool = False) -> Measured:
    """Run `python ARGUMENTS` as a user would, start-up included, in this checkout of the code."""
    command = [sys.executable, *map(str, arguments)]
    peak = 0
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdout=out, stderr=errors, cwd=code)
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                family = [p.memory_full_info() for p in (parent, *parent.children(recursive=True))]
                peak = max(peak, sum(getattr(info, "pss", info.rss) for info in family))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLING_SECONDS)
        process.wait()
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{out.read()}{errors.read()}")
        return Measured(seconds, peak / 1e9, out.read())


def timed_run(
    *arguments: object, out: Path | None = None, code: Path = ROOT, memory: bool = False
) -> tuple[Measured, Leaderboard]:
    """A run and its leaderboard; from an empty store, unless `out` has one."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = out or Path(scratch)
        line = ("-m", "benchmarks.run", *arguments, "--out", folder)
        measured = measure(*line, code=code, memory=memory)
        return measured, read_record(folder / "leaderboard.json", Leaderboard)


def scores(board: Leaderboard) -> dict[str, float]:
    return {row.name: row.score for row in board.rows if row.score is not None}


def write_csv(table: pd.DataFrame, file: Path) -> Path:
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file)
    return file


def keep(name: str, record: msgspec.Struct) -> None:
    """Write results/NAME.json."""
    (RESULTS / f"{name}.json").write_bytes(as_json(record))


def kept[Stored](name: str, kind: type[Stored]) -> Stored:
    return msgspec.json.decode((RESULTS / f"{name}.json").read_bytes(), type=kind)
