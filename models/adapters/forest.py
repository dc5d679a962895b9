"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), which err unlike boosted ones."""

from typing import Any

import msgspec
import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.features.task import Regression
from foldboard.models.bagging import TOO_SLOW, by_size
from foldboard.models.contract import Description, Files, Model, SearchSpace, Settings, TableSize
from foldboard.models.flat_trees import FlatTrees
from foldboard.models.library_settings import BY_POSITION, NO_EFFECT
from foldboard.models.scaling import TargetScale
from foldboard.models.settings import by_main_name, rehearse, require_class_weight, require_whole

NAME = "forest"
TREES_FILE, SCALES_FILE = "trees.npz", "scales.json"

MOST_ROWS, MOST_CELLS = 70_000, 2_500_000  # of a table on which it joins `all`
TREES = {1000: 250, 30_000: 60}  # by training rows
LEAF_ROWS = 2
COLUMN_SHARE, FEWEST_COLUMNS = 0.33, 4  # that a split chooses from
# A number carries finer trees, as far as the table's size lets them stay small and quick.
NUMBER_COLUMNS = 8
NUMBER_LEAF_ROWS = {10_000: 1, 30_000: 2}  # by training rows
QUANTILES = 17
MISSING_RANK = -2  # a gap below the ranks, for a random threshold to fall in
REFUSED = {
    "monotonic_cst": BY_POSITION,
    "warm_start": "every fit starts afresh",
    "oob_score": NO_EFFECT,
}


def too_costly(size: TableSize) -> str | None:
    return TOO_SLOW if size.rows > MOST_ROWS or size.rows * size.columns > MOST_CELLS else None


def search_space(_: TableSize) -> SearchSpace:
    from scipy.stats import uniform

    return {"max_features": uniform(0.05, 0.85), "min_samples_leaf": [1, 2, 3, 5, 10, 20]}


DESCRIPTION = Description(
    libraries=("scikit-learn",),
    imports=("sklearn.ensemble",),
    form="tree",
    too_costly=too_costly,
    search_space=search_space,
)


class Scales(msgspec.Struct, frozen=True):
    """How the target and the features are scaled for the trees."""

    target: TargetScale
    quantiles: list[list[float]]  # the distinct ones of each feature

    def ranks(self, values: np.ndarray) -> np.ndarray:
        """Each value's place among the quantiles: random thresholds are wasted on a long tail."""
        ranks = np.empty(values.shape, np.float32)
        for i, quantiles in enumerate(self.quantiles):
            ranks[:, i] = np.interp(values[:, i], quantiles, np.arange(len(quantiles)))
        ranks[np.isnan(values)] = MISSING_RANK
        return ranks


class Adapter(Model):
    trees: FlatTrees
    scales: Scales

    def check_settings(self) -> None:
        def fit(settings: Settings, rows: Matrix, labels: np.ndarray) -> None:
            Adapter(self.task, {"n_estimators": 2, **settings}, seed=self.seed).fit(rows, labels)

        rehearse(NAME, self.task, self.settings, fit)

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        self.scales = Scales(TargetScale.of(self.task, labels), _quantiles(rows.values))
        forest = self._estimator(*rows.values.shape)
        ranks, target = self.scales.ranks(rows.values), self.scales.target.standardise(labels)
        forest.fit(ranks, target)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        values = np.concatenate([tree.value[:, 0] for tree in trees])
        if not isinstance(self.task, Regression):
            values = _probabilities(values, forest.classes_, self.task.classes, len(trees))
        elif self.task.loss == "absolute":
            values = _one_label_a_leaf(trees, ranks, target, self.seed)
        self.trees = FlatTrees.of(trees, values[:, -self.task.outputs :])

    def predict(self, rows: Matrix) -> np.ndarray:
        ranks = self.scales.ranks(rows.values)
        if isinstance(self.task, Regression):
            margins = self.trees.predict(ranks, median=self.task.loss == "absolute")
            return self.task.inverse_link(self.scales.target.restore(margins))
        # Through the link and back, so that shares stored in float32 sum to one.
        return self.task.inverse_link(self.task.link(self.trees.predict(ranks)))

    def save(self) -> Files:
        return {TREES_FILE: self.trees.to_bytes(), SCALES_FILE: msgspec.json.encode(self.scales)}

    def load(self, files: Files) -> None:
        self.trees = FlatTrees.from_bytes(files[TREES_FILE])
        self.scales = msgspec.json.decode(files[SCALES_FILE], type=Scales)

    def _estimator(self, rows: int, features: int) -> Any:
        """scikit-learn's forest, with our defaults under the user's settings."""
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        forest = ExtraTreesClassifier() if self.task.has_classes else ExtraTreesRegressor()
        names = {name: name for name in forest.get_params()} | {"seed": "random_state"}
        given = by_main_name(NAME, self.settings, names, REFUSED)
        require_class_weight(NAME, self.task, given.get("class_weight"))
        seed = given.pop("random_state", None) or 0
        require_whole(NAME, "random_state", seed, least=0)
        if self.task.has_classes:
            fewest_columns, leaf_rows = FEWEST_COLUMNS, LEAF_ROWS
        else:
            fewest_columns, leaf_rows = NUMBER_COLUMNS, round(by_size(rows, NUMBER_LEAF_ROWS))
        defaults = {
            "n_estimators": round(by_size(rows, TREES)),
            "max_features": min(features, max(fewest_columns, round(COLUMN_SHARE * features))),
            "min_samples_leaf": leaf_rows,
            "bootstrap": "max_samples" in given,
            "random_state": self.seed + seed,
        }
        return forest.set_params(**defaults | given)


def _quantiles(values: np.ndarray) -> list[list[float]]:
    """Each feature's distinct quantiles, from its least value to its greatest."""
    found = []
    for column in values.T:
        known = column[np.isfinite(column)]
        shares = np.linspace(0, 1, QUANTILES)
        found.append(np.unique(np.quantile(known, shares)).tolist() if len(known) else [0.0])
    return found


def _probabilities(shares: np.ndarray, seen: np.ndarray, classes: int, trees: int) -> np.ndarray:
    """[nodes, classes], as if one more tree had voted for all classes alike, so none is 0."""
    complete = np.zeros((len(shares), classes))
    complete[:, seen] = shares
    return (complete * trees + 1 / classes) / (trees + 1)


def _one_label_a_leaf(
    trees: list[Any], ranks: np.ndarray, target: np.ndarray, seed: int
) -> np.ndarray:
    """[nodes, 1]: the label of one of each leaf's rows, drawn at random.

    The median of these over the trees is a quantile regression forest's (Meinshausen 2006).
    """
    rng, drawn = np.random.default_rng(seed), []
    for tree in trees:
        order, values = rng.permutation(len(target)), np.zeros(tree.node_count)
        values[tree.apply(ranks)[order]] = target[order]
        drawn.append(values)
    return np.concatenate(drawn)[:, None]
