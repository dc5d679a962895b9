"""The metrics that `--metric` takes. A new one is a function in measures.py and an entry here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from foldboard.benchmarks.scoring import measures
from foldboard.benchmarks.scoring.measures import Measured
from foldboard.features.errors import InputError
from foldboard.features.task import Regression, Task, TaskName

BINARY: tuple[TaskName, ...] = ("binary",)
MULTICLASS: tuple[TaskName, ...] = ("multiclass",)
REGRESSION: tuple[TaskName, ...] = ("regression",)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A way to score predictions. It has either `of_predictions` or `of_confusion`."""

    name: str
    title: str
    tasks: tuple[TaskName, ...]
    aliases: tuple[str, ...] = ()  # case and punctuation never matter
    of_predictions: Callable[[np.ndarray, np.ndarray], Measured] | None = None
    of_confusion: Callable[[np.ndarray], Measured] | None = None
    perfect: float = 1.0
    worst: float = 0.0
    top: int = 1  # the labels that a submission lists for a row
    order_only: bool = False  # it depends on the rows' order alone, so ranks can be scored
    needs_two_labels: bool = True  # it means nothing on rows that all have the same label
    biased_in_small_folds: bool = False  # so its interval also covers the pooled rows' value
    weighs_classes: bool = False  # a multiclass decision gains by favouring the rare classes
    trains_for: Regression | None = None  # where the plain squared error would be the wrong loss

    @property
    def higher_is_better(self) -> bool:
        return self.perfect > self.worst

    @property
    def wants_labels(self) -> bool:
        """Whether a submission for it holds labels, not probabilities."""
        return self.of_confusion is not None or self.top > 1

    def error(self, value: float) -> float:
        """A score's distance from perfect; lower is better."""
        return abs(value - self.perfect)

    def measure(self, labels: np.ndarray, answers: np.ndarray) -> Measured:
        """The value and each row's influence.

        `answers` are predictions [rows, outputs] or, with `of_confusion`, decided classes [rows].
        """
        if self.of_predictions is not None:
            return self.of_predictions(labels, answers)
        assert self.of_confusion is not None
        classes = max(int(labels.max()), int(answers.max()), 1) + 1
        value, influence = self.of_confusion(measures.confusion_matrix(labels, answers, classes))
        return value, influence[labels, answers]

    def training_task(self, task: Task, labels: np.ndarray) -> Task:
        """The task that models should be trained on, to do well by this metric."""
        if self.trains_for is None:
            return task
        if self.trains_for.logarithmic and labels.min() < 0:
            raise InputError(
                f"{self.title} needs a target of 0 or more, but it goes down to {labels.min():g}. "
                "Use --metric rmse or mae."
            )
        return self.trains_for


# A task's first metric is its default.
METRICS = (
    Metric(
        name="auc",
        title="AUC",
        tasks=BINARY,
        aliases=("roc_auc", "auroc", "auc_roc", "area under the roc curve"),
        of_predictions=measures.auc,
        order_only=True,
    ),
    Metric(
        name="logloss",
        title="log loss",
        tasks=BINARY + MULTICLASS,
        aliases=("cross_entropy", "binary_logloss", "multi_logloss", "mlogloss", "multiclass loss"),
        of_predictions=measures.log_loss,
        perfect=0.0,
        worst=inf,
        needs_two_labels=False,
    ),
    Metric(
        name="brier",
        title="Brier score",
        tasks=BINARY,
        aliases=("brier_score_loss",),
        of_predictions=measures.mean_squared_error,
        perfect=0.0,
        worst=1.0,
        needs_two_labels=False,
    ),
    Metric(
        name="average-precision",
        title="average precision",
        tasks=BINARY,
        aliases=("ap", "pr_auc", "auc_pr", "auprc"),
        of_predictions=measures.average_precision,
        biased_in_small_folds=True,
        order_only=True,
    ),
    Metric(
        name="accuracy",
        title="accuracy",
        tasks=BINARY + MULTICLASS,
        aliases=("acc", "categorization accuracy", "classification accuracy"),
        of_confusion=measures.accuracy,
        needs_two_labels=False,
    ),
    Metric(
        name="balanced-accuracy",
        title="balanced accuracy",
        tasks=BINARY + MULTICLASS,
        aliases=("balanced_acc", "bacc", "recall_macro"),
        of_confusion=measures.balanced_accuracy,
        weighs_classes=True,
    ),
    Metric(
        name="f1",
        title="F1",
        tasks=BINARY,
        aliases=("f_score", "f_measure"),
        of_confusion=measures.f1,
    ),
    Metric(
        name="mcc",
        title="MCC",
        tasks=BINARY,
        aliases=("matthews", "matthews_corrcoef", "matthews correlation coefficient"),
        of_confusion=measures.mcc,
        worst=-1.0,
    ),
    Metric(
        name="macro-f1",
        title="macro F1",
        tasks=MULTICLASS,
        aliases=("f1_macro", "f1"),
        of_confusion=measures.macro_f1,
        biased_in_small_folds=True,
        weighs_classes=True,
    ),
    Metric(
        name="auc",
        title="AUC",
        tasks=MULTICLASS,
        aliases=("roc_auc", "roc_auc_ovr", "auc_ovr", "ovr_auc", "macro_auc", "auroc"),
        of_predictions=measures.auc_against_the_rest,
    ),
    Metric(
        name="quadratic-kappa",
        title="quadratic kappa",
        tasks=MULTICLASS,
        aliases=("qwk", "kappa", "quadratic_weighted_kappa"),
        of_confusion=measures.quadratic_kappa,
        worst=-1.0,
    ),
    Metric(
        name="map@3",
        title="MAP@3",
        tasks=MULTICLASS,
        aliases=("map_at_3", "mean average precision @ 3", "mean average precision at 3"),
        of_predictions=partial(measures.map_at, top=3),
        top=3,
        needs_two_labels=False,
    ),
    Metric(
        name="rmse",
        title="RMSE",
        tasks=REGRESSION,
        aliases=("root_mean_squared_error", "root_mean_square_error"),
        of_predictions=measures.rmse,
        biased_in_small_folds=True,
        perfect=0.0,
        worst=inf,
        needs_two_labels=False,
    ),
    Metric(
        name="rmsle",
        title="RMSLE",
        tasks=REGRESSION,
        aliases=("root_mean_squared_log_error", "root mean squared logarithmic error"),
        of_predictions=measures.rmsle,
        biased_in_small_folds=True,
        perfect=0.0,
        worst=inf,
        needs_two_labels=False,
        trains_for=Regression(logarithmic=True),
    ),
    Metric(
        name="mae",
        title="MAE",
        tasks=REGRESSION,
        aliases=("mean_absolute_error", "l1"),
        of_predictions=measures.mae,
        perfect=0.0,
        worst=inf,
        needs_two_labels=False,
        trains_for=Regression(loss="absolute"),
    ),
    Metric(
        name="r2",
        title="R²",
        tasks=REGRESSION,
        aliases=("r_squared", "coefficient of determination"),
        of_predictions=measures.r2,
        biased_in_small_folds=True,
        worst=-inf,
    ),
)


def metric_for(task: Task, name: str | None = None) -> Metric:
    """The task's metric of that name, or its default."""
    choices = [metric for metric in METRICS if task.name in metric.tasks]
    if name is None:
        return choices[0]
    for metric in choices:
        if _is_called(metric, name):
            return metric
    known = any(_is_called(metric, name) for metric in METRICS)
    problem = f"is not for a {task.name} task" if known else "is unknown"
    names = ", ".join(metric.name for metric in choices)
    raise InputError(f"The metric {name!r} {problem}. Choose from: {names}.")


def _is_called(metric: Metric, name: str) -> bool:
    return _plain(name) in map(_plain, (metric.name, metric.title, *metric.aliases))


def _plain(name: str) -> str:
    """A name without case, punctuation, or scikit-learn's `neg_` and `_score`."""
    return re.sub(r"[\W_]", "", name.casefold()).removeprefix("neg").removesuffix("score")
