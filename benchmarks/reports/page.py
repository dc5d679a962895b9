"""report.html: one self-contained page, drawn from the run folder's result files."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.reports import tables
from foldboard.benchmarks.reports.charts import Axis, Graph, Intervals, Plot, Range, Series
from foldboard.benchmarks.reports.tables import Json, Sheet

MOST_GROUPS = 25  # in an ablation plot; the table has them all


@cache
def _templates() -> Environment:
    loader = PackageLoader("benchmarks.reports")
    return Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def as_html(sheets: list[Sheet]) -> str:
    macros: Any = _templates().get_template("parts.html").module
    return "".join(str(macros.sheet(sheet)) for sheet in sheets)


def write_report(folder: RunFolder, setup: str) -> None:
    """Of the last leaderboard and the last findings, those that have this `setup`."""
    found = {
        name: folder.read_json(f"{name}.json")
        for name in ("leaderboard", "rules", "ablation", "findings")
    }
    files = {
        name: content
        for name, content in found.items()
        if content and content.get("setup") == setup
    }
    for name in {"rules", "ablation"} - set(files.get("leaderboard", {}).get("files", [])):
        files.pop(name, None)
    sections: list[tuple[str, list[Any]]] = []
    if board := files.get("leaderboard"):
        rows = [row for row in board["rows"] if row["status"] == "ok"]
        sections.append(("Leaderboard", [tables.leaderboard(board), *_standings(rows, board)]))
        if rows and (folder.path / "oof.parquet").exists():
            columns = ["target", *(row["name"] for row in rows)]
            oof = pd.read_parquet(folder.path / "oof.parquet", columns=columns).dropna()
            sections.append(("Predictions", [*_roc(oof), _histogram(oof)]))
        sections.append(("Training", _learning(rows)))
    if rules := files.get("rules"):
        sections.append(("Rules and branches", _discovered(rules)))
    if ablation := files.get("ablation"):
        sheets = [
            sheet for sheet in (tables.ladder(ablation), tables.ablation(ablation)) if sheet.rows
        ]
        sections.append(("Ablation", [*_ablation(ablation), *sheets]))
    if findings := files.get("findings"):
        sections.append(("The write-up's findings", [tables.findings(findings)]))
    heading = next(iter(files.values()))
    page = (
        _templates()
        .get_template("report.html")
        .render(
            name=heading["data"]["name"],
            label=tables.data_label(heading),
            versions=heading["versions"],
            sections=[(title, parts) for title, parts in sections if parts],
        )
    )
    folder.write("report.html", page.encode())


def _standings(rows: list[Json], board: Json) -> list[Intervals | Plot]:
    if not rows:
        return []
    best = board["data"]["best_possible_auc"]
    aucs = [Range(r["name"], r["auc"], r["ci_low"], r["ci_high"], f"{r['auc']:.5f}") for r in rows]
    caption = "With 95% intervals." + (" The dashed line is the best possible AUC." if best else "")
    parts: list[Intervals | Plot] = [Intervals("AUC", caption, aucs, [best] if best else [])]
    if gaps := [_gap(row["name"], row["vs_best"]) for row in rows if row["vs_best"]]:
        caption = (
            "Thick: the paired 95% interval. Thin: also allowing for training noise and all pairs. "
            "A row is worse when its thin line clears zero."
        )
        parts.append(Intervals(f"Difference from {rows[0]['name']}", caption, gaps, [0]))
    if timed := [(i, row) for i, row in enumerate(rows) if row["seconds"]]:
        series = [Series(row["name"], [row["seconds"]], [1 - row["auc"]], i) for i, row in timed]
        x = Axis.around("seconds of training", [s.x[0] for s in series], log=True)
        y = Axis.around("1 - AUC", [s.y[0] for s in series], log=True)
        parts.append(
            Plot("AUC against time", "Lower left is better and sooner.", x, y, series, dots=True)
        )
    for row in rows:
        if row["name"] == "ensemble":
            weights = [Range(name, w, 0, w, f"{w:.2f}") for name, w in row["weights"].items()]
            parts.append(
                Intervals(
                    "Ensemble weights", "Cross-fitted, averaged over the folds.", weights, bars=True
                )
            )
    return parts


def _gap(name: str, gap: Json) -> Range:
    return Range(
        name, gap["delta"], gap["ci_low"], gap["ci_high"], f"{gap['delta']:+.5f}", gap["detectable"]
    )


def _roc(oof: pd.DataFrame) -> list[Plot]:
    positive = oof["target"].to_numpy() == 1
    floors = [max(1e-4, 1 / count) for count in ((~positive).sum(), positive.sum())]
    whole, corner = [], []
    for colour, name in enumerate(oof.columns[1:]):
        negatives, positives = (
            np.sort(oof[name].to_numpy()[side]) for side in (~positive, positive)
        )
        shares = np.concatenate([np.geomspace(1e-5, 0.05, 60), np.linspace(0.05, 1, 60)])
        cuts = [
            negatives[((1 - shares) * (len(negatives) - 1)).astype(int)],
            positives[(shares * (len(positives) - 1)).astype(int)],
        ]
        thresholds = np.unique(np.concatenate([*cuts, [-1, 2]]))
        alarms = 1 - np.searchsorted(negatives, thresholds) / len(negatives)
        misses = np.searchsorted(positives, thresholds) / len(positives)
        whole.append(Series(name, alarms, 1 - misses, colour))
        corner.append(Series(name, alarms, misses, colour))
    linear = Axis("false positive rate", 0, 1), Axis("true positive rate", 0, 1)
    log = (
        Axis("false positive rate", floors[0], 1, True),
        Axis("false negative rate", floors[1], 1, True),
    )
    return [
        Plot("ROC curves", "Out-of-fold predictions, all folds together.", *linear, whole),
        Plot(
            "ROC near the corner", "Both error rates on log scales. Lower is better.", *log, corner
        ),
    ]


def _histogram(oof: pd.DataFrame) -> Plot:
    name = next(
        (n for n in ("mlp", *oof.columns[1:]) if n in oof.columns and n != "rank-average"),
        oof.columns[1],
    )
    series = []
    for label, word in enumerate(("negative rows", "positive rows")):
        counts, edges = np.histogram(oof[name][oof["target"] == label], 50, (0, 1))
        series.append(Series(word, np.repeat(edges, 2)[1:-1], np.repeat(counts, 2), label))
    rows = Axis("rows", 0.7, 1.5 * max(max(s.y) for s in series), True)
    return Plot(
        f"Predictions of {name}, by class",
        "Counts on a log scale.",
        Axis("predicted probability", 0, 1),
        rows,
        series,
    )


def _learning(rows: list[Json]) -> list[Plot]:
    plots = []
    for row in (row for row in rows if row.get("history")):
        history = row["history"]
        epochs = np.arange(1, len(history["loss"]) + 1)
        x = Axis("epoch", 0, len(epochs))
        names = {"loss": "training", "held_out_loss": "held-out training rows"}
        losses = [
            Series(name, epochs, history[key], i)
            for i, (key, name) in enumerate(names.items())
            if history[key]
        ]
        y = Axis.around("loss", np.concatenate([s.y for s in losses]), log=True)
        plots.append(Plot(f"Learning curve of {row['name']}", "In the first fold.", x, y, losses))
        rate = [Series("rate", epochs, history["rate"], 2)]
        plots.append(
            Plot(
                f"Learning rate of {row['name']}",
                "Each epoch's mean.",
                x,
                Axis.around("rate", [0, *history["rate"]]),
                rate,
            )
        )
    return plots


def _discovered(found: Json) -> list[Any]:
    parts: list[Any] = []
    steps = [
        Range(
            f"{rule['expression']} > {threshold:.5g}",
            above,
            min(below, above),
            max(below, above),
            f"{below:.0%} to {above:.0%}",
        )
        for rule in found["summary"]
        for threshold, (below, above) in zip(rule["thresholds"], rule["steps"], strict=True)
    ]
    if steps:
        caption = "The target rate just below each threshold, and (the dot) just above it."
        parts += [
            tables.rules(found),
            Intervals("Steps in the target rate", caption, steps, [0, 1]),
        ]
    if found["branches"] and (first := found["branches"][0])["edges"]:
        parts.append(Graph.ring(first["groups"], first["edges"]))
    return parts


def _ablation(ablation: Json) -> list[Intervals]:
    plots = []
    for model in dict.fromkeys(row["model"] for row in ablation["rows"]):
        rows = [
            row for row in ablation["rows"] if row["model"] == model and row["delta"] is not None
        ]
        if gaps := [
            _gap(row["group"], row)
            for row in sorted(rows, key=lambda row: row["delta"])[:MOST_GROUPS]
        ]:
            plots.append(
                Intervals(
                    f"{model} without each group",
                    "Change in AUC. Left of zero, the group helps.",
                    gaps,
                    [0],
                )
            )
    return plots
