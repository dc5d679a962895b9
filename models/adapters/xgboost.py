"""XGBoost, with depth and rate set by the table's size."""

from pathlib import Path
from typing import Any

import numpy as np
import xgboost as xgb

from foldboard.features.matrix import Matrix
from foldboard.models.bagging import LARGE_ROWS, Bagged
from foldboard.models.boosting import boosting_plan


class Adapter(Bagged[xgb.Booster]):
    form = "tree"
    suffix = ".ubj"

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        plan = boosting_plan(*rows.values.shape)
        settings: dict[str, Any] = {
            "objective": "binary:logistic",
            "learning_rate": plan.rate,
            "max_depth": plan.depth,
            "min_child_weight": min(1, plan.leaf_rows / 20),
            "colsample_bytree": plan.column_share,
            "max_bin": min(plan.bins + 1, 256 if len(labels) < LARGE_ROWS else 128),
            "rounds": plan.rounds,
            "nthread": 1,
        } | self.settings
        rounds = settings.pop("rounds")
        kinds = {
            "feature_types": ["c" if n else "q" for n in rows.levels],
            "enable_categorical": True,
        }
        self.members = []
        for i, (fit, stop) in enumerate(self.splits(rows, labels)):
            bins = settings["max_bin"]
            train = xgb.QuantileDMatrix(rows.values[fit], labels[fit], max_bin=bins, **kinds)
            held_out = xgb.DMatrix(rows.values[stop], labels[stop], **kinds)
            booster = xgb.train(
                {"seed": self.seed + i} | settings,
                train,
                rounds,
                evals=[(held_out, "held_out")],
                early_stopping_rounds=plan.patience,
                verbose_eval=False,
            )
            self.members.append(booster[: booster.best_iteration + 1])
            if sum(member.num_boosted_rounds() for member in self.members) > plan.enough_rounds:
                break

    def logits(self, member: xgb.Booster, rows: Matrix) -> np.ndarray:
        return np.asarray(member.inplace_predict(rows.values, predict_type="margin"))

    def write(self, member: xgb.Booster, file: Path) -> None:
        member.save_model(file)

    def read(self, file: Path) -> xgb.Booster:
        return xgb.Booster({"nthread": 1}, model_file=file)
