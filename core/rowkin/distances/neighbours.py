"""Exact nearest neighbours."""

import numpy as np

from rowkin.distances.space import Space
from rowkin.distances.tiles import aligned, distances, load_tile, new_tile, spans
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import WIDE, bits, lowest_bit, store, wide


def nearest(targets: Space, sources: Space, count: int) -> tuple[Ints, Floats]:
    """Each target's `count` nearest sources and their distances, nearest first, the lowest index on ties."""
    count = min(count, sources.rows)
    found, apart = np.zeros((targets.rows, count), np.int32), np.full((targets.rows, count), np.inf)
    pieces = spans(targets.rows, sources.rows * sources.width + 100 * count**2)
    parallel.each(lambda span: _search(targets, sources, span.start, span.stop, found, apart), pieces)
    return found, apart


@kernel
def _search(targets: Space, sources: Space, start: int, stop: int, found: Ints, apart: Floats) -> None:
    tile, scratch = new_tile(targets), aligned(2, targets.masses)
    for first in range(start, stop, WIDE):
        lanes = load_tile(tile, targets, first)
        for lane in range(WIDE):
            scratch[0, lane] = np.inf if lane < lanes else -1  # The distance to beat.
        for row in range(len(sources.masses)):
            measured = distances(tile, sources, row)
            closer = bits(measured < wide(scratch, (0, 0)))
            if closer:
                store(scratch, (1, 0), measured)
            while closer:
                lane = lowest_bit(closer)
                closer &= closer - 1
                target, place = first + lane, found.shape[1] - 1
                while place and apart[target, place - 1] > scratch[1, lane]:
                    found[target, place], apart[target, place] = found[target, place - 1], apart[target, place - 1]
                    place -= 1
                found[target, place], apart[target, place] = row, scratch[1, lane]
                scratch[0, lane] = apart[target, -1]
