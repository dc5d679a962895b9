"""What each group of features is worth: retrain without it, on the same folds."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from foldboard.benchmarks.analysis.experiment import Arm, Experiment, Row
from foldboard.benchmarks.scoring.statistics import Difference
from foldboard.benchmarks.engine.specs import Entrant
from foldboard.features import writeup
from foldboard.features.signal import level_signal, number_signal

NOISE = "noise"
LADDER = ("raw", "+ letters", "+ unique", "+ interactions")
WIDE = 100  # columns; a fit for each would take hours
SINGLED_OUT = 20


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
    groups = _column_groups(experiment, columns) | {name: (name,) for name in rule_families}
    control = NOISE if NOISE not in groups else f"{NOISE} (control)"

    removals = list(dict.fromkeys([(), *groups.values(), *steps.values()]))
    arms = [Arm(entrant, without) for entrant in entrants for without in removals]
    arms += [Arm(entrant, noise=True) for entrant in entrants]
    rows = {
        (a.entrant.name, a.without, a.noise): row
        for a, row in zip(arms, experiment.evaluate(arms), strict=True)
    }

    changes, ladder = [], []
    for name in (entrant.name for entrant in entrants):
        full = rows[name, (), False]
        pairs = {group: (rows[name, without, False], full) for group, without in groups.items()}
        pairs[control] = full, rows[name, (), True]
        # Columns that were singled out by their labels count as a look at every column.
        among = len(columns) + len(rule_families) + 1
        for group, gap in experiment.compare(pairs, among=among).items():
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


def _column_groups(experiment: Experiment, columns: list[str]) -> dict[str, tuple[str, ...]]:
    """Each column alone; on a wide table the strongest alone, and the others together."""
    if len(columns) <= WIDE or experiment.options.ablate == "all":
        return {name: (name,) for name in columns}
    table = experiment.dataset.table
    strength = {
        name: _signal(table.rows[name], table.labels) if name in table.rows else np.inf
        for name in columns
    }
    ranked = sorted(columns, key=lambda name: -strength[name])
    others = tuple(sorted(ranked[SINGLED_OUT:]))
    alone = {name: (name,) for name in ranked[:SINGLED_OUT]}
    return alone | {f"the other {len(others):,} columns": others}


def _signal(column: pd.Series, labels: np.ndarray) -> float:
    if column.dtype.kind in "iufM":
        return number_signal(column.rank().to_numpy(), labels)
    return level_signal(pd.factorize(column, use_na_sentinel=False)[0], labels)


def _described(gap: Difference | Row) -> dict[str, Any]:
    if isinstance(gap, Row):
        blanks = dict.fromkeys(["delta", "ci_low", "ci_high", "detectable"])
        return blanks | {"verdict": gap.status, "reason": gap.reason}
    verdict = {"worse": "helps", "better": "hurts"}.get(gap.verdict, "no detectable effect")
    return asdict(gap) | {"verdict": verdict}
