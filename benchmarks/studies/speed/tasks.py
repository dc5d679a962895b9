"""The default run on large multiclass and regression tables."""

from pathlib import Path

import numpy as np

from foldboard.benchmarks.studies.measure import timed_run, write_csv
from foldboard.benchmarks.studies.planted import planted_effects
from foldboard.benchmarks.studies.speed.records import TaskRun

COLUMNS, RULES = 20, 3
CLASSES, CLASS_ROWS = 20, 100_000


def tasks(scratch: Path, rows: int) -> list[TaskRun]:
    """Generated tables: smooth effects and rules, plus noise; the classes are its quantiles."""
    runs = []
    for classes, size in ((CLASSES, min(rows, CLASS_ROWS)), (None, rows)):
        rng = np.random.default_rng(0)
        table, effects, _ = planted_effects(rng, size, COLUMNS, RULES)
        table["target"] = effects + rng.standard_normal(size)
        if classes:
            quantile = (table["target"].rank() - 1) * classes // size
            table["target"] = "class " + quantile.astype(int).astype(str)
        measured, _ = timed_run("--data", write_csv(table, scratch / "task.csv"), memory=True)
        task = f"{classes} classes" if classes else "regression"
        what = f"{task}, {size:,} rows of {COLUMNS} columns"
        runs.append(TaskRun(what, measured.seconds, measured.peak_gb))
    return runs
