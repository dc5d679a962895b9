"""The parts of `python -m benchmarks.speed`. Our side is always a whole process."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from foldboard.benchmarks.scoring.statistics import auc
from foldboard.benchmarks.writeup import standin
from foldboard.benchmarks.writeup.standin import World
from foldboard.benchmarks.studies.measure import Measured, keep, measure, timed_run
from foldboard.benchmarks.studies.planted import planted_table
from foldboard.features.folds import unshuffled_folds

SECOND = World(
    seed=7, clusters=7, slope_share=0.85, float_spread=0.2, float_shape=0.6, count_trials=15
)
CROSSED = World(crossing=3)
ALONE = ("--variants", "none")

Figures = dict[str, Any]


def write_csv(table: pd.DataFrame, file: Path) -> None:
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)


def _competition(folder: Path, rows: int, world: World) -> float:
    """Write CSV files like Kaggle's, with the baseline's folds; return the first's best AUC."""
    train = standin.generate(rows, world=world).assign(fold=unshuffled_folds(rows, 5))
    write_csv(train.drop(columns="true_probability"), folder / "train.csv")
    test = standin.generate(rows, test=True, world=world)
    write_csv(test.drop(columns=["true_probability", "target"]), folder / "test.csv")
    first = train[train["fold"] == 0]
    return auc(first["true_probability"].to_numpy(), first["target"].to_numpy())


def _race(folder: Path, rows: int, world: World, *, baseline: bool) -> Figures:
    """From CSV files. AUCs are the first fold's, since the baseline runs that fold alone."""
    figures: Figures = {
        "rows": rows,
        "best_possible": _competition(folder, rows, world),
        "runs": {},
    }
    if baseline:
        fold = json.loads(measure("benchmarks.studies.baseline", folder / "train.csv").output)
        figures["baseline"] = fold | {"seconds": 5 * fold["fold_seconds"]}
    for name in ("two-branch", "mlp"):
        measured, board = timed_run(
            "--data",
            folder,
            "--target",
            "target",
            "--fold-column",
            "fold",
            "--models",
            name,
            *ALONE,
        )
        figures["runs"][name] = {
            "seconds": measured.seconds,
            "auc": board["rows"][0]["fold_aucs"][0],
            "busy_share": measured.busy_share,
        }
    return figures


def stand_in(folder: Path, rows: int) -> Figures:
    figures = _race(folder, rows, World(), baseline=True)
    measured, board = timed_run("--rows", rows, "--models", "mlp", "--preset", "writeup", *ALONE)
    figures["runs"]["writeup"] = {
        "seconds": measured.seconds,
        "auc": board["rows"][0]["fold_aucs"][0],
        "busy_share": measured.busy_share,
    }
    keep("writeup-recipe", board)
    return figures


def whole(_: Path, rows: int) -> Figures:
    measured, board = timed_run("--rows", rows, "--models", "all", memory=True)
    keep("leaderboard", board)
    return {
        "seconds": measured.seconds,
        "peak_gb": measured.peak_gb,
        "busy_share": measured.busy_share,
    }


def full_size(folder: Path, rows: int) -> Figures:
    """Every command on the generated stand-in. Their results are the docs' full-size ones."""
    test = standin.generate(rows, test=True)
    write_csv(test.drop(columns=["true_probability", "target"]), folder / "test.csv")
    timings = {}
    for name, measured in _commands(folder, ("--rows", rows)):
        timings[name] = measured.seconds
        for result, command in (("ablation", "--ablate"), ("findings", "findings")):
            if name.endswith(command):
                keep(result, json.loads((folder / "run" / f"{result}.json").read_text()))
    submitted, predicted = (
        pd.read_csv(folder / name)["target"].to_numpy()
        for name in ("run/submission.csv", "predicted.csv")
    )
    submission = {
        "auc": auc(submitted, test["target"].to_numpy()),
        "largest_gap_to_predict": float(np.abs(submitted - predicted).max()),
    }
    submission["best_possible"] = auc(
        test["true_probability"].to_numpy(), test["target"].to_numpy()
    )
    return {"rows": rows, "commands": timings, "submission": submission}


def second(folder: Path, rows: int) -> Figures:
    return _race(folder, rows, SECOND, baseline=True)


def crossed(folder: Path, rows: int) -> Figures:
    return _race(folder, rows, CROSSED, baseline=False)


def scaling(_: Path, rows: int) -> list[Figures]:
    figures = []
    for size in (rows // 10, rows, rows * 10):
        measured, board = timed_run("--rows", size, "--models", "two-branch", memory=True)
        figures.append(
            {
                "rows": size,
                "seconds": measured.seconds,
                "peak_gb": measured.peak_gb,
                "auc": board["rows"][0]["auc"],
            }
        )
    return figures


def small(folder: Path, _: int) -> Figures:
    return _commands_on_files(folder, 1000)


def medium(folder: Path, _: int) -> Figures:
    return _commands_on_files(folder, 30_000)


def _commands_on_files(folder: Path, rows: int) -> Figures:
    _competition(folder, rows, World())
    timed = _commands(folder, ("--data", folder, "--drop", "fold"))
    return {"rows": rows, "commands": {name: measured.seconds for name, measured in timed}}


def wide(folder: Path, _: int) -> Figures:
    table, labels, _rules = planted_table(0, 3000, 1000, 2)
    write_csv(table[:2000].assign(target=labels[:2000]), folder / "train.csv")
    write_csv(table[2000:], folder / "test.csv")
    timed = _commands(folder, ("--data", folder))
    return {"rows": 2000, "commands": {name: measured.seconds for name, measured in timed}}


def _commands(place: Path, data: tuple[object, ...]) -> Iterator[tuple[str, Measured]]:
    """In one run folder, so that each reuses the jobs of those before it."""
    run = ("benchmarks.run", *data, "--out", place / "run")
    calls: dict[str, tuple[Any, ...]] = {
        "--help": ("benchmarks.run", "--help"),
        "a wrong column name": (*run, "--target", "wrong"),
        "--models all": run,
        "the same again": run,
        "findings": ("benchmarks.findings", *run[1:]),
        "--models mlp two-branch --ablate": (
            *run,
            "--models",
            "mlp",
            "two-branch",
            *ALONE,
            "--ablate",
        ),
        "--models two-branch --submit": (*run, "--models", "two-branch", "--submit"),
        "predict": (
            "benchmarks.predict",
            place / "run",
            place / "test.csv",
            "--out",
            place / "predicted.csv",
        ),
    }
    for name, call in calls.items():
        yield name, measure(*call, status=2 if "wrong" in name else 0)
