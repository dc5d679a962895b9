"""CatBoost, which encodes categories and their combinations itself."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from foldboard.features.folds import Holdout
from foldboard.features.matrix import Matrix
from foldboard.models.bagging import TOO_SLOW, by_size
from foldboard.models.boosting import Boosted, Training
from foldboard.models.boosting_plan import REFITTED_ROWS, Plan
from foldboard.models.contract import Description, SearchSpace, TableSize
from foldboard.models.library_settings import CATBOOST_REFUSED, catboost_names, check_catboost

if TYPE_CHECKING:
    from catboost import CatBoost, FeaturesData

MOST_ROWS, MOST_CELLS = 60_000, 1_300_000  # of a table on which it joins `all`

# A round's work is counted in cells: rows times features times outputs, and a fixed part.
# A million take about 10 ms, so a fit gets half a second on small tables and three on larger ones.
FIXED_CELLS = 50_000
WORK = {800: 5e7, 5000: 1.3e8, 24_000: 3.3e8}  # by training rows
WORK_BEFORE_LAST_MEMBER = 0.6  # the share of it after which no other member starts
FEWEST_ROUNDS, MOST_ROUNDS = 200, 600
RATE_TIMES_ROUNDS = 45  # fewer rounds take longer steps
DEPTHS = {300: 3, 1000: 4, 8000: 6}  # by training rows
PATIENCE = 30
REFITS = 2
L2_PENALTY = 3  # the library's own; lowered in step with a plan's below 1
BORDERS = {1000: 63, 10_000: 254}  # by training rows
COLUMN_SHARE, FEWEST_COLUMNS = 0.3, 12  # that a split chooses from
# Target statistics, and above all those of combined categories, are most of CatBoost's time.
ONE_HOT_LEVELS = 16
COMBINED_CATEGORIES = 1


def too_costly(size: TableSize) -> str | None:
    cells = size.rows * size.columns * size.outputs
    return TOO_SLOW if size.rows > MOST_ROWS or cells > MOST_CELLS else None


def search_space(_: TableSize) -> SearchSpace:
    from scipy.stats import loguniform

    return {
        "depth": [3, 4, 5, 6, 7, 8],
        "l2_leaf_reg": loguniform(0.5, 30),
        "random_strength": loguniform(0.1, 5),
        "one_hot_max_size": [4, 16, 64],
        "max_ctr_complexity": [1, 2],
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
        affordable = by_size(count, WORK) / (rows.values.size * self.task.outputs + FIXED_CELLS)
        rounds = int(np.clip(affordable, FEWEST_ROUNDS, MOST_ROUNDS))
        return replace(
            super().plan(rows),
            rate=RATE_TIMES_ROUNDS / rounds,
            rounds=rounds,
            enough_rounds=WORK_BEFORE_LAST_MEMBER * affordable,
            patience=PATIENCE,
            refits=REFITS if count < REFITTED_ROWS else 0,
            depth=round(by_size(count, DEPTHS)),
            column_share=min(1, max(COLUMN_SHARE, FEWEST_COLUMNS / len(rows.names))),
            bins=round(by_size(count, BORDERS)),
        )

    def parameters(self, training: Training) -> dict[str, Any]:
        """Our defaults under the user's settings, as the library takes them."""
        plan, given = training.plan, dict(training.settings)
        check_catboost(given)
        defaults: dict[str, Any] = {
            "loss_function": training.objective,
            "iterations": plan.rounds,
            "learning_rate": plan.rate,
            "depth": plan.depth,
            "border_count": plan.bins,
            "l2_leaf_reg": L2_PENALTY * min(1, plan.l2_penalty),
            "rsm": plan.column_share,
            "leaf_estimation_iterations": 1,
            "one_hot_max_size": ONE_HOT_LEVELS,
            "max_ctr_complexity": COMBINED_CATEGORIES,
            "use_best_model": plan.patience > 0,
            "allow_const_label": True,
            "thread_count": 1,
            "allow_writing_files": False,
        }
        if self.task.outputs > 1:
            defaults["classes_count"] = self.task.outputs
        if training.objective == "Logloss":
            defaults["target_border"] = 0.5  # or it would insist on seeing both classes
        # Each belongs to one kind of sampling, which is not the default for every task.
        if "bagging_temperature" in given:
            defaults["bootstrap_type"] = "Bayesian"
        elif "subsample" in given:
            defaults["bootstrap_type"] = "Bernoulli"
        if not given.keys() & {"verbose", "silent"}:
            defaults["logging_level"] = "Silent"
        return defaults | given

    def trainer(self, training: Training) -> Callable[[Holdout, int], tuple[CatBoost, int]]:
        from catboost import CatBoost, Pool

        parameters, patience = self.parameters(training), training.plan.patience

        def part(positions: np.ndarray) -> Pool:
            features = _features(training.rows.values[positions], training.rows.levels)
            features.num_feature_data[0, -1] = 1
            weights = None if training.weights is None else training.weights[positions]
            return Pool(features, training.labels[positions], weight=weights, thread_count=1)

        def train(split: Holdout, seed: int) -> tuple[CatBoost, int]:
            fit, stop = split
            member = CatBoost(parameters | {"random_seed": seed})
            member.fit(part(fit), eval_set=part(stop), early_stopping_rounds=patience or None)
            return member, member.tree_count_

        return train

    def margins(self, rows: Matrix) -> list[np.ndarray]:
        from catboost import Pool

        pool = Pool(_features(rows.values, rows.levels), thread_count=1)
        return [member.predict(pool, "RawFormulaVal", thread_count=1) for member in self.members]

    def write(self, member: CatBoost) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "member")
            member.save_model(file)
            return file.read_bytes()

    def read(self, content: bytes) -> CatBoost:
        from catboost import CatBoost

        return CatBoost().load_model(blob=content)


def _features(values: np.ndarray, levels: np.ndarray) -> FeaturesData:
    """The numbers, and the categories' codes as the bytes that CatBoost hashes.

    CatBoost refuses rows in which nothing varies, so a last number is 0 but in one training row.
    """
    from catboost import FeaturesData

    numbers = np.column_stack([values[:, levels == 0], np.zeros(len(values), np.float32)])
    codes = values[:, levels > 0].astype(np.int32)
    present, positions = np.unique(codes, return_inverse=True)
    categories = present.astype(bytes).astype(object)[positions].reshape(codes.shape)
    return FeaturesData(
        num_feature_data=np.asfortranarray(numbers),
        cat_feature_data=categories if categories.size else None,
    )
