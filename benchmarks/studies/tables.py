"""Run a folder of tables beside their peers, on the peers' folds; writes results/tables.json."""

import argparse
import json
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from foldboard.benchmarks.scoring.statistics import Score, Scorer
from foldboard.benchmarks.data.files import read_table
from foldboard.benchmarks.studies.measure import aucs, measure, save, saved

PEER_SCRIPT = Path(__file__).parent / "peers" / "score.py"


@dataclass(frozen=True)
class Entry:
    file: str
    target: str
    drop: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    peers: bool = True


class Bench:
    """One table, with the folds that the peers use."""

    def __init__(self, name: str, entry: Entry, folder: Path, scratch: Path) -> None:
        self.name, self.entry, self.scratch = name, entry, scratch
        self.file = (folder / entry.file).resolve()
        self.arguments: list[object] = ["--data", self.file, "--target", entry.target]
        if entry.peers:
            raw = read_table(self.file)
            folds = np.empty(len(raw), int)
            splits = StratifiedKFold(5, shuffle=True, random_state=0).split(raw, raw[entry.target])
            for fold, (_, rows) in enumerate(splits):
                folds[rows] = fold
            self.folds = folds
            raw.assign(peer_fold=folds).to_csv(scratch / f"{name}.csv", index=False)
            self.arguments[1:2] = [scratch / f"{name}.csv", "--fold-column", "peer_fold"]
        self.arguments += ["--drop", *entry.drop] if entry.drop else []

    def ours(self, *options: object) -> tuple[float, dict[str, Any], pd.DataFrame]:
        """Seconds from an empty store, leaderboard.json and oof.parquet."""
        out = self.last_run = Path(tempfile.mkdtemp(dir=self.scratch))
        seconds = measure("benchmarks.run", *self.arguments, *options, "--out", out).seconds
        return (
            seconds,
            json.loads((out / "leaderboard.json").read_text()),
            pd.read_parquet(out / "oof.parquet"),
        )

    def peer(self, peer: str, python: str | None, kept: Path) -> tuple[Score, float] | None:
        file = kept.resolve() / f"{self.name}.{peer}.npz"
        if python and not file.exists():
            kept.mkdir(parents=True, exist_ok=True)
            arguments = [
                peer,
                self.file,
                self.entry.target,
                file,
                *self.entry.drop,
                *self.entry.ids,
            ]
            subprocess.run(
                [python, PEER_SCRIPT, *map(str, arguments)], check=True, cwd=self.scratch
            )
        if not file.exists():
            return None
        with np.load(file) as saved:
            return Scorer(saved["labels"], self.folds).score(saved["predictions"]), float(
                saved["seconds"]
            )


def score(oof: pd.DataFrame, row: str) -> Score:
    return Scorer(oof["target"].to_numpy(), oof["fold"].to_numpy()).score(oof[row].to_numpy())


def paired_error(first: list[Score], second: list[Score]) -> float:
    """The standard error of the gap between two means of AUCs on the same rows."""
    means = [np.mean([s.influence for s in scores], axis=0) for scores in (first, second)]
    return float(np.linalg.norm(means[0] - means[1]))


def table_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds the tables")
    parser.add_argument(
        "--list",
        type=Path,
        default=Path(__file__).with_suffix(".toml"),
        help="which tables, and their targets",
    )
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument(
        "--peers",
        type=Path,
        default=Path("results/runs/peers"),
        help="where the peers' predictions are kept",
    )
    return parser


def benches(given: argparse.Namespace, scratch: str) -> list[Bench]:
    entries = tomllib.loads(given.list.read_text())
    return [
        Bench(name, Entry(**entries[name]), given.folder, Path(scratch))
        for name in given.only or entries
    ]


def main() -> None:
    parser = table_options(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="runs a table")
    parser.add_argument("--autogluon", metavar="PYTHON", help="the interpreter that has AutoGluon")
    given = parser.parse_args()
    records = {}
    with tempfile.TemporaryDirectory() as scratch:
        for bench in benches(given, scratch):
            runs = [
                bench.ours("--seed", seed)
                for seed in range(given.seeds if bench.entry.peers else 1)
            ]
            record = {
                "rows": len(runs[0][2]),
                "seeds": len(runs),
                "seconds": np.mean([seconds for seconds, _, _ in runs]),
                "auc": pd.DataFrame([aucs(board) for _, board, _ in runs]).mean().to_dict(),
                "peers": {},
            }
            for peer, python in (("lightgbm", sys.executable), ("autogluon", given.autogluon)):
                if bench.entry.peers and (found := bench.peer(peer, python, given.peers)):
                    error = paired_error([score(oof, "ensemble") for _, _, oof in runs], [found[0]])
                    record["peers"][peer] = {
                        "auc": found[0].auc,
                        "seconds": found[1],
                        "paired_error": error,
                    }
            records[bench.name] = record
            print(bench.name, json.dumps(record), flush=True)
    save("tables", {"tables": saved("tables").get("tables", {}) | records})


if __name__ == "__main__":
    main()
