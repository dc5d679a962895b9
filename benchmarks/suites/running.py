"""Run each listed table in turn, on the same warm workers."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from foldboard.benchmarks import api
from foldboard.benchmarks.analysis.heading import library_versions
from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.records import Leaderboard, Suite, SuiteResult, SuiteTable
from foldboard.benchmarks.saved.results import as_json
from foldboard.benchmarks.scoring.metrics import Metric, metric_for
from foldboard.benchmarks.suites.listing import Listed, Published
from foldboard.benchmarks.suites.ranking import rank_rows
from foldboard.features.errors import InputError
from foldboard.features.task import Task

SUITE_FILE = "suite.json"


def run_suite(
    listed: Sequence[Listed],
    shared: Options,
    out: Path,
    *,
    published: Mapping[str, Sequence[Published]],
    fold: int | None,
    note: Callable[[str], None],
) -> Suite:
    """Each table has a run folder under `out`, so a second call trains only what is missing."""
    every = {t.name: replace(shared, **t.options, out=out / t.name, quiet=True) for t in listed}
    tables, problems = [], []
    with RunFolder(out, note).held() as folder:
        folder.check_free([SUITE_FILE])
        for number, (name, options) in enumerate(every.items(), 1):
            start = time.perf_counter()
            try:
                result = api.run(options)
                if result.interrupted:
                    raise KeyboardInterrupt
                seconds = time.perf_counter() - start
                tables.append(_table(name, result.board, published.get(name, []), fold, seconds))
            except InputError as error:  # one bad table should not cost the others their run
                problems.append(f"{name}: {error}")
                note(problems[-1])
                continue
            problems += [f"{name}: {problem}" for problem in result.problems]
            note(f"{number} of {len(every)}: {name}, {seconds:.0f} s")
        suite = Suite(
            name=out.name,
            fold=fold,
            rows=rank_rows(tables),
            tables=tables,
            problems=problems,
            versions=library_versions(),
        )
        folder.write(SUITE_FILE, as_json(suite))
    return suite


def _table(
    name: str, board: Leaderboard, published: Sequence[Published], fold: int | None, seconds: float
) -> SuiteTable:
    folds = board.settings.folds
    if fold is not None and not 0 <= fold < folds:
        raise InputError(f"--only-fold must be from 0 to {folds - 1}.")
    task = _task_of(board)
    metric = metric_for(task, board.metric)
    results = [
        SuiteResult(
            name=row.name,
            error=metric.error(row.score if fold is None else row.fold_scores[fold]),
            seconds=row.seconds and row.seconds / (1 if fold is None else folds),
        )
        for row in board.rows
        if row.score is not None and row.fold_scores
    ]
    for each in published:
        _check_comparable(each, task, metric, results)
    return SuiteTable(
        name=name,
        task=board.task,
        metric=board.metric,
        rows=board.data.rows,
        folds=folds,
        wall_seconds=seconds,
        results=results + [each.result for each in published],
    )


def _task_of(board: Leaderboard) -> Task:
    return msgspec.convert({"task": board.task, "classes": len(board.data.classes)}, Task)


def _check_comparable(
    theirs: Published, task: Task, metric: Metric, ours: Sequence[SuiteResult]
) -> None:
    name = theirs.result.name
    if theirs.metric and metric_for(task, theirs.metric).name != metric.name:
        raise InputError(
            f"{name} was published by {theirs.metric}, and this run is by {metric.name}."
        )
    if any(result.name == name for result in ours):
        raise InputError(f"The published method {name!r} has the name of a row of this run.")
