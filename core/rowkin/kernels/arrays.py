"""The array types in signatures."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
"""It stands for single precision too, which a few large arrays have."""
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

LABEL = np.int16
"""The type of every array of cluster labels."""


def sum_by(groups: Ints, weights: Floats, count: int = 0) -> Floats:
    """The total of the (rows,) `weights` in each group. Groups are numbered from 0, and there are at least `count`."""
    return cast(Floats, np.bincount(groups, weights, count))


def shares_of(amounts: Floats) -> Floats:
    """Each column divided by its total, if it has one. Means times these cannot overflow, as means times sizes can."""
    totals = amounts.sum(axis=0)
    return amounts / np.where(totals > 0, totals, 1)


@dataclass(frozen=True)
class Sparse:
    """A long column that is NaN except at `rows`, where it has `values`. Slices of it are arrays."""

    length: int
    rows: Ints
    values: Floats

    def __getitem__(self, span: slice) -> Floats:
        start, stop, _ = span.indices(self.length)
        inside = (self.rows >= start) & (self.rows < stop)
        part = np.full(stop - start, np.nan, self.values.dtype)
        part[self.rows[inside] - start] = self.values[inside]
        return part
