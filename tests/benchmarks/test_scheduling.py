"""The runner and its schedule, on a pool that only pretends to work."""

from collections import Counter
from concurrent.futures import Future
from dataclasses import replace

import pytest

from foldboard.benchmarks.data.table import Part
from foldboard.benchmarks.engine import runner, schedule
from foldboard.benchmarks.engine.jobs import Discover, Failure, Fit, Outcome, Predict
from foldboard.benchmarks.engine.preparing import FeaturePlan
from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.benchmarks.engine.worker import Loaded, net_imports
from foldboard.features.recipe import FeatureSet

IMPORT_SECONDS = 3  # for TensorFlow
PLAN = FeaturePlan(FeatureSet("raw"))


def fits(adapter, folds=5, discover=False, **settings):
    parts = [Part(fold) for fold in range(folds)]
    model = ModelSpec(adapter, settings)
    return [Fit(model, PLAN, p, 0, Discover(PLAN, p, 0) if discover else None) for p in parts]


def name(job):
    return job.model.adapter if job.model else "discover"


class MemoryStore(dict):
    installation = None
    key = staticmethod(repr)

    def get(self, job):
        stored = super().get(repr(job))
        return stored if stored and (stored.files or not job.keep) else None

    def put(self, job, outcome):
        self[repr(job)] = outcome


class FakePool:
    """Keeps its own clock. A job takes its model's `seconds`, or ends in its `Failure`."""

    def __init__(self, seconds, size, has_spare):
        self.seconds, self.size, self.has_spare = seconds, size, has_spare
        self.workers = [Loaded() for _ in range(size + has_spare)]
        self.now, self.pending, self.started, self.closed = 0.0, {}, [], False

    def start(self, installation):
        pass

    def close(self):
        self.closed = True

    def loaded(self, slot):
        return self.workers[slot]

    def prepare(self, slot, imports):
        modules = self.workers[slot].modules
        seconds = IMPORT_SECONDS if set(net_imports(imports)) - modules else 0
        return self._after(seconds, lambda: modules.update(imports))

    def submit(self, slot, job, needed):
        assert len(needed) == len(job.needs)
        self.started.append((slot, job))
        seconds = self.seconds[name(job)]
        if isinstance(seconds, Failure):
            return self._after(1, lambda: seconds)
        files = {"model": b""} if job.keep else {}
        return self._after(seconds, lambda: Outcome(files=files, seconds=seconds))

    def wait(self, futures, return_when):
        first = min(futures, key=lambda future: self.pending[future][0])
        self.now, result = self.pending.pop(first)
        first.set_result(result())

    def slots_of(self, adapter):
        return {slot for slot, job in self.started if name(job) == adapter}

    def _after(self, seconds, result):
        future = Future()
        self.pending[future] = self.now + seconds, result
        return future


@pytest.fixture
def pretend(monkeypatch):
    def pretend(seconds, size=2, has_spare=False):
        pool = FakePool(seconds, size, has_spare)
        monkeypatch.setattr(runner, "wait", pool.wait)
        return runner.Runner(MemoryStore(), lambda: pool, lambda *_: None), pool

    return pretend


def test_a_shared_need_is_done_once_and_a_stored_job_never(pretend):
    run, pool = pretend({"discover": 1, "xgboost": 1, "logistic": 1})
    jobs = fits("xgboost", discover=True) + fits("logistic", discover=True)
    first = run.run(jobs + jobs)
    assert Counter(name(job) for _, job in pool.started) == dict.fromkeys(pool.seconds, 5)
    assert all(again is stored for again, stored in zip(run.run(jobs), first, strict=False))
    assert run.trained == len(pool.started) == 15


def test_a_fit_is_done_once_with_its_files_if_any_job_wants_them(pretend):
    run, pool = pretend({"logistic": 1})
    [fit] = fits("logistic", 1)
    results = run.run([fit, Predict(replace(fit, keep=True)), fit])
    assert [type(job) for _, job in pool.started] == [Fit, Predict]
    assert results[0].files


def test_a_failure_reaches_what_needs_it_and_nothing_else(pretend):
    run, pool = pretend({"discover": Failure("no luck"), "logistic": 1})
    results = run.run(fits("xgboost", 2, discover=True) + fits("logistic", 2))
    assert results[:2] == [Failure("no luck")] * 2
    assert all(isinstance(result, Outcome) for result in results[2:])
    assert not pool.slots_of("xgboost")


def test_after_a_time_out_the_models_other_folds_are_not_tried(pretend):
    late = Failure("late", timed_out=True)
    run, pool = pretend({"xgboost": late, "logistic": 1}, size=1)
    assert run.run(fits("xgboost") + fits("logistic"))[:5] == [late] * 5
    assert Counter(name(job) for _, job in pool.started) == {"xgboost": 1, "logistic": 5}


def test_once_timed_the_longest_jobs_go_first(pretend):
    run, pool = pretend({"logistic": 7, "xgboost": 35})
    run.run(fits("logistic") + fits("xgboost"))
    timed_first, longest, rest = ["logistic"] * 2, ["xgboost"] * 5, ["logistic"] * 3
    assert [name(job) for _, job in pool.started] == timed_first + longest + rest


def test_a_spare_worker_takes_only_a_long_last_job(pretend):
    for seconds, slots in ((60, {0, 1, 2}), (2, {0, 1})):
        run, pool = pretend({"xgboost": seconds}, has_spare=True)
        run.run(fits("xgboost"))
        assert pool.slots_of("xgboost") == slots


def test_on_a_small_table_one_worker_does_the_nets_and_the_other_the_rest(pretend):
    run, pool = pretend({"discover": 0.2, "xgboost": 0.6, "mlp": 0.1, "two-branch": 0.1})
    run.run([job for m in ("xgboost", "mlp", "two-branch") for job in fits(m, discover=True)])
    assert pool.slots_of("mlp") == pool.slots_of("two-branch") == {0}
    assert pool.slots_of("discover") == pool.slots_of("xgboost") == {1}


def test_no_job_waits_for_a_worker_that_is_still_importing(pretend):
    run, pool = pretend({"mlp": 0.1})
    jobs = fits("mlp")
    pool.workers[0].modules.update(jobs[0].imports)
    run.run(jobs)
    assert pool.slots_of("mlp") == {0}
    assert pool.now < IMPORT_SECONDS


def test_two_workers_compile_one_net_each(pretend):
    run, pool = pretend({"mlp": 1, "two-branch": 1})
    run.run(fits("mlp") + fits("two-branch"))
    assert (pool.slots_of("mlp"), pool.slots_of("two-branch")) == ({0}, {1})


def test_short_jobs_on_one_matrix_follow_each_other(pretend):
    run, pool = pretend({"xgboost": 0.1, "lightgbm": 0.1}, size=1)
    run.run(fits("xgboost") + fits("lightgbm"))
    assert [job.part.fold for _, job in pool.started] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_choosing_a_job_costs_the_same_however_many_wait(pretend, monkeypatch):
    ranked = []
    priority = schedule.Schedule._priority
    monkeypatch.setattr(schedule.Schedule, "_priority", lambda *a: ranked.append(0) or priority(*a))
    run, _ = pretend({"xgboost": 0.1})
    jobs = [job for depth in range(200) for job in fits("xgboost", max_depth=depth)]
    run.run(jobs)
    assert run.trained == len(jobs)
    assert len(ranked) <= len(jobs) * (1 + schedule.SHARING_CANDIDATES)


def test_ctrl_c_keeps_what_finished_and_closes_the_pool(pretend, monkeypatch):
    run, pool = pretend({"logistic": 1}, size=1)

    def wait(futures, return_when):
        if run.trained == 2:
            raise KeyboardInterrupt
        pool.wait(futures, return_when)

    monkeypatch.setattr(runner, "wait", wait)
    results = run.run(fits("logistic"))
    assert [result is runner.INTERRUPTED for result in results] == [False] * 2 + [True] * 3
    assert run.interrupted and pool.closed
