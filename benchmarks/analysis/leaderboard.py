"""The leaderboard: trained rows, their blends, and comparisons between them."""

import time
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import asdict

from foldboard.benchmarks.analysis.entries import ENSEMBLE, RANK_AVERAGE, Entry
from foldboard.benchmarks.analysis.experiment import Experiment, Row
from foldboard.benchmarks.analysis.tuning import tuned_rows
from foldboard.benchmarks.options import BoardOptions
from foldboard.benchmarks.records import BoardRow, Comparison, Difference
from foldboard.benchmarks.scoring import blending
from foldboard.benchmarks.scoring.scorer import Scorer

DETAILS = ("blend", "weights", "fold_weights", "history", "pseudo_labelled", "chosen")


def build(
    experiment: Experiment,
    entries: Sequence[Entry],
    outside: Mapping[str, np.ndarray],
    options: BoardOptions,
) -> list[Row]:
    """Every row of the board, best first."""
    rows = experiment.evaluate([entry for entry in entries if entry.variant != "tuned"])
    if options.tune:
        tuned = [entry for entry in entries if entry.variant == "tuned"]
        rows += tuned_rows(experiment, tuned, options.tune)
    rows += [experiment.scored(name, predictions) for name, predictions in outside.items()]
    if options.wants("ensemble") and not experiment.interrupted:
        blended = blends(experiment, rows)
        if not blended and options.variants is not None:
            blended = [
                Row(name, "skipped", "it needs two models") for name in (ENSEMBLE, RANK_AVERAGE)
            ]
        rows += blended
    return best_first(rows, experiment.scorer)


def best_first(rows: Sequence[Row], scorer: Scorer) -> list[Row]:
    return sorted(rows, key=lambda row: scorer.error(row.score.value) if row.score else np.inf)


def blends(experiment: Experiment, rows: Sequence[Row]) -> list[Row]:
    """The ensemble and, for a metric of order, the mean of ranks; none without two models."""
    members = [row for row in rows if row.score]
    models = {repr(row.entry.model) if row.entry else row.name for row in members}
    if len(models) < 2:
        return []
    made = [_ensemble(experiment, members)]
    if experiment.scorer.metric.order_only:
        # Equal weights cannot discount a weak member, so a baseline sits this one out.
        strong = [m for m in members if not (m.entry and m.entry.model.description.is_baseline)]
        made.append(
            _rank_average(experiment, strong if len(models) > 2 <= len(strong) else members)
        )
    return made


def _ensemble(experiment: Experiment, members: list[Row]) -> Row:
    start = time.perf_counter()
    each = np.array([member.predictions for member in members])
    predictions, weights = blending.cross_fitted(each, experiment.scorer)
    row = _blended(experiment.scored(ENSEMBLE, predictions), members, weights.mean(axis=0), start)
    row.blend, row.fold_weights = "weighted", weights.tolist()
    return row


def _rank_average(experiment: Experiment, members: list[Row]) -> Row:
    start = time.perf_counter()
    each = np.array([member.predictions for member in members])
    row = experiment.scored(RANK_AVERAGE, blending.rank_average(each, experiment.scorer))
    row.blend = "rank"
    return _blended(row, members, np.full(len(members), 1 / len(members)), start)


def _blended(row: Row, members: list[Row], weights: np.ndarray, start: float) -> Row:
    plain = [m.entry.model for m in members if m.entry and m.entry.variant is None]
    counted_twice = sum(m.teacher_seconds for m in members if m.entry and m.entry.model in plain)
    training = sum(member.seconds or 0 for member in members) - counted_twice
    row.seconds = training + time.perf_counter() - start
    row.weights = {m.name: float(weight) for m, weight in zip(members, weights, strict=True)}
    return row


def standings(rows: Sequence[Row], scorer: Scorer) -> tuple[list[BoardRow], list[Comparison]]:
    """The records of rows that are best first, and every pair as the lower minus the higher."""
    scores = [row.score for row in rows if row.score]
    comparisons = {
        (lower, higher): Comparison(name=rows[lower].name, against=rows[higher].name, **asdict(gap))
        for (lower, higher), gap in scorer.board(scores).items()
    }
    records = [_record(row, scorer, comparisons.get((i, 0))) for i, row in enumerate(rows)]
    return records, [comparisons[pair] for pair in sorted(comparisons, key=lambda p: p[::-1])]


def against_chance(rows: Sequence[Row], scorer: Scorer) -> Difference | None:
    """The best row's score minus that of one prediction for every row."""
    if not rows[0].score:
        return None
    task = scorer.task
    typical = task.as_outputs(task.response(scorer.labels[scorer.scored])).mean(axis=0)
    constant = typical if task.has_classes else task.inverse_link(typical)
    chance = scorer.score(np.tile(constant, (len(scorer.labels), 1)))
    return scorer.differences([(rows[0].score, chance)], among=len(rows))[0]


def model_name(row: Row) -> str:
    """What a row is, whatever it is called and however it is set."""
    if row.entry is None:
        return row.name
    return "+".join(filter(None, [row.entry.typed_as, row.entry.variant]))


def _record(row: Row, scorer: Scorer, vs_best: Comparison | None) -> BoardRow:
    record = BoardRow(
        name=row.name,
        model=model_name(row),
        status=row.status,
        reason=row.reason,
        seconds=row.seconds,
        vs_best=vs_best,
        **{name: getattr(row, name) for name in DETAILS if getattr(row, name) is not None},
    )
    if score := row.score:
        record.score, record.fold_scores = score.value, score.fold_scores
        record.ci_low, record.ci_high = score.ci_low, score.ci_high
        if scorer.metric.wants_labels and scorer.task.outputs == 1:
            record.threshold = scorer.decision(row.predictions).threshold
    if scorer.metric.name == "auc":
        record.auc, record.fold_aucs = record.score, record.fold_scores
    return record
