"""What each group of features is worth: retrain without it, on the same folds."""

from dataclasses import asdict
from typing import Any

from benchmarks.analysis.experiment import Arm, Experiment, Row
from benchmarks.analysis.statistics import Difference
from benchmarks.engine.specs import Entrant
from features import writeup

NOISE = "noise"
LADDER = ("raw", "+ letters", "+ unique", "+ interactions")


def ablate(
    experiment: Experiment, entrants: list[Entrant], rule_families: list[str]
) -> dict[str, Any]:
    columns = [
        c for c in experiment.dataset.table.rows.columns if c not in experiment.features.without
    ]
    steps: dict[str, tuple[str, ...]] = {}
    if experiment.features.name == "writeup":
        columns = [*writeup.GROUPS, *(c for c in columns if c not in writeup.SOURCE_COLUMNS)]
        steps = {step: writeup.GROUPS[i + 1 :] for i, step in enumerate(LADDER)}
    groups = [*columns, *rule_families]
    control = NOISE if NOISE not in groups else f"{NOISE} (control)"

    removals = list(dict.fromkeys([(), *((group,) for group in groups), *steps.values()]))
    arms = [Arm(entrant, without) for entrant in entrants for without in removals]
    arms += [Arm(entrant, noise=True) for entrant in entrants]
    rows = {
        (a.entrant.name, a.without, a.noise): row
        for a, row in zip(arms, experiment.evaluate(arms), strict=True)
    }

    changes, ladder = [], []
    for name in (entrant.name for entrant in entrants):
        full = rows[name, (), False]
        pairs = {group: (rows[name, (group,), False], full) for group in groups}
        pairs[control] = full, rows[name, (), True]
        for group, gap in experiment.compare(pairs).items():
            changes.append({"model": name, "group": group} | _described(gap))
        for step, without in steps.items():
            if score := rows[name, without, False].score:
                ladder.append(
                    {
                        "model": name,
                        "step": step,
                        "auc": score.auc,
                        "ci_low": score.ci_low,
                        "ci_high": score.ci_high,
                    }
                )
    return {"rows": changes, "ladder": ladder}


def _described(gap: Difference | Row) -> dict[str, Any]:
    if isinstance(gap, Row):
        blanks = dict.fromkeys(["delta", "ci_low", "ci_high", "detectable"])
        return blanks | {"verdict": gap.status, "reason": gap.reason}
    verdict = {"worse": "helps", "better": "hurts"}.get(gap.verdict, "no detectable effect")
    return asdict(gap) | {"verdict": verdict}
