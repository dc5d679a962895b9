"""Run the same models over a list of tables, and rank them on one board."""

import sys
from contextlib import closing
from pathlib import Path

from foldboard.benchmarks import cli
from foldboard.benchmarks.options import (
    BoardOptions,
    FoldOptions,
    RunningOptions,
    ScoringOptions,
    TrainingOptions,
)
from foldboard.features.errors import InputError


def command(arguments: list[str]) -> int:
    parser = cli.Parser("foldboard suite", __doc__)
    add = parser.add_argument
    add("list", metavar="LIST", type=Path, help="a CSV or TOML file of tables and their targets")
    add("--folder", type=Path, default=None, help="holds the tables (default: the list's own)")
    add("--only", nargs="+", metavar="NAME", default=None, help="these of the listed tables")
    add("--published", metavar="CSV", type=Path, default=None, help="figures to add as rows")
    add("--only-fold", metavar="K", type=int, default=None, help="rank by this fold's scores")
    parser.add_groups([BoardOptions, FoldOptions, TrainingOptions, ScoringOptions, RunningOptions])
    given = vars(parser.parse_args(arguments))
    file, folder, only, published, fold = (
        given.pop(name) for name in ("list", "folder", "only", "published", "only_fold")
    )
    shared = cli.options_from(given)

    from foldboard.benchmarks.analysis.entries import board_entries
    from foldboard.benchmarks.reports import tables
    from foldboard.benchmarks.reports.progress import Messages
    from foldboard.benchmarks.saved.places import RUNS
    from foldboard.benchmarks.suites import listing, running
    from foldboard.benchmarks.suites.sheet import suite_sheet

    board_entries(shared)  # a mistyped model is refused once, not for each table
    listed = listing.read_list(file, folder)
    if unknown := set(only or ()) - {table.name for table in listed}:
        raise InputError(f"{file.name} does not list {min(unknown)!r}.")
    with closing(Messages(quiet=shared.quiet)) as messages:
        suite = running.run_suite(
            [table for table in listed if not only or table.name in only],
            shared,
            Path(shared.out or RUNS / f"suite-{file.stem}").expanduser(),
            published=listing.read_published(published) if published else {},
            fold=fold,
            note=messages.note,
        )
    if not suite.tables:
        raise InputError(suite.problems[0])
    tables.show([suite_sheet(suite)])
    return 1 if suite.problems else 0


if __name__ == "__main__":
    sys.exit(cli.guarded(command, sys.argv[1:]))
