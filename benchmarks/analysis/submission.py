"""Refit a leaderboard row on all rows, and save it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from foldboard.benchmarks.analysis import tuning
from foldboard.benchmarks.analysis.entries import RECOMMENDED, Entry
from foldboard.benchmarks.analysis.experiment import Experiment, Row
from foldboard.benchmarks.analysis.preset import Preset
from foldboard.benchmarks.data.table import Part
from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.engine.jobs import Failure, Fit, Outcome, Predict
from foldboard.benchmarks.records import Recommendation
from foldboard.benchmarks.saved import storage
from foldboard.benchmarks.saved.combining import rank_scale
from foldboard.benchmarks.saved.manifest import SavedMember
from foldboard.benchmarks.scoring import blending
from foldboard.benchmarks.scoring.scorer import Scorer

FINAL_SEEDS = 3
LEAST_WEIGHT = 0.01  # a member with less is not worth its training time


class SubmissionFailed(Exception):
    pass


@dataclass(frozen=True)
class Share:
    """A trained row's part in the submitted one."""

    entry: Entry
    weight: float
    out_of_fold: np.ndarray  # [scored rows, outputs]


@dataclass(frozen=True)
class Refitted:
    members: list[SavedMember]
    test_predictions: list[np.ndarray]  # [fits, test rows, outputs] a member; none without a test


def choose_row(
    rows: Sequence[Row], wanted: str | bool, preset: Preset, advice: Recommendation | None
) -> Row:
    """The row of that name, or the best that can be refitted and whose scores are no ranks."""
    if wanted == RECOMMENDED and advice and all(row.name != wanted for row in rows):
        wanted = advice.cheapest
    if isinstance(wanted, str):
        candidates = [row for row in rows if row.name == wanted]
    elif preset.submits_variants:
        candidates = [row for row in rows if row.entry or row.blend == "weighted"]
    else:
        candidates = [row for row in rows if row.entry and row.entry.variant is None]
    if not candidates or not candidates[0].score:
        name = wanted if isinstance(wanted, str) else "the best row"
        raise SubmissionFailed(f"{name} has no score")
    return candidates[0]


def shares_of(row: Row, rows: Sequence[Row], scorer: Scorer) -> list[Share]:
    """Predictions made elsewhere cannot be refitted, so a submitted blend goes without them."""
    names = row.weights or [row.name]
    members = [(m.entry, m.predictions[scorer.scored]) for m in rows if m.entry and m.name in names]
    if not members:
        raise SubmissionFailed(f"{row.name} was not trained here, so it cannot be refitted")
    weights = np.full(len(members), 1 / len(members))
    if row.blend == "weighted":
        each = np.array([predictions for _, predictions in members])
        weights = blending.fit_weights(scorer.task, each, scorer.labels[scorer.scored])
    return [
        Share(entry, float(weight), predictions)
        for (entry, predictions), weight in zip(members, weights, strict=True)
        if weight >= min(LEAST_WEIGHT, weights.max())
    ]


def refit(
    experiment: Experiment, row: Row, shares: Sequence[Share], trials: int | None, folder: RunFolder
) -> Refitted:
    """Train each share on all rows, and write its files. The manifest is the caller's to write."""
    fits = _final_fits(experiment, [share.entry for share in shares], trials)
    has_test = experiment.table.test is not None
    predicts = [[Predict(fit) for fit in each if has_test] for each in fits]
    outcomes = [_succeeded(results) for results in experiment.run([*fits, *predicts])]
    fitted, predicted = outcomes[: len(fits)], outcomes[len(fits) :]

    scores_ranks = experiment.scorer.metric.order_only
    ranks_seeds = experiment.preset.ranks_seeds and row.blend is None and scores_ranks
    members = []
    for share, jobs, done, tested in zip(shares, fits, fitted, predicted, strict=True):
        saved_fits = [
            storage.write_fit(folder, job.seed, job.model.settings, outcome.files)
            for job, outcome in zip(jobs, done, strict=True)
        ]
        if ranks_seeds:  # among the test rows, as the write-up has it
            references = [o.predictions for o in tested] or [share.out_of_fold] * len(jobs)
            saved_fits = [
                msgspec.structs.replace(fit, ranked=rank_scale(reference))
                for fit, reference in zip(saved_fits, references, strict=True)
            ]
        members.append(
            SavedMember(
                name=share.entry.name,
                weight=share.weight,
                adapter=share.entry.model.adapter,
                code=share.entry.model.code,
                fits=saved_fits,
                ranked=rank_scale(share.out_of_fold) if row.blend == "rank" else None,
            )
        )
    tests = [np.array([outcome.predictions for outcome in each]) for each in predicted if each]
    return Refitted(members, tests)


def _final_fits(
    experiment: Experiment, entries: Sequence[Entry], trials: int | None
) -> list[list[Fit]]:
    tuned = [entry for entry in entries if entry.variant == "tuned"]
    searches = {s.entry.name: s for s in tuning.search(experiment, tuned, trials or 0, [None])}
    fits = []
    for entry in entries:
        offsets = experiment.preset.submitted_seeds.get(entry.model.adapter)
        offsets = offsets or range(max(FINAL_SEEDS, experiment.seeds))
        search = searches.get(entry.name)
        if search and search.has_failed:
            raise SubmissionFailed(search.failures[0].reason)
        settings = search.trials if search else [{}]
        # A tuned row spreads its seeds over its settings.
        jobs = [
            experiment.fit(entry, Part(None), experiment.seed + offset, settings[i % len(settings)])
            for i, offset in enumerate(offsets)
        ]
        fits.append([replace(job, keep=True) for job in jobs])
    return fits


def _succeeded(results: Sequence[Outcome | Failure]) -> list[Outcome]:
    for result in results:
        if isinstance(result, Failure):
            raise SubmissionFailed(result.reason)
    return [result for result in results if isinstance(result, Outcome)]
