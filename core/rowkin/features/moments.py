"""The weighted moments and extremes of columns, which can be found batch by batch and added up."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from rowkin.kernels.arrays import Floats
from rowkin.kernels.compilation import kernel


@dataclass(frozen=True, eq=False)
class Moments:
    """Each field is (columns,), and leaves out gaps and rows of weight 0."""

    weights: Floats
    """The total weight of the rows that have a value."""
    means: Floats
    squares: Floats
    """The weighted sum of squared deviations from the mean."""
    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, columns: Iterable[Floats], weights: Floats) -> "Moments":
        """Each of `columns` is (rows,) with NaN for gaps, and `weights` is (rows,)."""
        by_column = [_moments(_read_only(column), weights) for column in columns]
        by_field = np.reshape(by_column, (-1, len(fields(cls)))).T
        return cls(*by_field)

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together."""
        weights = self.weights + other.weights
        other_share = other.weights / np.maximum(weights, np.finfo(float).tiny)
        shift = other.means - self.means
        return Moments(
            weights=weights,
            means=self.means + shift * other_share,
            squares=self.squares + other.squares + shift**2 * self.weights * other_share,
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
    mean = total / weight if weight else 0.0
    squares = 0.0
    for i in range(len(values)):
        if weights[i] > 0 and not np.isnan(values[i]):
            squares += weights[i] * (values[i] - mean) ** 2
    return np.array([weight, mean, squares, low, high])
