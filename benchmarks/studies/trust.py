"""Measure what the scores' trust rests on; writes results/trust.json."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldboard.benchmarks.analysis.experiment import Arm
from foldboard.benchmarks.scoring.statistics import auc
from foldboard.benchmarks.writeup import standin
from foldboard.benchmarks.engine.specs import parse_models
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.session import open_session
from foldboard.benchmarks.studies.measure import measure, save
from foldboard.features.writeup import writeup_columns

SEEDS = 10
WEAKER_SEEDS = 3
KILLS = 20


def verdicts(scratch: Path) -> dict[str, Any]:
    """The MLP on the default stand-in's fixed folds: seed against seed, and a real gap."""
    options = Options(out=scratch)
    [mlp] = parse_models("mlp")
    with open_session(options, with_test=False, writes=[]) as session:
        experiment = session.experiment
        full, weaker = [], []
        for seed in range(SEEDS):
            experiment.options = replace(options, seed=seed)
            arms = [Arm(mlp)] + [Arm(mlp, ("interactions",))] * (seed < WEAKER_SEEDS)
            scores = [row.score for row in experiment.evaluate(arms) if row.score]
            full += scores[:1]
            weaker += scores[1:]
        same = [experiment.scorer.differences([pair])[0] for pair in combinations(full, 2)]
        # As strict as on a leaderboard of eight rows on which nothing else differs.
        real = [
            experiment.scorer.differences([pair], among=28)[0] for pair in product(full, weaker)
        ]
    return {
        "rows": standin.DEFAULT_ROWS,
        "seed_pairs": len(same),
        "called_different": sum(gap.verdict != "no detectable difference" for gap in same),
        "called_different_by_rows_alone": sum(not gap.ci_low < 0 < gap.ci_high for gap in same),
        "smallest_detectable": float(np.median([gap.detectable for gap in same])),
        "real_pairs": len(real),
        "real_gap": float(np.mean([gap.delta for gap in real])),
        "found": sum(gap.verdict == "better" for gap in real),
    }


def ladder(_: Path) -> dict[str, float]:
    """Stock models on one fold of the full-size stand-in, as the published figures were made."""
    from lightgbm import LGBMClassifier
    from sklearn.linear_model import LogisticRegression
    from xgboost import XGBClassifier

    table = standin.generate(900_000)
    x, y = (
        np.array([c.values for c in writeup_columns(table)], np.float32).T,
        table["target"].to_numpy(),
    )
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    rungs: dict[str, tuple[Any, int]] = {
        "logistic regression, raw": (LogisticRegression(), 30),
        "stock LightGBM, raw": (LGBMClassifier(verbose=-1), 30),
        "stock LightGBM, + letters": (LGBMClassifier(verbose=-1), 40),
        "stock LightGBM, + unique": (LGBMClassifier(verbose=-1), 41),
        "XGBoost (depth 6, 600 trees), all": (XGBClassifier(n_estimators=600), 44),
    }
    return {
        name: auc(
            model.fit(x[180_000:, :width], y[180_000:]).predict_proba(x[:180_000, :width])[:, 1],
            y[:180_000],
        )
        for name, (model, width) in rungs.items()
    }


def kills(scratch: Path) -> dict[str, int]:
    """SIGKILL a run at a random moment, let it resume, and compare with an unbroken one."""
    run = [
        "benchmarks.run",
        "--rows",
        "3000",
        "--features",
        "auto",
        "--folds",
        "3",
        "--models",
        "logistic+pseudo",
        "lightgbm",
        "--quiet",
        "--out",
    ]
    seconds = measure(*run, scratch / "whole").seconds
    expected = pd.read_parquet(scratch / "whole" / "oof.parquet")
    rng, identical, retrained = random.Random(0), 0, 0
    for trial in range(KILLS):
        out = scratch / str(trial)
        with subprocess.Popen(
            [sys.executable, "-m", *run, str(out)], stdout=subprocess.DEVNULL
        ) as process:
            time.sleep(rng.uniform(0, seconds))
            process.kill()
        stored = {file: file.stat().st_mtime_ns for file in out.glob("store/*")}
        measure(*run, out)
        identical += pd.read_parquet(out / "oof.parquet").equals(expected)
        retrained += sum(file.stat().st_mtime_ns != stamp for file, stamp in stored.items())
    return {"kills": KILLS, "identical": identical, "finished_jobs_lost": retrained}


def main() -> None:
    parts = {part.__name__: part for part in (verdicts, ladder, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            save("trust", {name: parts[name](Path(scratch))})


if __name__ == "__main__":
    main()
