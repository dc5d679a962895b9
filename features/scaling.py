"""Turn a number into model inputs: as it is for trees, scaled and piecewise-linear for nets.

The piecewise-linear encoding is that of Gorishniy, Rubachev and Babenko (arXiv 2203.05556).
"""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from foldboard.features.matrix import BOTH

QUANTILE_ROWS = 20_000  # enough for quantiles
NORMAL_IQR = 1.35  # a normal distribution's interquartile range, in standard deviations
LINEAR_RANGE = 3  # in standard deviations; beyond it, a scaled value grows logarithmically
LARGEST_SCALED = 9
EDGE_QUANTILE = 0.005  # the outer bins end here, so that one wild value cannot stretch them
LARGE_OFFSET = 100  # a column this many ranges from zero would lose digits in float32


class NumberEncoding(msgspec.Struct, frozen=True, dict=True, omit_defaults=True):
    """One number's statistics on the training rows."""

    feature: str
    dtype: str  # the training rows'; it sets the precision, so that a batch's own dtype does not
    centre: float = 0.0
    scale: float | None = None  # None: only centred, and a blank stays NaN
    bounded: bool = False
    flags_missing: bool = False
    bin_edges: list[float] = []
    branch: int = BOTH

    @classmethod
    def unscaled(cls, feature: str, values: np.ndarray) -> Self:
        """As it is, but for an offset that would use up float32's few digits."""
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        offset = low if abs(low) > LARGE_OFFSET * (high - low) else 0.0
        return cls(feature, values.dtype.name, offset)

    @classmethod
    def standard(cls, feature: str, values: np.ndarray) -> Self:
        """Scaled by the mean and the standard deviation."""
        known = values[~np.isnan(values)].astype(np.float64)
        centre, scale = float(known.mean()), float(known.std()) or 1.0
        return cls(
            feature, values.dtype.name, centre, scale, flags_missing=len(known) < len(values)
        )

    @classmethod
    def robust(cls, feature: str, values: np.ndarray, bins: int = 0, shrinkage: float = 1) -> Self:
        """Scaled by the quartiles, so that a wild value cannot squash the others."""
        missing = np.isnan(values)
        known = values[~missing] if missing.any() else values
        sample = known[:: 1 + len(known) // QUANTILE_ROWS].astype(np.float64)
        low, centre, high = np.quantile(sample, [0.25, 0.5, 0.75])
        if low < high:
            off_centre, scale = sample[sample != centre], (high - low) / NORMAL_IQR
        else:  # mostly one value: describe the others
            off_centre = known[known != centre].astype(np.float64)
            scale = np.median(np.abs(off_centre - centre)) / 2 if len(off_centre) else 1
        return cls(
            feature,
            values.dtype.name,
            float(centre),
            float(scale) * shrinkage,
            bounded=True,
            flags_missing=len(known) < len(values),
            bin_edges=_bin_edges(off_centre, centre, bins),
        )

    @property
    def inputs(self) -> list[tuple[str, int]]:
        """Each input's name, and its number of codes, which is none."""
        suffixes = ["", *[" is missing"] * self.flags_missing]
        suffixes += [f" bin {i}" for i in range(1, len(self.bin_edges))]
        return [(self.feature + suffix, 0) for suffix in suffixes]

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, [inputs, rows]."""
        if self.scale is None:
            out[0] = values.astype(self._precision) - self.centre if self.centre else values
            return
        out[0] = self.scaled(values)
        if self.flags_missing:
            out[1] = np.isnan(values)
        if self.bin_edges:
            out[1 + self.flags_missing :] = self._piecewise_linear(values)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """[rows]: centred and scaled, with 0 for a blank."""
        scaled = np.subtract(values, self.centre, dtype=self._scaling_precision)
        scaled /= self.scale
        if np.count_nonzero(np.abs(scaled) <= LINEAR_RANGE) == len(scaled):
            return scaled  # nothing is blank or far out
        scaled[np.isnan(scaled)] = 0
        if self.bounded:
            far = (np.abs(scaled) > LINEAR_RANGE).nonzero()[0]
            size = LINEAR_RANGE + np.log(np.abs(scaled[far]) - (LINEAR_RANGE - 1))
            scaled[far] = np.copysign(np.minimum(size, LARGEST_SCALED), scaled[far])
        return scaled

    def _piecewise_linear(self, values: np.ndarray) -> np.ndarray:
        """[bins, rows]: how far through each bin a value is, less how far the centre is."""
        starts, widths, at_centre = self._bins
        values = values.astype(self._precision)
        values[np.isnan(values)] = self.centre
        shares = values - starts
        shares /= widths
        shares.clip(0, 1, out=shares)
        shares -= at_centre
        return shares

    @cached_property
    def _bins(self) -> tuple[np.ndarray, ...]:
        edges = np.array(self.bin_edges)[:, None]
        parts = edges[:-1], edges[1:] - edges[:-1], edges[1:] <= self.centre
        return tuple(part.astype(self._precision) for part in parts)

    @cached_property
    def _precision(self) -> np.dtype:
        return np.result_type(self.dtype, 1.0)

    @cached_property
    def _scaling_precision(self) -> np.dtype:
        return np.result_type(self.dtype, np.float32)


def _bin_edges(off_centre: np.ndarray, centre: float, bins: int) -> list[float]:
    """Quantiles and the centre; none where they would make a single bin."""
    if bins < 2 or not len(off_centre):
        return []
    shares = np.linspace(EDGE_QUANTILE, 1 - EDGE_QUANTILE, bins + 1)
    edges = np.unique([centre, *np.quantile(off_centre, shares, method="nearest")])
    return edges.tolist() if len(edges) > 2 else []
