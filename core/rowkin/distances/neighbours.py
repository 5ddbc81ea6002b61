"""Exact nearest neighbours."""

import numpy as np

from rowkin.distances.space import Space
from rowkin.distances.tiles import aligned, distances, load_tile, new_tile, spans
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import WIDE, bits, lowest_bit, store, wide

_SORTING_WORK = 100
"""Keeping one target's list of `count` neighbours in order takes about this many comparisons, times count²."""

# The two lines of the search's scratch array.
_TO_BEAT = 0
_MEASURED = 1


def nearest(targets: Space, sources: Space, count: int, tolerance: float = 0.0) -> tuple[Ints, Floats]:
    """Each target's `count` nearest sources, or all if there are fewer, and its distances to them.

    Both arrays are (targets, count), with the nearest first and the lowest index first on ties. Distances that differ
    by less than the share `tolerance` are tied.
    """
    count = min(count, sources.rows)
    neighbours = np.zeros((targets.rows, count), np.int32)
    apart = np.full((targets.rows, count), np.inf)
    pieces = spans(targets.rows, sources.rows * sources.width + _SORTING_WORK * count**2)
    parallel.each(lambda span: _search(targets, sources, span.start, span.stop, tolerance, neighbours, apart), pieces)
    return neighbours, apart


@kernel
def _search(
    targets: Space, sources: Space, start: int, stop: int, tolerance: float, neighbours: Ints, apart: Floats
) -> None:
    """A source that beats the last of a target's neighbours joins them, by insertion sort."""
    tile = new_tile(targets)
    scratch = aligned(2, targets.masses)
    margin = 1 - tolerance
    for first in range(start, stop, WIDE):
        loaded = load_tile(tile, targets, first)
        for lane in range(WIDE):
            scratch[_TO_BEAT, lane] = np.inf if lane < loaded else -1  # No distance beats an unused lane's.
        for row in range(len(sources.masses)):
            measured = distances(tile, sources, row)
            closer = bits(measured < wide(scratch, (_TO_BEAT, 0)))
            if closer:
                store(scratch, (_MEASURED, 0), measured)
            while closer:
                lane = lowest_bit(closer)
                closer &= closer - 1
                target = first + lane
                distance = scratch[_MEASURED, lane]
                place = neighbours.shape[1] - 1
                while place and apart[target, place - 1] * margin > distance:
                    neighbours[target, place] = neighbours[target, place - 1]
                    apart[target, place] = apart[target, place - 1]
                    place -= 1
                neighbours[target, place] = row
                apart[target, place] = distance
                scratch[_TO_BEAT, lane] = apart[target, -1] * margin
