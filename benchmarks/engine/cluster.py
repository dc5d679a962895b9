"""Run jobs on a Dask cluster.

Each Dask worker gets the table once and keeps a `LocalPool` of its own, so time limits, crashes
and thread counts are handled by the same code as on a laptop.
"""

import queue
import shutil
import tempfile
import time
import uuid
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from distributed import Client, SchedulerPlugin, WorkerPlugin, get_worker

from foldboard.benchmarks.data.table import Table
from foldboard.benchmarks.engine.fingerprints import Installation, versions_that_matter
from foldboard.benchmarks.engine.jobs import Failure, Job, Outcome
from foldboard.benchmarks.engine.pool import LocalPool
from foldboard.benchmarks.engine.worker import Loaded
from foldboard.features.errors import InputError

WAIT_SECONDS = 10
RECOUNT_SECONDS = 1  # how often the scheduler is asked how many workers there are


class Request:
    """A job with all that it needs. Not a dataclass, which Dask would take apart and rebuild."""

    def __init__(self, job: Job, needed: list[Outcome], versions: dict[str, str]) -> None:
        self.job, self.needed, self.versions = job, needed, versions


class PoolPlugin(WorkerPlugin):
    """One run's pool on a Dask worker, also on one that joins or restarts later."""

    def __init__(self, table: Table, limit: float | None, code: str) -> None:
        self._table, self._limit, self._clients_code = table, limit, code

    def setup(self, worker: Any) -> None:
        self._address = worker.address
        self._scratch = Path(tempfile.mkdtemp(prefix="foldboard-", dir=worker.local_directory))
        log, threads = self._scratch / "workers.log", worker.state.nthreads
        self._pool = LocalPool(
            self._table, self._scratch, log, size=threads, has_spare=False, limit=self._limit
        )
        del self._table  # the pool's file has it now
        self._installation = Installation.read()
        self._versions = cache(versions_that_matter)
        self._pool.start(self._installation)
        self._free: queue.LifoQueue[int] = queue.LifoQueue()  # the warmest first
        for slot in range(threads):
            self._free.put(slot)

    def teardown(self, worker: Any) -> None:
        self._pool.close(keep_warm=False)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def run(self, request: Request) -> Outcome | Failure:
        if difference := self._difference(request):
            return Failure(f"{self._address} has {difference}")
        slot = self._free.get()
        try:
            return self._pool.submit(slot, request.job, request.needed).result()
        finally:
            self._free.put(slot)

    def _difference(self, request: Request) -> str:
        """What would make this worker's result differ from the client's; empty if nothing."""
        own = self._versions(tuple(request.versions.keys() - {"python"}))
        differences = [
            f"{name} {own[name]} where the client has {version}"
            for name, version in request.versions.items()
            if own[name] != version
        ]
        if self._installation.fingerprint != self._clients_code:
            differences.append("another version of foldboard's code than the client")
        return ", and ".join(differences)


class CleanupPlugin(SchedulerPlugin):
    """Removes a run's pools when its client goes, also if that is killed."""

    def __init__(self, client: str, pools: str) -> None:
        self._client, self._pools = client, pools
        self.name = f"{pools}-cleanup"

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.loop.add_callback(self._clean_up, scheduler)

    async def _clean_up(self, scheduler: Any) -> None:
        scheduler.remove_plugin(self.name)
        if self._pools in scheduler.worker_plugins:
            await scheduler.unregister_worker_plugin(None, self._pools)


def _run(plugin: str, request: Request) -> Outcome | Failure:
    worker: Any = get_worker()
    return worker.plugins[plugin].run(request)


class ClusterPool:
    """Dask chooses the worker, so the slots only count how many jobs may be out at once."""

    has_spare = False

    def __init__(self, table: Table, address: str, limit: float | None) -> None:
        self._table, self._address, self._limit = table, address, limit
        self._name = f"foldboard-{uuid.uuid4().hex}"
        self._loaded = Loaded()
        self._versions = cache(versions_that_matter)
        self._size, self._counted_at = 1, -float("inf")
        try:
            self._client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}.") from error
        self._executor = self._client.get_executor(pure=False)

    def start(self, installation: Installation) -> None:
        pools = PoolPlugin(self._table, self._limit, installation.fingerprint)
        try:
            self._client.wait_for_workers(1, timeout=WAIT_SECONDS)
            self._client.register_plugin(CleanupPlugin(self._client.id, self._name))
            self._client.register_plugin(pools, name=self._name)
        except Exception as error:
            raise InputError(
                f"The cluster at {self._address} has no worker with foldboard: {error}"
            ) from error

    @property
    def size(self) -> int:
        if time.monotonic() > self._counted_at + RECOUNT_SECONDS:
            self._size = max(1, sum(self._client.nthreads().values()))
            self._counted_at = time.monotonic()
        return self._size

    def loaded(self, slot: int) -> Loaded:
        return self._loaded

    def prepare(self, slot: int, imports: tuple[str, ...]) -> Future[None]:
        self._loaded.modules.update(imports)
        done: Future[None] = Future()
        done.set_result(None)
        return done

    def submit(self, slot: int, job: Job, needed: list[Outcome]) -> Future[Outcome | Failure]:
        of_plug_in = job.model.code.versions if job.model and job.model.code else {}
        versions = self._versions((*job.libraries, *of_plug_in))
        return self._executor.submit(_run, self._name, Request(job, needed, versions))

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            self._client.unregister_worker_plugin(self._name)
        self._client.close()
