"""Run jobs on a Dask cluster.

Each Dask worker gets the table once and keeps a `LocalPool` of its own, so time limits, crashes
and thread counts are handled by the same code as on a laptop.
"""

import shutil
import tempfile
import uuid
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import Client, WorkerPlugin, get_worker

from foldboard.benchmarks.engine.jobs import Failure, Job, Outcome, Table
from foldboard.benchmarks.engine.pool import LocalPool
from foldboard.benchmarks.engine.store import installation_fingerprint
from foldboard.features.errors import InputError

WAIT_SECONDS = 10


class _Station(WorkerPlugin):
    """Dask installs this on every worker, also on one that joins or restarts later."""

    def __init__(self, table: Table, limit: float | None) -> None:
        self.table, self.limit = table, limit

    def setup(self, worker: Any) -> None:
        self.scratch = Path(tempfile.mkdtemp(dir=worker.local_directory))
        log = self.scratch / "workers.log"
        threads = worker.state.nthreads
        self.pool = LocalPool(
            self.table, self.scratch, log, size=threads, has_spare=False, limit=self.limit
        )
        del self.table  # the pool's file has it now

    def teardown(self, worker: Any) -> None:
        self.pool.close()
        shutil.rmtree(self.scratch, ignore_errors=True)


def _run(station: str, installation: str, parcel: tuple[Job, list[Outcome]]) -> Outcome | Failure:
    worker: Any = get_worker()
    if installation != installation_fingerprint():
        return Failure(f"{worker.address} has other versions of foldboard or its libraries")
    return worker.plugins[station].pool.run(*parcel)


class _Parcel:
    """Dask rebuilds the dataclasses and containers that it finds in arguments; not this."""

    def __init__(self, job: Job, needed: list[Outcome]) -> None:
        self.content = job, needed

    def __iter__(self) -> Any:
        return iter(self.content)


class ClusterPool:
    has_spare = False

    def __init__(self, table: Table, address: str, limit: float | None) -> None:
        self._station = f"foldboard-{uuid.uuid4().hex}"
        self._installation = installation_fingerprint()
        try:
            self._client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}.") from error
        try:
            self._client.wait_for_workers(1, timeout=WAIT_SECONDS)
            self._client.register_plugin(_Station(table, limit), name=self._station)
        except Exception as error:
            self.close()
            raise InputError(
                f"The cluster at {address} has no worker with foldboard: {error}"
            ) from error
        self._executor = self._client.get_executor(pure=False)

    @property
    def size(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, job: Job, needed: list[Outcome]) -> Future[Outcome | Failure]:
        return self._executor.submit(_run, self._station, self._installation, _Parcel(job, needed))

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            self._client.unregister_worker_plugin(self._station)
        self._client.close()
