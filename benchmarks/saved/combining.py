"""From each saved fit's predictions to the row's own."""

from collections.abc import Sequence

import numpy as np

from foldboard.benchmarks.saved.manifest import Manifest, RankScale, SavedMember
from foldboard.benchmarks.scoring.blending import blend, midranks
from foldboard.features.errors import InputError
from foldboard.features.task import Task

MOST_RANK_POINTS = 4096  # between them, ranks are interpolated


def rank_scale(predictions: np.ndarray) -> RankScale:
    """The scale on which new rows are ranked against these [rows, 1] predictions."""
    scores, first_rows = np.unique(predictions[:, 0], return_index=True)
    ranks = midranks(predictions[:, 0])[first_rows]
    kept = np.unique(np.linspace(0, len(scores) - 1, MOST_RANK_POINTS).round().astype(int))
    # The ends keep rows beyond the reference in their order.
    points = {0.0: 0.0, 1.0: 1.0} | dict(
        zip(scores[kept].tolist(), ranks[kept].tolist(), strict=True)
    )
    return RankScale(sorted(points), [points[score] for score in sorted(points)])


def combine(manifest: Manifest, predictions: Sequence[np.ndarray], *, ranks: bool) -> np.ndarray:
    """[rows, outputs], from [fits, rows, outputs] a member.

    Without `ranks` a row of ranks gives its mean probability: labels need that.
    """
    task = manifest.target.task
    members = np.array(
        [
            _of_member(task, member, fits, ranks)
            for member, fits in zip(manifest.members, predictions, strict=True)
        ]
    )
    weights = np.array([member.weight for member in manifest.members])
    weights /= weights.sum()
    if manifest.averages == "margins":
        return blend(task, members, weights)
    return np.tensordot(weights, members, axes=1)


def _of_member(task: Task, member: SavedMember, fits: np.ndarray, ranks: bool) -> np.ndarray:
    if not ranks:
        return task.average(fits)
    ranked = [_ranked(fit.ranked, each) for fit, each in zip(member.fits, fits, strict=True)]
    return _ranked(member.ranked, task.average(np.array(ranked)))


def _ranked(scale: RankScale | None, predictions: np.ndarray) -> np.ndarray:
    if scale is None:
        return predictions
    if scale.scores:
        return np.interp(predictions, scale.scores, scale.ranks)
    if len(predictions) == 1:
        raise InputError(
            "This saved model ranks the rows of a batch against each other, so it cannot score "
            "one alone. Run with --submit again."
        )
    return midranks(predictions[:, 0])[:, None]
