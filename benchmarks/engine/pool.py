"""Workers on one machine, which share one memory-mapped copy of the table."""

import errno
import gc
import queue
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import joblib
import psutil

from foldboard.benchmarks.engine.jobs import Discover, Failure, Job, Outcome, Table
from foldboard.benchmarks.engine.worker import Worker, WorkerLost
from foldboard.benchmarks.limits import affordable_workers, release_memory

SWOLLEN_BYTES = 2e9  # TensorFlow never frees a compiled program, so such a worker is replaced


class Pool(Protocol):
    @property
    def size(self) -> int: ...

    has_spare: bool  # whether one more job than `size` may run, to share out a long last one

    def submit(self, job: Job, needed: list[Outcome]) -> Future[Outcome | Failure]: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(
        self,
        table: Table,
        scratch: Path,
        log: Path,
        *,
        size: int,
        has_spare: bool,
        limit: float | None,
    ) -> None:
        self.size, self.has_spare, self._limit = size, has_spare, limit
        self._table_file = scratch.resolve() / "table"
        joblib.dump(table, self._table_file)
        release_memory()
        self._table_bytes = self._table_file.stat().st_size
        self._workers = [Worker(scratch, log) for _ in range(size + has_spare)]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()  # the warmest first
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(len(self._workers))

    def submit(self, job: Job, needed: list[Outcome]) -> Future[Outcome | Failure]:
        return self._threads.submit(self.run, job, needed)

    def run(self, job: Job, needed: list[Outcome]) -> Outcome | Failure:
        worker = self._idle.get()
        try:
            worker.call(_warm_up, job)  # loading a library is not the model's time
            return worker.call(_execute, self._table_file, job, needed, limit=self._limit)
        except WorkerLost as lost:
            return Failure(str(lost), lost.timed_out)
        finally:
            if worker.memory() > SWOLLEN_BYTES + 2 * self._table_bytes:
                worker.stop()
            self._idle.put(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._threads.shutdown(cancel_futures=True)


def local_pool(
    table: Table, scratch: Path, log: Path, jobs: int | None, limit: float | None
) -> LocalPool:
    """Unless told otherwise, a worker a core, as far as memory allows."""
    affordable = affordable_workers(*table.rows.shape)
    size = jobs or min(
        affordable, joblib.cpu_count(), psutil.cpu_count(logical=False) or affordable
    )
    has_spare = jobs is None and limit is None and 1 < size < affordable
    return LocalPool(table, scratch, log, size=size, has_spare=has_spare, limit=limit)


@lru_cache(maxsize=1)
def _table(file: Path) -> Table:
    return joblib.load(file, mmap_mode="r")


def _warm_up(job: Job) -> None:
    gc.disable()  # importing TensorFlow makes many objects and no garbage
    try:
        if not isinstance(job, Discover):
            job.model.import_adapter()
    except Exception:  # the job itself will report it
        traceback.print_exc()
    gc.freeze()
    gc.enable()


def _execute(table_file: Path, job: Job, needed: list[Outcome]) -> Outcome | Failure:
    start = time.perf_counter()
    try:
        outcome = job.run(_table(table_file), needed)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            return Failure("the disk is full")
        lines = str(error).strip().splitlines()
        return Failure(
            f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__
        )
    outcome.seconds = time.perf_counter() - start
    release_memory()
    return outcome
