"""Cross-validated AUC, its interval, and paired comparisons. docs/method.md explains each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

ALPHA = 0.05


@dataclass(frozen=True)
class Score:
    auc: float
    ci_low: float
    ci_high: float
    fold_aucs: list[float]
    influence: np.ndarray  # [independent units]: each one's share of the AUC's error


@dataclass(frozen=True)
class Difference:
    delta: float
    ci_low: float  # 95%, from the rows alone
    ci_high: float
    detectable: float  # the smallest gap that both the rows and the folds would confirm

    @property
    def verdict(self) -> Literal["better", "worse", "no detectable difference"]:
        if abs(self.delta) <= self.detectable:
            return "no detectable difference"
        return "better" if self.delta > 0 else "worse"


def midranks(values: np.ndarray) -> np.ndarray:
    """Each value's share of the values below it; ties count half."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[codes]


def placements(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's share of the other class that it is rightly ordered against (DeLong)."""
    codes = np.unique(predictions, return_inverse=True)[1]
    positives, negatives = np.bincount(codes, labels), np.bincount(codes, 1 - labels)
    negatives_below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    positives_below = (np.cumsum(positives) - positives / 2) / positives.sum()
    return np.where(labels == 1, negatives_below[codes], 1 - positives_below[codes])


def auc(predictions: np.ndarray, labels: np.ndarray) -> float:
    return float(placements(predictions, labels)[labels == 1].mean())


class Scorer:
    def __init__(
        self,
        labels: np.ndarray,
        folds: np.ndarray,
        groups: np.ndarray | None = None,
        *,
        in_time_order: bool = False,
    ) -> None:
        self.labels, self.in_time_order = labels, in_time_order
        self.fold_rows = [np.flatnonzero(folds == k) for k in range(folds.max() + 1)]
        self.scored = folds >= 0
        self._units = (
            None if groups is None else np.unique(groups[self.scored], return_inverse=True)[1]
        )
        scored_labels = labels[self.scored]
        units = np.arange(len(scored_labels)) if self._units is None else self._units
        # The rarer class's units decide how well the variance itself is known.
        self._rarer = min(np.count_nonzero(np.bincount(units[scored_labels == c])) for c in (0, 1))
        self._degrees = max(1, self._rarer - len(self.fold_rows))

    def score(self, predictions: np.ndarray) -> Score:
        influence: np.ndarray = np.zeros(len(predictions))
        fold_aucs = []
        for rows in self.fold_rows:
            labels = self.labels[rows]
            placed = placements(predictions[rows], labels)
            fold_aucs.append(float(placed[labels == 1].mean()))
            class_sizes = np.bincount(labels)[labels]
            # Centring on the fold's own AUC uses up a row of each class.
            scale = np.sqrt(class_sizes * np.maximum(class_sizes - 1, 1)) * len(self.fold_rows)
            influence[rows] = (placed - fold_aucs[-1]) / scale
        influence = influence[self.scored]
        if self._units is not None:
            influence = np.bincount(self._units, influence)
        mean = float(np.mean(fold_aucs))
        return Score(
            mean, *self._interval(mean, influence), fold_aucs, influence.astype(np.float32)
        )

    def _interval(self, mean: float, influence: np.ndarray) -> tuple[float, float]:
        error = float(np.linalg.norm(influence))
        if mean in (0, 1):  # no wrong pair was seen; the rule of three bounds how many there are
            reach = min(0.5, 3 / self._rarer)
            return max(0, mean - reach), min(1, mean + reach)
        if error > 0 and not self.in_time_order:
            # Near chance a model has learnt mostly noise, and each pair of rows then counts
            # twice, once in each one's fold. That doubles the variance.
            error *= np.sqrt(1 + np.clip((7 - abs(mean - 0.5) / error) / 3, 0, 1))
        reach = stdtrit(self._degrees, 1 - ALPHA / 2) * error / (mean * (1 - mean))
        return float(expit(logit(mean) - reach)), float(expit(logit(mean) + reach))

    def differences(
        self, pairs: Sequence[tuple[Score, Score]], *, among: int = 0
    ) -> list[Difference]:
        """First minus second, for pairs that are looked at together or picked from `among`."""
        if not pairs:
            return []
        looks, folds = max(len(pairs), among), len(self.fold_rows)
        gaps = np.array([np.subtract(first.fold_aucs, second.fold_aucs) for first, second in pairs])
        deltas = np.array([first.auc - second.auc for first, second in pairs])
        row_errors = np.array([np.linalg.norm(a.influence - b.influence) for a, b in pairs], float)
        # Nadeau and Bengio: folds share training rows, so their gaps are not independent.
        fold_errors = np.sqrt(gaps.var(axis=1, ddof=1) * (1 / folds + 1 / (folds - 1)))
        # The rows' test takes Bonferroni's bound. With so few folds that would find almost
        # nothing, so theirs takes Benjamini and Hochberg's.
        p_values = np.sort(2 * stdtr(folds - 1, -np.abs(deltas) / (fold_errors + 1e-300)))
        ranks = np.arange(1, len(pairs) + 1)
        found = ranks[p_values <= ALPHA * ranks / looks].max(initial=1)
        detectable = np.maximum(
            stdtrit(self._degrees, 1 - ALPHA / 2 / looks) * row_errors,
            stdtrit(folds - 1, 1 - ALPHA / 2 * found / looks) * fold_errors,
        )
        reach = stdtrit(self._degrees, 1 - ALPHA / 2) * row_errors
        columns = np.column_stack([deltas, deltas - reach, deltas + reach, detectable])
        return [Difference(*row) for row in columns.tolist()]
