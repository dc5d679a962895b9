"""results/speed.json, as types."""

from msgspec import Struct

from foldboard.benchmarks.studies.measure import Machine


class Runner(Struct):
    """One side of the race with the write-up's code."""

    name: str
    seconds: float
    auc: float  # of the first fold, since the baseline runs that fold alone


class Race(Struct):
    rows: int
    baseline: Runner  # one fold, times five
    ours: list[Runner]


class Pair(Struct):
    """One wait, at the earlier commit and now."""

    what: str
    data: str
    before: float  # seconds
    now: float
    target: str
    auc_change: float | None = None  # of the mean over the five models
    peak_gb: float | None = None


class Beside(Struct):
    commit: str
    pairs: list[Pair]


class TaskRun(Struct):
    what: str
    seconds: float
    peak_gb: float


class Submitted(Struct):
    auc: float
    best_possible: float
    largest_gap_to_predict: float


class Speed(Struct):
    machine: Machine
    race: Race | None = None
    runs: Beside | None = None
    full_size: Beside | None = None
    scoring: Beside | None = None
    tasks: list[TaskRun] | None = None
    submission: Submitted | None = None
