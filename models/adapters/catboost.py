"""CatBoost, which encodes categories and their combinations itself."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.models.bagging import TOO_SLOW, Split, by_size
from foldboard.models.boosting import Boosted, Plan, Training
from foldboard.models.contract import Description, SearchSpace, TableSize
from foldboard.models.library_settings import CATBOOST_REFUSED, catboost_names

if TYPE_CHECKING:
    from catboost import CatBoost, FeaturesData

# By training rows.
RATES = {1000: 0.1, 30_000: 0.15}
ROUNDS = {1000: 300, 30_000: 300}
DEPTHS = {300: 3, 1000: 4, 10_000: 6}
PATIENCE = 30
BORDERS = 64
MOST_ROWS = 50_000
MOST_CELLS = 2_000_000


def too_costly(size: TableSize) -> str | None:
    if size.rows > MOST_ROWS or size.rows * size.columns * size.outputs > MOST_CELLS:
        return TOO_SLOW
    return None


def search_space(_: TableSize) -> SearchSpace:
    from scipy.stats import loguniform

    return {
        "depth": [3, 4, 5, 6, 7, 8],
        "l2_leaf_reg": loguniform(0.5, 30),
        "random_strength": loguniform(0.1, 5),
        "one_hot_max_size": [2, 8, 32],
    }


DESCRIPTION = Description(
    libraries=("catboost",),
    imports=("catboost",),
    form="frame",
    too_costly=too_costly,
    search_space=search_space,
)


class Adapter(Boosted["CatBoost"]):
    name = "catboost"
    suffix = ".cbm"
    objectives: ClassVar = {
        "binary": ("Logloss", "CrossEntropy"),
        "multiclass": ("MultiClass",),
        "squared": ("RMSE", "Huber", "LogCosh", "Lq", "Expectile"),
        "absolute": ("MAE", "Quantile"),
    }
    positive_objectives = ()
    refused = CATBOOST_REFUSED

    def main_names(self) -> dict[str, str]:
        return catboost_names()

    def plan(self, rows: Matrix) -> Plan:
        count = len(rows.values)
        return replace(
            super().plan(rows),
            rate=by_size(count, RATES),
            rounds=round(by_size(count, ROUNDS)),
            depth=round(by_size(count, DEPTHS)),
            patience=PATIENCE,
            members=2,
            bagged_rows=10_000,
        )

    def parameters(self, training: Training) -> dict[str, Any]:
        """Our defaults under the user's settings, as the library takes them."""
        plan = training.plan
        defaults: dict[str, Any] = {
            "loss_function": training.objective,
            "iterations": plan.rounds,
            "learning_rate": plan.rate,
            "depth": plan.depth,
            "border_count": BORDERS,
            "use_best_model": plan.patience > 0,
            "allow_const_label": True,
            "thread_count": 1,
            "allow_writing_files": False,
        }
        if self.task.outputs > 1:
            defaults["classes_count"] = self.task.outputs
        if not training.settings.keys() & {"verbose", "silent"}:
            defaults["logging_level"] = "Silent"
        return defaults | dict(training.settings)

    def trainer(self, training: Training) -> Callable[[Split, int], tuple["CatBoost", int]]:
        from catboost import CatBoost, Pool

        parameters, patience = self.parameters(training), training.plan.patience

        def part(positions: np.ndarray) -> Pool:
            features = _features(training.rows.values[positions], training.rows.levels)
            weights = None if training.weights is None else training.weights[positions]
            return Pool(features, training.labels[positions], weight=weights, thread_count=1)

        def train(split: Split, seed: int) -> tuple["CatBoost", int]:
            fit, stop = split
            member = CatBoost(parameters | {"random_seed": seed})
            member.fit(part(fit), eval_set=part(stop), early_stopping_rounds=patience or None)
            return member, member.tree_count_

        return train

    def margins(self, rows: Matrix) -> list[np.ndarray]:
        from catboost import Pool

        pool = Pool(_features(rows.values, rows.levels), thread_count=1)
        return [member.predict(pool, "RawFormulaVal", thread_count=1) for member in self.members]

    def write(self, member: "CatBoost") -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "member")
            member.save_model(file)
            return file.read_bytes()

    def read(self, content: bytes) -> "CatBoost":
        from catboost import CatBoost

        return CatBoost().load_model(blob=content)


def _features(values: np.ndarray, levels: np.ndarray) -> "FeaturesData":
    """The numbers, and the categories' codes as the bytes that CatBoost hashes."""
    from catboost import FeaturesData

    numbers, codes = values[:, levels == 0], values[:, levels > 0].astype(np.int32)
    present, positions = np.unique(codes, return_inverse=True)
    categories = present.astype(bytes).astype(object)[positions].reshape(codes.shape)
    return FeaturesData(
        num_feature_data=np.asfortranarray(numbers) if numbers.size else None,
        cat_feature_data=categories if categories.size else None,
    )
