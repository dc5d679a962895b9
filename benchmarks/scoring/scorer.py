"""Score out-of-fold predictions, and compare the scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldboard.benchmarks.digests import content_digest
from foldboard.benchmarks.records import Difference
from foldboard.benchmarks.scoring import intervals, verdicts
from foldboard.benchmarks.scoring.decisions import Decision, fit_decision
from foldboard.benchmarks.scoring.intervals import Variance, sum_of_squares
from foldboard.benchmarks.scoring.measures import confusion_matrix
from foldboard.benchmarks.scoring.metrics import Metric
from foldboard.benchmarks.scoring.units import Units
from foldboard.features.errors import InputError
from foldboard.features.task import Task

FEWEST_SEGMENT_ROWS = 10  # fewer say nothing about their own variance


@dataclass(frozen=True)
class Score:
    value: float  # the mean of the folds' scores
    ci_low: float
    ci_high: float
    fold_scores: list[float]
    influence: np.ndarray  # [units]: each one's share of the value's sampling error


@dataclass(frozen=True)
class _Measurement:
    fold_scores: np.ndarray
    by_row: np.ndarray  # influences on the folds' mean
    by_unit: np.ndarray


class Scorer:
    """Scores predictions [rows, outputs] by one metric, on one table's labels and folds.

    Rows of a negative fold are never scored. Rows with the same number in `units` are not
    independent. A gap within `margin`, by default a share of the error, is too small to matter.
    """

    def __init__(
        self,
        task: Task,
        metric: Metric,
        labels: np.ndarray,
        folds: np.ndarray,
        units: np.ndarray | None = None,
        *,
        in_time_order: bool = False,
        margin: float | None = None,
    ) -> None:
        self.task, self.metric, self.labels = task, metric, labels
        self.in_time_order, self.margin = in_time_order, margin
        self.fold_rows = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        self.scored = folds >= 0
        for fold, rows in enumerate(self.fold_rows):
            if not self._can_score(rows):
                raise InputError(
                    f"Fold {fold} has {'only one label' if len(rows) else 'no rows'}, so it has no "
                    f"{metric.title}. Use fewer folds, other groups or another --metric."
                )
        self._whole = self  # a segment takes its decisions from the whole table
        self._fold_decisions: dict[str, list[Decision]] = {}  # by predictions, for the segments
        self._unit_numbers = units
        self._rows = np.concatenate(self.fold_rows)
        self._units = Units(
            task,
            labels[self._rows],
            [len(rows) for rows in self.fold_rows],
            None if units is None else units[self._rows],
        )

    def score(self, predictions: np.ndarray) -> Score:
        """The mean of the folds' exact scores, with its 95% interval."""
        answers = self._answers(predictions)
        measured = self._measure(answers)
        value = float(measured.fold_scores.mean())
        half_width = self._half_width(measured, answers)
        estimates = [(value, measured.by_row)]
        if self.metric.biased_in_small_folds and not self.in_time_order:
            estimates.append(self.metric.measure(self.labels[self._rows], answers[self._rows]))
        ends: list[float] = []
        for centre, by_row in estimates:
            ends += intervals.around(self.metric, centre, half_width, self._units.count)
            ends.append(intervals.heavy_tail_end(self.metric, centre, by_row))
        influence = measured.by_unit.astype(np.float32)
        return Score(value, min(ends), max(ends), measured.fold_scores.tolist(), influence)

    def error(self, value: float) -> float:
        """A score's distance from perfect; lower is better."""
        return self.metric.error(value)

    def differences(
        self, pairs: Sequence[tuple[Score, Score]], *, among: int = 0
    ) -> list[Difference]:
        """First minus second, for pairs that are looked at together or picked from `among`."""
        return verdicts.judge(
            [self._gap(first, second) for first, second in pairs],
            higher_is_better=self.metric.higher_is_better,
            unseen=max(among - len(pairs), 0),
        )

    def board(self, scores: Sequence[Score]) -> dict[tuple[int, int], Difference]:
        """Score i minus score j, for every i > j. The verdicts hold for all pairs at once."""
        places = [(i, j) for j in range(len(scores)) for i in range(j + 1, len(scores))]
        differences = verdicts.judge(
            [self._gap(scores[i], scores[j]) for i, j in places],
            higher_is_better=self.metric.higher_is_better,
            least_alpha=verdicts.tukey_alpha(len(scores)),
        )
        return dict(zip(places, differences, strict=True))

    def within(self, mask: np.ndarray) -> Scorer:
        """A scorer of these rows alone, in the folds where they can be scored."""
        segment_rows = [rows[mask[rows]] for rows in self.fold_rows]
        if sum(map(len, segment_rows)) < FEWEST_SEGMENT_ROWS:
            raise InputError(f"fewer than {FEWEST_SEGMENT_ROWS} scored rows")
        usable = [rows for rows in segment_rows if self._can_score(rows)]
        if sum(map(len, usable)) < FEWEST_SEGMENT_ROWS:
            raise InputError(f"too few rows with different labels for {self.metric.title}")
        folds = np.full(len(self.labels), -1)
        for fold, rows in enumerate(usable):
            folds[rows] = fold
        segment = Scorer(
            self.task,
            self.metric,
            self.labels,
            folds,
            self._unit_numbers,
            in_time_order=self.in_time_order,
            margin=self.margin,
        )
        segment._whole = self._whole
        return segment

    def decision(self, predictions: np.ndarray) -> Decision:
        """The decision for a saved model, from all out-of-fold rows."""
        return self._decision_from(self._whole._rows, predictions)

    def rows_to_learn_from(self, fold: int) -> np.ndarray:
        """The rows that may choose a fold's threshold or weights: other folds, or earlier ones."""
        later = [] if self.in_time_order else self.fold_rows[fold + 1 :]
        return np.concatenate([np.empty(0, np.intp), *self.fold_rows[:fold], *later])

    def decided(self, predictions: np.ndarray) -> np.ndarray:
        """[rows]: the class that each scored row is given, by a decision fitted on other folds."""
        whole, key = self._whole, content_digest(predictions)
        if key not in whole._fold_decisions:
            whole._fold_decisions[key] = [
                self._decision_from(whole.rows_to_learn_from(fold), predictions)
                for fold in range(len(whole.fold_rows))
            ]
        classes = np.zeros(len(predictions), np.intp)
        for rows, decision in zip(whole.fold_rows, whole._fold_decisions[key], strict=True):
            classes[rows] = decision.classes(predictions[rows])[:, 0]
        return classes

    def _decision_from(self, rows: np.ndarray, predictions: np.ndarray) -> Decision:
        return fit_decision(self.task, self.metric, self.labels[rows], predictions[rows])

    def _can_score(self, rows: np.ndarray) -> bool:
        if not len(rows):
            return False
        return not self.metric.needs_two_labels or bool(np.ptp(self.labels[rows]) > 0)

    def _answers(self, predictions: np.ndarray) -> np.ndarray:
        return predictions if self.metric.of_confusion is None else self.decided(predictions)

    def _measure(self, answers: np.ndarray) -> _Measurement:
        folds = [
            self.metric.measure(self.labels[rows], answers.take(rows, axis=0))
            for rows in self.fold_rows
        ]
        fold_scores = np.array([value for value, _ in folds])
        by_row = np.concatenate([influence for _, influence in folds]) / len(folds)
        return _Measurement(fold_scores, by_row, self._units.influence(by_row, fold_scores))

    def _half_width(self, measured: _Measurement, answers: np.ndarray) -> float:
        """The widest of what the units, the rows and, where they count, the folds show."""
        by_units = intervals.from_influence(measured.by_unit, self._units.degrees)
        if not self.in_time_order:
            doubled = intervals.variance_near_chance(*self._gain_over_chance(measured, answers))
            by_units = replace(by_units, value=by_units.value + doubled)
        variances = [by_units]
        if not self._units.are_rows:  # a few groups can agree by luck
            variances.append(intervals.from_influence(measured.by_row, len(measured.by_row)))
        by_folds = intervals.from_folds(measured.fold_scores)
        if self.in_time_order or intervals.folds_are_unlike(by_folds, by_units):
            variances.append(by_folds)
        return max(variance.half_width() for variance in variances)

    def _gain_over_chance(self, measured: _Measurement, answers: np.ndarray) -> tuple[float, float]:
        """How far the score is from that of a model which knows nothing, and the variance."""
        if self.metric.of_confusion is None:
            gain = measured.fold_scores.mean() - self._constant.fold_scores.mean()
            return gain, sum_of_squares(measured.by_unit - self._constant.by_unit)
        classes = max(self.task.outputs, 2)
        confusion = confusion_matrix(self.labels[self._rows], answers[self._rows], classes)
        if_unrelated = np.outer(confusion.sum(axis=1), confusion.sum(axis=0)) / confusion.sum()
        gain = measured.fold_scores.mean() - self.metric.of_confusion(if_unrelated)[0]
        return gain, sum_of_squares(measured.by_unit)

    @cached_property
    def _constant(self) -> _Measurement:
        """Of giving every row the classes' shares, or the mean."""
        mean = self.task.as_outputs(self.labels[self._rows]).mean(axis=0)
        return self._measure(np.tile(mean, (len(self.labels), 1)))

    def _gap(self, first: Score, second: Score) -> verdicts.Gap:
        error = min(self.error(first.value), self.error(second.value))
        variance = sum_of_squares(first.influence - second.influence)
        return verdicts.Gap(
            delta=first.value - second.value,
            by_units=Variance(variance, self._units.degrees),
            by_folds=intervals.from_folds(np.subtract(first.fold_scores, second.fold_scores)),
            margin=verdicts.DEFAULT_MARGIN * error if self.margin is None else self.margin,
        )
