"""Rewrite the tables of the README and docs from the files in results/.

A table stands between `<!-- table: NAME -->` and `<!-- end -->`; NAME is a key of `TABLES`.
"""

import re
from collections.abc import Callable
from pathlib import Path

from foldboard.benchmarks.records import Ablation, Findings, Leaderboard
from foldboard.benchmarks.reports import tables
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.studies import arena, discovery, trust, verdicts
from foldboard.benchmarks.studies.measure import ROOT, kept
from foldboard.benchmarks.studies.speed import sheets as speed

BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
TABLES: dict[str, Callable[[], Sheet]] = {
    "leaderboard": lambda: tables.leaderboard(kept("leaderboard", Leaderboard)),
    "writeup_recipe": lambda: tables.leaderboard(kept("writeup-recipe", Leaderboard)),
    "ablation": lambda: tables.ablation(kept("ablation", Ablation)),
    "ladder": lambda: tables.ladder(kept("ablation", Ablation)),
    "findings": lambda: tables.findings(kept("findings", Findings)),
    "submission": speed.submission,
    "race": speed.race,
    "runs": speed.runs,
    "scoring": speed.scoring,
    "tasks": speed.tasks,
    "arena": arena.summary,
    "arena_tables": arena.each_table,
    "arena_tuned": arena.tuned,
    "tuning_gains": arena.tuning_gains,
    "planted": discovery.planted_sheet,
    "disguised": discovery.disguised_sheet,
    "ai4i_rules": discovery.ai4i_sheet,
    "verdicts": verdicts.sheet,
    "seeds": trust.seeds_sheet,
    "calibration": trust.calibration_sheet,
    "kills": trust.kills_sheet,
}


def markdown(sheet: Sheet) -> str:
    rule = ["--:" if align == "r" else "---" for align in sheet.align]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in (sheet.header, rule, *sheet.rows))
    notes = " ".join(note if note.endswith(".") else f"{note}." for note in sheet.notes)
    return "\n\n".join(filter(None, [f"{sheet.title}:", grid, notes, sheet.conclusion])) + "\n"


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def refreshed(text: str) -> str:
    return BLOCK.sub(lambda block: block[1] + markdown(TABLES[block[2]]()) + block[3], text)


if __name__ == "__main__":
    for page in pages():
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")
