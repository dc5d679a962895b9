"""Measure rule discovery; writes results/discovery.json."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from foldboard.benchmarks.api import compare
from foldboard.benchmarks.studies import planted
from foldboard.benchmarks.studies.measure import aucs, save, saved
from foldboard.benchmarks.studies.tables import Bench, benches, paired_error, score, table_options
from foldboard.features.discovery import discover
from foldboard.features.recipe import FeatureSet
from foldboard.features.rules import Rule

WIDTHS = (20, 50, 100, 200)
ROWS = 20_000
TRIALS = 100
FIRST_SEED = 1000  # lower seeds were used to develop the search
COMPARED = ("lightgbm", "xgboost", "logistic")


def _trial(seed: int, rule_count: int) -> tuple[int, int]:
    """Planted rules recovered, and rules reported."""
    table, labels, rules = planted.planted_table(seed, ROWS, WIDTHS[seed % 4], rule_count)
    found = discover(FeatureSet("auto"), table, labels, None, seed=0).rules
    return sum(any(planted.recovers(rule, true, table) for rule in found) for true in rules), len(
        found
    )


def planted_rules() -> dict[str, int]:
    counts = [1 + trial % 3 for trial in range(TRIALS)] + [0] * TRIALS
    results = np.array(
        Parallel(-1)(delayed(_trial)(FIRST_SEED + i, n) for i, n in enumerate(counts))
    )
    return {
        "tables": TRIALS,
        "rows": ROWS,
        "planted": sum(counts),
        "recovered": int(results[:, 0].sum()),
        "plain_tables_with_a_rule": int((results[TRIALS:, 1] > 0).sum()),
    }


def disguised(rows: int, scratch: str) -> dict[str, Any]:
    table, rules = planted.disguised_stand_in(rows)
    auto = compare(table, models="two-branch", out=Path(scratch, "auto"))
    by_hand = compare(rows=rows, models="two-branch", out=Path(scratch, "hand"))
    found = auto.files["rules"]
    errors = []
    for fold in range(5):
        theirs = [
            Rule(r["operation"], r["columns"], r["weights"], r["thresholds"])
            for r in found["rules"]
            if r["fold"] == fold
        ]
        errors += [planted.threshold_error(theirs, rule) for rule in rules]
    return {
        "rows": rows,
        "found": int(np.isfinite(errors).sum()),
        "reported": len(found["rules"]),
        "threshold_error": max(error for error in errors if np.isfinite(error)),
        "seconds_a_fold": found["seconds"] / 5,
        "auto_auc": auto.leaderboard["auc"][0],
        "by_hand_auc": by_hand.leaderboard["auc"][0],
    }


def real_table(bench: Bench, openfe: str | None, peers: Path) -> dict[str, Any]:
    runs = {
        features: bench.ours("--models", *COMPARED, "--features", features)
        for features in ("raw", "auto")
    }
    record: dict[str, Any] = {features: aucs(board) for features, (_, board, _) in runs.items()}
    record["paired_error"] = {
        name: paired_error(*([score(oof, name)] for _, _, oof in runs.values()))
        for name in COMPARED
    }
    rules = json.loads((bench.last_run / "rules.json").read_text())
    record["seconds"] = rules["seconds"]
    record["rules"] = [
        {key: rule[key] for key in ("expression", "thresholds", "folds")}
        for rule in rules["summary"]
    ]
    if bench.entry.peers and (found := bench.peer("openfe", openfe, peers)):
        record["openfe"] = {"auc": found[0].auc, "seconds": found[1]}
    return record


def main() -> None:
    parser = table_options(__doc__)
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=["planted", "disguised", "tables"],
        default=["planted", "disguised", "tables"],
    )
    parser.add_argument("--openfe", metavar="PYTHON", help="the interpreter that has OpenFE")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "planted" in given.parts:
            save("discovery", {"planted": planted_rules()})
        if "disguised" in given.parts:
            save(
                "discovery",
                {"disguised": [disguised(rows, scratch) for rows in (300_000, 900_000)]},
            )
        for bench in benches(given, scratch) if "tables" in given.parts else ():
            record = {bench.name: real_table(bench, given.openfe, given.peers)}
            save("discovery", {"tables": saved("discovery").get("tables", {}) | record})


if __name__ == "__main__":
    main()
