"""XGBoost, with depth and rate set by the table's size."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from foldboard.features.folds import Holdout
from foldboard.features.matrix import Matrix
from foldboard.models.bagging import LARGE_ROWS
from foldboard.models.boosting import Boosted, Training
from foldboard.models.boosting_plan import BINNING_ROWS
from foldboard.models.contract import Description, SearchSpace, TableSize
from foldboard.models.library_settings import XGBOOST_REFUSED, check_xgboost, xgboost_names

if TYPE_CHECKING:
    from xgboost import Booster

LEAFWISE_ROWS = 2 * LARGE_ROWS  # from here, trees grow where the loss is, and fewer are needed
LEAFWISE_WEIGHT = 0.1  # the least of a leaf; the L2 penalty restrains small leaves instead
SHAPE_SETTINGS = {"max_depth", "grow_policy", "tree_method"}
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
        given.pop("enable_categorical", None)  # the data's setting, which is always on
        defaults: dict[str, Any] = {
            "objective": training.objective,
            "learning_rate": plan.rate,
            "max_depth": 0 if given.get("max_leaves") else plan.depth,  # 0: any depth
            "min_child_weight": min(1, plan.leaf_rows / ROWS_PER_WEIGHT, plan.l2_penalty),
            "colsample_bytree": plan.column_share,
            "reg_lambda": plan.l2_penalty,
            "max_cat_to_onehot": plan.one_hot_levels,
            "max_bin": plan.bins + 1,
            "nthread": 1,
        }
        if len(training.labels) >= LEAFWISE_ROWS and not given.keys() & SHAPE_SETTINGS:
            defaults |= {"grow_policy": "lossguide", "max_leaves": plan.leaves, "max_depth": 0}
            defaults["min_child_weight"] = LEAFWISE_WEIGHT
        if self.task.outputs > 1:
            defaults["num_class"] = self.task.outputs
        return defaults | given

    def trainer(self, training: Training) -> Callable[[Holdout, int], tuple[Booster, int]]:
        import xgboost as xgb

        parameters, plan = self.parameters(training), training.plan
        method = parameters.get("tree_method", "hist")
        # The exact method knows no categories, and takes their codes for numbers.
        is_category = (training.rows.levels > 0) & (method != "exact")
        # XGBoost reads the types anew in every round, so numbers alone go without them.
        types = np.where(is_category, "c", "q").tolist() if is_category.any() else None

        def part(positions: np.ndarray) -> dict[str, Any]:
            return {
                "data": training.rows.values[positions],
                "label": training.labels[positions],
                "weight": None if training.weights is None else training.weights[positions],
                "feature_types": types,
                "enable_categorical": True,
                "nthread": 1,
            }

        bins = parameters["max_bin"]
        grid = xgb.QuantileDMatrix(**part(_binning_rows(training.rows)), max_bin=bins)

        def train(split: Holdout, seed: int) -> tuple[Booster, int]:
            fit, stop = split
            table: xgb.DMatrix
            if method == "hist":
                table = xgb.QuantileDMatrix(**part(fit), max_bin=bins, ref=grid)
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

    def write(self, member: Booster) -> bytes:
        return bytes(member.save_raw("ubj"))

    def read(self, content: bytes) -> Booster:
        from xgboost import Booster

        return Booster({"nthread": 1}, model_file=bytearray(content))


def _binning_rows(rows: Matrix) -> np.ndarray:
    """Positions of evenly spaced rows, and of a row with each category's last code."""
    spaced = np.arange(0, len(rows.values), 1 + len(rows.values) // BINNING_ROWS)
    return np.union1d(spaced, rows.values[:, rows.levels > 0].argmax(axis=0))
