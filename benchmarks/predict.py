"""Score new rows with the model that a run saved with --submit."""

import argparse
import sys
from pathlib import Path

from foldboard.benchmarks import cli
from foldboard.benchmarks.text import printable
from foldboard.features.errors import InputError


def command(arguments: list[str]) -> int:
    parser = cli.Parser("foldboard predict", __doc__)
    add = parser.add_argument
    add("run", metavar="RUN_DIR", type=Path)
    add("file", metavar="FILE", type=Path, help="the rows to score")
    add("--out", metavar="CSV", type=Path, default=None, help="default: standard output")
    add(
        "--labels",
        action=argparse.BooleanOptionalAction,
        default=None,
        help="labels or probabilities (as submitted)",
    )
    add("--encoding", metavar="NAME", default="utf-8", help="of a text file (utf-8)")
    given = parser.parse_args(arguments)
    if given.out and given.out.exists() and given.file.exists() and given.out.samefile(given.file):
        raise InputError("--out is the file to score. Choose another name.")

    from foldboard.benchmarks.saved.layout import as_csv
    from foldboard.benchmarks.saved.model import load
    from foldboard.benchmarks.saved.output import write_scores

    model = load(given.run)
    scores = model.predict(given.file, labels=given.labels, encoding=given.encoding, note=_note)
    if given.out:
        write_scores(given.out.expanduser(), as_csv(scores), model.folder, _note)
    else:
        sys.stdout.buffer.write(as_csv(scores))
    return 0


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)


if __name__ == "__main__":
    sys.exit(cli.guarded(command, sys.argv[1:]))
