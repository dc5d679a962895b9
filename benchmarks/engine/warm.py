"""Workers that no run is using: started ahead of one, or kept from the last for the next.

Importing this module loads no pandas, so that workers can start before the parent has.
"""

import atexit
import os
import threading
from collections.abc import Iterable
from functools import partial

import joblib
import psutil

from foldboard.benchmarks.engine.fingerprints import Installation
from foldboard.benchmarks.engine.worker import Worker, net_imports
from foldboard.benchmarks.limits import WORKER_BYTES, available_memory

_waiting: list[Worker] = []
_lock = threading.Lock()


def cores() -> int:
    """Physical cores, within this process's affinity and quota."""
    allowed = joblib.cpu_count()
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def warm_up(imports: Iterable[str], jobs: int | None) -> None:
    """Start workers and their imports, on the cores that the parent leaves free."""
    imports = tuple(dict.fromkeys(imports))
    nets = net_imports(imports)
    others = tuple(name for name in imports if name not in nets)
    count = min(jobs or cores(), cores() - 1, int(available_memory() // (2 * WORKER_BYTES)))
    workers = borrow(count, Installation.read())
    for place, worker in enumerate(workers):
        # The schedule gives nets to the first worker.
        worker.submit(partial(worker.load, nets if nets and place == 0 else others))
    give_back(workers)


def borrow(count: int, installation: Installation) -> list[Worker]:
    """So many workers that run this code, the waiting ones first."""
    with _lock:
        stale = [worker for worker in _waiting if worker.installation != installation]
        fresh = [worker for worker in _waiting if worker not in stale]
        workers, _waiting[:] = fresh[:count], fresh[count:]
    for worker in stale:
        worker.close()
    workers += [Worker(installation) for _ in range(count - len(workers))]
    for worker in workers:
        worker.in_use = True
    return workers


def give_back(workers: list[Worker]) -> None:
    """Keep these for the next run, which gets them in the same order."""
    for worker in workers:
        worker.in_use = False
    with _lock:
        _waiting[:0] = workers


@atexit.register
def end_waiting_workers() -> None:
    with _lock:
        workers, _waiting[:] = list(_waiting), []
    for worker in workers:
        worker.close()


def _disown_after_fork() -> None:
    global _lock
    _lock = threading.Lock()
    for worker in _waiting:
        worker.disown()
    _waiting.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_after_fork)
