"""Measure rule discovery; writes results/discovery.json."""

import argparse
import tempfile
from pathlib import Path

import msgspec
import numpy as np
from joblib import Parallel, delayed

from foldboard.benchmarks.api import compare
from foldboard.benchmarks.records import FoundRule, Rules
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.studies import planted
from foldboard.benchmarks.studies.measure import keep, kept
from foldboard.features.discovery import discover
from foldboard.features.recipe import FeatureSet
from foldboard.features.rows import TrainingRows
from foldboard.features.rules import Rule
from foldboard.features.task import Binary

WIDTHS = (20, 50, 100, 200)
PLANTED_ROWS, DISGUISED_ROWS = 20_000, 300_000
TABLES = 40  # with rules, and as many without
FIRST_SEED = 1000  # lower seeds were used to develop the search
AI4I_FAILURE_MODES = ("TWF", "HDF", "PWF", "OSF", "RNF")


class Planted(msgspec.Struct):
    tables: int
    planted: int
    recovered: int
    plain_tables_with_a_rule: int


class Disguised(msgspec.Struct):
    sought: int
    found: int
    reported: int
    threshold_error: float
    seconds_a_fold: float
    auto_auc: float
    by_hand_auc: float


class Discovery(msgspec.Struct):
    planted: Planted
    disguised: Disguised
    ai4i_rules: list[FoundRule]


def _trial(seed: int, rule_count: int) -> tuple[int, int]:
    """Planted rules recovered, and rules reported."""
    width = WIDTHS[seed % len(WIDTHS)]
    table, labels, rules = planted.planted_table(seed, PLANTED_ROWS, width, rule_count)
    rows = TrainingRows(table, dict.fromkeys(table.columns, "number"), Binary(), labels)
    found = discover(FeatureSet("auto"), rows, seed=0).rules
    recovered = sum(any(planted.recovers(rule, true, table) for rule in found) for true in rules)
    return recovered, len(found)


def _planted() -> Planted:
    counts = [1 + table % 3 for table in range(TABLES)] + [0] * TABLES
    trials = (delayed(_trial)(FIRST_SEED + i, count) for i, count in enumerate(counts))
    recovered, reported = np.array(Parallel(-1)(trials)).T
    return Planted(TABLES, sum(counts), int(recovered.sum()), int((reported[TABLES:] > 0).sum()))


def _disguised(scratch: Path) -> Disguised:
    table, rules = planted.disguised_stand_in(DISGUISED_ROWS)
    auto = compare(table, models="two-branch", out=scratch / "auto")
    by_hand = compare(rows=DISGUISED_ROWS, models="two-branch", out=scratch / "hand")
    found = auto.records.rules
    assert found
    folds = range(found.settings.folds)
    errors = np.array(
        [planted.threshold_error(_of_fold(found, k), r) for k in folds for r in rules]
    )
    return Disguised(
        sought=len(errors),
        found=int(np.isfinite(errors).sum()),
        reported=len(found.rules),
        threshold_error=float(errors[np.isfinite(errors)].max()),
        seconds_a_fold=found.seconds / len(folds),
        auto_auc=float(auto.leaderboard["auc"][0]),
        by_hand_auc=float(by_hand.leaderboard["auc"][0]),
    )


def _of_fold(found: Rules, fold: int) -> list[Rule]:
    own = [rule for rule in found.rules if rule.fold == fold]
    return msgspec.convert(own, list[Rule], from_attributes=True)


def _ai4i_rules(file: Path, out: Path) -> list[FoundRule]:
    result = compare(
        file, target="Machine failure", drop=AI4I_FAILURE_MODES, models="logistic", out=out
    )
    assert result.records.rules
    return result.records.rules.summary


def planted_sheet() -> Sheet:
    found = kept("discovery", Discovery).planted
    false_rules = f"{found.plain_tables_with_a_rule} of {found.tables}"
    rows = [
        ["planted rules recovered", f"{found.recovered} of {found.planted}"],
        ["tables without a rule on which one is reported", false_rules],
    ]
    title = f"Generated tables of {PLANTED_ROWS:,} rows and {WIDTHS[0]} to {WIDTHS[-1]} columns"
    return Sheet(title, ["", "measured"], "lr", rows)


def disguised_sheet() -> Sheet:
    run = kept("discovery", Discovery).disguised
    rows = [
        ["rules found, three a fold", f"{run.found} of {run.sought}"],
        ["other rules", str(run.reported - run.found)],
        ["worst threshold error", f"{run.threshold_error:.4f}"],
        ["seconds a fold", f"{run.seconds_a_fold:.1f}"],
        ["AUC of `two-branch` with `auto`", f"{run.auto_auc:.5f}"],
        ["the same with the hand-made features", f"{run.by_hand_auc:.5f}"],
    ]
    title = f"A {DISGUISED_ROWS:,}-row stand-in, its columns renamed, reordered and some negated"
    return Sheet(title, ["", "measured"], "lr", rows)


def ai4i_sheet() -> Sheet:
    rows = [
        [f"`` {r.expression} ``", ", ".join(f"{t:.5g}" for t in r.thresholds), f"{r.folds} of 5"]
        for r in kept("discovery", Discovery).ai4i_rules
    ]
    return Sheet("Rules found on ai4i2020", ["expression", "thresholds", "folds"], "lrr", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ai4i", type=Path, metavar="AI4I2020.csv")
    file = parser.parse_args().ai4i
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        found = Discovery(_planted(), _disguised(scratch), _ai4i_rules(file, scratch / "ai4i"))
    keep("discovery", found)


if __name__ == "__main__":
    main()
