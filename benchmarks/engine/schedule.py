"""Which job a free worker should do next.

Long jobs go longest first, so that no core stands idle at the end. Short jobs cost less than
importing TensorFlow, compiling a net or encoding a table, so they go where that is done already.
"""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from foldboard.benchmarks.engine.jobs import Fit, Job
from foldboard.benchmarks.engine.worker import Loaded, net_imports

SHORT_SECONDS = 6  # for a longer job, the order matters more than the worker
NETS_SLOT = 0  # this worker starts on the nets, and the others on the rest
SHARING_CANDIDATES = 8  # of the jobs that share an encoding, so that choosing takes constant time


@dataclass(eq=False)
class Pending:
    """A job that has to be trained."""

    key: str
    job: Job
    needs: list[str]  # keys
    dependents: list[Pending] = field(default_factory=list)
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


class Schedule:
    """The jobs that are ready, and what has been learnt of how long they take."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}  # of each kind's last job
        self._queues: defaultdict[Hashable, OrderedDict[Pending, None]] = defaultdict(OrderedDict)
        self._sharing: defaultdict[Hashable, OrderedDict[Pending, None]] = defaultdict(OrderedDict)
        self._last: dict[int, Pending] = {}  # by slot

    def add(self, pending: Pending) -> None:
        self._queues[pending.queue][pending] = self._sharing[pending.encoding][pending] = None

    def remove(self, pending: Pending) -> None:
        for index, key in ((self._queues, pending.queue), (self._sharing, pending.encoding)):
            index[key].pop(pending, None)
            if not index[key]:
                del index[key]

    def start(self, slot: int, pending: Pending, worker: Loaded) -> None:
        self.remove(pending)
        self._last[slot] = pending
        if pending.net and isinstance(pending.job, Fit):
            worker.nets.add(pending.net)

    def choose(self, slot: int, workers: Sequence[Loaded]) -> Pending | None:
        """The best of the ready jobs for this slot's worker."""
        candidates = [next(iter(queue)) for queue in self._queues.values()]
        if last := self._last.get(slot):
            candidates += islice(self._sharing.get(last.encoding, ()), SHARING_CANDIDATES)
        return max(
            candidates, key=lambda pending: self._priority(pending, slot, workers), default=None
        )

    def _priority(self, pending: Pending, slot: int, workers: Sequence[Loaded]) -> Priority:
        awaited = bool(pending.dependents)
        seconds = self.seconds.get(pending.kind, math.inf)  # what is untimed may be the longest
        last = self._last.get(slot)
        if last and self.seconds.get(last.kind, 0) >= SHORT_SECONDS:
            return Priority(awaited=awaited, seconds=seconds)
        return Priority(
            suits_slot=(pending.net is not None) == (slot == NETS_SLOT),
            compiled_here=pending.net in workers[slot].nets,
            compiled_nowhere=not any(pending.net in worker.nets for worker in workers),
            awaited=awaited,
            encoded_here=last is not None and pending.encoding == last.encoding,
            seconds=seconds,
        )
