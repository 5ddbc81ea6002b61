"""HDBSCAN's tree of dense regions, and its choice among them (Campello, Moulavi and Sander 2013).

The mutual reachability of two rows is the largest of their distance and their two core distances. The regions at a
*level* are the sets of rows that are connected by reachabilities up to it. As the level falls, a region sheds rows, and
then splits or vanishes. Edges that tie are removed together, so no region depends on the order of ties.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rowkin.distances.neighbour_graph import rounded
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.results import OUTLIER

LOWEST_LEVEL = 1e-300
"""Stands in for a level of 0, whose inverse is needed."""


class Ordering(NamedTuple):
    """The rows as Prim's algorithm reaches them. Every region is a run of consecutive rows in it."""

    rows: Ints
    """(rows,)."""
    levels: Floats
    """(rows,): the reachability at which each joins those before it. The first is infinite."""
    cores: Floats
    """(rows,): the core distance of each."""

    def regions_at(self, level: float) -> list[Ints]:
        """The rows of each region at that level, however small."""
        return np.split(self.rows, np.flatnonzero(self.levels[1:] > level) + 1)


@dataclass(eq=False)
class Region:
    """A node of the condensed tree."""

    run: slice
    """Its place in the ordering."""
    birth: float
    """The level at which its parent splits."""
    children: list[Region] = field(default_factory=list)
    stability: float = 0.0
    """Σ over its rows of 1 / (the level at which the row leaves it) − 1 / birth."""
    border: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Rows outside its run that are cut off just as it is born, and are nearer to it than to its siblings."""


def core_distances(matrix: Floats, min_samples: int) -> Floats:
    """(rows,): the radius that holds `min_samples` rows, the row included, from the (rows, rows) distances.

    Enough copies of a row would make that 0, and the row a cluster of infinite stability. So the radius is at least
    half of what it would be without the row's copies.
    """
    cores = np.empty(len(matrix))
    for row, distances in enumerate(matrix):
        rank = min_samples - 1
        rank_without_copies = min(rank + int(np.count_nonzero(distances == 0)) - 1, len(matrix) - 1)
        nearest = np.partition(distances, rank_without_copies)[: rank_without_copies + 1]
        cores[row] = max(np.partition(nearest, rank)[rank], nearest[-1] / 2)
    return cores


def ordering_of(matrix: Floats, cores: Floats) -> Ordering:
    """From the (rows, rows) distances and the (rows,) core distances."""
    rows, levels = _prim(matrix, cores)
    return Ordering(rows, np.maximum(rounded(levels), LOWEST_LEVEL), cores[rows])


@kernel
def _prim(matrix: Floats, cores: Floats) -> tuple[Ints, Floats]:
    count = len(cores)
    rows = np.arange(count)
    levels = np.full(count, np.inf)
    for place in range(1, count):
        newest = rows[place - 1]
        closest = place
        for other in range(place, count):
            reachability = max(matrix[newest, rows[other]], cores[newest], cores[rows[other]])
            levels[other] = min(levels[other], reachability)
            if levels[other] < levels[closest]:
                closest = other
        rows[place], rows[closest] = rows[closest], rows[place]
        levels[place], levels[closest] = levels[closest], levels[place]
    return rows, levels


def condensed_tree(matrix: Floats, ordering: Ordering, min_cluster_size: int) -> list[Region]:
    """The regions of at least that size. The root is first, and each region comes before its children."""
    regions = [Region(slice(0, len(matrix)), birth=np.inf)]
    for region in regions:
        run = region.run
        summed, level, bounds = _shrink(ordering.levels, run.start, run.stop, min_cluster_size)
        region.stability = summed - (run.stop - run.start) / region.birth
        sizes = np.diff(bounds)
        is_large = sizes >= min_cluster_size
        region.children = [Region(slice(*bounds[piece : piece + 2]), level) for piece in np.flatnonzero(is_large)]
        if region.children:
            cut_off = ordering.rows[bounds[0] : bounds[-1]][np.repeat(~is_large, sizes)]
            _share_border(matrix, ordering, region.children, cut_off)
        regions.extend(region.children)
    return regions


def _share_border(matrix: Floats, ordering: Ordering, siblings: list[Region], border: Ints) -> None:
    """Give each row of the border to the nearest sibling, or on a tie to the one that has the lowest row."""
    siblings = sorted(siblings, key=lambda one: ordering.rows[one.run].min())
    apart = np.array([matrix[np.ix_(border, ordering.rows[one.run])].min(axis=1) for one in siblings])
    nearest = rounded(apart).argmin(axis=0)
    for place, sibling in enumerate(siblings):
        sibling.border = border[nearest == place]


@kernel
def _shrink(levels: Floats, start: int, stop: int, min_cluster_size: int) -> tuple[float, float, Ints]:
    """Lower the level until a run has several large pieces, or none.

    Returns Σ 1 / (the level at which each row leaves), the last level, and the (pieces + 1,) bounds of the pieces.
    """
    summed = 0.0
    bounds = np.empty(stop - start + 1, np.int64)
    while True:
        level = levels[start + 1 : stop].max()
        bounds[0] = start
        pieces = 0
        large_pieces = 0
        last_large = 0
        for place in range(start + 1, stop + 1):
            if place == stop or levels[place] == level:
                if place - bounds[pieces] >= min_cluster_size:
                    large_pieces += 1
                    last_large = pieces
                pieces += 1
                bounds[pieces] = place
        summed += (stop - start) / level
        if large_pieces != 1:
            return summed, level, bounds[: pieces + 1]
        start = bounds[last_large]
        stop = bounds[last_large + 1]
        summed -= (stop - start) / level


def most_stable_labels(ordering: Ordering, regions: list[Region]) -> Ints:
    """(rows,) labels of the disjoint regions below the root whose summed stability is greatest ("excess of mass")."""
    best: dict[Region, list[Region]] = {}

    def best_below(region: Region) -> list[Region]:
        return [chosen for child in region.children for chosen in best[child]]

    for region in reversed(regions[1:]):
        below = best_below(region)
        is_best = not below or region.stability >= sum(chosen.stability for chosen in below)
        best[region] = [region] if is_best else below
    labels = np.full(len(ordering.rows), OUTLIER, LABEL)
    for label, region in enumerate(best_below(regions[0])):
        labels[ordering.rows[region.run]] = label
        labels[region.border] = label
    return labels
