"""The write-up's ablation, findings and submission on the stand-in, from one store."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from foldboard.benchmarks.records import Ablation, Findings
from foldboard.benchmarks.saved.model import predict
from foldboard.benchmarks.saved.results import read_record
from foldboard.benchmarks.studies.measure import keep, measure, timed_run
from foldboard.benchmarks.studies.speed.records import Submitted
from foldboard.benchmarks.writeup import standin


def reproduce(rows: int, out: Path) -> Submitted:
    timed_run("--rows", rows, "--models", "two-branch", "--ablate", "--submit", out=out)
    keep("ablation", read_record(out / "ablation.json", Ablation))
    measure("-m", "benchmarks.findings", "--rows", rows, "--out", out)
    keep("findings", read_record(out / "findings.json", Findings))

    test = standin.generate(rows, test=True)
    submitted = pd.read_csv(out / "submission.csv")["target"]
    return Submitted(
        auc=float(roc_auc_score(test["target"], submitted)),
        best_possible=float(roc_auc_score(test["target"], test["true_probability"])),
        largest_gap_to_predict=float(np.abs(submitted - predict(out, test)["target"]).max()),
    )
