"""Figures on the features: rules, branches and the ablation."""

from foldboard.benchmarks.records import Ablation, Rules
from foldboard.benchmarks.reports import tables
from foldboard.benchmarks.reports.charts import Graph, Intervals, Range
from foldboard.benchmarks.reports.page.standings import gap_range
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.reports.tables.features import (
    class_of,
    digits_of,
    step_measure,
    step_text,
)

MOST_GROUPS = 25  # in an ablation's chart; its sheet has them all


def discovered(found: Rules) -> list[Sheet | Intervals | Graph]:
    figures: list[Sheet | Intervals | Graph] = []
    if found.summary:
        figures += [tables.rules(found), _steps(found)]
    if found.branches and (first := found.branches[0]).edges:
        figures.append(Graph.ring(first.groups, first.edges))
    return figures


def ablation(result: Ablation) -> list[Sheet | Intervals]:
    models = dict.fromkeys(row.model for row in result.rows if row.delta is not None)
    sheets = [sheet for sheet in (tables.ladder(result), tables.ablation(result)) if sheet.rows]
    return [*(_without_each_group(result, model) for model in models), *sheets]


def _steps(found: Rules) -> Intervals:
    steps = [
        Range(
            f"{class_of(found, rule)}{rule.expression} > {threshold:.5g}",
            above,
            min(below, above),
            max(below, above),
            step_text(found, below, above),
        )
        for rule in found.summary
        for threshold, (below, above) in zip(rule.thresholds, rule.steps, strict=True)
    ]
    measure = step_measure(found)
    caption = f"The {measure} just below each threshold, and (the dot) just above it."
    marks = [] if found.task == "regression" else [0, 1]
    return Intervals(f"Steps in the {measure}", caption, steps, marks)


def _without_each_group(result: Ablation, model: str) -> Intervals:
    digits = digits_of(result)
    rows = [row for row in result.rows if row.model == model and row.delta is not None]
    gaps = [gap_range(row.group, row, digits) for row in rows]
    gaps.sort(key=lambda gap: gap.value, reverse=not result.higher_is_better)
    side = "Left" if result.higher_is_better else "Right"
    caption = f"Change in {result.metric_title}. {side} of zero, the group helps."
    return Intervals(f"{model} without each group", caption, gaps[:MOST_GROUPS], [0])
