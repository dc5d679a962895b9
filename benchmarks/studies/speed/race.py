"""Our nets against the write-up's own code, on the full-size stand-in."""

import json
from pathlib import Path

from foldboard.benchmarks.studies.measure import keep, measure, timed_run, write_csv
from foldboard.benchmarks.studies.speed.records import Race, Runner
from foldboard.benchmarks.writeup import standin
from foldboard.features.folds import unshuffled_folds

FOLDS = 5


def race(scratch: Path, rows: int) -> Race:
    """From a CSV file like Kaggle's, on the baseline's folds."""
    table = standin.generate(rows).drop(columns="true_probability")
    file = write_csv(table.assign(fold=unshuffled_folds(rows, FOLDS)), scratch / "train.csv")
    del table
    fold = json.loads(measure("-m", "benchmarks.studies.baseline", file).output)
    baseline = Runner("the write-up's code", FOLDS * fold["fold_seconds"], fold["auc"])

    from_file = ("--data", file, "--fold-column", "fold")
    runs = {
        "`two-branch`": (*from_file, "--models", "two-branch"),
        "`mlp`": (*from_file, "--models", "mlp"),
        "`mlp`, `--preset writeup`": ("--rows", rows, "--models", "mlp", "--preset", "writeup"),
    }
    ours = []
    for name, arguments in runs.items():
        measured, board = timed_run(*arguments, "--variants", "none")
        assert board.rows[0].fold_scores
        ours.append(Runner(name, measured.seconds, board.rows[0].fold_scores[0]))
    keep("writeup-recipe", board)
    return Race(rows, baseline, ours)
