"""The origin and the unit in which a mixture reads each number, and the least variance that it allows."""

from typing import NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats
from rowkin.kernels.caches import cached_function

# The range of a least variance, where the whole column's variance is about 1.
LOWEST_FLOOR = 1e-3
HIGHEST_FLOOR = 1 / 3

MOST_UNITS = 1e40
"""In a column's range. No membership is quite 0, so a farther row would swell the variance of every cluster."""

LEAST_SPIKE_ROWS = 30
"""In fewer rows, any value has a large share, and that is no spike."""


class MixtureScales(NamedTuple):
    """Each is (numbers,)."""

    medians: Floats
    """In Euclidean coordinates."""
    units: Floats
    """The column's spread, in Euclidean coordinates."""
    least_variances: Floats
    """In those units."""


@cached_function
def mixture_scales(features: Features) -> MixtureScales:
    """Kept with the rows, since the families of every kind of covariance have the same scales."""
    encoder = features.encoder
    finest = np.ptp(features.scaled, axis=0) / MOST_UNITS
    units = np.maximum(encoder.spreads_in(encoder.scales) * np.sqrt(encoder.number_weights), finest)
    columns = features.scaled.T / units[:, None]
    least_variances = [
        _least_variance(column, np.where(features.gaps[:, j], 0, features.weights)) for j, column in enumerate(columns)
    ]
    return MixtureScales(np.median(features.scaled, axis=0), units, np.array(least_variances, float))


def _least_variance(values: Floats, weights: Floats) -> float:
    """Without a floor, each rounded value, and a spike such as many zeros, would become a cluster of its own."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return HIGHEST_FLOOR
    rounding_step = np.median(np.diff(distinct))
    floor = rounding_step**2 / (2 * np.pi)  # Any less would give one rounded value a probability above 1.
    if len(values) >= LEAST_SPIKE_ROWS:
        commonest_share = np.bincount(places, weights).max() / max(weights.sum(), 1e-300)
        floor = max(floor, commonest_share**2 / 2)
    return float(np.clip(floor, LOWEST_FLOOR, HIGHEST_FLOOR))
