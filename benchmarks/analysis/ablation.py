"""What each group of features is worth: retrain without it, on the same folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from msgspec.structs import asdict

from foldboard.benchmarks.analysis.entries import Entry
from foldboard.benchmarks.analysis.experiment import Experiment, Row
from foldboard.benchmarks.records import Ablation, AblationRow, Difference, Heading, LadderStep
from foldboard.features import writeup
from foldboard.features.signal import column_signal

NOISE, EXTRA_ROWS, TRANSFORMED = "noise", "extra rows", "the transformer's columns"
WIDE = 100  # columns; a fit without each would take hours
SINGLED_OUT = 20
EFFECTS: dict[str, Literal["helps", "hurts", "tied", "unclear"]] = {
    "worse": "helps",  # the model is worse without the group
    "better": "hurts",
    "tied": "tied",
    "unclear": "unclear",
}


def ablate(
    experiment: Experiment,
    entries: Sequence[Entry],
    rule_families: Sequence[str],
    heading: Heading,
    *,
    every_column: bool,
) -> Ablation:
    features = experiment.plan.features
    columns = [name for name in heading.data.kinds if name not in features.without]
    steps: dict[str, tuple[str, ...]] = {}  # of the ladder, to the groups that are still missing
    if features.definition.hand_made:
        columns = [*writeup.GROUPS, *(c for c in columns if c not in writeup.SOURCE_COLUMNS)]
        steps = {
            f"+ {group}" if i else group: writeup.GROUPS[i + 1 :]
            for i, group in enumerate(writeup.GROUPS)
        }
    groups = _column_groups(experiment, columns, every_column)
    groups |= {family: (family,) for family in rule_families}
    control, extra = (_free_name(name, groups) for name in (NOISE, EXTRA_ROWS))

    variants: dict[tuple[str, str, str], Entry] = {}  # by model, purpose and label
    for entry in entries:
        variants[entry.name, "full", ""] = entry
        variants[entry.name, "control", ""] = replace(entry, noise=True)
        for label, without in groups.items():
            variants[entry.name, "group", label] = replace(entry, without=without)
        if experiment.table.training_only.any():
            variants[entry.name, "group", extra] = replace(entry, with_extra=False)
        if experiment.plan.transformer:
            variants[entry.name, "group", TRANSFORMED] = replace(entry, with_transformer=False)
        for step, without in steps.items():
            variants[entry.name, "step", step] = replace(entry, without=without)
    rows = dict(zip(variants, experiment.evaluate(list(variants.values())), strict=True))

    effects, ladder = [], []
    for name in (entry.name for entry in entries):
        full = rows[name, "full", ""]
        own = {key[1:]: row for key, row in rows.items() if key[0] == name}
        pairs = {label: (row, full) for (use, label), row in own.items() if use == "group"}
        pairs[control] = full, own["control", ""]
        # Singling columns out by their labels is a comparison of every column.
        among = len(columns) + len(rule_families) + 1
        for group, gap in experiment.compare(pairs, among=among).items():
            effects.append(_effect(name, group, gap))
        for (use, step), row in own.items():
            if use == "step" and row.score:
                ladder.append(_step(name, step, row, heading.metric))
    return Ablation(**asdict(heading), rows=effects, ladder=ladder)


def _column_groups(
    experiment: Experiment, columns: list[str], every_column: bool
) -> dict[str, tuple[str, ...]]:
    """Each column alone; on a wide table the strongest alone, and the others together."""
    if len(columns) <= WIDE or every_column:
        return {name: (name,) for name in columns}
    table = experiment.table
    labels = table.task.response(table.labels)
    strength = {
        name: column_signal(table.rows[name], table.task, labels) if name in table.rows else np.inf
        for name in columns
    }
    ranked = sorted(columns, key=lambda name: -strength[name])
    others = tuple(sorted(ranked[SINGLED_OUT:]))
    alone = {name: (name,) for name in ranked[:SINGLED_OUT]}
    return alone | {f"the other {len(others):,} columns": others}


def _free_name(name: str, groups: dict[str, tuple[str, ...]]) -> str:
    return f"{name} (control)" if name in groups else name


def _effect(model: str, group: str, gap: Difference | Row) -> AblationRow:
    if isinstance(gap, Row):
        verdict: Literal["failed", "skipped"] = "failed" if gap.status == "failed" else "skipped"
        return AblationRow(model=model, group=group, verdict=verdict, reason=gap.reason)
    return AblationRow(
        model=model,
        group=group,
        delta=gap.delta,
        ci_low=gap.ci_low,
        ci_high=gap.ci_high,
        detectable=gap.detectable,
        verdict=EFFECTS[gap.verdict],
    )


def _step(model: str, step: str, row: Row, metric: str) -> LadderStep:
    assert row.score
    score = row.score
    made = LadderStep(
        model=model, step=step, score=score.value, ci_low=score.ci_low, ci_high=score.ci_high
    )
    if metric == "auc":
        made.auc = score.value
    return made
