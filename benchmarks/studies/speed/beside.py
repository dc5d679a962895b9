"""What users wait for, at an earlier commit and now, one straight after the other."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foldboard.benchmarks.data.files import read_table
from foldboard.benchmarks.records import Leaderboard
from foldboard.benchmarks.studies.measure import ROOT, keep, measure, scores, timed_run, write_csv
from foldboard.benchmarks.studies.speed.records import Beside, Pair
from foldboard.benchmarks.suites.listing import read_list
from foldboard.benchmarks.writeup import standin

BEFORE = "918800e"
FIVE = ("logistic", "xgboost", "lightgbm", "mlp", "two-branch")
# Of TabArena's tables, three that no default was developed on, and how many of their rows to take.
REAL = {"credit-g": 1000, "heloc": 1000, "bank-marketing": 30_000}
BULK_ROWS = 100_000
CALLS = Path(__file__).with_name("calls.py")


@dataclass(frozen=True)
class Sample:
    """A CSV file whose target is called `target`."""

    name: str
    file: Path


@dataclass(frozen=True)
class Bench:
    """Both checkouts of the code, and the tables that they are timed on."""

    scratch: Path
    sides: tuple[Path, Path]  # before, now
    small: Sample
    second: Sample
    medium: Sample

    @classmethod
    def prepare(cls, scratch: Path, listing: Path | None) -> Bench:
        before = scratch / BEFORE
        before.mkdir()
        archive = subprocess.check_output(["git", "archive", BEFORE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=before, check=True)
        for code in (before, ROOT):  # neither side pays for compiling its source
            measure("-m", "compileall", "-q", "benchmarks", "features", "models", code=code)
        samples = [_sample(name, rows, listing, scratch) for name, rows in REAL.items()]
        return cls(scratch, (before, ROOT), *samples)

    def runs(self) -> Beside:
        pairs = []
        for sample in (self.small, self.medium):
            data = ("--data", sample.file)
            five, _ = self._pair("the five models", sample.name, "2x", *data, "--models", *FIVE)
            # At the earlier commit, the five were the default run.
            whole = timed_run(*data)[0].seconds
            pairs += [five, Pair("the default run", sample.name, five.before, whole, "1x")]
        [before], [now] = (
            self._calls(code, "second", self.small.file, self.second.file, self.scratch / f"2-{i}")
            for i, code in enumerate(self.sides)
        )
        pairs.append(Pair("a second `compare`, five models", self.second.name, before, now, "5x"))
        pairs.append(self._pair("`make run`", "stand-in, 200,000 rows", "1.5x")[0])
        return Beside(BEFORE, pairs)

    def full_size(self, rows: int, out: Path) -> Beside:
        data = f"stand-in, {rows:,} rows"
        pair, board = self._pair("`make run`", data, "1.5x", "--rows", rows, out=out)
        keep("leaderboard", board)
        return Beside(BEFORE, [pair])

    def scoring(self) -> Beside:
        table = read_table(self.small.file).drop(columns="target")
        bulk = write_csv(
            table.sample(BULK_ROWS, replace=True, random_state=0), self.scratch / "bulk.csv"
        )
        one = write_csv(table[:1], self.scratch / "one.csv")
        saved = {"ensemble": ("13 ms", "", "all"), "trees": ("5 ms", "2 s", "xgboost", "lightgbm")}
        pairs = []
        for kind, (target, cold_target, *models) in saved.items():
            timings = []
            for side, code in enumerate(self.sides):
                out = self.scratch / f"{kind}-{side}"
                line = ("--data", self.small.file, "--models", *models, "--positive", 1)
                timed_run(*line, "--submit", "ensemble", out=out, code=code)
                cold = measure("-m", "benchmarks.predict", out, one, code=code).seconds
                timings.append([*self._calls(code, "score", out, bulk), cold])
            waits = {
                "one row": target,
                f"{BULK_ROWS:,} rows": "1x",
                "the predict command": cold_target,
            }
            for (what, aim), before, now in zip(waits.items(), *timings, strict=True):
                pairs.append(Pair(f"{what}, saved {kind}", self.small.name, before, now, aim))
        return Beside(BEFORE, pairs)

    def _pair(
        self, what: str, data: str, target: str, *arguments: object, out: Path | None = None
    ) -> tuple[Pair, Leaderboard]:
        before, old_board = timed_run(*arguments, code=self.sides[0], memory=True)
        now, board = timed_run(*arguments, out=out, memory=True)
        change = float(np.mean([scores(board)[name] - scores(old_board)[name] for name in FIVE]))
        return Pair(what, data, before.seconds, now.seconds, target, change, now.peak_gb), board

    def _calls(self, code: Path, *arguments: object) -> list[float]:
        return json.loads(measure("-c", CALLS.read_text(), *arguments, code=code).output)


def _sample(name: str, rows: int, listing: Path | None, scratch: Path) -> Sample:
    """Rows of a listed table or, with no list, of a stand-in."""
    if listing is None:
        table = standin.generate(rows, world=standin.World(seed=len(name)))
        label, table = "stand-in", table.drop(columns="true_probability")
    else:
        [options] = [each.options for each in read_list(listing, None) if each.name == name]
        table = read_table(options["data"]).drop(columns="fold", errors="ignore")
        labels = table.pop(options["target"])
        table = table.assign(target=(labels == labels.max()).astype(int))
        label, table = name, table.sample(rows, random_state=0)
    return Sample(f"{label}, {rows:,} rows", write_csv(table, scratch / f"{name}.csv"))
