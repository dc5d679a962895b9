"""Run the suite on TabArena's tables beside its published figures; writes results/arena*.json."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np

from foldboard.benchmarks.records import Suite, SuiteResult, SuiteTable
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.studies.measure import Machine, keep, kept, measure
from foldboard.benchmarks.suites.ranking import rank_rows

OURS, ANCHOR = "ensemble", "AutoGluon 1.4 (best, 4h)"
TUNED = "+tuned"
# No default was developed on these.
SET_ASIDE = (
    "bank-marketing",
    "credit-g",
    "heloc",
    "Marketing_Campaign",
    "maternal_health_risk",
    "splice",
    "houses",
    "QSAR_fish_toxicity",
)
PEERS = (
    "AutoGluon 1.5 (extreme, 4h, GPU)",
    "LightGBM (tuned + ensemble)",
    "CatBoost (default)",
    "LightGBM (default)",
)


class Arena(msgspec.Struct):
    machine: Machine
    trials: int | None
    suite: Suite


def summary() -> Sheet:
    """Each method's error as a share of the anchor's, over each group of tables."""
    arena = kept("arena", Arena)
    tables = arena.suite.tables
    rows = [_summary_row(f"`{OURS}`", OURS, *group) for group in _groups(tables).items()]
    rows += [_summary_row(peer, peer, "all", tables) for peer in PEERS]
    title = f"Error on fold 0 as a share of that of {ANCHOR}; ours on {arena.machine.hardware}"
    return Sheet(title, _SUMMARY_HEADER, "llrrrr", rows)


def tuned() -> Sheet:
    arena = kept("arena-tuned", Arena)
    label = f"`{OURS}`, `--tune {arena.trials}`"
    rows = [_summary_row(label, OURS, *group) for group in _groups(arena.suite.tables).items()]
    return Sheet("The same with tuning", _SUMMARY_HEADER, "llrrrr", rows)


def tuning_gains() -> Sheet:
    """Each model's tuned error as a share of its default's, and the same for the ensemble."""
    tables = kept("arena-tuned", Arena).suite.tables
    plain = {table.name: table for table in kept("arena", Arena).suite.tables}
    shares: dict[str, list[float]] = defaultdict(list)
    for table in tables:
        for name in sorted(result.name for result in table.results):
            if name.endswith(TUNED):
                model = name.removesuffix(TUNED)
                shares[model].append(_share(table, name, model))
    shares[OURS] = [_result(t, OURS).error / _result(plain[t.name], OURS).error for t in tables]
    rows = [
        [
            f"`{model}`",
            f"{np.median(each):.3f}",
            f"{sum(share < 1 for share in each)} of {len(each)}",
        ]
        for model, each in shares.items()
    ]
    return Sheet(
        "Tuned error as a share of the default's", ["model", "median", "lower on"], "lrr", rows
    )


def each_table() -> Sheet:
    rows = [
        [
            table.name + (" *" if table.name in SET_ASIDE else ""),
            table.task,
            f"{table.rows:,}",
            f"{_result(table, OURS).error:.5g}",
            *(f"{_share(table, OURS, other):.3f}" for other in (ANCHOR, PEERS[1], PEERS[3])),
            f"{_seconds(table, OURS):.1f}",
        ]
        for table in kept("arena", Arena).suite.tables
    ]
    header = ["table", "task", "rows", "error", "of AutoGluon's", "of tuned LightGBM's"]
    header += ["of default LightGBM's", "seconds a split"]
    return Sheet(f"`{OURS}` on fold 0", header, "llrrrrrr", rows, ["\\* Set aside."])


_SUMMARY_HEADER = ["method", "tables", "median", "worst", "ahead on", "share of its time"]


def _groups(tables: list[SuiteTable]) -> dict[str, list[SuiteTable]]:
    groups = {
        "all": tables,
        "developed on": [table for table in tables if table.name not in SET_ASIDE],
        "set aside": [table for table in tables if table.name in SET_ASIDE],
    }
    return {name: group for name, group in groups.items() if group}


def _summary_row(label: str, method: str, group: str, tables: list[SuiteTable]) -> list[str]:
    shares = np.array([_share(table, method, ANCHOR) for table in tables])
    seconds = [sum(_seconds(table, name) for table in tables) for name in (ANCHOR, method)]
    return [
        label,
        group,
        f"{np.median(shares):.3f}",
        f"{shares.max():.3f}",
        f"{(shares < 1).sum()} of {len(tables)}",
        f"1/{seconds[0] / seconds[1]:,.0f}",
    ]


def _result(table: SuiteTable, method: str) -> SuiteResult:
    return next(result for result in table.results if result.name == method)


def _share(table: SuiteTable, method: str, other: str) -> float:
    return _result(table, method).error / _result(table, other).error


def _seconds(table: SuiteTable, method: str) -> float:
    """For one split. Ours is the whole run's, reading and reports included, over its folds."""
    result = _result(table, method)
    return (result.seconds or 0) if result.published else table.wall_seconds / table.folds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables, index.csv and published.csv")
    parser.add_argument("--tune", type=int, metavar="N")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="keeps the other tables' figures")
    given = parser.parse_args()
    folder = given.folder.resolve()
    line = [folder / "index.csv", "--published", folder / "published.csv"]
    line += ["--fold-column", "fold", "--only-fold", 0]
    line += ["--tune", given.tune] if given.tune else []
    line += ["--only", *given.only] if given.only else []
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "TabArena")
        print(measure("-m", "benchmarks.suite", *line, "--out", out).output)
        suite = msgspec.json.decode((out / "suite.json").read_bytes(), type=Suite)
    name = "arena-tuned" if given.tune else "arena"
    if given.only:
        earlier = kept(name, Arena)
        if earlier.trials != given.tune:
            parser.exit(2, f"Not kept: the other tables had --tune {earlier.trials}.\n")
        measured = {table.name: table for table in suite.tables}
        suite.tables = [measured.get(table.name, table) for table in earlier.suite.tables]
        suite.rows = rank_rows(suite.tables)
    keep(name, Arena(Machine.this(), given.tune, suite))


if __name__ == "__main__":
    main()
