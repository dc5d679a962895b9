"""Time a command from outside, and write a study's results."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from foldboard.benchmarks.engine.store import versions

RESULTS = Path("results")


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float  # over the process and its workers; shared pages count once
    busy_share: float  # of all cores
    output: str


def measure(module: str, *arguments: object, status: int = 0, memory: bool = False) -> Measured:
    """Run `python -m module` as a user would, start-up included."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    peak = 0
    psutil.cpu_percent()
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdout=out, stderr=errors)
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                family = [p.memory_full_info() for p in (parent, *parent.children(recursive=True))]
                peak = max(peak, sum(getattr(info, "pss", info.rss) for info in family))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        process.wait()
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if process.returncode != status:
            raise RuntimeError(f"{' '.join(command)} failed:\n{out.read()}{errors.read()}")
        return Measured(seconds, peak / 1e9, psutil.cpu_percent() / 100, out.read())


def timed_run(*arguments: object, memory: bool = False) -> tuple[Measured, dict[str, Any]]:
    """A run from an empty store, and its leaderboard.json."""
    with tempfile.TemporaryDirectory() as folder:
        measured = measure("benchmarks.run", *arguments, "--out", folder, memory=memory)
        return measured, json.loads(Path(folder, "leaderboard.json").read_text())


def aucs(leaderboard: dict[str, Any]) -> dict[str, float]:
    return {row["name"]: row["auc"] for row in leaderboard["rows"] if row["status"] == "ok"}


def save(name: str, sections: dict[str, Any]) -> None:
    """Replace these sections of results/NAME.json, and keep its others."""
    keep(name, saved(name) | {"versions": versions()} | sections)


def saved(name: str) -> dict[str, Any]:
    file = RESULTS / f"{name}.json"
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def keep(name: str, content: dict[str, Any]) -> None:
    RESULTS.mkdir(exist_ok=True)
    text = json.dumps(content | {"hardware": hardware()}, indent=1, ensure_ascii=False)
    (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")


def hardware() -> str:
    chip = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        chip = next(line for line in lines if line.startswith("model name")).split(":")[1].strip()
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores of {chip}, {memory:.0f} GiB, {platform.system()}"
