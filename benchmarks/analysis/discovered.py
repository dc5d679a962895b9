"""Gather what discovery found in each fold."""

from collections import defaultdict

import numpy as np
from msgspec.structs import asdict, replace

from foldboard.benchmarks.analysis.experiment import Experiment
from foldboard.benchmarks.engine.jobs import Outcome
from foldboard.benchmarks.records import FoundBranches, FoundRule, Heading, Rules
from foldboard.features.rules import Rule
from foldboard.features.task import Task


def gather(experiment: Experiment, heading: Heading) -> Rules:
    """The content of rules.json. These jobs are already stored: the models needed them."""
    [outcomes] = experiment.run([[experiment.discovery(fold) for fold in experiment.folds]])
    rules, branches, seconds = [], [], 0.0
    for fold, outcome in enumerate(outcomes):
        if isinstance(outcome, Outcome) and (structure := outcome.facts.structure):
            rules += [_found(rule, fold, experiment.table.task) for rule in structure.rules]
            branches.append(
                FoundBranches(fold=fold, groups=structure.branches, edges=structure.edges)
            )
            seconds += outcome.seconds
    return Rules(
        **asdict(heading), rules=rules, branches=branches, summary=_summary(rules), seconds=seconds
    )


def _found(rule: Rule, fold: int, task: Task) -> FoundRule:
    found = FoundRule(fold=fold, expression=rule.expression, family=rule.family, **asdict(rule))
    if not task.has_classes:  # in the target's own units, though models may be fitted to its log
        found.steps = task.inverse_link(np.array(rule.steps)).tolist()
    return found


def _summary(rules: list[FoundRule]) -> list[FoundRule]:
    """Each family once, as the fold that found most thresholds has it; the commonest first."""
    families = defaultdict(list)
    for rule in rules:
        families[rule.family].append(rule)
    return [
        replace(max(family, key=lambda rule: len(rule.thresholds)), folds=len(family))
        for family in sorted(families.values(), key=len, reverse=True)
    ]
