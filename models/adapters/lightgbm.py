"""LightGBM, with leaves and rate set by the table's size."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from foldboard.features.folds import Holdout
from foldboard.features.matrix import LEFT, RIGHT, Matrix
from foldboard.models.bagging import by_size
from foldboard.models.boosting import Boosted, Training
from foldboard.models.boosting_plan import BINNING_ROWS, Plan
from foldboard.models.contract import Description, SearchSpace, TableSize
from foldboard.models.library_settings import LIGHTGBM_REFUSED, check_lightgbm, lightgbm_names

if TYPE_CHECKING:
    from lightgbm import Booster

# Of the plan's rounds, by training rows: on a large table a round costs more than XGBoost's.
ROUND_SHARES = {50_000: 1, 160_000: 0.8, 700_000: 0.67}
GOSS_SHARES = {"top_rate", "other_rate"}
ROW_SHARES = {"bagging_fraction", "pos_bagging_fraction", "neg_bagging_fraction"}
SQUARED_ERROR = ("regression", "regression_l2", "l2", "mse", "mean_squared_error", "rmse")


def search_space(size: TableSize) -> SearchSpace:
    from scipy.stats import loguniform, uniform

    return {
        "num_leaves": [leaves for leaves in (4, 8, 16, 32, 64, 128, 256) if leaves < size.rows / 8],
        "min_data_in_leaf": [2, 5, 10, 20, 40, 80],
        "feature_fraction": uniform(0.15, 0.85),
        "bagging_fraction": [0.6, 0.8, 1.0],
        "lambda_l2": loguniform(0.01, 30),
        "extra_trees": [False, True],
        "cat_smooth": loguniform(1, 100),
        "max_cat_to_onehot": [4, 32],
    }


DESCRIPTION = Description(
    libraries=("lightgbm",),
    imports=("lightgbm",),
    form="tree",
    uses_branches=lambda settings: settings.get("branches") is True,
    search_space=search_space,
)


class Adapter(Boosted["Booster"]):
    name = "lightgbm"
    suffix = ".txt"
    objectives: ClassVar = {
        "binary": ("binary", "cross_entropy", "xentropy"),
        "multiclass": ("multiclass", "softmax"),
        "squared": (*SQUARED_ERROR, "huber", "fair"),
        "absolute": ("regression_l1", "l1", "mae", "mean_absolute_error", "quantile"),
    }
    positive_objectives = ("poisson", "gamma", "tweedie")
    refused = LIGHTGBM_REFUSED

    def main_names(self) -> dict[str, str]:
        return lightgbm_names()

    def plan(self, rows: Matrix) -> Plan:
        plan = super().plan(rows)
        return replace(plan, rounds=round(plan.rounds * by_size(len(rows.values), ROUND_SHARES)))

    def parameters(self, training: Training) -> dict[str, Any]:
        """Our defaults under the user's settings, as the library takes them."""
        plan, given = training.plan, dict(training.settings)
        check_lightgbm(given, training.objective)
        defaults: dict[str, Any] = {
            "objective": training.objective,
            "num_class": self.task.outputs,
            "learning_rate": plan.rate,
            "num_leaves": plan.leaves,
            "min_data_in_leaf": plan.leaf_rows,
            "min_data_per_group": plan.leaf_rows,
            "feature_fraction": plan.column_share,
            "max_cat_to_onehot": plan.one_hot_levels,
            "max_bin": plan.bins,
            "bin_construct_sample_cnt": BINNING_ROWS,
            "lambda_l2": plan.l2_penalty,
            "seed": self.seed,
            "deterministic": True,
            "force_row_wise": not given.get("force_col_wise"),
            "num_threads": 1,
            "verbosity": -1,
        }
        # The library ignores a share of the rows unless its kind of sampling is switched on.
        if given.keys() & ROW_SHARES:
            defaults["bagging_freq"] = 1
        if given.keys() & GOSS_SHARES:
            defaults["data_sample_strategy"] = "goss"
        if given.pop("branches", False):
            sides = [training.rows.branch(side).tolist() for side in (LEFT, RIGHT)]
            defaults["interaction_constraints"] = sides
        return defaults | given

    def trainer(self, training: Training) -> Callable[[Holdout, int], tuple[Booster, int]]:
        import lightgbm as lgb

        parameters, plan = self.parameters(training), training.plan
        table = lgb.Dataset(
            training.rows.values,
            training.labels,
            weight=training.weights,
            categorical_feature=np.flatnonzero(training.rows.levels).tolist(),
            params=parameters,
        )

        def train(split: Holdout, seed: int) -> tuple[Booster, int]:
            fit, stop = (table.subset(positions.tolist()) for positions in split)
            stopping = [lgb.early_stopping(plan.patience, verbose=False)] if plan.patience else []
            member = lgb.train(
                parameters | {"seed": seed}, fit, plan.rounds, [stop], callbacks=[*stopping]
            )
            return member, member.current_iteration()

        return train

    def margins(self, rows: Matrix) -> list[np.ndarray]:
        is_raw = self.task.has_classes  # a Poisson regression's raw score is a logarithm
        return [
            np.asarray(member.predict(rows.values, raw_score=is_raw, num_threads=1))
            for member in self.members
        ]

    def write(self, member: Booster) -> bytes:
        return member.model_to_string().encode()

    def read(self, content: bytes) -> Booster:
        from lightgbm import Booster

        return Booster(model_str=content.decode())
