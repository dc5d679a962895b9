"""Measure foldboard beside the write-up's code and an earlier commit; writes results/speed.json."""

import argparse
import tempfile
from pathlib import Path

PARTS = ("runs", "scoring", "race", "full_size", "submission", "tasks")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="default: all, in about 45 minutes")
    add("--rows", type=int, default=900_000, help="the full size (900000)")
    add("--tables", type=Path, metavar="LIST", help="TabArena's (default: stand-ins of their size)")
    given = parser.parse_args()

    from foldboard.benchmarks.studies.measure import RESULTS, Machine, keep, kept
    from foldboard.benchmarks.studies.speed import race, tasks, writeup
    from foldboard.benchmarks.studies.speed.beside import Bench
    from foldboard.benchmarks.studies.speed.records import Speed

    with tempfile.TemporaryDirectory() as folder:
        scratch, rows = Path(folder), given.rows
        bench = Bench.prepare(scratch, given.tables and given.tables.resolve())
        full_size_run = scratch / "full-size"  # the findings reuse the leaderboard's jobs
        parts = {
            "runs": bench.runs,
            "scoring": bench.scoring,
            "race": lambda: race.race(scratch, rows),
            "full_size": lambda: bench.full_size(rows, full_size_run),
            "submission": lambda: writeup.reproduce(rows, full_size_run),
            "tasks": lambda: tasks.tasks(scratch, rows),
        }
        for name in given.only:
            figures = parts[name]()
            print(name, figures, flush=True)
            speed = (
                kept("speed", Speed) if (RESULTS / "speed.json").exists() else Speed(Machine.this())
            )
            speed.machine = Machine.this()
            setattr(speed, name, figures)
            keep("speed", speed)


if __name__ == "__main__":
    main()
