"""A date's parts: days since 2000, month, day, weekday and hour."""

import numpy as np

from foldboard.features.encoders.base import Encoder, Parts
from foldboard.features.rows import Values

ORIGIN = np.datetime64("2000-01-01")
ORIGIN_WEEKDAY = 5  # a Saturday; Monday is 0
MONTH, DAY, HOUR = np.timedelta64(1, "M"), np.timedelta64(1, "D"), np.timedelta64(1, "h")


class DateEncoder(Encoder, frozen=True, tag="date"):
    def transform(self, values: Values) -> Parts:
        moments = np.asarray(values)
        years, months, days = (moments.astype(f"datetime64[{unit}]") for unit in "YMD")
        # Dividing one duration by another gives floats, and NaN for a blank.
        return {
            " › days": (moments - ORIGIN) / DAY,
            " › month": (months - years) / MONTH + 1,
            " › day": (days - months) / DAY + 1,
            " › weekday": ((days - ORIGIN) / DAY + ORIGIN_WEEKDAY) % 7,
            " › hour": np.floor((moments - days) / HOUR),
        }
