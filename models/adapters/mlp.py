"""The 9th-place write-up's multilayer perceptron."""

from typing import ClassVar

import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.models.contract import Description
from foldboard.models.nets.fitted import Input
from foldboard.models.nets.layers import Activation, Builder, Dense, Nodes, PReLU
from foldboard.models.nets.net import IMPORTS, LIBRARIES, Net, search_space
from foldboard.models.nets.settings import Plan

DESCRIPTION = Description(
    libraries=LIBRARIES,
    imports=IMPORTS,
    form="dense",
    is_default_student=True,
    search_space=search_space,
)

PUBLISHED_L2 = 40e-6
PUBLISHED_SEED = 42  # the write-up starts every hidden layer from it, whatever the run's seed


class Adapter(Net):
    name = "mlp"
    published = Plan(
        published=True, epochs=150, batch=2048, rate=0.01, end_rate=0.00005, schedule="cosine"
    )
    # Tuned on the stand-in and public tables.
    rates: ClassVar = {2000: 0.005, 3000: 0.0075, 60_000: 0.0075, 150_000: 0.01}
    decays: ClassVar = {30_000: 0.3, 150_000: 0.6, 700_000: 0.15}
    # Nine epochs come within 0.0001 of sixteen's AUC. At the competition's size, it takes sixteen
    # to match the published recipe. Beyond it, the number of rows seen stays the same.
    epochs: ClassVar = {
        60_000: 16,
        150_000: 9,
        350_000: 9,
        700_000: 16,
        1_400_000: 8,
        2_800_000: 4,
        5_000_000: 2,
    }

    def design(
        self, plan: Plan, rows: Matrix, response: np.ndarray
    ) -> tuple[tuple[Input, ...], Nodes]:
        net = Builder(inputs=1)
        l2, seed = (PUBLISHED_L2, PUBLISHED_SEED) if plan.published else (0, None)

        def hidden(x: int, units: int, activation: Activation) -> int:
            return net.add(Dense(plan.units(units), activation, l2, seed), x)

        x = hidden(0, 64, "silu")
        x = net.add(PReLU(), hidden(x, 128, "linear"))
        x = hidden(x, 64, "relu")
        for units in (*[64] * plan.depth, 32, 16):
            x = hidden(x, units, "silu")
        net.add(Dense(self.task.outputs), x)
        return (Input(len(rows.names)),), net.nodes
