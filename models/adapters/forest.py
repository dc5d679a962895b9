"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), whose errors differ from boosting's."""

from typing import Any

import msgspec
import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.features.task import Regression
from foldboard.models.bagging import by_size
from foldboard.models.contract import Description, Files, Model, SearchSpace, Settings, TableSize
from foldboard.models.flat_trees import FlatTrees
from foldboard.models.scaling import TargetScale
from foldboard.models.settings import by_main_name, rehearse, require_class_weight, require_whole

NAME = "forest"
TREES_FILE, SCALE_FILE = "trees.npz", "scale.json"
TREES = {1000: 200, 30_000: 60}
MOST_ROWS = 50_000
MOST_CELLS = 2_000_000


def too_costly(size: TableSize) -> str | None:
    if size.rows > MOST_ROWS or size.rows * size.columns * size.outputs > MOST_CELLS:
        return "it is slow on a table of this size"
    return None


def search_space(_: TableSize) -> SearchSpace:
    from scipy.stats import uniform

    return {"max_features": uniform(0.1, 0.8), "min_samples_leaf": [1, 2, 3, 5, 10, 20]}


DESCRIPTION = Description(
    libraries=("scikit-learn",),
    imports=("sklearn.ensemble",),
    form="tree",
    too_costly=too_costly,
    search_space=search_space,
)


class Adapter(Model):
    trees: FlatTrees
    scale: TargetScale

    def check_settings(self) -> None:
        def fit(settings: Settings, rows: Matrix, labels: np.ndarray) -> None:
            Adapter(self.task, settings, seed=self.seed).fit(rows, labels)

        rehearse(NAME, self.task, self.settings, fit)

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        given = dict(self.settings)
        defaults: dict[str, Any] = {
            "n_estimators": round(by_size(len(labels), TREES)),
            "max_features": 0.33,
            "min_samples_leaf": 2,
            "random_state": self.seed,
        }
        self.scale = TargetScale.of(self.task, labels)
        target = self.task.as_outputs(self.scale.standardise(labels)).squeeze()
        forest = ExtraTreesRegressor(**defaults | given).fit(np.nan_to_num(rows.values), target)
        self.trees = FlatTrees.of([tree.tree_ for tree in forest.estimators_])

    def predict(self, rows: Matrix) -> np.ndarray:
        if isinstance(self.task, Regression):
            margins = self.trees.predict(
                np.nan_to_num(rows.values), median=self.task.loss == "absolute"
            )
            return self.task.inverse_link(self.scale.restore(margins))
        return self.trees.predict(np.nan_to_num(rows.values), median=False)

    def save(self) -> Files:
        return {TREES_FILE: self.trees.to_bytes(), SCALE_FILE: msgspec.json.encode(self.scale)}

    def load(self, files: Files) -> None:
        self.trees = FlatTrees.from_bytes(files[TREES_FILE])
        self.scale = msgspec.json.decode(files[SCALE_FILE], type=TargetScale)
