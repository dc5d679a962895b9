"""XGBoost, with depth and rate set by the table's size."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.models.bagging import LARGE_ROWS, Split
from foldboard.models.boosting import Boosted, Training
from foldboard.models.contract import Description, SearchSpace, TableSize
from foldboard.models.library_settings import XGBOOST_REFUSED, check_xgboost, xgboost_names

if TYPE_CHECKING:
    from xgboost import Booster

LARGE_TABLE_BINS = 128
ROWS_PER_WEIGHT = 20  # a leaf's weight is its rows' curvature, which shrinks as they are learnt


def search_space(size: TableSize) -> SearchSpace:
    from scipy.stats import loguniform, uniform

    return {
        "max_depth": [depth for depth in (2, 3, 4, 5, 6, 8, 10) if 2**depth < max(size.rows, 8)],
        "min_child_weight": loguniform(0.01, 10),
        "colsample_bytree": uniform(0.2, 0.8),
        "colsample_bynode": uniform(0.4, 0.6),
        "subsample": uniform(0.6, 0.4),
        "reg_lambda": loguniform(0.05, 30),
        "max_cat_to_onehot": [4, 32],
    }


DESCRIPTION = Description(
    libraries=("xgboost",), imports=("xgboost",), form="tree", search_space=search_space
)


class Adapter(Boosted["Booster"]):
    name = "xgboost"
    suffix = ".ubj"
    objectives: ClassVar = {
        "binary": ("binary:logistic", "reg:logistic"),
        "multiclass": ("multi:softprob", "multi:softmax"),
        "squared": ("reg:squarederror", "reg:pseudohubererror"),
        "absolute": ("reg:absoluteerror", "reg:quantileerror"),
    }
    positive_objectives = ("count:poisson", "reg:gamma", "reg:tweedie")
    refused = XGBOOST_REFUSED

    def main_names(self) -> dict[str, str]:
        return xgboost_names()

    def parameters(self, training: Training) -> dict[str, Any]:
        """Our defaults under the user's settings, as the library takes them."""
        plan, given = training.plan, dict(training.settings)
        check_xgboost(given, self.task)
        is_large = len(training.labels) >= LARGE_ROWS
        defaults: dict[str, Any] = {
            "objective": training.objective,
            "learning_rate": plan.rate,
            "max_depth": 0 if given.get("max_leaves") else plan.depth,  # 0: any depth
            "min_child_weight": min(1, plan.leaf_rows / ROWS_PER_WEIGHT),
            "colsample_bytree": plan.column_share,
            "max_bin": min(plan.bins + 1, LARGE_TABLE_BINS) if is_large else plan.bins + 1,
            "nthread": 1,
        }
        if self.task.outputs > 1:
            defaults["num_class"] = self.task.outputs
        return defaults | given

    def trainer(self, training: Training) -> Callable[[Split, int], tuple["Booster", int]]:
        import xgboost as xgb

        parameters, plan = self.parameters(training), training.plan
        method = parameters.get("tree_method", "hist")
        # The exact method knows no categories, and takes their codes for numbers.
        types = ["c" if n and method != "exact" else "q" for n in training.rows.levels]

        def part(positions: np.ndarray) -> dict[str, Any]:
            return {
                "data": training.rows.values[positions],
                "label": training.labels[positions],
                "weight": None if training.weights is None else training.weights[positions],
                "feature_types": types,
                "enable_categorical": True,
                "nthread": 1,
            }

        def train(split: Split, seed: int) -> tuple["Booster", int]:
            fit, stop = split
            if method == "hist":
                table = xgb.QuantileDMatrix(**part(fit), max_bin=parameters["max_bin"])
            else:
                table = xgb.DMatrix(**part(fit))
            member = xgb.train(
                parameters | {"seed": seed},
                table,
                plan.rounds,
                evals=[(xgb.DMatrix(**part(stop)), "held_out")],
                early_stopping_rounds=plan.patience or None,
                verbose_eval=False,
            )
            rounds = member.best_iteration + 1 if plan.patience else plan.rounds
            return member[:rounds], rounds

        return train

    def margins(self, rows: Matrix) -> list[np.ndarray]:
        # A Poisson regression's margin is a logarithm.
        output = "margin" if self.task.has_classes else "value"
        return [member.inplace_predict(rows.values, predict_type=output) for member in self.members]

    def write(self, member: "Booster") -> bytes:
        return bytes(member.save_raw("ubj"))

    def read(self, content: bytes) -> "Booster":
        from xgboost import Booster

        return Booster({"nthread": 1}, model_file=bytearray(content))
