"""Test the eight findings of the 9th-place write-up, each with a computed verdict."""

import sys

from foldboard.benchmarks import cli


def command() -> int:
    parser = cli.Parser("python -m benchmarks.findings", __doc__)
    cli.add_shared_options(parser)
    options = cli.parse_options(parser, None)

    from foldboard.benchmarks import api
    from foldboard.benchmarks.reports import tables

    findings = api.check_findings(options)
    tables.show([tables.findings(findings)])
    return int(any(c.get("failed") for f in findings["findings"] for c in f["comparisons"]))


if __name__ == "__main__":
    sys.exit(cli.guarded(command))
