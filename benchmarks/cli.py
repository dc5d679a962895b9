"""What the commands share: their data options, and errors as one line.

Nothing heavy is imported here, so that `--help` answers at once.
"""

import argparse
import errno
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from foldboard.benchmarks.options import FEATURE_SETS, KINDS, PRESETS, Options
from foldboard.benchmarks.text import printable
from foldboard.features.errors import InputError


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None) -> None:
        # Options that are not given stay out of the namespace, so `Options` holds the defaults.
        super().__init__(prog, description=description, argument_default=argparse.SUPPRESS)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def add_shared_options(parser: Parser) -> None:
    add = parser.add_argument_group("data").add_argument
    add(
        "--data",
        metavar="PATH",
        help="a table, a Kaggle-style folder or 'kaggle' (default: a generated stand-in)",
    )
    add(
        "--rows",
        type=int,
        metavar="N",
        help="size of the stand-in (200000), or a sample of a table",
    )
    add("--test", metavar="FILE", help="rows to pseudo-label and to submit")
    add("--target", metavar="COL", help="the column to predict")
    add("--positive", metavar="LABEL", help="the label that counts as 1")
    add("--id", metavar="COL", help="the column that names the rows")
    add("--drop", nargs="+", action="extend", metavar="COL", help="columns to leave out")
    add(
        "--kind",
        nargs="+",
        action="extend",
        metavar="COL=KIND",
        help=f"correct a column's kind: {', '.join(KINDS)}",
    )
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="'.' or ',', for a file where 1,234 could be either",
    )

    add = parser.add_argument_group("folds").add_argument
    add("--folds", type=int, metavar="K", help="how many (5)")
    add("--group", metavar="COL", help="rows with the same value stay in one fold")
    add("--fold-column", metavar="COL", help="your own folds; overrides every other rule")
    add(
        "--time",
        nargs="?",
        const=True,
        metavar="COL",
        help="train only on earlier rows, by COL or in file order",
    )

    add = parser.add_argument_group("training").add_argument
    add(
        "--features",
        choices=FEATURE_SETS,
        help="default: writeup on the competition's columns, else auto",
    )
    add(
        "--feature-function",
        metavar="FILE.py:NAME",
        help="your own function from a DataFrame to more columns",
    )
    add("--preset", choices=PRESETS, help="writeup: the published recipes and folds, unchanged")
    add("--seed", type=int, metavar="N", help="governs folds and models (0)")
    add("--seeds", type=int, metavar="K", help="fits a fold, averaged (1)")

    add = parser.add_argument_group("running").add_argument
    add("--out", metavar="DIR", help="the run folder (results/runs/NAME)")
    add("--jobs", type=int, metavar="N", help="local workers (one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--time-limit", type=float, metavar="SECONDS", help="for one fit; a slower model fails")
    add("--quiet", action="store_true", help="no progress or notes")


def parse_options(parser: Parser, arguments: list[str] | None) -> Options:
    given: dict[str, Any] = vars(parser.parse_args(arguments))
    for pair in given.get("kind", []):
        if "=" not in pair:
            raise InputError(f"Write --kind as COL=KIND, not {pair!r}.")
    given["kind"] = dict(pair.rsplit("=", 1) for pair in given.get("kind", []))
    return Options(**given)


def guarded(command: Callable[[], int]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return command()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except InputError as error:
        problem = str(error)
    except MemoryError:
        problem = "Out of memory. Use fewer rows (--rows) or columns (--drop)."
    except OSError as error:
        problem = f"{error.strerror or error}: {error.filename}" if error.filename else str(error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            problem = (
                "The disk is full. Free some space and run this again; finished jobs are kept."
            )
    print("error:", printable(problem), file=sys.stderr)
    return 2
