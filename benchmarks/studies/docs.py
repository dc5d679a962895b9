"""Rewrite the tables of the README and docs from the files in results/.

A table stands between `<!-- table: NAME -->` and `<!-- end -->`; NAME is a function below.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from foldboard.benchmarks.reports import tables
from foldboard.benchmarks.reports.tables import Json, Sheet

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
# On Kaggle's data, from the printed outputs of public notebooks; docs/reproduction.md says more.
PUBLISHED_LADDER = (0.658, 0.905, 0.931, 0.966, 0.9959)
TABLES: dict[str, Callable[[], Sheet]] = {}


def table(make: Callable[[], Sheet]) -> Callable[[], Sheet]:
    TABLES[make.__name__] = make
    return make


def result(name: str) -> Json:
    return json.loads((ROOT / "results" / f"{name}.json").read_text(encoding="utf-8"))


def _sheet(title: str, header: list[str], rows: list[list[str]], *notes: str) -> Sheet:
    return Sheet(title, header, "l" + "r" * (len(header) - 1), rows, list(notes))


TABLES |= {
    "leaderboard": lambda: tables.leaderboard(result("leaderboard")),
    "writeup_recipe": lambda: tables.leaderboard(result("writeup-recipe")),
    "ablation": lambda: tables.ablation(result("ablation")),
    "ladder": lambda: tables.ladder(result("ablation")),
    "findings": lambda: tables.findings(result("findings")),
}


@table
def calibration() -> Sheet:
    rungs = zip(result("trust")["ladder"].items(), PUBLISHED_LADDER, strict=True)
    rows = [[name, f"{ours:.4f}", str(theirs)] for (name, ours), theirs in rungs]
    return _sheet(
        "AUC of stock models",
        ["model, features", "stand-in, 900,000 rows, one fold", "Kaggle's data (published)"],
        rows,
    )


@table
def submission() -> Sheet:
    figures = result("speed")["full-size"]["submission"]
    row = next(row for row in result("leaderboard")["rows"] if row["name"] == "two-branch")
    rows = [
        ["the leaderboard's interval", f"{row['ci_low']:.5f}-{row['ci_high']:.5f}"],
        ["the submission", f"{figures['auc']:.5f}"],
        ["best possible on the test rows", f"{figures['best_possible']:.5f}"],
    ]
    gap = figures["largest_gap_to_predict"]
    note = f"The largest gap between submission.csv and `predict` is {gap:g}."
    return _sheet("`two-branch` on the stand-in's 700,000 test rows", ["", "AUC"], rows, note)


@table
def verdicts() -> Sheet:
    found = result("trust")["verdicts"]
    rows = [
        [
            "two seeds called different",
            f"{found['called_different']} of {found['seed_pairs']} pairs",
        ],
        [
            "the same, by the rows' interval alone",
            f"{found['called_different_by_rows_alone']} of {found['seed_pairs']} pairs",
        ],
        [
            f"with against without the interactions (gap {found['real_gap']:.5f}) called better",
            f"{found['found']} of {found['real_pairs']} pairs",
        ],
        [
            "smallest detectable gap between two seeds, median",
            f"{found['smallest_detectable']:.5f}",
        ],
    ]
    return _sheet(f"`mlp` on the stand-in, {found['rows']:,} rows, 5 folds", ["", "measured"], rows)


@table
def kills() -> Sheet:
    found = result("trust")["kills"]
    header = ["runs killed", "resumed to identical predictions", "finished jobs trained again"]
    return _sheet(
        "SIGKILL at random moments, on a 3,000-row stand-in",
        header,
        [[str(n) for n in found.values()]],
    )


@table
def race() -> Sheet:
    speed, rows = result("speed"), []
    names = {"writeup": "`mlp`, `--preset writeup`", "mlp": "`mlp`", "two-branch": "`two-branch`"}
    for data in ("stand-in", "second", "crossed"):
        baseline = speed[data].get("baseline")
        if baseline:
            rows.append(
                [data, "baseline", f"{baseline['auc']:.5f}", f"{baseline['seconds']:.0f}", ""]
            )
        for name, run in speed[data]["runs"].items():
            sooner = f"{baseline['seconds'] / run['seconds']:.1f}" if baseline else ""
            rows.append([data, names[name], f"{run['auc']:.5f}", f"{run['seconds']:.0f}", sooner])
    title = f"Five folds of {speed['stand-in']['rows']:,} generated rows, on {speed['hardware']}"
    return Sheet(
        title, ["table", "run", "first fold's AUC", "seconds", "times sooner"], "llrrr", rows
    )


@table
def whole_run() -> Sheet:
    speed, board = result("speed"), result("leaderboard")
    whole, recipe = speed["whole"], result("writeup-recipe")["rows"][0]["auc"]
    closed = (board["rows"][0]["auc"] - recipe) / (board["data"]["best_possible_auc"] - recipe)
    rows = [
        ["seconds", f"{whole['seconds']:.0f}"],
        [
            "share of the baseline's time",
            f"{whole['seconds'] / speed['stand-in']['baseline']['seconds']:.0%}",
        ],
        [
            "distance closed by the best row, from the recipe's five-fold AUC to the best possible",
            f"{closed:.0%}",
        ],
        ["peak memory of all processes", f"{whole['peak_gb']:.1f} GB"],
        ["cores busy", f"{whole['busy_share']:.0%}"],
    ]
    return _sheet("`--models all --rows 900000` on the stand-in", ["", "measured"], rows)


@table
def scaling() -> Sheet:
    rows = [
        [
            f"{run['rows']:,}",
            f"{run['seconds']:.0f}",
            f"{1e6 * run['seconds'] / run['rows']:.0f}",
            f"{run['peak_gb']:.1f}",
            f"{1e9 * run['peak_gb'] / run['rows']:,.0f}",
        ]
        for run in result("speed")["scaling"]
    ]
    return _sheet(
        "`two-branch` on the stand-in",
        ["rows", "seconds", "µs a row", "peak GB", "bytes a row"],
        rows,
    )


@table
def commands() -> Sheet:
    speed = result("speed")
    parts = [speed[part] for part in ("small", "medium", "full-size", "wide")]
    columns = [f"{part['rows']:,} rows" for part in parts]
    columns[-1] += " of 1,000 columns"
    rows = [
        [name, *(f"{part['commands'][name]:.1f}" for part in parts)]
        for name in parts[0]["commands"]
    ]
    return _sheet("Seconds, on generated tables", ["command", *columns], rows)


@table
def peers() -> Sheet:
    rows, totals = [], []
    for name, run in result("tables")["tables"].items():
        if peer := run["peers"].get("autogluon"):
            ours = run["auc"]["ensemble"]
            totals.append([ours, peer["auc"], run["seconds"], peer["seconds"]])
            gap = f"{ours - peer['auc']:+.4f} ± {peer['paired_error']:.4f}"
            rows.append(
                [
                    name,
                    f"{ours:.4f}",
                    f"{peer['auc']:.4f}",
                    gap,
                    f"{run['seconds']:.0f}",
                    f"{peer['seconds']:.0f}",
                ]
            )
    means, sums = np.mean(totals, axis=0), np.sum(totals, axis=0)
    rows.append(
        [
            "mean AUC, total time",
            f"{means[0]:.4f}",
            f"{means[1]:.4f}",
            f"{means[0] - means[1]:+.4f}",
            f"{sums[2]:.0f}",
            f"{sums[3]:.0f}",
        ]
    )
    header = [
        "table",
        "`ensemble`",
        "AutoGluon",
        "gap ± standard error",
        "our seconds",
        "its seconds",
    ]
    return _sheet(f"Public tables, on {result('tables')['hardware']}", header, rows)


@table
def models() -> Sheet:
    names = ["logistic", "xgboost", "lightgbm", "mlp", "two-branch"]
    rows = [
        [
            name,
            f"{run['rows']:,}",
            *(f"{run['auc'][model]:.4f}" for model in names),
            f"{run['peers']['lightgbm']['auc']:.4f}" if run["peers"] else "",
        ]
        for name, run in result("tables")["tables"].items()
    ]
    return _sheet(
        "Each model's AUC on the public tables", ["table", "rows", *names, "stock LightGBM"], rows
    )


@table
def planted() -> Sheet:
    found = result("discovery")["planted"]
    rows = [
        ["planted rules recovered", f"{found['recovered']} of {found['planted']}"],
        [
            "tables without a rule on which one is reported",
            f"{found['plain_tables_with_a_rule']} of {found['tables']}",
        ],
    ]
    return _sheet(
        f"Generated tables of {found['rows']:,} rows and 20 to 200 columns", ["", "measured"], rows
    )


@table
def disguised() -> Sheet:
    rows = [
        [
            f"{run['rows']:,}",
            f"{run['found']} of 15",
            str(run["reported"] - run["found"]),
            f"{run['threshold_error']:.4f}",
            f"{run['seconds_a_fold']:.1f}",
            f"{run['auto_auc']:.5f}",
            f"{run['by_hand_auc']:.5f}",
        ]
        for run in result("discovery")["disguised"]
    ]
    header = [
        "rows",
        "rules found (3 a fold)",
        "other rules",
        "worst threshold error",
        "seconds a fold",
        "`two-branch`, auto",
        "hand-made",
    ]
    return _sheet("The stand-in with its columns renamed, reordered and some negated", header, rows)


@table
def auto_against_raw() -> Sheet:
    names = ["lightgbm", "xgboost", "logistic"]
    rows = [
        [
            name,
            *(
                f"{run['auto'][m] - run['raw'][m]:+.4f} ± {run['paired_error'][m]:.4f}"
                for m in names
            ),
        ]
        for name, run in result("discovery")["tables"].items()
    ]
    return _sheet(
        "AUC with `auto` minus AUC with `raw`, ± the paired standard error", ["table", *names], rows
    )


@table
def ai4i_rules() -> Sheet:
    rules = result("discovery")["tables"]["ai4i2020"]["rules"]
    rows = [
        [
            f"`` {r['expression']} ``",
            ", ".join(f"{t:.5g}" for t in r["thresholds"]),
            f"{r['folds']} of 5",
        ]
        for r in rules
    ]
    return _sheet("Rules found on ai4i2020", ["expression", "thresholds", "folds"], rows)


@table
def openfe() -> Sheet:
    stock = result("tables")["tables"]
    rows = []
    for name, run in result("discovery")["tables"].items():
        if peer := run.get("openfe"):
            ours = [
                f"{run['raw']['lightgbm']:.4f}",
                f"{run['auto']['lightgbm']:.4f}",
                f"{run['seconds']:.0f}",
            ]
            rows.append(
                [
                    name,
                    *ours,
                    f"{stock[name]['peers']['lightgbm']['auc']:.4f}",
                    f"{peer['auc']:.4f}",
                    f"{peer['seconds']:.0f}",
                ]
            )
    header = [
        "table",
        "`lightgbm`, raw",
        "auto",
        "seconds",
        "stock LightGBM",
        "with OpenFE",
        "seconds",
    ]
    return _sheet("AUC before and after each search, and its time for five folds", header, rows)


def markdown(sheet: Sheet) -> str:
    rule = ["--:" if align == "r" else "---" for align in sheet.align]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in (sheet.header, rule, *sheet.rows))
    return "\n\n".join(filter(None, [f"{sheet.title}:", grid, " ".join(sheet.notes)])) + "\n"


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def refreshed(text: str) -> str:
    return BLOCK.sub(lambda block: block[1] + markdown(TABLES[block[2]]()) + block[3], text)


if __name__ == "__main__":
    for page in pages():
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")
