"""Measure what the scores' trust rests on; writes results/trust.json."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from foldboard.benchmarks.analysis.entries import parse_models
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.session import open_session
from foldboard.benchmarks.studies.measure import keep, kept, measure
from foldboard.benchmarks.writeup import standin
from foldboard.features.writeup import writeup_columns

FULL_SIZE = 900_000
SEEDS = 4
KILLS = 10
# On Kaggle's data, from the printed outputs of public notebooks.
PUBLISHED_LADDER = (0.658, 0.905, 0.931, 0.966, 0.9959)


class Seeds(msgspec.Struct):
    verdicts: list[str]  # of each pair
    largest_gap: float
    detectable: float  # the median


class Kills(msgspec.Struct):
    kills: int
    identical: int
    finished_jobs_lost: int


class Trust(msgspec.Struct):
    ladder: dict[str, float]
    kills: Kills
    seeds: Seeds | None = None


def seeds(scratch: Path) -> Seeds:
    """One net on the full-size stand-in's fixed folds, seed against seed, each pair alone."""
    entries = parse_models("two-branch")
    options = Options(rows=FULL_SIZE, out=scratch)
    with open_session(options, entries, with_test=False, writes=[]) as session:
        rows = [
            replace(session.experiment, seed=seed).evaluate(entries)[0] for seed in range(SEEDS)
        ]
        pairs = combinations([row.score for row in rows if row.score], 2)
        gaps = [session.experiment.scorer.differences([pair])[0] for pair in pairs]
    return Seeds(
        [gap.verdict for gap in gaps],
        max(abs(gap.delta) for gap in gaps),
        float(np.median([gap.detectable for gap in gaps])),
    )


def ladder(_: Path) -> dict[str, float]:
    """Stock models on one fold of the full-size stand-in, as the published figures were made."""
    from lightgbm import LGBMClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from xgboost import XGBClassifier

    table = standin.generate(FULL_SIZE)
    x = np.array([feature.values for feature in writeup_columns(table)], np.float32).T
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), table["target"].to_numpy()
    scored, trained = slice(FULL_SIZE // 5), slice(FULL_SIZE // 5, None)
    steps: dict[str, tuple[Any, int]] = {  # the model, and how many of the features it gets
        "logistic regression, raw": (LogisticRegression(), 30),
        "stock LightGBM, raw": (LGBMClassifier(verbose=-1), 30),
        "stock LightGBM, + letters": (LGBMClassifier(verbose=-1), 40),
        "stock LightGBM, + unique": (LGBMClassifier(verbose=-1), 41),
        "XGBoost (depth 6, 600 trees), all": (XGBClassifier(n_estimators=600), 44),
    }
    aucs = {}
    for name, (model, width) in steps.items():
        chances = model.fit(x[trained, :width], y[trained]).predict_proba(x[scored, :width])
        aucs[name] = float(roc_auc_score(y[scored], chances[:, 1]))
    return aucs


def kills(scratch: Path) -> Kills:
    """SIGKILL a run at a random moment, let it resume, and compare with an unbroken one."""
    run = ["-m", "benchmarks.run", "--rows", "3000", "--features", "auto", "--folds", "3"]
    run += ["--models", "logistic+pseudo", "lightgbm", "--quiet", "--out"]
    seconds = measure(*run, scratch / "whole").seconds
    expected = pd.read_parquet(scratch / "whole" / "oof.parquet")
    rng, identical, retrained = random.Random(0), 0, 0
    for trial in range(KILLS):
        out = scratch / str(trial)
        with subprocess.Popen([sys.executable, *run, out], stdout=subprocess.DEVNULL) as process:
            time.sleep(rng.uniform(0, seconds))
            process.kill()
        stored = {file: file.stat().st_ino for file in out.glob("store/*")}
        measure(*run, out)
        identical += pd.read_parquet(out / "oof.parquet").equals(expected)
        retrained += sum(file.stat().st_ino != inode for file, inode in stored.items())
    return Kills(KILLS, identical, retrained)


def seeds_sheet() -> Sheet:
    found = kept("trust", Trust).seeds
    assert found
    different = sum(verdict in ("better", "worse") for verdict in found.verdicts)
    rows = [
        ["pairs of seeds called different", f"{different} of {len(found.verdicts)}"],
        ["largest gap", f"{found.largest_gap:.5f}"],
        ["smallest detectable gap, median", f"{found.detectable:.5f}"],
    ]
    return Sheet(f"`two-branch` on the {FULL_SIZE:,}-row stand-in", ["", "measured"], "lr", rows)


def calibration_sheet() -> Sheet:
    steps = zip(kept("trust", Trust).ladder.items(), PUBLISHED_LADDER, strict=True)
    rows = [[name, f"{ours:.4f}", str(theirs)] for (name, ours), theirs in steps]
    header = [
        "model, features",
        f"stand-in, {FULL_SIZE:,} rows, one fold",
        "Kaggle's data (published)",
    ]
    return Sheet("AUC of stock models", header, "lrr", rows)


def kills_sheet() -> Sheet:
    counts = msgspec.structs.astuple(kept("trust", Trust).kills)
    header = ["runs killed", "resumed to identical predictions", "finished jobs trained again"]
    title = "SIGKILL at random moments, on a 3,000-row stand-in"
    return Sheet(title, header, "rrr", [list(map(str, counts))])


def main() -> None:
    parts: dict[str, Callable[[Path], object]] = {"seeds": seeds, "ladder": ladder, "kills": kills}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            figures = parts[name](Path(scratch))
        keep("trust", msgspec.structs.replace(kept("trust", Trust), **{name: figures}))


if __name__ == "__main__":
    main()
