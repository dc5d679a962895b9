"""Which model is really better on this table? Scores models on shared folds, with intervals."""

import sys

from foldboard.benchmarks import cli
from foldboard.benchmarks.options import VARIANTS


def command(arguments: list[str] | None) -> int:
    parser = cli.Parser("foldboard", __doc__)
    add = parser.add_argument_group("what to run").add_argument
    add(
        "--models",
        nargs="+",
        action="extend",
        metavar="MODEL",
        help="all (default), logistic, xgboost, lightgbm, mlp, two-branch, FILE.py:CLASS or "
        "MODULE:CLASS; with settings: 'lightgbm(num_leaves=15)'; as a student: xgboost+pseudo",
    )
    add("--variants", nargs="+", action="extend", choices=VARIANTS, help="default: all that apply")
    add(
        "--predictions",
        metavar="FILE",
        help="out-of-fold predictions made elsewhere, a column a model",
    )
    add(
        "--ablate",
        nargs="?",
        const=True,
        choices=["all"],
        help="retrain without each group of features; past 100 columns, all but the 20 strongest "
        "are one group, unless followed by all",
    )
    add(
        "--submit",
        nargs="?",
        const=True,
        metavar="ROW",
        help="refit the best row, or ROW; save it and write submission.csv",
    )
    add("--labels", action="store_true", help="submit labels instead of probabilities")
    cli.add_shared_options(parser)
    options = cli.parse_options(parser, arguments)

    from foldboard.benchmarks import api
    from foldboard.benchmarks.reports import tables

    result = api.run(options)
    tables.show(tables.of_run(result.files))
    if result.interrupted:
        print("Stopped. The same command continues from here.", file=sys.stderr)
        return 130
    return 1 if result.problems else 0


def main(arguments: list[str] | None = None) -> int:
    return cli.guarded(lambda: command(arguments))


if __name__ == "__main__":
    sys.exit(main())
