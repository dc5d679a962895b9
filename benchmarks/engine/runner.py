"""The one runner: take from the store what is there, and train the rest, longest first."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field

from foldboard.benchmarks.engine.jobs import Discover, Failure, Fit, Job, Outcome
from foldboard.benchmarks.engine.pool import Pool
from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.benchmarks.engine.store import Store

INTERRUPTED = Failure("interrupted")
WORTH_SHARING = 13  # seconds: a last job this long repays starting a spare worker
QUICK = 6  # seconds: after a shorter job, a worker stays with the model that it has compiled

# (jobs finished, jobs in all, seconds left or None)
OnProgress = Callable[[int, int, float | None], None]


@dataclass
class _Task:
    job: Job
    needs: list[str]
    kind: str  # the same for every fold and seed of a model, which take about as long
    awaited: bool = False  # another job needs it

    @property
    def model(self) -> ModelSpec | None:
        return None if isinstance(self.job, Discover) else self.job.model


@dataclass
class Runner:
    store: Store
    open_pool: Callable[[], Pool]  # called only when something has to be trained
    on_progress: OnProgress
    interrupted: bool = False
    trained: int = 0
    _pool: Pool | None = None
    _warm: ModelSpec | None = None  # what the next worker in line has just run, if it was quick
    _seconds: dict[str, float] = field(default_factory=dict)

    def run(self, jobs: Sequence[Job]) -> list[Outcome | Failure]:
        done: dict[str, Outcome | Failure] = {}
        waiting: dict[str, _Task] = {}
        keys = [self._plan(job, done, waiting) for job in jobs]
        if waiting and not self.interrupted:
            try:
                self._train(waiting, done)
            except KeyboardInterrupt:
                self.interrupted = True
                self.close()
        return [done.get(key, INTERRUPTED) for key in keys]

    def close(self) -> None:
        if self._pool:
            self._pool.close()
            self._pool = None

    def _plan(self, job: Job, done: dict[str, Outcome | Failure], waiting: dict[str, _Task]) -> str:
        key = self.store.key(job)
        if (key in done or key in waiting) and not (isinstance(job, Fit) and job.keep):
            return key
        if stored := self.store.get(job):
            done[key] = stored
            return key
        done.pop(key, None)
        needs = [self._plan(needed, done, waiting) for needed in job.needs]
        for needed in waiting.keys() & needs:
            waiting[needed].awaited = True
        awaited = key in waiting and waiting[key].awaited
        waiting[key] = _Task(job, needs, _kind(job), awaited)
        return key

    def _train(self, waiting: dict[str, _Task], done: dict[str, Outcome | Failure]) -> None:
        pool = self._pool = self._pool or self.open_pool()
        total = len(waiting)
        running: dict[Future[Outcome | Failure], tuple[str, _Task]] = {}
        while waiting or running:
            while key := self._next(waiting, done, [task for _, task in running.values()], pool):
                task = waiting.pop(key)
                needed = [done[need] for need in task.needs]
                if failures := [outcome for outcome in needed if isinstance(outcome, Failure)]:
                    done[key] = failures[0]
                else:
                    outcomes = [outcome for outcome in needed if isinstance(outcome, Outcome)]
                    running[pool.submit(task.job, outcomes)] = key, task
            unfinished = [*waiting.values(), *(task for _, task in running.values())]
            self.on_progress(total - len(unfinished), total, self._time_left(unfinished, pool))
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key, task = running.pop(future)
                done[key] = result = _result(future)
                if isinstance(result, Outcome):
                    self.store.put(task.job, result)
                    self._seconds[task.kind] = result.seconds
                    self._warm = task.model if result.seconds < QUICK else None
                    self.trained += 1
                elif result.timed_out:  # its other folds would only hang for as long
                    for sibling in [k for k, other in waiting.items() if other.kind == task.kind]:
                        done[sibling] = result
                        del waiting[sibling]
        self.on_progress(total, total, 0)

    def _next(
        self,
        waiting: dict[str, _Task],
        done: dict[str, Outcome | Failure],
        running: list[_Task],
        pool: Pool,
    ) -> str | None:
        ready = [key for key, task in waiting.items() if all(need in done for need in task.needs)]
        if not ready:
            return None
        # Five long folds on two cores: three share the cores at the end, and none stands idle.
        long_last = (
            len(waiting) == 1 and self._seconds.get(waiting[ready[0]].kind, 0) > WORTH_SHARING
        )
        if len(running) >= pool.size + (pool.has_spare and long_last):
            return None

        def urgency(key: str) -> tuple[float, ...]:
            task = waiting[key]
            seconds = self._seconds.get(task.kind, float("inf"))
            short = self._warm is not None or not self._seconds
            # Short jobs are mostly compiling, which each worker that joins a model pays again.
            alone = short and all(task.model != other.model for other in running)
            return alone and task.model == self._warm, alone, task.awaited, seconds

        return max(ready, key=urgency)

    def _time_left(self, unfinished: list[_Task], pool: Pool) -> float | None:
        if not self._seconds:
            return None
        typical = sum(self._seconds.values()) / len(self._seconds)
        return sum(self._seconds.get(task.kind, typical) for task in unfinished) / pool.size


def _result(future: Future[Outcome | Failure]) -> Outcome | Failure:
    try:
        return future.result()
    except Exception as error:  # a cluster that lost the job for good, or its scheduler
        return Failure(f"{type(error).__name__}: {error}")


def _kind(job: Job) -> str:
    if isinstance(job, Discover):
        return "discover"
    return f"{type(job).__name__} {job.model} {isinstance(job, Fit) and bool(job.teacher)}"
