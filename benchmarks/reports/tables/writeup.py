"""The sheet of the write-up's findings."""

from foldboard.benchmarks.records import Findings
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.reports.wording import Digits, data_label, rounded


def findings(result: Findings) -> Sheet:
    """A line a finding, and under it a line for each comparison behind it."""
    digits = Digits()
    rows = []
    for finding in result.findings:
        rows.append([str(finding.number or "+"), finding.text, "", "", finding.verdict])
        for gap in finding.comparisons:
            label = f"- {gap.first} vs {gap.second}" + (f": {gap.reason}" if gap.reason else "")
            interval = digits.signed_interval(gap.ci_low, gap.ci_high)
            rows.append(["", label, digits.signed(gap.delta), interval, ""])
    note = (
        "The interval allows for the rows, the training and the number of comparisons. "
        f"Findings 4 to 7 are judged against a margin of {rounded(result.margin)} "
        f"{result.metric_title}."
    )
    header = ["#", "finding", "change", "interval", "verdict"]
    return Sheet(f"Findings on {data_label(result)}", header, "rLrrl", rows, [note])
