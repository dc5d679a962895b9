"""A suite's board, as a table of text."""

from foldboard.benchmarks.records import Suite
from foldboard.benchmarks.reports.tables import Sheet


def suite_sheet(suite: Suite) -> Sheet:
    rows = [
        [
            row.name + (" *" if row.published else ""),
            str(row.tables),
            f"{row.mean_rank:.1f}",
            f"{row.relative_error:.3f}",
            str(row.wins),
            "" if row.seconds is None else f"{row.seconds:,.0f} s",
            row.verdict,
        ]
        for row in suite.rows
    ]
    notes = [
        "error: the median, as a multiple of each table's least.",
        "verdict: against the first row, by Wilcoxon's test over the tables.",
    ]
    if any(row.published for row in suite.rows):
        notes.append("* Published figures; their times are from other machines.")
    scored = "" if suite.fold is None else f", fold {suite.fold}"
    header = ["model", "tables", "mean rank", "error", "wins", "time", "verdict"]
    title = f"Board over {len(suite.tables)} tables of {suite.name}{scored}"
    return Sheet(title, header, "Lrrrrrl", rows, notes + suite.problems)
