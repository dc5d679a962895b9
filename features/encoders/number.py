"""A number is its own only part."""

import numpy as np

from foldboard.features.encoders.base import Encoder, Parts
from foldboard.features.rows import Values


class NumberEncoder(Encoder, frozen=True, tag="number"):
    def transform(self, values: Values) -> Parts:
        return {"": np.asarray(values)}
