"""What the net adapters share: defaults, padding, members and files."""

import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.features.task import Task
from foldboard.models.bagging import by_size, member_splits
from foldboard.models.contract import Files, Model, SearchSpace, TableSize
from foldboard.models.nets.settings import Plan, with_settings
from foldboard.models.scaling import TargetScale

LIBRARIES = ("keras", "tensorflow")
IMPORTS = ("foldboard.models.nets.trainer",)
PREDICTION_ROWS = 16_384
MOST_MEMBERS = 10  # nets differ more from seed to seed than trees, and cost less
TRIAL_MEMBERS = 3
BAGGED_ROWS = 150_000  # at most, members times rows


@dataclass(frozen=True, kw_only=True)
class Shape:
    """Everything but the seed that decides a net's layers."""

    inputs: tuple[int, ...]  # how many features each branch reads
    published: bool
    outputs: int = 1
    width: float = 1  # multiplies every hidden layer
    depth: int = 0  # extra hidden layers
    large: bool = False  # whether the table has rows enough for more flexible layers
    blocks: tuple[int, ...] = ()  # how many blocks each branch has
    # [inputs] a block, 1 where it reads. These are weights, so one compiled program serves all.
    masks: tuple[np.ndarray, ...] = field(default=(), compare=False)


def search_space(size: TableSize) -> SearchSpace:
    """Only settings that a compiled program takes as arguments."""
    from scipy.stats import loguniform

    return {
        "rate": loguniform(0.002, 0.03),
        "decay": loguniform(0.01, 2),
        "longer": [0.5, 1, 2, 3],
    }


class Net(Model):
    name: ClassVar[str]
    published: ClassVar[Plan]
    # The default training, by the table's rows.
    epochs: ClassVar[dict[int, float]]
    rates: ClassVar[dict[int, float]]
    decays: ClassVar[dict[int, float]]

    @staticmethod
    @abstractmethod
    def build(shape: Shape, seed: int) -> Any:
        """A Keras model from [rows, sum(shape.inputs)] to margins, the prediction's first."""

    def branches(self, rows: Matrix) -> list[np.ndarray]:
        return [np.arange(rows.values.shape[1])]

    def fitted_shape(self, shape: Shape, rows: Matrix, labels: np.ndarray) -> Shape:
        return shape

    def check_settings(self) -> None:
        self._plan(rows=1)

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        import tensorflow as tf

        plan = self._plan(len(labels))
        shape = Shape(
            inputs=self._widths(rows),
            published=plan.published,
            outputs=self.task.outputs,
            width=plan.width,
            depth=plan.depth,
        )
        self.scale = TargetScale.of(self.task, labels)
        response = self.scale.standardise(labels)
        shape = self.fitted_shape(shape, rows, response)
        # Rounding up lets folds and students share one compiled program. The added rows are
        # never touched, so they take no memory.
        x = self._arrange(rows, max(4096, _round_up(len(labels), bits=1)))
        y = np.resize(response.astype(np.float32), len(x))
        data = tf.experimental.dlpack.from_dlpack(x.__dlpack__()), tf.constant(y)  # x is not copied
        trainer = _trainer(type(self), shape, self.task)
        rng = np.random.default_rng(self.seed)
        self.members = []
        for fit, stop in self._splits(rows, labels, plan):
            net = self.build(shape, int(rng.integers(2**31 - 1000)))
            held_out = (tf.gather(data[0], stop), response[stop]) if len(stop) else None
            history = trainer.train(net, data, _shuffles(fit, rng), plan, held_out)
            self.history = self.history or history
            self.members.append(net)

    def predict(self, rows: Matrix) -> np.ndarray:
        margins = (self.scale.restore(self._margins(member, rows)) for member in self.members)
        return self.task.average(np.array([self.task.inverse_link(each) for each in margins]))

    def save(self) -> Files:
        with tempfile.TemporaryDirectory() as folder:
            for i, member in enumerate(self.members):
                member.save(Path(folder, f"member-{i}.keras"))
            files = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
        return files | {"scale.json": msgspec.json.encode(self.scale)}

    def load(self, files: Files) -> None:
        from foldboard.models.nets.layers import keras

        self.scale = msgspec.json.decode(files.get("scale.json", b"{}"), type=TargetScale)
        self.members = []
        with tempfile.TemporaryDirectory() as folder:
            for name in sorted(name for name in files if name.endswith(".keras")):
                Path(folder, name).write_bytes(files[name])
                self.members.append(keras.saving.load_model(Path(folder, name), compile=False))

    def _margins(self, member: Any, rows: Matrix) -> np.ndarray:
        starts = range(0, len(rows.values), PREDICTION_ROWS)
        blocks = (replace(rows, values=rows.values[i : i + PREDICTION_ROWS]) for i in starts)
        heads = np.concatenate([member(self._arrange(b, len(b.values))).numpy() for b in blocks])
        return heads[:, : self.task.outputs]

    def _splits(
        self, rows: Matrix, labels: np.ndarray, plan: Plan
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        if plan.published:
            return [(np.arange(len(labels)), np.arange(0))]
        most = TRIAL_MEMBERS if self.trial else MOST_MEMBERS
        return member_splits(
            self.task, rows, labels, seed=self.seed, most_members=most, bagged_rows=BAGGED_ROWS
        )

    def _plan(self, rows: int) -> Plan:
        batch = int(np.clip(2 ** round(np.log2(rows / 100)), 64 if rows < 2500 else 128, 1024))
        default = Plan(
            epochs=round(by_size(rows, self.epochs)),
            batch=batch,
            rate=by_size(rows, self.rates),
            decay=by_size(rows, self.decays),
            averaging=by_size(rows, {30_000: 0.6, 100_000: 0}),
            beta_2=0.99,
            refresh=48,
        )
        plan = self.published if self.settings.get("published") else default
        return with_settings(plan, self.settings, self.name)

    def _widths(self, rows: Matrix) -> tuple[int, ...]:
        widths = [len(branch) for branch in self.branches(rows)]
        if self.settings.get("published"):
            return tuple(widths)
        return (max(16, _round_up(max(widths), bits=2)),) * len(widths)

    def _arrange(self, rows: Matrix, height: int) -> np.ndarray:
        """The branches' features side by side, padded with zeros."""
        widths = self._widths(rows)
        places = list(zip(np.cumsum([0, *widths]), self.branches(rows), strict=False))
        x = _aligned_zeros(height, sum(widths))
        for start in range(0, len(rows.values), 4096):
            block = rows.values[start : start + 4096]
            for left, branch in places:
                x[start : start + len(block), left : left + len(branch)] = block[:, branch]
        return x


@lru_cache(maxsize=8)
def _trainer(adapter: type[Net], shape: Shape, task: Task) -> Any:
    from foldboard.models.nets.trainer import Trainer

    return Trainer(adapter.build(shape, 0), task)


def _shuffles(rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield rng.permutation(rows)


def _aligned_zeros(height: int, width: int) -> np.ndarray:
    """TensorFlow can share an array only if it starts on a 64-byte boundary."""
    buffer = np.zeros(height * width + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + height * width].reshape(height, width)


def _round_up(size: int, *, bits: int) -> int:
    """Up to the next number with only `bits` leading binary digits."""
    unit = 1 << max(0, size.bit_length() - bits)
    return -(-size // unit) * unit
