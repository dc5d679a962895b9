"""Workers on one machine, which share one memory-mapped copy of the table."""

import os
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

import joblib
import pandas as pd

from foldboard.benchmarks.data.table import Table
from foldboard.benchmarks.engine import warm, worker_jobs
from foldboard.benchmarks.engine.fingerprints import Installation
from foldboard.benchmarks.engine.jobs import Failure, Job, Outcome
from foldboard.benchmarks.engine.worker import ENVIRONMENT, Loaded, Worker, WorkerLost, import_path
from foldboard.benchmarks.limits import affordable_workers, release_memory
from foldboard.features.levels import MOST_COMMON_LEVELS

SWOLLEN_BYTES = 2e9  # TensorFlow never frees a compiled program, so such a worker is replaced
# Roughly the most features that encoding makes of a column that is no category.
DERIVED_FEATURES = {"number": 0, "date": 8, "letters": 64, "text": 32}


class Pool(Protocol):
    """Numbered slots, each of which does one thing at a time."""

    has_spare: bool  # whether there is a slot beyond `size`, to share out a long last job

    @property
    def size(self) -> int: ...

    def start(self, installation: Installation) -> None:
        """Take on workers that run this code."""

    def loaded(self, slot: int) -> Loaded: ...

    def prepare(self, slot: int, imports: tuple[str, ...]) -> Future[None]:
        """Get a slot's worker ready for jobs with these imports."""

    def submit(self, slot: int, job: Job, needed: list[Outcome]) -> Future[Outcome | Failure]: ...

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
        self._run = worker_jobs.Surroundings(
            Path.cwd(), os.environ | ENVIRONMENT, import_path(), scratch.resolve(), log.resolve()
        )
        self._table_file = self._run.scratch / "table"
        joblib.dump(table, self._table_file)
        release_memory()
        self._most_bytes = SWOLLEN_BYTES + 2 * self._table_file.stat().st_size
        self._workers: list[Worker] = []
        self._last_jobs: dict[Worker, Future[Outcome | Failure]] = {}

    def start(self, installation: Installation) -> None:
        self._workers = warm.borrow(self.size + self.has_spare, installation)

    def loaded(self, slot: int) -> Loaded:
        return self._workers[slot].loaded

    def prepare(self, slot: int, imports: tuple[str, ...]) -> Future[None]:
        worker = self._workers[slot]

        def prepare() -> None:
            with suppress(WorkerLost, OSError):  # the job will meet the same fate, and report it
                self._enter(worker, imports)

        return worker.submit(prepare)

    def submit(self, slot: int, job: Job, needed: list[Outcome]) -> Future[Outcome | Failure]:
        worker = self._workers[slot]
        future = self._last_jobs[worker] = worker.submit(partial(self._do, worker, job, needed))
        return future

    def close(self, *, keep_warm: bool = True) -> None:
        """Kill the workers that are in a job, and keep the others for the next run."""
        kept = []
        for slot, worker in enumerate(self._workers):
            in_job = worker in self._last_jobs and not self._last_jobs[worker].done()
            if keep_warm and not in_job and slot < self.size:
                worker.submit(partial(_leave, worker))
                kept.append(worker)
            else:
                worker.close()
        warm.give_back(kept)
        self._workers, self._last_jobs = [], {}

    def _enter(self, worker: Worker, imports: tuple[str, ...]) -> None:
        worker.load((), self._run.log)
        if worker.run is not self._run:
            worker.call(worker_jobs.enter_run, self._run)
            worker.run = self._run
        worker.load(imports, self._run.log)

    def _do(self, worker: Worker, job: Job, needed: list[Outcome]) -> Outcome | Failure:
        try:
            self._enter(worker, job.imports)  # loading a library is not the model's time
            call = worker_jobs.execute, self._table_file, job, needed
            return worker.call(*call, limit=self._limit)
        except WorkerLost as lost:
            return Failure(str(lost), lost.timed_out)
        finally:
            if worker.memory() > self._most_bytes:
                worker.stop()


def _leave(worker: Worker) -> None:
    if worker.run is not None and not worker.call(worker_jobs.leave_run):
        worker.stop()
    worker.run = None


def local_pool(
    table: Table, scratch: Path, log: Path, jobs: int | None, limit: float | None
) -> LocalPool:
    """A pool of `jobs` workers; by default one a core, as far as memory allows."""
    affordable = affordable_workers(
        *table.rows.shape, derived=_derived_features(table), outputs=table.task.outputs
    )
    size = jobs or min(affordable, warm.cores())
    has_spare = jobs is None and limit is None and 1 < size < affordable
    return LocalPool(table, scratch, log, size=size, has_spare=has_spare, limit=limit)


def _derived_features(table: Table) -> int:
    """About how many features the widest encoding adds to the table's columns."""
    total = 0
    for name, dtype in table.rows.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):  # indicators, and a target rate an output
            total += min(len(dtype.categories), MOST_COMMON_LEVELS) + table.task.outputs
        else:
            total += DERIVED_FEATURES.get(table.encoders[name], 0)
    return total
