"""The 9th-place write-up's multilayer perceptron."""

from typing import Any, ClassVar

from foldboard.models.contract import Description
from foldboard.models.nets.net import IMPORTS, LIBRARIES, Net, Shape, search_space
from foldboard.models.nets.settings import Plan

DESCRIPTION = Description(
    libraries=LIBRARIES,
    imports=IMPORTS,
    form="dense",
    is_default_student=True,
    search_space=search_space,
)

LAYERS = [(64, "silu"), (128, "prelu"), (64, "relu"), (32, "silu"), (16, "silu")]


class Adapter(Net):
    name = "mlp"
    published = Plan(
        published=True, epochs=150, batch=2048, rate=0.01, end_rate=0.00005, schedule="cosine"
    )
    rates: ClassVar = {30_000: 0.005, 150_000: 0.01}
    decays: ClassVar = {30_000: 0.3, 150_000: 0.6, 700_000: 0.15}
    epochs: ClassVar = {700_000: 16, 5_000_000: 2}

    @staticmethod
    def build(shape: Shape, seed: int) -> Any:
        from foldboard.models.nets.layers import dense, finished, keras

        x = inputs = keras.Input(shape.inputs)
        layers = [*LAYERS[:3], *[(64, "silu")] * shape.depth, *LAYERS[3:]]
        for i, (units, activation) in enumerate(layers):
            # The write-up starts every hidden layer from seed 42, whatever the run's seed.
            start, l2 = (42, 40e-6) if shape.published else (seed + i + 1, 0)
            x = dense(
                units * shape.width, None if activation == "prelu" else activation, start, l2
            )(x)
            if activation == "prelu":
                x = keras.layers.PReLU()(x)
        return finished(inputs, dense(shape.outputs, None, seed)(x))
