"""Result files as tables of text, worded once for the terminal, the page and the docs."""

import io
import shlex
from dataclasses import dataclass, field
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from foldboard.benchmarks.text import printable

Json = dict[str, Any]


@dataclass(frozen=True)
class Sheet:
    title: str
    header: list[str]
    align: str  # a letter a column: l or r; L for text that may wrap
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


def data_label(result: Json) -> str:
    data, settings = result["data"], result["settings"]
    name = "the generated stand-in (not Kaggle's data)" if data["stand_in"] else data["name"]
    seeds = f", {settings['seeds']} seeds" if settings["seeds"] > 1 else ""
    return (
        f"{name}: {data['rows']:,} rows, {settings['split']}, {settings['features']} features, "
        f"{settings['preset']} preset{seeds}"
    )


def giveaway_warning(giveaways: dict[str, str]) -> list[str]:
    lines = [f"Warning: {name} may give the answer away: {why}." for name, why in giveaways.items()]
    return [*lines, f"If so, add: --drop {shlex.join(giveaways)}"] if lines else []


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.{int(seconds < 10)}f} s"


def _span(low: float, high: float) -> str:
    return f"{low:+.5f} to {high:+.5f}"


def leaderboard(result: Json) -> Sheet:
    rows, notes = [], []
    for rank, row in enumerate(result["rows"], 1):
        if row["status"] != "ok":
            rows.append(["", row["name"], "", "", "", row["status"], ""])
            notes.append(f"{row['name']} {row['status']}: {row['reason']}")
            continue
        gap = row["vs_best"]
        against = (
            [f"{gap['delta']:+.5f}", "worse" if gap["verdict"] == "worse" else "unclear"]
            if gap
            else ["", "best"]
        )
        interval = f"{row['ci_low']:.5f}-{row['ci_high']:.5f}"
        rows.append(
            [
                str(rank),
                row["name"],
                f"{row['auc']:.5f}",
                interval,
                *against,
                _seconds(row["seconds"]),
            ]
        )
        if row["name"] == "ensemble":
            weights = sorted(row["weights"].items(), key=lambda item: -item[1])
            notes.append(
                "Ensemble weights (cross-fitted): " + ", ".join(f"{n} {w:.2f}" for n, w in weights)
            )
    if any(row[5] == "unclear" for row in rows):
        notes.insert(0, "unclear: no detectable difference from the best.")
    if (best := result["data"]["best_possible_auc"]) is not None:
        notes.insert(0, f"Best possible AUC on these rows: {best:.5f}.")
    header = ["#", "model", "AUC", "95% interval", "vs best", "verdict", "time"]
    notes += giveaway_warning(result["data"]["giveaways"])
    return Sheet(f"Leaderboard on {data_label(result)}", header, "rLrrrlr", rows, notes)


def rules(result: Json) -> Sheet:
    rows = [
        [
            rule["expression"],
            ", ".join(f"{threshold:.5g}" for threshold in rule["thresholds"]),
            ", ".join(f"{below:.0%} to {above:.0%}" for below, above in rule["steps"]),
            f"{rule['folds']} of {result['settings']['folds']}",
        ]
        for rule in result["summary"]
    ]
    return Sheet(
        "Rules found in the training rows",
        ["expression", "thresholds", "target rate steps", "folds"],
        "LLLr",
        rows,
    )


def ablation(result: Json) -> Sheet:
    rows = [
        [row["model"], row["group"]]
        + (
            ["", "", "failed"]
            if row["delta"] is None
            else [
                f"{row['delta']:+.5f}",
                _span(row["ci_low"], row["ci_high"]),
                row["verdict"].replace("no detectable effect", "unclear"),
            ]
        )
        for row in result["rows"]
    ]
    notes = [
        "change: AUC without the group minus AUC with it. The noise is a control.",
        "unclear: the folds do not confirm it, allowing for the number of groups.",
    ]
    return Sheet(
        f"Ablation on {data_label(result)}",
        ["model", "group", "change", "95% interval", "verdict"],
        "LLrrl",
        rows,
        notes,
    )


def ladder(result: Json) -> Sheet:
    steps = list(dict.fromkeys(row["step"] for row in result["ladder"]))
    aucs = {(row["model"], row["step"]): f"{row['auc']:.5f}" for row in result["ladder"]}
    models = dict.fromkeys(model for model, _ in aucs)
    rows = [[model, *(aucs.get((model, step), "") for step in steps)] for model in models]
    return Sheet(
        f"AUC as features are added, on {data_label(result)}",
        ["model", *steps],
        "L" + "r" * len(steps),
        rows,
    )


def findings(result: Json) -> Sheet:
    rows = []
    for finding in result["findings"]:
        rows.append([str(finding["number"] or "+"), finding["text"], "", "", finding["verdict"]])
        for gap in finding["comparisons"]:
            label = f"· {gap['first']} vs {gap['second']}"
            if "delta" in gap:
                span = _span(gap["delta"] - gap["detectable"], gap["delta"] + gap["detectable"])
                rows.append(["", label, f"{gap['delta']:+.5f}", span, ""])
            else:
                rows.append(["", f"{label}: {gap['reason']}", "", "", ""])
    notes = [
        "The interval allows for the rows, the training and the number of comparisons. "
        f"Findings 4 to 7 are judged against a margin of {result['margin']} AUC."
    ]
    return Sheet(
        f"Findings on {data_label(result)}",
        ["#", "finding", "change", "interval", "verdict"],
        "rLrrl",
        rows,
        notes,
    )


def of_run(files: dict[str, Json]) -> list[Sheet]:
    makers = [
        ("leaderboard", leaderboard),
        ("rules", rules),
        ("ablation", ablation),
        ("ablation", ladder),
    ]
    return [sheet for name, make in makers if name in files and (sheet := make(files[name])).rows]


def show(sheets: list[Sheet], console: Console | None = None) -> None:
    console = console or Console(highlight=False)
    for sheet in sheets:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for name, align in zip(sheet.header, sheet.align, strict=True):
            table.add_column(
                Text(name),
                justify="right" if align == "r" else "left",
                no_wrap=align != "L",
                overflow="fold",
            )
        for row in sheet.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print()
        console.print(Text(printable(sheet.title), "bold"))
        console.print(table)
        for note in sheet.notes:
            console.print(Text(printable(note)))


def as_text(sheets: list[Sheet]) -> str:
    buffer = io.StringIO()
    show(sheets, Console(file=buffer, width=80, force_jupyter=False, color_system=None))
    return buffer.getvalue().strip("\n")
