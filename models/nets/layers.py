"""The Keras layers that the nets share."""

from typing import Any

import keras

keras.config.set_floatx("float32")  # whatever the user's keras.json says
keras.config.set_dtype_policy("float32")

TEMPERATURE = "temperature"  # the name of a net's last layer, a factor on its margins


def dense(units: float, activation: str | None, seed: int, l2: float = 0, **extra: Any) -> Any:
    return keras.layers.Dense(
        max(1, round(units)),
        activation,
        kernel_initializer=keras.initializers.GlorotUniform(seed),
        kernel_regularizer=keras.regularizers.L2(l2) if l2 else None,
        **extra,
    )


def finished(inputs: Any, margins: Any) -> keras.Model:
    return keras.Model(inputs, keras.layers.Rescaling(1.0, name=TEMPERATURE)(margins))
