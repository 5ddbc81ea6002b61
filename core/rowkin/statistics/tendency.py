"""Whether unlabelled rows tend to cluster at all."""

import numpy as np
from scipy.cluster.hierarchy import cophenet, leaves_list, linkage
from scipy.spatial.distance import squareform

from rowkin.distances.neighbours import nearest
from rowkin.distances.space import Metric, Space
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints

FEWEST_PROBES = 50
"""With fewer, the statistic of a small table would vary too much with the seed."""


def hopkins(points: Floats, random: np.random.Generator) -> float:
    """The Hopkins statistic of (rows, dimensions) points in a random order: near 0.5 if even, near 1 if clumped.

    It is Σu / (Σu + Σw), where u is from a random place in the points' box to the nearest point, and w is from a point
    to its nearest other. A tenth of the points are probed.
    """
    count = min(len(points), max(FEWEST_PROBES, len(points) // 10))
    places = random.uniform(points.min(axis=0), points.max(axis=0), (count, points.shape[1]))
    everywhere = _euclidean_space(points)
    _, from_places = nearest(_euclidean_space(places), everywhere, 1)
    _, from_points = nearest(_euclidean_space(points[:count]), everywhere, 2)
    u = from_places.sum()
    w = from_points[:, 1].sum()  # The nearest is the point itself.
    return float(u / (u + w))


def ivat(distances: Floats) -> tuple[Floats, Ints]:
    """The iVAT matrix of (rows, rows) distances, and the (rows,) order of its lines, in which groups are adjacent.

    Each entry is the longest hop on the easiest path between two rows, which is single linkage's height.
    """
    tree = linkage(squareform(distances, checks=False), "single")
    order = leaves_list(tree)
    hops = squareform(cophenet(tree))
    return hops[np.ix_(order, order)], order


def _euclidean_space(points: Floats) -> Space:
    return Metric("euclidean").space(Features.of_numbers(points, np.ones(len(points))))
