"""Sheets on the features: discovered rules, and what each group of features adds."""

from foldboard.benchmarks.records import Ablation, FoundRule, Rules
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.reports.tables import notes
from foldboard.benchmarks.reports.wording import Digits, capitalised, data_label, rounded


def step_measure(result: Rules) -> str:
    """What steps at a rule's threshold."""
    return "target mean" if result.task == "regression" else "target rate"


def step_text(result: Rules, below: float, above: float) -> str:
    if result.task == "regression":
        return f"{rounded(below, 4)} to {rounded(above, 4)}"
    return f"{below:.0%} to {above:.0%}"


def class_of(result: Rules, rule: FoundRule) -> str:
    """What goes before a multiclass rule's steps: the class whose rate they are."""
    return "" if rule.label is None else f"{result.data.classes[rule.label]}: "


def rules(result: Rules) -> Sheet:
    rows = [
        [
            rule.expression,
            ", ".join(f"{threshold:.5g}" for threshold in rule.thresholds),
            class_of(result, rule) + ", ".join(step_text(result, *step) for step in rule.steps),
            f"{rule.folds} of {result.settings.folds}",
        ]
        for rule in result.summary
    ]
    header = ["expression", "thresholds", f"{step_measure(result)} steps", "folds"]
    return Sheet("Rules found in the training rows", header, "LLLr", rows)


def digits_of(result: Ablation) -> Digits:
    """From the ladder's scores, or else from the size of the changes."""
    sizes = [step.score for step in result.ladder]
    sizes = sizes or [max((abs(row.ci_high or 0) for row in result.rows), default=0)]
    return Digits.of(sizes, higher_is_better=result.higher_is_better)


def ablation(result: Ablation) -> Sheet:
    digits = digits_of(result)
    rows = [
        [
            row.model,
            row.group,
            digits.signed(row.delta),
            digits.signed_interval(row.ci_low, row.ci_high),
            row.verdict,
        ]
        for row in result.rows
    ]
    metric = result.metric_title
    lines = [
        f"change: {metric} without the group minus {metric} with it. The noise is a control.",
        *notes.on_unclear(result.rows),
        *notes.on_reasons(
            (f"{row.model} without {row.group}", row.verdict, row.reason)
            for row in result.rows
            if row.reason
        ),
    ]
    header = ["model", "group", "change", "95% interval", "verdict"]
    return Sheet(f"Ablation on {data_label(result)}", header, "LLrrl", rows, lines)


def ladder(result: Ablation) -> Sheet:
    digits = digits_of(result)
    steps = list(dict.fromkeys(row.step for row in result.ladder))
    models = dict.fromkeys(row.model for row in result.ladder)
    scores = {(row.model, row.step): row.score for row in result.ladder}
    rows = [
        [model, *(digits.plain(scores.get((model, step))) for step in steps)] for model in models
    ]
    title = f"{capitalised(result.metric_title)} as features are added, on {data_label(result)}"
    return Sheet(title, ["model", *steps], "L" + "r" * len(steps), rows)
