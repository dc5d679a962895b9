"""Turn entries into jobs, and their outcomes into scored rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from foldboard.benchmarks.analysis.entries import Entry
from foldboard.benchmarks.analysis.preset import Preset
from foldboard.benchmarks.data.table import Part, Table
from foldboard.benchmarks.engine.jobs import (
    Discover,
    Failure,
    Fit,
    Inspect,
    Job,
    Outcome,
    Predict,
    size_of,
)
from foldboard.benchmarks.engine.preparing import FeaturePlan
from foldboard.benchmarks.engine.runner import INTERRUPTED, Runner
from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.benchmarks.records import Blend, Difference, Status
from foldboard.benchmarks.scoring.scorer import Score, Scorer
from foldboard.features.errors import InputError
from foldboard.models.contract import History, Settings

# For each fold, or None for all rows: the settings whose fits are averaged there.
Choices = Mapping[int | None, Sequence[Settings]]


@dataclass
class Row:
    """One line of a leaderboard: trained, blended, or predicted elsewhere."""

    name: str
    status: Status = "ok"
    reason: str | None = None
    seconds: float | None = None
    teacher_seconds: float = 0.0  # of `seconds`
    predictions: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))  # [rows, outputs]
    score: Score | None = None
    entry: Entry | None = None  # None unless it is trained here
    blend: Blend | None = None
    weights: dict[str, float] | None = None
    fold_weights: list[list[float]] | None = None
    history: History | None = None
    pseudo_labelled: list[int] | None = None
    chosen: list[list[str]] | None = None  # by tuning, in each fold

    @classmethod
    def of_failure(cls, entry: Entry, failures: Sequence[Failure]) -> Row:
        failure = min(failures, key=lambda failure: failure == INTERRUPTED)
        status: Literal["skipped", "failed"] = "skipped" if failure == INTERRUPTED else "failed"
        return cls(entry.name, status, failure.reason, entry=entry)


@dataclass(frozen=True)
class Experiment:
    """One table with its folds, features and seeds, on which any entry can be scored."""

    table: Table
    scorer: Scorer
    runner: Runner
    plan: FeaturePlan
    preset: Preset
    seed: int
    seeds: int
    has_test: bool  # whether or not this run reads it

    @property
    def folds(self) -> range:
        return range(len(self.scorer.fold_rows))

    @property
    def interrupted(self) -> bool:
        return self.runner.interrupted

    def run(self, groups: Sequence[Sequence[Job]]) -> list[list[Outcome | Failure]]:
        """Each group's results. All go to the runner together, so no core waits between them."""
        results = iter(self.runner.run([job for jobs in groups for job in jobs]))
        return [[next(results) for _ in jobs] for jobs in groups]

    def check_settings(self, entries: Sequence[Entry]) -> None:
        """Raise `InputError` for a setting that its model would not honour."""
        doubtful = [entry for entry in entries if entry.model.settings or entry.model.code]
        checks = [Inspect(self.model_of(entry)) for entry in doubtful]
        for result in self.runner.run(checks):
            if isinstance(result, Failure) and result.bad_input:
                raise InputError(result.reason)

    def model_of(self, entry: Entry) -> ModelSpec:
        return entry.model.with_settings(self.preset.settings.get(entry.model.adapter, {}))

    def discovers(self, model: ModelSpec) -> bool:
        definition = self.plan.features.definition
        needs_branches = model.description.uses_branches(model.settings)
        return definition.finds_interactions or (needs_branches and not definition.hand_made)

    def discovery(self, fold: int | None, plan: FeaturePlan | None = None) -> Discover:
        """One search serves a fold's trials and its ablations of columns too."""
        features = replace(self.plan.features, standardise=False)
        return Discover(replace(plan or self.plan, features=features), Part(fold), self.seed)

    def fit(self, entry: Entry, part: Part, seed: int, settings: Settings | None = None) -> Fit:
        """The job for one fit. The entry's own settings win over `settings`."""
        model = self.model_of(entry).with_settings(settings or {})
        features = self.plan.features
        features = replace(features, without=features.without + entry.without, noise=entry.noise)
        transformer = self.plan.transformer if entry.with_transformer else None
        plan = FeaturePlan(features, transformer, entry.with_extra)
        discovery = self.discovery(part.fold, plan) if self.discovers(model) else None
        fit = Fit(model, plan, part, seed, discovery)
        if entry.variant == "pseudo":
            return replace(fit, teacher=Predict(replace(fit, keep=True)))
        # A default student's teacher is kept, so that adding `pseudo` later reuses it.
        may_teach = model.description.is_default_student and self.has_test and not settings
        return replace(fit, keep=may_teach and plan == self.plan and part.inner is None)

    def why_skipped(self, entry: Entry) -> str | None:
        table, description = self.table, entry.model.description
        if table.task.name not in description.tasks:
            return f"it does not do {table.task.name}"
        if entry.variant == "pseudo" and not table.task.has_classes:
            return "pseudo-labels need classes"
        if entry.variant == "pseudo" and table.test is None:
            return "there is no test table to pseudo-label (see --test)"
        if entry.optional:
            return description.too_costly(size_of(table))
        return None

    def evaluate(
        self, entries: Sequence[Entry], choices: Mapping[str, Choices] | None = None
    ) -> list[Row]:
        """A scored row for each entry. `choices` has the tuned entries' settings, by name."""
        groups = [
            [] if self.why_skipped(entry) else self._fits(entry, (choices or {}).get(entry.name))
            for entry in entries
        ]
        return [
            self._row(entry, fits, results)
            for entry, fits, results in zip(entries, groups, self.run(groups), strict=True)
        ]

    def compare[Key](
        self, pairs: Mapping[Key, tuple[Row, Row]], *, among: int = 0
    ) -> dict[Key, Difference | Row]:
        """Each pair's difference or, where there is none, the row that has no score."""
        scored = {key: (a.score, b.score) for key, (a, b) in pairs.items() if a.score and b.score}
        differences = self.scorer.differences(list(scored.values()), among=among)
        found = dict(zip(scored, differences, strict=True))
        return {key: found.get(key, b if a.score else a) for key, (a, b) in pairs.items()}

    def scored(self, name: str, predictions: np.ndarray) -> Row:
        return Row(name, predictions=predictions, score=self.scorer.score(predictions))

    def _fits(self, entry: Entry, choices: Choices | None) -> list[Fit]:
        seeds = range(self.seed, self.seed + (entry.seeds or self.seeds))
        return [
            self.fit(entry, Part(fold), seed, settings)
            for fold in self.folds
            for settings in (choices[fold] if choices else [{}])
            for seed in seeds
        ]

    def _row(self, entry: Entry, fits: list[Fit], results: list[Outcome | Failure]) -> Row:
        if not fits:
            return Row(entry.name, "skipped", self.why_skipped(entry), entry=entry)
        if failures := [result for result in results if isinstance(result, Failure)]:
            return Row.of_failure(entry, failures)
        outcomes = [result for result in results if isinstance(result, Outcome)]
        task = self.table.task
        predictions = np.full((len(self.table.labels), task.outputs), np.nan)
        for fold, rows in enumerate(self.scorer.fold_rows):
            paired = zip(fits, outcomes, strict=True)
            each = [outcome.predictions for fit, outcome in paired if fit.part.fold == fold]
            predictions[rows] = task.average(np.array(each))
        row = self.scored(entry.name, predictions)
        row.entry = entry
        row.teacher_seconds = sum(outcome.facts.teacher_seconds for outcome in outcomes)
        row.seconds = row.teacher_seconds + sum(outcome.seconds for outcome in outcomes)
        if entry.variant == "pseudo":
            row.pseudo_labelled = [outcome.facts.pseudo_labelled for outcome in outcomes]
        elif entry.variant is None:
            row.history = outcomes[0].facts.history
        return row
