"""Gather what discovery found in each fold."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from foldboard.benchmarks.analysis.experiment import Experiment
from foldboard.benchmarks.engine.jobs import Outcome
from foldboard.features.rules import Structure


def gather(experiment: Experiment) -> dict[str, Any]:
    """The content of rules.json. These jobs are already stored: the models needed them."""
    outcomes = experiment.runner.run([experiment.discovery(fold) for fold in experiment.folds])
    found: dict[str, Any] = {"rules": [], "branches": [], "seconds": 0.0}
    for fold, outcome in enumerate(outcomes):
        if isinstance(outcome, Outcome):
            structure = Structure.from_dict(outcome.details)
            for rule in structure.rules:
                spelt = {"fold": fold, "expression": rule.expression, "family": rule.family}
                found["rules"].append(spelt | asdict(rule))
            found["branches"].append(
                {"fold": fold, "groups": structure.branches, "edges": structure.edges}
            )
            found["seconds"] += outcome.seconds
    families = defaultdict(list)
    for rule in found["rules"]:
        families[rule["family"]].append(rule)
    # Each family is shown as the fold that found most thresholds has it.
    found["summary"] = [
        max(rules, key=lambda rule: len(rule["thresholds"])) | {"folds": len(rules)}
        for rules in sorted(families.values(), key=len, reverse=True)
    ]
    return found
