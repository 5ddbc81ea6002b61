"""Each row's nearest other rows, which spectral clustering, the spanning tree and measures of a partition share."""

from typing import NamedTuple

import numpy as np

from rowkin.distances.neighbours import nearest
from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_function

DISTANCE_BITS = 32
"""Further bits are taken for rounding error, which would otherwise let the columns' units decide between tied rows."""
TIE_TOLERANCE = 2.0**-DISTANCE_BITS
USUAL_NEIGHBOURS = 10
"""The size of graph that its users ask for unless they need another, so that one search serves them all."""


class NeighbourGraph(NamedTuple):
    """Both are (rows, neighbours), with the nearest first, and the lowest row first on ties."""

    neighbours: Ints
    distances: Floats
    """Rounded to `DISTANCE_BITS`."""

    def pairs(self) -> Ints:
        """(rows · neighbours, 2): each row beside each of its neighbours."""
        rows, count = self.neighbours.shape
        return np.column_stack([np.repeat(np.arange(rows), count), self.neighbours.ravel()])


@cached_function
def neighbour_graph(features: Features, metric: Metric, count: int) -> NeighbourGraph:
    """The `count` nearest other rows of each row, or all of them if there are fewer. Weights play no part."""
    space = metric.space(features)
    found, distances = nearest(space, space, count + 1, TIE_TOLERANCE)
    is_other = found != np.arange(space.rows)[:, None]
    # Among many rows at distance 0, a row may be missing from its own list. It then gives up the last.
    is_other[is_other.all(axis=1), -1] = False
    shape = (space.rows, found.shape[1] - 1)
    return NeighbourGraph(found[is_other].reshape(shape), rounded(distances[is_other]).reshape(shape))


def rounded(distances: Floats) -> Floats:
    """To `DISTANCE_BITS` significant bits, so that distances which differ by rounding error alone become equal."""
    fractions, exponents = np.frexp(distances)
    return np.ldexp(np.rint(fractions / TIE_TOLERANCE) * TIE_TOLERANCE, exponents)
