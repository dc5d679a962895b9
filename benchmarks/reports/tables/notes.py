"""Notes that several sheets put under their rows."""

from collections.abc import Iterable

from foldboard.benchmarks.records import AblationRow, Difference
from foldboard.benchmarks.reports.wording import listed, rounded


def on_ties(gaps: Iterable[Difference]) -> list[str]:
    margins = [gap.margin for gap in gaps if gap.verdict == "tied"]
    if not margins:
        return []
    return [f"tied: the gap is within {rounded(max(margins))}, too small to matter (--margin)."]


def on_unclear(gaps: Iterable[Difference | AblationRow]) -> list[str]:
    """How large a gap had to be, where none was confirmed."""
    needed = [gap.detectable or 0.0 for gap in gaps if gap.verdict == "unclear"]
    if not needed:
        return []
    least, most = rounded(min(needed)), rounded(max(needed))
    size = least if least == most else f"{least} to {most}"
    return [f"unclear: the smallest gap that could have been seen is {size}."]


def on_reasons(rows: Iterable[tuple[str, str, str | None]]) -> list[str]:
    """Why rows have no score, from each one's (name, status, reason): a line a reason."""
    names: dict[tuple[str, str | None], list[str]] = {}
    for name, status, reason in rows:
        names.setdefault((status, reason), []).append(name)
    return [
        f"{listed(sharing)} {status}" + (f": {reason}" if reason else "")
        for (status, reason), sharing in names.items()
    ]
