"""Memory: refuse early what this machine cannot hold, and hand back what is free."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from foldboard.features.errors import InputError

MOST_COLUMNS = 10_000
WORKER_BYTES = 700e6  # TensorFlow, loaded and compiled
BYTES_A_CELL = 24  # a worker's rows, features and tensors
BYTES_A_DERIVED_CELL = 8  # an indicator or a target rate: float32, in a matrix and in a tensor
BYTES_AN_OUTPUT = 64  # a row's margins, gradients and predictions, in float64
WORTH_RELEASING_BYTES = 50e6  # less does not repay a collection's tens of milliseconds

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
# Versions 2 and 1: the folder, the limit, the use, and the part of the use that is only cache.
CGROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)

_bytes_after_release = 0


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"The table has {count:,} columns; the limit is {MOST_COLUMNS:,}.")


def check_memory(needed: float, task: str) -> None:
    available = available_memory()
    if needed > available:
        raise InputError(
            f"{task} needs about {needed / 1e9:,.1f} GB of memory, and {available / 1e9:.1f} GB "
            "is free. Use fewer rows or columns."
        )


def available_memory() -> int:
    """Free bytes, on the machine and within any container's limit."""
    return min([psutil.virtual_memory().available, *_free_in_cgroups()])


def affordable_workers(rows: int, columns: int, *, derived: int = 0, outputs: int = 1) -> int:
    """How many workers fit in memory; `InputError` if no model could be trained.

    `derived` counts the further features that encoding makes of the columns. Not every model
    takes them, so they cost workers and refuse no table.
    """
    least = WORKER_BYTES + rows * (BYTES_A_CELL * columns + BYTES_AN_OUTPUT * outputs)
    check_memory(least, f"Training on {rows:,} rows of {columns:,} columns")
    return max(1, int(available_memory() // (least + BYTES_A_DERIVED_CELL * rows * derived)))


def release_memory() -> None:
    """Hand freed pages back, or one library's leftovers would add to the next one's peak."""
    global _bytes_after_release
    process = psutil.Process()
    if process.memory_info().rss < _bytes_after_release + WORTH_RELEASING_BYTES:
        return
    import pyarrow as pa

    gc.collect()
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    _bytes_after_release = process.memory_info().rss


def _free_in_cgroups() -> Iterator[int]:
    """What each limit on this process leaves. psutil reports only the host's memory."""
    for group in _own_cgroups():
        for controller, limit_file, use_file, cache_name in CGROUP_FILES:
            folder = CGROUPS / controller / group
            with suppress(OSError, ValueError):  # no such group, or a limit of "max"
                limit = int((folder / limit_file).read_text())
                used = int((folder / use_file).read_text())
                counters = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield max(0, limit - used + int(counters.get(cache_name, 0)))


def _own_cgroups() -> set[Path]:
    """This process's control groups and all above them, whose limits bind it too."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    groups = [Path(line.split(":", 2)[2].lstrip("/")) for line in lines]
    return {above for group in groups for above in (group, *group.parents)}
