"""What each group of features is worth: retrain without it, on the same folds."""

from dataclasses import asdict
from typing import Any

from benchmarks.analysis.experiment import Arm, Experiment, Row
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

    def change(model: str, group: str, without: Row, with_it: Row) -> dict[str, Any]:
        record: dict[str, Any] = {"model": model, "group": group}
        if not (without.score and with_it.score):
            blanks = dict.fromkeys(["delta", "ci_low", "ci_high", "detectable"])
            return (
                record | blanks | {"verdict": "failed", "reason": without.reason or with_it.reason}
            )
        gap = experiment.scorer.difference(
            without.score, with_it.score, comparisons=len(groups) + 1
        )
        verdict = {"worse": "helps", "better": "hurts"}.get(gap.verdict, "no detectable effect")
        return record | asdict(gap) | {"verdict": verdict}

    changes, ladder = [], []
    for name in (entrant.name for entrant in entrants):
        full = rows[name, (), False]
        changes += [change(name, group, rows[name, (group,), False], full) for group in groups]
        changes.append(change(name, control, full, rows[name, (), True]))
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
