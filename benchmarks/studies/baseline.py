"""The speed baseline: one fold of the write-up's recipe as it was published.

Stock `model.fit`, all cores, validating each epoch. It shares no training code with foldboard.
Usage: `python -m benchmarks.studies.baseline TRAIN.csv [EPOCHS]`; prints JSON.
"""

import json
import sys
import time

import keras
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from foldboard.features.writeup import writeup_columns


def published_net() -> keras.Model:
    layers: list[keras.layers.Layer] = []
    for units, activation in ((64, "silu"), (128, None), (64, "relu"), (32, "silu"), (16, "silu")):
        start, penalty = keras.initializers.GlorotUniform(42), keras.regularizers.L2(40e-6)
        layers.append(
            keras.layers.Dense(
                units, activation, kernel_initializer=start, kernel_regularizer=penalty
            )
        )
        layers += [] if activation else [keras.layers.PReLU()]
    return keras.Sequential([keras.Input((44,)), *layers, keras.layers.Dense(1, "sigmoid")])


def main(file: str, epochs: int = 150) -> None:
    table = pd.read_csv(file, engine="pyarrow")
    x = np.array([column.values for column in writeup_columns(table)], np.float32).T
    y = table["target"].to_numpy()
    scored = len(y) // 5  # the first of five unshuffled folds

    start = time.perf_counter()
    x = (x - x[scored:].mean(axis=0, dtype=float)) / x[scored:].std(axis=0, dtype=float)
    x = np.ascontiguousarray(x, np.float32)
    keras.utils.set_random_seed(0)
    net = published_net()
    net.compile(keras.optimizers.Adam(0.01), "binary_crossentropy")
    rates = 0.00005 + (0.01 - 0.00005) * (1 + np.cos(np.linspace(0, np.pi, epochs))) / 2
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch: float(rates[epoch])),
        keras.callbacks.TerminateOnNaN(),
    ]
    validation = x[:scored], y[:scored]
    net.fit(
        x[scored:],
        y[scored:],
        2048,
        epochs,
        verbose=0,
        callbacks=callbacks,
        validation_data=validation,
    )
    predictions = net.predict(x[:scored], batch_size=scored, verbose=0)[:, 0]
    print(
        json.dumps(
            {
                "fold_seconds": time.perf_counter() - start,
                "auc": roc_auc_score(y[:scored], predictions),
            }
        )
    )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
