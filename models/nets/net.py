"""What the net adapters share: defaults, members, padding and the saved file."""

from abc import abstractmethod
from typing import ClassVar

import msgspec
import numpy as np

from foldboard.features.folds import Holdout
from foldboard.features.matrix import Matrix
from foldboard.features.task import Binary
from foldboard.models.bagging import LARGE_ROWS, SMALL_ROWS, by_size, member_splits
from foldboard.models.contract import Files, Model, SearchSpace, TableSize
from foldboard.models.nets.fitted import FILE, FittedNet, Input
from foldboard.models.nets.layers import Nodes
from foldboard.models.nets.padding import input_matrix, padded_height, padded_input
from foldboard.models.nets.settings import PATIENCE, Plan, with_settings
from foldboard.models.scaling import TargetScale

LIBRARIES = ("keras", "tensorflow")
IMPORTS = ("foldboard.models.nets.trainer",)

# By the table's rows. The fewer the rows, the more that nets differ from seed to seed.
MOST_MEMBERS = {3000: 10, 24_000: 3}
TRIAL_MEMBERS = 3
BAGGED_ROWS = 150_000  # at most, members times rows

# The defaults that both nets share, by the table's rows.
# Batches are rounded to a power of two. From 8,000 rows, smaller ones were no more accurate.
BATCHES = {2000: 64, 8000: 256, 12_800: 256, 51_200: 1024}
AVERAGING = {30_000: 0.6, 100_000: 0}  # a large table's few epochs are too far apart to average
# A few rows of numbers or of several classes take more passes to fit than a yes or no does.
LONGER_UNLESS_BINARY = {1000: 3, 4000: 1}
BETA_2 = 0.99  # forgets faster than Adam's usual 0.999, as the basis keeps turning
REFRESH = 48  # steps; a refresh costs as much as several


def search_space(size: TableSize) -> SearchSpace:
    """Only settings that the training program takes as arguments, so no trial compiles anew."""
    from scipy.stats import loguniform

    return {
        "rate": loguniform(0.002, 0.03),
        "decay": loguniform(0.01, 2),
        "longer": [0.5, 1, 2, 3],
    }


class Net(Model):
    name: ClassVar[str]
    published: ClassVar[Plan]
    # The defaults, by the table's rows.
    epochs: ClassVar[dict[int, float]]
    rates: ClassVar[dict[int, float]]
    decays: ClassVar[dict[int, float]]

    fitted: FittedNet

    @abstractmethod
    def design(
        self, plan: Plan, rows: Matrix, response: np.ndarray
    ) -> tuple[tuple[Input, ...], Nodes]:
        """What the net reads, and its layers."""

    def check_settings(self) -> None:
        self._plan(rows=1)

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        from foldboard.models.nets.trainer import Trainer

        plan = self._plan(len(labels))
        scale = TargetScale.of(self.task, labels)
        response = scale.standardise(labels)
        inputs, nodes = self.design(plan, rows, response)

        # XLA takes over a second to compile each shape, which only many steps repay.
        compiled = len(labels) > LARGE_ROWS or plan.published
        if compiled and not plan.published:
            inputs = tuple(map(padded_input, inputs))
        height = padded_height(len(labels)) if compiled else len(labels)
        matrices = [input_matrix(rows, each, height) for each in inputs]
        trainer = Trainer(nodes, self.task, plan, matrices, response, compiled=compiled)

        # Uncompiled, members that train together share the cost of calling each operation.
        splits, rng = self._splits(rows, labels, plan), np.random.default_rng(self.seed)
        groups = [[split] for split in splits] if compiled else [splits]
        trained = [trainer.train(group, rng) for group in groups]

        self.history = trained[0].history
        each_weight = zip(*(group.weights for group in trained), strict=True)
        weights = [np.concatenate(each).astype("<f4").tobytes() for each in each_weight]
        factors = [factor for group in trained for factor in group.inverse_temperatures]
        self.fitted = FittedNet(inputs, nodes, weights, factors, scale)

    def predict(self, rows: Matrix) -> np.ndarray:
        return self.fitted.predict(self.task, rows)

    def save(self) -> Files:
        return {FILE: msgspec.msgpack.encode(self.fitted)}

    def load(self, files: Files) -> None:
        self.fitted = msgspec.msgpack.decode(files[FILE], type=FittedNet)

    def _splits(self, rows: Matrix, labels: np.ndarray, plan: Plan) -> list[Holdout]:
        if plan.published:
            return [(np.arange(len(labels)), np.arange(0))]
        most = TRIAL_MEMBERS if self.trial else round(by_size(len(labels), MOST_MEMBERS))
        return member_splits(
            self.task, rows, labels, seed=self.seed, most_members=most, bagged_rows=BAGGED_ROWS
        )

    def _plan(self, rows: int) -> Plan:
        plan = self.published if self.settings.get("published") else self._default_plan(rows)
        return with_settings(plan, self.settings, self.name)

    def _default_plan(self, rows: int) -> Plan:
        binary = isinstance(self.task, Binary)
        longer = 1 if binary else by_size(rows, LONGER_UNLESS_BINARY)
        # On small binary tables plain Adam was as accurate as SOAP, in under half the time.
        plain = binary and rows < SMALL_ROWS
        return Plan(
            epochs=round(longer * by_size(rows, self.epochs)),
            patience=round(longer * PATIENCE),
            batch=2 ** round(by_size(rows, {n: np.log2(size) for n, size in BATCHES.items()})),
            rate=by_size(rows, self.rates),
            decay=by_size(rows, self.decays),
            averaging=by_size(rows, AVERAGING),
            beta_2=BETA_2,
            refresh=0 if plain else REFRESH,
        )
