"""The leaderboard: trained rows, their variants, and comparisons between them."""

import time
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from foldboard.benchmarks.scoring import blending
from foldboard.benchmarks.analysis.experiment import DEFAULT_STUDENT, Arm, Experiment, Row
from foldboard.benchmarks.scoring.statistics import Scorer
from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.engine.specs import Entrant
from foldboard.benchmarks.options import Options

FLOOR = "logistic"


def with_students(entrants: list[Entrant], options: Options) -> list[Entrant]:
    """By default `mlp` is the student; asked for by name without it, every model is."""
    if not options.wants("pseudo"):
        return entrants
    teachers = [entrant for entrant in entrants if entrant.name == DEFAULT_STUDENT]
    if not teachers and options.variants is not None:
        teachers = [entrant for entrant in entrants if not entrant.pseudo]
    names = {entrant.name for entrant in entrants}
    return entrants + [t.as_student() for t in teachers if t.as_student().name not in names]


def build(
    experiment: Experiment, entrants: list[Entrant], outside: dict[str, np.ndarray]
) -> list[Row]:
    """Best first."""
    rows = experiment.evaluate([Arm(entrant) for entrant in entrants])
    rows += [experiment.scored(name, predictions) for name, predictions in outside.items()]
    if experiment.options.wants("ensemble") and not experiment.runner.interrupted:
        rows += ensembles(experiment, rows)
    return sorted(rows, key=lambda row: -row.auc)


def ensembles(experiment: Experiment, rows: list[Row]) -> list[Row]:
    members = [row for row in rows if row.score]
    models = {row.name.removesuffix("+pseudo") for row in members}
    if len(models) < 2:
        if experiment.options.variants is None:
            return []
        return [
            Row(name, "skipped", "it needs two models") for name in ("ensemble", "rank-average")
        ]

    start = time.perf_counter()
    predictions, weights = blending.cross_fitted(
        np.array([m.predictions for m in members]), experiment.scorer
    )
    ensemble = _blended(experiment, "ensemble", predictions, members, weights.mean(axis=0), start)
    ensemble.details["fold_weights"] = weights.tolist()

    # Equal weights cannot discount a weak member, so the floor sits this one out.
    start = time.perf_counter()
    members = [m for m in members if m.name != FLOOR or len(models) == 2]
    predictions = blending.rank_average(
        np.array([m.predictions for m in members]), experiment.scorer
    )
    equal = np.full(len(members), 1 / len(members))
    return [ensemble, _blended(experiment, "rank-average", predictions, members, equal, start)]


def _blended(
    experiment: Experiment,
    name: str,
    predictions: np.ndarray,
    members: list[Row],
    weights: np.ndarray,
    start: float,
) -> Row:
    seconds = time.perf_counter() - start + sum(member.seconds or 0 for member in members)
    shares = {member.name: float(weight) for member, weight in zip(members, weights, strict=True)}
    return experiment.scored(name, predictions, seconds=seconds, details={"weights": shares})


def comparisons(rows: list[Row], scorer: Scorer) -> list[dict[str, Any]]:
    """Every pair, as the lower row minus the higher one."""
    pairs = list(combinations([(row.name, row.score) for row in rows if row.score], 2))
    gaps = scorer.differences([(lower, higher) for (_, higher), (_, lower) in pairs])
    return [
        {"name": lower, "against": higher, **asdict(gap), "verdict": gap.verdict}
        for ((higher, _), (lower, _)), gap in zip(pairs, gaps, strict=True)
    ]


def as_records(rows: list[Row], pairs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    against_best = {pair["name"]: pair for pair in pairs if pair["against"] == rows[0].name}
    records = []
    for row in rows:
        record: dict[str, Any] = {"name": row.name, "status": row.status, "reason": row.reason}
        record |= {
            key: getattr(row.score, key, None) for key in ("auc", "ci_low", "ci_high", "fold_aucs")
        }
        records.append(
            record | {"seconds": row.seconds, "vs_best": against_best.get(row.name)} | row.details
        )
    return records


def out_of_fold(dataset: Dataset, rows: list[Row]) -> pd.DataFrame:
    table = dataset.table
    folds = pd.Series(table.folds, dtype="Int64" if table.in_time_order else "int64")
    frame = pd.DataFrame({"fold": folds.where(folds >= 0), "target": table.labels.astype(int)})
    for row in rows:
        frame[row.name] = row.predictions if row.score else np.nan
    if (ids := dataset.ids) is not None:
        # Plain whole numbers lose nothing as integers, and then join to the user's own table.
        if ids.dtype == "str" and ids.str.fullmatch(r"(0|[1-9]\d{0,17})").all():
            ids = ids.astype("int64[pyarrow]").astype("int64")
        name = str(dataset.schema.id)
        frame.insert(2, f"{name} (id)" if name in frame.columns else name, ids)
    return frame
