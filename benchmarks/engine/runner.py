"""The one runner: take from the store what is there, and train the rest."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from foldboard.benchmarks.engine.jobs import Failure, Inspect, Job, Outcome
from foldboard.benchmarks.engine.pool import Pool
from foldboard.benchmarks.engine.schedule import NETS_SLOT, Pending, Schedule
from foldboard.benchmarks.engine.store import Store
from foldboard.benchmarks.engine.worker import Loaded

INTERRUPTED = Failure("interrupted")
WORTH_SHARING_SECONDS = 13  # a last job this long repays starting a spare worker

# (jobs finished, jobs in all, seconds left or None)
OnProgress = Callable[[int, int, float | None], None]


class Batch:
    """The jobs of one `run` with all that they need, and their results so far."""

    def __init__(self, jobs: Sequence[Job], store: Store) -> None:
        self._store = store
        self.results: dict[str, Outcome | Failure] = {}
        self.waiting: dict[str, Pending] = {}  # not started yet
        self.keys = [self._add(job) for job in jobs]
        for pending in self.waiting.values():
            for need in self.waiting.keys() & pending.needs:
                self.waiting[need].dependents.append(pending)
                pending.unmet += 1
        self.total = len(self.waiting)
        self.unfinished = Counter(pending.kind for pending in self.waiting.values())

    def settle(self, pending: Pending, result: Outcome | Failure) -> list[Pending]:
        """Record a result, and return the jobs that it makes ready. A failure is passed on."""
        self.waiting.pop(pending.key, None)
        self.results[pending.key] = result
        self.unfinished[pending.kind] -= 1
        ready = []
        for dependent in pending.dependents:
            dependent.unmet -= 1
            if dependent.key not in self.waiting:
                continue
            if isinstance(result, Failure):
                self.settle(dependent, result)
            elif not dependent.unmet:
                ready.append(dependent)
        return ready

    def needed_by(self, pending: Pending) -> list[Outcome]:
        results = (self.results[key] for key in pending.needs)
        return [result for result in results if isinstance(result, Outcome)]

    def _add(self, job: Job) -> str:
        key = self._store.key(job)
        if self._covers(key, job):
            return key
        if stored := self._store.get(job):
            self.results[key] = stored
        else:
            self.results.pop(key, None)  # it lacks the files
            self.waiting[key] = Pending(key, job, [self._add(needed) for needed in job.needs])
        return key

    def _covers(self, key: str, job: Job) -> bool:
        """Whether this job is in the batch already, with the fitted files if it wants them."""
        if key in self.waiting:
            return self.waiting[key].job.keep or not job.keep
        stored = self.results.get(key)
        return isinstance(stored, Outcome) and (bool(stored.files) or not job.keep)


class Runner:
    def __init__(
        self, store: Store, open_pool: Callable[[], Pool], on_progress: OnProgress
    ) -> None:
        """`open_pool` is called only when something has to be trained."""
        self.store, self._open_pool, self._on_progress = store, open_pool, on_progress
        self.interrupted = False
        self.trained = 0
        self._pool: Pool | None = None
        self._schedule = Schedule()
        # What each busy slot is doing: a job or, for None, preparing. That may outlast a batch.
        self._busy: dict[int, tuple[Future[Any], Pending | None]] = {}
        self._prepared: dict[int, tuple[str, ...]] = {}  # the imports that each slot last got

    def run(self, jobs: Sequence[Job]) -> list[Outcome | Failure]:
        """Each job's result. After Ctrl-C, whatever is not stored is `INTERRUPTED`."""
        batch = Batch(jobs, self.store)
        if batch.waiting and not self.interrupted:
            try:
                self._train(batch, self._pool or self._start_pool())
            except KeyboardInterrupt:
                self.interrupted = True
                self.close()
        return [batch.results.get(key, INTERRUPTED) for key in batch.keys]

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool, self._schedule, self._busy, self._prepared = None, Schedule(), {}, {}

    def _start_pool(self) -> Pool:
        pool = self._pool = self._open_pool()
        pool.start(self.store.installation)
        return pool

    def _train(self, batch: Batch, pool: Pool) -> None:
        for pending in batch.waiting.values():
            if not pending.unmet:
                self._schedule.add(pending)
        self._load_nets_early(batch, pool)
        while left := batch.unfinished.total():
            self._fill_free_slots(batch, pool)
            self._on_progress(batch.total - left, batch.total, self._seconds_left(batch, pool))
            wait([future for future, _ in self._busy.values()], return_when=FIRST_COMPLETED)
            for slot in [slot for slot, (future, _) in self._busy.items() if future.done()]:
                self._collect(slot, batch)
        self._on_progress(batch.total, batch.total, 0)

    def _load_nets_early(self, batch: Batch, pool: Pool) -> None:
        """Have one worker import TensorFlow while the others find what the nets wait for."""
        net = next((pending for pending in batch.waiting.values() if pending.net), None)
        if net and NETS_SLOT not in self._busy and not self._is_ready(pool, NETS_SLOT, net):
            self._prepare(pool, NETS_SLOT, net)

    def _fill_free_slots(self, batch: Batch, pool: Pool) -> None:
        workers = [pool.loaded(slot) for slot in range(min(pool.size, batch.total))]
        for slot in range(len(workers)):
            self._offer(slot, workers, batch, pool)
        if self._wants_spare(batch, pool) and len(workers) == pool.size:
            self._offer(pool.size, [*workers, pool.loaded(pool.size)], batch, pool)

    def _offer(self, slot: int, workers: list[Loaded], batch: Batch, pool: Pool) -> None:
        if slot in self._busy or (pending := self._schedule.choose(slot, workers)) is None:
            return
        if self._is_ready(pool, slot, pending):
            del batch.waiting[pending.key]
            self._schedule.start(slot, pending, workers[slot])
            self._busy[slot] = pool.submit(slot, pending.job, batch.needed_by(pending)), pending
        else:  # the job stays on offer, for a worker that is ready sooner
            self._prepare(pool, slot, pending)

    def _is_ready(self, pool: Pool, slot: int, pending: Pending) -> bool:
        if slot not in self._prepared:
            return False
        # If preparing has just failed, the job is sent all the same, and fails with the reason.
        just_tried = self._prepared[slot] == pending.imports
        return just_tried or pool.loaded(slot).modules.issuperset(pending.imports)

    def _prepare(self, pool: Pool, slot: int, pending: Pending) -> None:
        self._prepared[slot] = pending.imports
        self._busy[slot] = pool.prepare(slot, pending.imports), None

    def _wants_spare(self, batch: Batch, pool: Pool) -> bool:
        """Five long folds on two cores: three share the cores at the end, and none stands idle."""
        if not pool.has_spare or len(batch.waiting) != 1:
            return False
        [last] = batch.waiting.values()
        return self._schedule.seconds.get(last.kind, 0) > WORTH_SHARING_SECONDS

    def _collect(self, slot: int, batch: Batch) -> None:
        future, pending = self._busy.pop(slot)
        if pending is None:
            return
        result = _result(future)
        if isinstance(result, Outcome):
            self.store.put(pending.job, result)
            self.trained += not isinstance(pending.job, Inspect)
            self._schedule.seconds[pending.kind] = result.seconds
        for ready in batch.settle(pending, result):
            self._schedule.add(ready)
        if isinstance(result, Failure) and result.timed_out:
            self._give_up(pending.kind, result, batch)

    def _give_up(self, kind: str, failure: Failure, batch: Batch) -> None:
        """Fail a model's other folds, which would only hang for as long."""
        for pending in list(batch.waiting.values()):
            if pending.kind == kind and pending.key in batch.waiting:
                self._schedule.remove(pending)
                batch.settle(pending, failure)

    def _seconds_left(self, batch: Batch, pool: Pool) -> float | None:
        seconds = self._schedule.seconds
        if not seconds:
            return None
        typical = sum(seconds.values()) / len(seconds)
        work = sum(count * seconds.get(kind, typical) for kind, count in batch.unfinished.items())
        return work / pool.size


def _result(future: Future[Outcome | Failure]) -> Outcome | Failure:
    try:
        return future.result()
    except Exception as error:  # a cluster that lost the job for good, or its scheduler
        return Failure(f"{type(error).__name__}: {error}")
