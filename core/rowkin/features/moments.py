"""The weighted moments and extremes of columns, which can be found batch by batch and added up."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from rowkin.features.magnitudes import SMALLEST_SCALE
from rowkin.kernels.arrays import Floats
from rowkin.kernels.compilation import kernel


@dataclass(frozen=True, eq=False)
class Moments:
    """Each field is (columns,), and leaves out gaps and rows of weight 0."""

    weights: Floats
    """The total weight of the rows that have a value."""
    means: Floats
    deviations: Floats
    """The standard deviations. Their squares might overflow or vanish, so they are never formed."""
    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, columns: Iterable[Floats], weights: Floats) -> Moments:
        """Each of `columns` is (rows,) with NaN for gaps, and `weights` is (rows,)."""
        by_column = [_moments(_read_only(column), weights) for column in columns]
        by_field = np.reshape(by_column, (-1, len(fields(cls)))).T
        return cls(*by_field)

    @np.errstate(invalid="ignore", over="ignore")  # A column with an infinite cell is refused, by its extremes.
    def __add__(self, other: Moments) -> Moments:
        """The moments of both sets of rows together."""
        weights = self.weights + other.weights
        divisors = np.where(weights > 0, weights, 1)
        own_share = self.weights / divisors
        other_share = other.weights / divisors
        shift = other.means - self.means
        within = np.hypot(self.deviations * np.sqrt(own_share), other.deviations * np.sqrt(other_share))
        return Moments(
            weights=weights,
            means=self.means + shift * other_share,
            deviations=np.hypot(within, shift * np.sqrt(own_share * other_share)),
            lows=np.minimum(self.lows, other.lows),
            highs=np.maximum(self.highs, other.highs),
        )


def _read_only(values: Floats) -> Floats:
    """Arrow's arrays are read-only. Handing the kernel only such views keeps it to one compiled form."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


@kernel
def _moments(values: Floats, weights: Floats) -> Floats:
    """One column's entry in each field of `Moments`, in their order."""
    weight = 0.0
    total = 0.0
    low = np.inf
    high = -np.inf
    for i in range(len(values)):
        if weights[i] > 0 and not np.isnan(values[i]):
            weight += weights[i]
            total += weights[i] * values[i]
            low = min(low, values[i])
            high = max(high, values[i])
    if not low < high:
        return np.array([weight, low if weight else 0.0, 0.0, low, high])

    # The corrected two-pass algorithm (Chan, Golub and LeVeque 1983), in units of the range.
    rough_mean = min(max(total / weight, low), high) if np.isfinite(total) else low
    length = max(high - low, SMALLEST_SCALE)
    per_length = 1 / length
    offsets = 0.0
    squares = 0.0
    for i in range(len(values)):
        if weights[i] > 0 and not np.isnan(values[i]):
            offset = (values[i] - rough_mean) * per_length
            offsets += weights[i] * offset
            squares += weights[i] * offset**2
    correction = offsets / weight
    deviation = length * np.sqrt(max(squares / weight - correction**2, 0.0))
    return np.array([weight, rough_mean + length * correction, deviation, low, high])
