"""Score new rows with the models that a run saved with --submit."""

import argparse
import sys
from pathlib import Path

from foldboard.benchmarks import cli
from foldboard.features.errors import InputError


def command() -> int:
    parser = cli.Parser("python -m benchmarks.predict", __doc__)
    parser.add_argument("run", metavar="RUN_DIR", type=Path)
    parser.add_argument("file", metavar="FILE", type=Path, help="the rows to score")
    parser.add_argument(
        "--out", metavar="CSV", type=Path, default=None, help="default: standard output"
    )
    parser.add_argument(
        "--labels",
        action=argparse.BooleanOptionalAction,
        default=None,
        help="labels or probabilities (as submitted)",
    )
    given = parser.parse_args()
    if given.out and given.out.exists() and given.file.exists() and given.out.samefile(given.file):
        raise InputError("--out is the file to score. Choose another name.")

    from foldboard.benchmarks import api
    from foldboard.benchmarks.analysis.submission import as_csv

    content = as_csv(api.predict(given.run, given.file, labels=given.labels))
    if given.out:
        given.out.parent.mkdir(parents=True, exist_ok=True)
        given.out.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
    return 0


if __name__ == "__main__":
    sys.exit(cli.guarded(command))
