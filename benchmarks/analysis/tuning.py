"""Tune each model inside each fold's training rows, by random search and successive halving.

A trial is an ordinary job on an inner part. The defaults compete too, and the best few
settings are averaged, which is steadier than trusting the best one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from foldboard.benchmarks.analysis.entries import Entry, spell
from foldboard.benchmarks.analysis.experiment import Experiment, Row
from foldboard.benchmarks.data.table import INNER_FOLDS, Part
from foldboard.benchmarks.engine.jobs import Failure, Inspect, Outcome
from foldboard.models.contract import Settings

HALVING = 2  # after each inner fold, one trial in this many goes on to the next
AVERAGED = 3  # settings in a tuned row


@dataclass
class Search:
    """One entry's trials in one fold, or on all rows."""

    entry: Entry
    fold: int | None
    trials: list[Settings]  # those still in the race, best first
    losses: list[float] = field(default_factory=list)  # summed over the inner folds so far
    seconds: float = 0.0
    failures: list[Failure] = field(default_factory=list)

    @property
    def has_failed(self) -> bool:
        """Whether no drawn trial is left: the defaults alone are not a tuned model."""
        return not any(self.trials)


def tuned_rows(experiment: Experiment, entries: Sequence[Entry], trials: int) -> list[Row]:
    """A row for each entry; its time includes its trials."""
    searches = search(experiment, entries, trials, experiment.folds)
    rows, choices = {}, {}
    for entry in entries:
        own = [each for each in searches if each.entry is entry]
        if failures := [f for each in own if each.has_failed for f in each.failures]:
            rows[entry.name] = Row.of_failure(entry, failures)
        elif not own:
            reason = experiment.why_skipped(entry) or "it has no search_space left to tune"
            rows[entry.name] = Row(entry.name, "skipped", reason, entry=entry)
        else:
            choices[entry.name] = {each.fold: each.trials for each in own}
    for row in experiment.evaluate([e for e in entries if e.name in choices], choices):
        rows[row.name] = row
        if row.entry and row.seconds is not None:
            own = [each for each in searches if each.entry is row.entry]
            row.seconds += sum(each.seconds for each in own)
            row.chosen = [[_spelt(row.entry, trial) for trial in each.trials] for each in own]
    return [rows[entry.name] for entry in entries]


def search(
    experiment: Experiment, entries: Sequence[Entry], trials: int, folds: Sequence[int | None]
) -> list[Search]:
    """The finished searches, each left with the settings to average."""
    entries = [entry for entry in entries if not experiment.why_skipped(entry)]
    draws = [[Inspect(experiment.model_of(entry), trials, experiment.seed)] for entry in entries]
    searches = []
    for entry, [drawn] in zip(entries, experiment.run(draws), strict=True):
        if isinstance(drawn, Failure):
            searches.append(Search(entry, None, [], failures=[drawn]))
        elif any(drawn.facts.trials):
            candidates = _candidates(drawn.facts.trials)
            searches += [Search(entry, fold, candidates, [0.0] * len(candidates)) for fold in folds]

    for inner in range(INNER_FOLDS):
        racing = [each for each in searches if inner == 0 or len(each.trials) > AVERAGED]
        parts = [Part(each.fold, inner) for each in racing]
        fits = [
            [experiment.fit(each.entry, part, experiment.seed, trial) for trial in each.trials]
            for each, part in zip(racing, parts, strict=True)
        ]
        for each, part, results in zip(racing, parts, experiment.run(fits), strict=True):
            survivors = max(AVERAGED, len(each.trials) // HALVING)
            _race(
                experiment, each, part, results, AVERAGED if inner == INNER_FOLDS - 1 else survivors
            )
    return searches


def _candidates(drawn: Sequence[Settings]) -> list[Settings]:
    """The defaults, then the draws; each once."""
    candidates: list[Settings] = [{}]
    for trial in drawn:
        candidates += [] if trial in candidates else [trial]
    return candidates


def _race(
    experiment: Experiment,
    search: Search,
    part: Part,
    results: list[Outcome | Failure],
    survivors: int,
) -> None:
    """Add this inner fold's losses, and keep the best trials. One that failed is out."""
    task = experiment.table.task
    response = task.response(experiment.table.labels[experiment.table.scored_rows(part)])
    standing = []
    for trial, earlier, result in zip(search.trials, search.losses, results, strict=True):
        if isinstance(result, Failure):
            search.failures.append(result)
            continue
        search.seconds += result.seconds
        # The task's own loss is steadier than most metrics, and another metric retrains nothing.
        loss = float(np.sum(task.losses(task.link(result.predictions), response)))
        standing.append((earlier + loss, trial))
    standing.sort(key=lambda pair: pair[0])
    search.losses = [loss for loss, _ in standing[:survivors]]
    search.trials = [trial for _, trial in standing[:survivors]]


def _spelt(entry: Entry, trial: Settings) -> str:
    return spell(entry.typed_as, {**trial, **entry.model.settings})
