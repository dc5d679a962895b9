"""Test the eight findings of the 9th-place write-up, each with a computed verdict."""

import sys

from foldboard.benchmarks import cli
from foldboard.benchmarks.options import DataOptions, FoldOptions, RunningOptions, TrainingOptions


def command(arguments: list[str]) -> int:
    parser = cli.Parser("foldboard findings", __doc__)
    parser.add_groups([DataOptions, FoldOptions, TrainingOptions, RunningOptions])
    options = cli.options_from(vars(parser.parse_args(arguments)))

    from foldboard.benchmarks import api
    from foldboard.benchmarks.reports import tables

    findings = api.check_findings(options)
    tables.show([tables.findings(findings)])
    return int(any(each.failed for finding in findings.findings for each in finding.comparisons))


if __name__ == "__main__":
    sys.exit(cli.guarded(command, sys.argv[1:]))
