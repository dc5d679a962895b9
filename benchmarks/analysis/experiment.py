"""Turn "this model on these features" into jobs, and their outcomes into a scored row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np

from foldboard.benchmarks.scoring.statistics import Difference, Scorer
from foldboard.benchmarks.scoring.statistics import Score as AucScore
from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.engine.jobs import Discover, Failure, Fit, Outcome, Score
from foldboard.benchmarks.engine.runner import INTERRUPTED, Runner
from foldboard.benchmarks.engine.specs import Entrant, ModelSpec
from foldboard.benchmarks.options import Options
from foldboard.features import writeup
from foldboard.features.recipe import FeatureSet

DEFAULT_STUDENT = "mlp"
Key = TypeVar("Key")


@dataclass(frozen=True)
class Arm:
    """An entrant, and how its features or seeds differ from the run's."""

    entrant: Entrant
    without: tuple[str, ...] = ()
    noise: bool = False
    seeds: int | None = None


@dataclass
class Row:
    name: str
    status: Literal["ok", "failed", "skipped"] = "ok"
    reason: str | None = None
    seconds: float | None = None
    predictions: np.ndarray = field(default_factory=lambda: np.empty(0))
    score: AucScore | None = None
    entrant: Entrant | None = None  # None for a row that is not trained here
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def auc(self) -> float:
        return self.score.auc if self.score else -1


class Experiment:
    def __init__(self, dataset: Dataset, options: Options, runner: Runner) -> None:
        self.dataset, self.options, self.runner = dataset, options, runner
        table = dataset.table
        self.scorer = Scorer(
            table.labels, table.folds, dataset.groups, in_time_order=table.in_time_order
        )
        self.folds = range(len(dataset.split.names))
        self.features = FeatureSet(dataset.features, standardise=options.preset == "writeup")
        if dataset.features == "raw" and writeup.applies_to(table.rows.columns):
            self.features = replace(self.features, without=("f_27",))  # the write-up's "raw"

    def discovers(self, model: ModelSpec) -> bool:
        uses_branches = model.adapter == "two-branch" or bool(model.settings.get("branches"))
        return self.features.name == "auto" or (self.features.name == "raw" and uses_branches)

    def discovery(self, fold: int | None) -> Discover:
        return Discover(replace(self.features, standardise=False), fold, self.options.seed)

    def fit(self, arm: Arm, fold: int | None, seed: int, *, keep: bool = False) -> Fit:
        model, preset = arm.entrant.model, self.options.preset
        features = replace(
            self.features, without=self.features.without + arm.without, noise=arm.noise
        )
        discovery = self.discovery(fold) if self.discovers(model) else None
        # The default student's teacher is kept, so that adding `pseudo` later reuses it.
        keep |= (
            self.dataset.has_test
            and arm.entrant.name == DEFAULT_STUDENT
            and features == self.features
        )
        fit = Fit(model, features, preset, fold, seed, discovery, keep=keep)
        if arm.entrant.pseudo:
            return replace(fit, teacher=Score(model, preset, replace(fit, keep=True)))
        return fit

    def evaluate(self, arms: Sequence[Arm]) -> list[Row]:
        """All arms' jobs go to the runner together, so that no core waits between them."""
        plans = [self._jobs(arm) for arm in arms]
        outcomes = iter(self.runner.run([job for jobs in plans for job in jobs]))
        return [
            self._row(arm, jobs, [next(outcomes) for _ in jobs])
            for arm, jobs in zip(arms, plans, strict=True)
        ]

    def compare(
        self, pairs: dict[Key, tuple[Row, Row]], *, among: int = 0
    ) -> dict[Key, Difference | Row]:
        """Each pair's difference or, where there is none, the row that has no score."""
        scored = {key: (a.score, b.score) for key, (a, b) in pairs.items() if a.score and b.score}
        gaps = dict(
            zip(scored, self.scorer.differences(list(scored.values()), among=among), strict=True)
        )
        return {key: gaps.get(key, b if a.score else a) for key, (a, b) in pairs.items()}

    def scored(self, name: str, predictions: np.ndarray, **rest: Any) -> Row:
        return Row(name, predictions=predictions, score=self.scorer.score(predictions), **rest)

    def _jobs(self, arm: Arm) -> list[Fit]:
        if arm.entrant.pseudo and self.dataset.table.test is None:
            return []
        seeds = range(self.options.seed, self.options.seed + (arm.seeds or self.options.seeds))
        return [self.fit(arm, fold, seed) for fold in self.folds for seed in seeds]

    def _row(self, arm: Arm, jobs: list[Fit], results: list[Outcome | Failure]) -> Row:
        name = arm.entrant.name
        if not jobs:
            return Row(name, "skipped", "there is no test table to pseudo-label (see --test)")
        if failures := [result for result in results if isinstance(result, Failure)]:
            failure = min(failures, key=lambda failure: failure == INTERRUPTED)
            return Row(name, "skipped" if failure == INTERRUPTED else "failed", failure.reason)
        outcomes = [result for result in results if isinstance(result, Outcome)]
        predictions = np.full(len(self.scorer.labels), np.nan)
        for fold, rows in enumerate(self.scorer.fold_rows):
            seeds = [
                o.predictions for job, o in zip(jobs, outcomes, strict=True) if job.fold == fold
            ]
            predictions[rows] = np.mean(seeds, axis=0)
        details = {"history": outcomes[0].details["history"]}
        if arm.entrant.pseudo:
            details = {"pseudo_labelled": [o.details["pseudo_labelled"] for o in outcomes]}
        seconds = sum(outcome.seconds for outcome in outcomes)
        return self.scored(name, predictions, seconds=seconds, entrant=arm.entrant, details=details)
