"""LightGBM, with leaves and rate set by the table's size."""

from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np

from foldboard.features.matrix import LEFT, RIGHT, Matrix
from foldboard.models.bagging import LARGE_ROWS, Bagged
from foldboard.models.boosting import boosting_plan


class Adapter(Bagged[lgb.Booster]):
    form = "tree"
    suffix = ".txt"

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        plan = boosting_plan(*rows.values.shape)
        settings: dict[str, Any] = {
            "objective": "binary",
            "learning_rate": plan.rate,
            "num_leaves": plan.leaves,
            "min_data_in_leaf": plan.leaf_rows,
            "min_data_per_group": plan.leaf_rows,
            "feature_fraction": plan.column_share,
            "max_bin": plan.bins,
            "lambda_l2": 1.0,
            "rounds": plan.rounds,
            "seed": self.seed,
            "deterministic": True,
            "force_row_wise": True,
            "num_threads": 1,
            "verbose": -1,
        }
        if len(labels) > 2 * LARGE_ROWS:  # most rows are easy by then: sample by gradient
            settings |= {"data_sample_strategy": "goss", "top_rate": 0.1, "other_rate": 0.1}
        settings |= self.settings
        if settings.pop("branches", False):
            settings["interaction_constraints"] = [rows.branch(s).tolist() for s in (LEFT, RIGHT)]
        rounds = settings.pop("rounds")
        categories = np.flatnonzero(rows.levels).tolist()
        table = lgb.Dataset(rows.values, labels, categorical_feature=categories, params=settings)
        self.members = []
        for i, (fit, stop) in enumerate(self.splits(rows, labels)):
            booster = lgb.train(
                settings | {"seed": self.seed + i},
                table.subset(fit.tolist()),
                rounds,
                valid_sets=[table.subset(stop.tolist())],
                callbacks=[lgb.early_stopping(plan.patience, verbose=False)],
            )
            self.members.append(booster)
            if sum(member.num_trees() for member in self.members) > plan.enough_rounds:
                break

    def logits(self, member: lgb.Booster, rows: Matrix) -> np.ndarray:
        return np.asarray(member.predict(rows.values, raw_score=True, num_threads=1))

    def write(self, member: lgb.Booster, file: Path) -> None:
        member.save_model(file)

    def read(self, file: Path) -> lgb.Booster:
        return lgb.Booster(model_file=file)
