"""results/speed.json, worded for the docs."""

from foldboard.benchmarks.records import Leaderboard
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.studies.measure import kept
from foldboard.benchmarks.studies.speed.records import Pair, Speed


def race() -> Sheet:
    speed = kept("speed", Speed)
    assert speed.race
    baseline = speed.race.baseline
    rows = [
        [run.name, f"{run.auc:.5f}", f"{run.seconds:,.0f}", f"{baseline.seconds / run.seconds:.1f}"]
        for run in (baseline, *speed.race.ours)
    ]
    title = f"Five folds of the {speed.race.rows:,}-row stand-in, on {speed.machine.hardware}"
    return Sheet(title, ["run", "first fold's AUC", "seconds", "times sooner"], "lrrr", rows)


def runs() -> Sheet:
    speed = kept("speed", Speed)
    assert speed.runs and speed.full_size
    rows = [
        [
            *_timings(pair),
            "" if pair.auc_change is None else f"{pair.auc_change:+.5f}",
            "" if pair.peak_gb is None else f"{pair.peak_gb:.1f}",
        ]
        for pair in speed.runs.pairs + speed.full_size.pairs
    ]
    header = [*_header(speed.runs.commit), "five models' mean AUC", "peak GB"]
    return Sheet(f"Whole runs, on {speed.machine.hardware}", header, "llrrrrrr", rows)


def scoring() -> Sheet:
    beside = kept("speed", Speed).scoring
    assert beside
    rows = [_timings(pair) for pair in beside.pairs]
    return Sheet("Scoring new rows", _header(beside.commit), "llrrrr", rows)


def tasks() -> Sheet:
    rows = [
        [r.what, f"{r.seconds:.0f}", f"{r.peak_gb:.1f}"] for r in kept("speed", Speed).tasks or []
    ]
    return Sheet(
        "The default run on generated tables", ["table", "seconds", "peak GB"], "lrr", rows
    )


def submission() -> Sheet:
    submitted = kept("speed", Speed).submission
    assert submitted
    [row] = [row for row in kept("leaderboard", Leaderboard).rows if row.name == "two-branch"]
    rows = [
        ["the leaderboard's interval", f"{row.ci_low:.5f}-{row.ci_high:.5f}"],
        ["the submission", f"{submitted.auc:.5f}"],
        ["best possible on the test rows", f"{submitted.best_possible:.5f}"],
    ]
    gap = f"{submitted.largest_gap_to_predict:.1g}"
    note = f"The largest gap between submission.csv and `predict` is {gap}."
    return Sheet("`two-branch` on the stand-in's test rows", ["", "AUC"], "lr", rows, [note])


def _header(commit: str) -> list[str]:
    return ["what", "data", commit, "now", "times sooner", "goal"]


def _timings(pair: Pair) -> list[str]:
    waits = [f"{s * 1000:.1f} ms" if s < 0.1 else f"{s:.1f} s" for s in (pair.before, pair.now)]
    return [pair.what, pair.data, *waits, f"{pair.before / pair.now:,.1f}", pair.target]
