"""Which model is really better on this table? Scores models on shared folds, with intervals."""

import sys

from foldboard.benchmarks import cli
from foldboard.benchmarks.options import GROUPS


def command(arguments: list[str]) -> int:
    others = ", ".join(f"foldboard {name}" for name in cli.SUBCOMMANDS)
    parser = cli.Parser("foldboard", __doc__, f"Other commands: {others}.")
    parser.add_groups(GROUPS)
    options = cli.options_from(vars(parser.parse_args(arguments)))

    from foldboard.benchmarks import api
    from foldboard.benchmarks.reports import tables

    result = api.run(options)
    tables.show(tables.of_run(result.records))
    if result.interrupted:
        print("Stopped. The same command continues from here.", file=sys.stderr)
        return cli.INTERRUPTED_STATUS
    return 1 if result.problems else 0


if __name__ == "__main__":
    sys.exit(cli.guarded(command, sys.argv[1:]))
