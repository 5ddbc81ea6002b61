"""One cluster and its strays.

HDBSCAN never chooses the root of its tree. Given one group, it returns a few clumps that chance made at the centre, and
calls the other rows outliers. Letting the root compete on stability is no cure: it also beats real groups that touch.
"""

import math

import numpy as np

from rowkin.algorithms.hdbscan.density_tree import LOWEST_LEVEL, Ordering, Region
from rowkin.distances.neighbour_graph import USUAL_NEIGHBOURS
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.results import OUTLIER

FEW_OUTLIERS = 0.15
"""A split that leaves out no more than this share of the rows is kept untested, as small groups can pass no test."""
STANDARD_ERRORS = 3
"""How far a real peak of density stands above the valley beside it."""
STRAY_DISTANCE = 2
"""A stray is out of the cluster's reach by this many times the median distance between rows."""
PROBED_ROWS = 500


def is_chance_split(matrix: Floats, ordering: Ordering, regions: list[Region], labels: Ints, min_samples: int) -> bool:
    """Whether the (rows,) `labels` leave many outliers, and no valley in the tree is deeper than chance makes them.

    In d dimensions, the density at a core distance r is proportional to r^−d. Its logarithm has a variance of about 1
    over the number of neighbours.
    """
    if np.mean(labels == OUTLIER) <= FEW_OUTLIERS:
        return False
    deepest = max(_valley_depth(ordering, region) for region in regions if region.children)
    standard_error = math.sqrt(2 / max(1, min_samples - 1))
    return deepest < STANDARD_ERRORS * standard_error * _inverse_dimension(matrix)


def _valley_depth(ordering: Ordering, region: Region) -> float:
    """log(the level at which the region splits / the least core distance in its second densest child)."""
    peaks = sorted(ordering.cores[child.run].min() for child in region.children)
    return math.log(region.children[0].birth) - math.log(max(peaks[1], LOWEST_LEVEL))


def _inverse_dimension(matrix: Floats) -> float:
    """1 / the rows' intrinsic dimension, from the distances to their nearest neighbours (Levina and Bickel 2004)."""
    log_ratios = []
    for distances in _some_rows(matrix):
        nearest = np.sort(distances[distances > 0])[:USUAL_NEIGHBOURS]
        log_ratios.extend(np.log(nearest[-1:] / nearest[:-1]))
    return float(np.mean(log_ratios)) if log_ratios else 0.0


def single_cluster(matrix: Floats, ordering: Ordering, min_cluster_size: int) -> Ints:
    """(rows,) labels: 0 for the largest region, and `OUTLIER` for strays, or for all if that region is too small."""
    level = max(STRAY_DISTANCE * np.median(_some_rows(matrix)), np.median(ordering.levels[1:]))
    largest = max(ordering.regions_at(float(level)), key=len)
    labels = np.full(len(matrix), OUTLIER, LABEL)
    if len(largest) >= min_cluster_size:
        labels[largest] = 0
    return labels


def _some_rows(matrix: Floats) -> Floats:
    return matrix[:: math.ceil(len(matrix) / PROBED_ROWS)]
