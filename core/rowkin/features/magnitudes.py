"""The limits that keep numbers of any size finite on their way through the kernels.

Kernels square the scaled numbers, weight them and add them up, and none looks out for an overflow. So no scale is so
fine that a fitted row lies more than `FARTHEST` of them from its centre, and a new row is taken to lie no farther.
"""

import math

import numpy as np

from rowkin.kernels.arrays import Floats

LARGEST_NUMBER = 1e305
"""In a column's own units. Sums and differences of a few such numbers are still finite."""
SMALLEST_SCALE = float(np.finfo(float).tiny)
"""The reciprocal of a smaller one may not be finite."""
FARTHEST = 1e100
NARROWEST = 1e-50
"""The least range that the widest of a table's unscaled numbers may have, for its squares not to vanish."""


def finest_scale(length: float) -> float:
    """The least scale for a column whose range has that length."""
    return max(length / FARTHEST, SMALLEST_SCALE)


def common_unit(lengths: Floats) -> float:
    """What unscaled numbers with ranges of these (numbers,) lengths are all divided by: 1, or else a power of ten."""
    widest = float(lengths.max(initial=0))
    if widest > FARTHEST:
        return 10.0 ** math.ceil(math.log10(widest / FARTHEST))
    if 0 < widest < NARROWEST:
        return 10.0 ** math.floor(math.log10(widest / NARROWEST))
    return 1.0


def standardised(values: Floats) -> Floats:
    """The (rows,) values, which differ and have no gaps, with a mean of 0 and a deviation of 1. Any size will do."""
    places = (values - values.min()) / np.ptp(values)
    return (places - places.mean()) / places.std()


def mean_and_deviation(values: Floats) -> tuple[float, float]:
    """Of (rows,) values with no gaps. numpy's own would overflow or vanish where their squares do."""
    low = values.min()
    length = np.ptp(values) or 1.0
    places = (values - low) / length
    return low + length * places.mean(), length * places.std()
