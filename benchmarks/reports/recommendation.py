"""Which row to use: the best, and the cheapest that is not worse."""

import shlex
from collections.abc import Sequence

from foldboard.benchmarks.records import BoardRow, Difference, Recommendation
from foldboard.benchmarks.reports.wording import Digits, duration


def recommend(
    rows: Sequence[BoardRow],
    metric_title: str,
    higher_is_better: bool,
    *,
    vs_chance: Difference | None = None,
) -> Recommendation | None:
    """The advice for a board whose rows come best first; None when no row has a score.

    `vs_chance` is the best row's score minus that of one prediction for all rows.
    """
    scored = [row for row in rows if row.status == "ok"]
    if not scored:
        return None
    best = scored[0]
    refittable = [row for row in scored if _can_be_refitted(row, scored)]
    candidates = [row for row in refittable if not row.vs_best or row.vs_best.verdict != "worse"]
    cheapest = min(candidates, key=lambda row: row.seconds or 0.0, default=best)
    loss = _largest_loss(cheapest, higher_is_better)

    digits = Digits.of([best.score], higher_is_better=higher_is_better)
    score = f"{metric_title} {digits.plain(best.score)}"
    at_chance = vs_chance is not None and vs_chance.verdict != "better"
    if at_chance:
        finding = (
            f"No row is clearly better than ignoring the columns, not even {best.name} ({score}), "
            "so the order means little."
        )
    elif len(scored) == 1:
        finding = f"{best.name} is the only row with a score ({score})."
    else:
        rival = _rival(best, cheapest, refittable, digits.plain(loss))
        finding = f"{best.name} scores best ({score}){rival}."

    if not refittable:
        action = f"{_obstacle(best)}."
    elif not candidates:
        runner_up = refittable[0]
        behind = digits.plain(_largest_loss(runner_up, higher_is_better))
        action = (
            f"{_obstacle(best)}; --submit {shlex.quote(runner_up.name)} takes the best row that "
            f"can, which is worse by at most {behind}."
        )
    elif at_chance:
        action = f"The quickest that is not worse is {cheapest.name} (--submit recommended)."
    else:
        action = _how_to_submit(best, cheapest, best in refittable)
    return Recommendation(
        best=best.name, cheapest=cheapest.name, gives_up_at_most=loss, text=f"{finding} {action}"
    )


def _can_be_refitted(row: BoardRow, board: list[BoardRow]) -> bool:
    """Whether a row can score a new row alone: no ranks, and no predictions made elsewhere."""
    made_elsewhere = {other.name for other in board if other.seconds is None}
    members = {name for name, weight in (row.weights or {}).items() if weight > 0}
    return row.blend != "rank" and not made_elsewhere & {row.name, *members}


def _largest_loss(row: BoardRow, higher_is_better: bool) -> float:
    """The bad end of a row's interval against the best."""
    if row.vs_best is None:
        return 0.0
    return max(0.0, -row.vs_best.ci_low if higher_is_better else row.vs_best.ci_high)


def _rival(best: BoardRow, cheapest: BoardRow, refittable: list[BoardRow], loss: str) -> str:
    """The rest of the sentence that names the best row."""
    if cheapest.vs_best is None:
        if best not in refittable:
            return ""
        quicker = any((row.seconds or 0) < (best.seconds or 0) for row in refittable)
        return ", and every quicker row is worse" if quicker else ", and no row trains sooner"
    cost = duration(cheapest.seconds)
    if best.seconds is not None:
        cost += f" against {duration(best.seconds)}"
    if cheapest.vs_best.verdict == "tied":
        return f", but {cheapest.name} ties with it, takes {cost} and gives up at most {loss}"
    return (
        f", but the data cannot tell it from {cheapest.name}, which takes {cost} "
        f"and may give up as much as {loss}"
    )


def _obstacle(row: BoardRow) -> str:
    if row.blend == "rank":
        return "Ranks cannot score a row on its own"
    return "Predictions made elsewhere cannot be refitted"


def _how_to_submit(best: BoardRow, cheapest: BoardRow, can_submit_best: bool) -> str:
    how = f"{cheapest.name} with --submit recommended"
    if not can_submit_best:
        return f"{_obstacle(best)}, so submit {how}."
    if cheapest.vs_best and cheapest.vs_best.verdict == "unclear":
        return f"Submit {how}, or {best.name}, the safer choice, with --submit."
    return f"Submit {how}."
