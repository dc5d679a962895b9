"""Which job a free worker should do next.

Long jobs go longest first, so that no core stands idle at the end. Short jobs cost less than
importing TensorFlow, compiling a net or encoding a table, so they go where that is done already.
"""

import math
import time
from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from foldboard.benchmarks.engine.jobs import Fit, Job
from foldboard.benchmarks.engine.worker import Loaded, net_imports

# Seconds, as measured on one core of an ordinary machine.
IMPORT_SECONDS = 2.5  # TensorFlow
COMPILE_SECONDS = 0.5  # one net
SHORT_SECONDS = 6  # for a longer job, the order matters more than the worker
NETS_SLOT = 0  # this worker starts on the nets, and the others on the rest
SHARING_CANDIDATES = 8  # of the jobs that share an encoding, so that choosing takes constant time


@dataclass(eq=False)
class Task:
    """A job that has to be trained."""

    key: str
    job: Job
    needs: list[str]  # keys
    dependents: list["Task"] = field(default_factory=list)
    unmet: int = 0  # how many of its needs are unfinished

    @cached_property
    def kind(self) -> str:
        return self.job.kind

    @cached_property
    def imports(self) -> tuple[str, ...]:
        return self.job.imports

    @cached_property
    def net(self) -> str | None:
        """Its adapter, if that is a net."""
        return self.job.model.adapter if self.job.model and net_imports(self.imports) else None

    @cached_property
    def encoding(self) -> Hashable:
        """The same for jobs that train on the same matrix."""
        job = self.job
        if not isinstance(job, Fit):
            return self.key
        return repr((job.plan, job.part, job.model.description.form))

    @cached_property
    def queue(self) -> Hashable:
        """Jobs of one queue go in the order given. There are few queues, however many jobs."""
        adapter = self.job.model.adapter if self.job.model else None
        return type(self.job), adapter, bool(self.dependents)


class Priority(NamedTuple):
    """Compared field by field; the greatest goes first."""

    suits_slot: bool = False
    compiled_here: bool = False
    compiled_nowhere: bool = False
    awaited: bool = False
    encoded_here: bool = False
    seconds: float = 0


class Started(NamedTuple):
    task: Task
    at: float
    overhead: float  # the seconds of it that are expected to be compiling


class Schedule:
    """The jobs that are ready, and what has been learnt of how long they take."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}  # of each kind's last job, without compiling
        self._queues: defaultdict[Hashable, OrderedDict[Task, None]] = defaultdict(OrderedDict)
        self._sharing: defaultdict[Hashable, OrderedDict[Task, None]] = defaultdict(OrderedDict)
        self._running: dict[int, Started] = {}  # by slot
        self._last: dict[int, Task] = {}  # by slot

    @property
    def has_ready(self) -> bool:
        return bool(self._queues)

    def add(self, task: Task) -> None:
        self._queues[task.queue][task] = self._sharing[task.encoding][task] = None

    def remove(self, task: Task) -> None:
        for index, key in ((self._queues, task.queue), (self._sharing, task.encoding)):
            index[key].pop(task, None)
            if not index[key]:
                del index[key]

    def start(self, slot: int, task: Task, loaded: Loaded) -> None:
        self.remove(task)
        compiles = task.net is not None and task.net not in loaded.nets
        self._running[slot] = Started(task, time.monotonic(), COMPILE_SECONDS * compiles)
        if task.net and isinstance(task.job, Fit):
            loaded.nets.add(task.net)

    def finish(self, slot: int, seconds: float | None) -> None:
        """Note that a slot's job has ended; `seconds` is None if it failed."""
        task, _, overhead = self._running.pop(slot)
        self._last[slot] = task
        if seconds is not None:
            self.seconds[task.kind] = max(0, seconds - overhead)

    def choose(self, slot: int, workers: Sequence[Loaded]) -> Task | None:
        """The best job for this slot; None if other workers will be done with them sooner."""
        candidates = [next(iter(queue)) for queue in self._queues.values()]
        if last := self._last.get(slot):
            candidates += islice(self._sharing.get(last.encoding, ()), SHARING_CANDIDATES)
        worthwhile = [task for task in candidates if self._repays_start(task, slot, workers)]
        return max(worthwhile, key=lambda task: self._priority(task, slot, workers), default=None)

    def _priority(self, task: Task, slot: int, workers: Sequence[Loaded]) -> Priority:
        awaited = bool(task.dependents)
        seconds = self.seconds.get(task.kind, math.inf)  # what is untimed may be the longest
        last = self._last.get(slot)
        if last and self.seconds.get(last.kind, 0) >= SHORT_SECONDS:
            return Priority(awaited=awaited, seconds=seconds)
        return Priority(
            suits_slot=(task.net is not None) == (slot == NETS_SLOT),
            compiled_here=task.net in workers[slot].nets,
            compiled_nowhere=not any(task.net in worker.nets for worker in workers),
            awaited=awaited,
            encoded_here=last is not None and task.encoding == last.encoding,
            seconds=seconds,
        )

    def _repays_start(self, task: Task, slot: int, workers: Sequence[Loaded]) -> bool:
        """Whether the workers that are set up for nets have more to do than this one's set-up."""
        own = workers[slot]
        if task.net is None or task.net in own.nets:
            return True
        others = [w for w in workers if w is not own and w.modules.issuperset(task.imports)]
        cost = 0.0
        if not own.modules.issuperset(task.imports) and slot != NETS_SLOT:
            cost += IMPORT_SECONDS
        if any(task.net in other.nets for other in others):
            cost += COMPILE_SECONDS
        return not cost or self._net_backlog(workers) / max(1, len(others)) > cost

    def _net_backlog(self, workers: Sequence[Loaded]) -> float:
        """The seconds of work in the nets' ready jobs."""
        now = time.monotonic()
        so_far = {
            started.task.kind: max(0, now - started.at - started.overhead)
            for started in self._running.values()
        }
        queues = [(next(iter(queue)), len(queue)) for queue in self._queues.values()]
        nets = [(first, count) for first, count in queues if first.net]
        known = [self.seconds.get(first.kind, so_far.get(first.kind)) for first, _ in nets]
        typical = max(filter(None, [*known, *so_far.values()]), default=0)
        training = sum(
            count * (typical if seconds is None else seconds)
            for (_, count), seconds in zip(nets, known, strict=True)
        )
        compiled = {net for worker in workers for net in worker.nets}
        return training + COMPILE_SECONDS * len({first.net for first, _ in nets} - compiled)
