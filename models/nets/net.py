"""What the net adapters share: settings, padding, members and files."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from foldboard.features.matrix import Matrix
from foldboard.models.bagging import Bagged, by_size
from foldboard.models.nets.trainer import COOLING, Trainer, Training

PREDICTION_ROWS = 16_384


@dataclass(frozen=True, kw_only=True)
class Shape:
    """Everything but the seed that decides a net's layers."""

    inputs: tuple[int, ...]  # how many features each branch reads
    published: bool
    width: float = 1  # multiplies every hidden layer
    depth: int = 0  # extra hidden layers
    large: bool = False  # whether the table has rows enough for more flexible layers
    blocks: tuple[int, ...] = ()  # how many blocks each branch has
    # [inputs] a block, 1 where it reads. These are weights, so one compiled program serves all.
    masks: tuple[np.ndarray, ...] = field(default=(), compare=False)


class Net(Bagged[keras.Model]):
    suffix = ".keras"
    most_members = 10  # nets differ more from seed to seed than trees, and cost less
    bagged_rows = 150_000
    published: Training
    # The default preset's training, by the table's rows.
    epochs: ClassVar[dict[int, float]]
    rates: ClassVar[dict[int, float]]
    decays: ClassVar[dict[int, float]]

    @staticmethod
    @abstractmethod
    def build(shape: Shape, seed: int) -> keras.Model:
        """[rows, sum(shape.inputs)] to logits, the prediction's first."""

    def branches(self, rows: Matrix) -> list[np.ndarray]:
        return [np.arange(rows.values.shape[1])]

    def fitted_shape(self, shape: Shape, rows: Matrix, labels: np.ndarray) -> Shape:
        return shape

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        plan, shape = self._configure(rows)
        shape = self.fitted_shape(shape, rows, labels)
        # Rounding up lets folds and students share one compiled program. The added rows are
        # never touched, so they take no memory.
        x = self._arrange(rows, max(4096, _round_up(len(labels), bits=1)))
        y = np.resize(labels.astype(np.float32), len(x))
        data = tf.experimental.dlpack.from_dlpack(x.__dlpack__()), tf.constant(y)  # x is not copied
        trainer = _trainer(type(self), shape)
        everything = [(np.arange(len(labels)), np.arange(0))]
        rng = np.random.default_rng(self.seed)
        self.members = []
        for fit, stop in everything if shape.published else self.splits(rows, labels):
            net = self.build(shape, int(rng.integers(2**31 - 1000)))
            held_out = (tf.gather(data[0], stop), y[stop]) if len(stop) else None
            history = trainer.train(net, data, _shuffles(fit, rng), plan, held_out)
            self.history = self.history or history
            self.members.append(net)

    def logits(self, member: keras.Model, rows: Matrix) -> np.ndarray:
        starts = range(0, len(rows.values), PREDICTION_ROWS)
        blocks = (replace(rows, values=rows.values[i : i + PREDICTION_ROWS]) for i in starts)
        return np.concatenate(
            [member(self._arrange(b, len(b.values))).numpy()[:, 0] for b in blocks]
        )

    def write(self, member: keras.Model, file: Path) -> None:
        member.save(file)

    def read(self, file: Path) -> keras.Model:
        return keras.saving.load_model(file, compile=False)

    def default_training(self, rows: int) -> Training:
        batch = int(np.clip(2 ** round(np.log2(rows / 100)), 64 if rows < 2500 else 128, 1024))
        return Training(
            epochs=round(by_size(rows, self.epochs)),
            batch=batch,
            rate=by_size(rows, self.rates),
            decay=by_size(rows, self.decays),
            averaging=by_size(rows, {30_000: 0.6, 100_000: 0}),
            beta_2=0.99,
            refresh=48,
        )

    def _configure(self, rows: Matrix) -> tuple[Training, Shape]:
        published = self.preset == "writeup"
        plan = self.published if published else self.default_training(len(rows.values))
        settings = dict(self.settings)
        plan = replace(plan, epochs=max(1, round(plan.epochs * settings.pop("longer", 1))))
        layers = {key: settings.pop(key) for key in ("width", "depth") if key in settings}
        if unknown := set(settings) - {known.name for known in fields(Training)}:
            raise ValueError(f"unknown setting {', '.join(sorted(unknown))}")
        return replace(plan, **settings), Shape(
            inputs=self._widths(rows), published=published, **layers
        )

    def _widths(self, rows: Matrix) -> tuple[int, ...]:
        widths = [len(branch) for branch in self.branches(rows)]
        if self.preset == "writeup":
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


def dense(units: float, activation: str | None, seed: int, l2: float = 0, **extra: Any) -> Any:
    return keras.layers.Dense(
        max(1, round(units)),
        activation,
        kernel_initializer=keras.initializers.GlorotUniform(seed),
        kernel_regularizer=keras.regularizers.L2(l2) if l2 else None,
        **extra,
    )


def finished(inputs: Any, logit: Any) -> keras.Model:
    return keras.Model(inputs, keras.layers.Rescaling(1.0, name=COOLING)(logit))


@lru_cache(maxsize=8)
def _trainer(adapter: type[Net], shape: Shape) -> Trainer:
    return Trainer(adapter.build(shape, 0))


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
