"""Memory: refuse early what this machine cannot hold, and hand back what is free."""

import ctypes
import gc
import platform

import psutil
import pyarrow as pa

from foldboard.features.errors import InputError

MOST_COLUMNS = 10_000
WORKER_BYTES = 700e6  # TensorFlow, loaded and compiled
BYTES_A_CELL = 24  # a worker's rows, features and tensors


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"The table has {count:,} columns; the limit is {MOST_COLUMNS:,}.")


def check_memory(needed: float, task: str) -> None:
    available = psutil.virtual_memory().available
    if needed > available:
        raise InputError(
            f"{task} needs about {needed / 1e9:,.1f} GB of memory, and {available / 1e9:.1f} GB "
            "is free. Use fewer rows or columns."
        )


def affordable_workers(rows: int, columns: int) -> int:
    each = WORKER_BYTES + BYTES_A_CELL * rows * columns
    check_memory(each, f"Training on {rows:,} rows of {columns:,} columns")
    return max(1, int(psutil.virtual_memory().available // each))


def release_memory() -> None:
    """Allocators keep freed pages, so one library's leftovers would add to the next one's peak."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
