"""TensorFlow and Keras, imported for training in a worker."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Keras loads these if it can, to draw images and read sound. They are a quarter of its import.
UNUSED_BY_KERAS = ("matplotlib", "scipy.signal")


@contextmanager
def _hidden(modules: tuple[str, ...]) -> Iterator[None]:
    """Make those of the modules that are not loaded yet fail to import, for a while."""
    absent = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


with _hidden(UNUSED_BY_KERAS):
    import keras
    import tensorflow as tf

tf.config.set_visible_devices([], "GPU")  # each worker would claim all of its memory

__all__ = ["keras", "tf"]
