"""A linear model, the floor that every other should clear: logistic, ridge or median regression."""

from typing import Any

import msgspec
import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.features.task import Regression
from foldboard.models.contract import Description, Files, Model, SearchSpace, Settings, TableSize
from foldboard.models.linear import class_weights, linear_margins
from foldboard.models.scaling import TargetScale
from foldboard.models.settings import by_main_name, rehearse, require_class_weight, require_positive

NAME = "logistic"
WEIGHTS_FILE = "weights.json"  # each output's coefficients and then its intercept, in one list
CLASS_C, NUMBER_C = 0.1, 1.0  # the inverse of the L2 penalty
MOST_ITERATIONS = 300
REWEIGHTINGS = 15  # of a median regression
LEAST_RESIDUAL = 0.01  # in spreads of the target: smaller errors count as squared, not absolute
BLOCK_ROWS = 20_000  # converted to float64 at a time


def search_space(_: TableSize) -> SearchSpace:
    from scipy.stats import loguniform

    return {"C": loguniform(0.002, 20)}


DESCRIPTION = Description(
    libraries=("scikit-learn",),
    imports=("sklearn.linear_model",),
    form="dense",
    is_baseline=True,
    search_space=search_space,
)


class Adapter(Model):
    weights: np.ndarray  # [outputs, features + 1], the intercept last

    def check_settings(self) -> None:
        def fit(settings: Settings, rows: Matrix, labels: np.ndarray) -> None:
            Adapter(self.task, settings, seed=self.seed).fit(rows, labels)

        rehearse(NAME, self.task, self.settings, fit)

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        if isinstance(self.task, Regression):
            self.weights = self._fit_number(self.task, rows.values, labels)
        else:
            self.weights = class_weights(self._classifier(), rows.values, labels, self.task.outputs)

    def predict(self, rows: Matrix) -> np.ndarray:
        return self.task.inverse_link(linear_margins(rows.values, self.weights))

    def save(self) -> Files:
        return {WEIGHTS_FILE: msgspec.json.encode(self.weights.ravel().tolist())}

    def load(self, files: Files) -> None:
        weights = msgspec.json.decode(files[WEIGHTS_FILE], type=list[float])
        self.weights = np.reshape(weights, (self.task.outputs, -1))

    def _classifier(self) -> Any:
        """scikit-learn's model, with our defaults under the user's settings."""
        from sklearn.linear_model import LogisticRegression

        names = {name: name for name in LogisticRegression().get_params()}
        refused = {"warm_start": "every fit starts afresh"}
        aliases = {"seed": "random_state", "alpha": "C"}
        given = by_main_name(NAME, self.settings, names | aliases, refused)
        require_class_weight(NAME, self.task, given.get("class_weight"))
        given.pop("C", None)
        penalty = self._penalty(CLASS_C)
        strength = {"alpha": penalty} if "alpha" in names else {"C": 1 / penalty}  # 1.10 renamed it
        defaults = {"max_iter": MOST_ITERATIONS, "random_state": self.seed}
        return LogisticRegression(**defaults | strength | given)

    def _fit_number(self, task: Regression, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Ridge regression; for the absolute loss, reweighted until it fits the median."""
        by_main_name(NAME, self.settings, {"C": "C", "alpha": "C"}, {})
        penalty = self._penalty(NUMBER_C)
        scale = TargetScale.of(task, labels)
        target = scale.standardise(labels)
        if task.loss == "squared":
            weights = _ridge(values, target, np.ones(len(target)), penalty)
        else:
            weights = np.zeros(values.shape[1] + 1)
            for _ in range(REWEIGHTINGS):
                residuals = target - values @ weights[:-1].astype(np.float32) - weights[-1]
                row_weights = 1 / np.maximum(np.abs(residuals), LEAST_RESIDUAL)
                weights = _ridge(values, target, row_weights, penalty)
        weights *= scale.spread
        weights[-1] += scale.centre
        return weights[None]

    def _penalty(self, default_c: float) -> float:
        """The penalty's strength: `alpha`, or one over `C`."""
        for name in self.settings.keys() & {"C", "alpha"}:
            require_positive(NAME, name, self.settings[name])
        return self.settings.get("alpha", 1 / self.settings.get("C", default_c))


def _ridge(
    values: np.ndarray, target: np.ndarray, row_weights: np.ndarray, penalty: float
) -> np.ndarray:
    """[features + 1]. scikit-learn's Ridge would work in float32, or copy the table to float64."""
    size = values.shape[1] + 1
    gram, moments = np.diag([penalty] * (size - 1) + [0.0]), np.zeros(size)
    for start in range(0, len(values), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        roots = np.sqrt(row_weights[block])
        weighted = np.column_stack([values[block] * roots[:, None], roots])
        gram += weighted.T @ weighted
        moments += weighted.T @ (target[block] * roots)
    return np.linalg.solve(gram, moments)
