"""Measure foldboard beside the write-up's own code; writes results/speed.json."""

import argparse
import json
import tempfile
from pathlib import Path

PARTS = (
    "stand-in",
    "whole",
    "full-size",
    "second",
    "crossed",
    "scaling",
    "small",
    "medium",
    "wide",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=PARTS, help="default: all, in about an hour"
    )
    parser.add_argument("--rows", type=int, default=900_000, help="the full size (900000)")
    given = parser.parse_args()

    from foldboard.benchmarks.studies import speed
    from foldboard.benchmarks.studies.measure import save

    for name in given.only:
        with tempfile.TemporaryDirectory() as scratch:
            figures = getattr(speed, name.replace("-", "_"))(Path(scratch), given.rows)
        print(name, json.dumps(figures, indent=1), flush=True)
        save("speed", {name: figures})


if __name__ == "__main__":
    main()
