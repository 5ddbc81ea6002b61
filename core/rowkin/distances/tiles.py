"""The one place where distances are computed: from a tile of 64 target rows to one source row, in lanes."""

from typing import Any, NamedTuple

import numpy as np

from rowkin.distances.space import COSINE, EUCLIDEAN, GOWER, MANHATTAN, Space
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import WIDE, absolute, filled, minimum, padded, sqrt, store, where, wide


class Tile(NamedTuple):
    """Target rows laid out with one row to a lane."""

    numbers: Floats
    items: Floats
    masses: Floats
    first: Any
    """The first row now loaded, in an array of one."""
    gaps: Any
    """Under Gower, whether a loaded row has a gap."""


@kernel
def aligned(rows: int, like: Floats) -> Floats:
    """Zeros, (rows, WIDE), that start on a cache line: loads across two lines take twice as long."""
    buffer = np.zeros(rows * WIDE + 16, like.dtype)
    skip = (-np.int64(buffer.ctypes.data) % 64) // buffer.itemsize
    return buffer[skip : skip + rows * WIDE].reshape((rows, WIDE))


@step
def new_tile(space: Space) -> Tile:
    like = space.masses
    numbers, items = aligned(space.numbers.shape[1], like), aligned(len(space.item_weights), like)
    return Tile(numbers, items, aligned(1, like), np.full(1, len(like)), np.zeros(1, np.bool_))


@kernel
def load_tile(tile: Tile, space: Space, first: int) -> int:
    """Load the rows from `first` on, and return how many there are."""
    rows = len(space.masses)
    for lane in range(min(WIDE, rows - tile.first[0])):
        for place in range(space.starts[tile.first[0] + lane], space.starts[tile.first[0] + lane + 1]):
            tile.items[space.ids[place], lane] = 0
    tile.first[0], tile.gaps[0] = first, False
    for lane in range(min(WIDE, rows - first)):
        tile.masses[0, lane] = space.masses[first + lane]
        tile.gaps[0] |= space.masses[first + lane] > 0
        for j in range(space.numbers.shape[1]):
            tile.numbers[j, lane] = space.numbers[first + lane, j]
        for place in range(space.starts[first + lane], space.starts[first + lane + 1]):
            tile.items[space.ids[place], lane] = space.item_weights[space.ids[place]]
    return min(WIDE, rows - first)


@step
def distances(tile: Tile, space: Space, row: int) -> Any:
    masses = wide(tile.masses, (0, 0))
    summed = shared = zero = filled(masses, 0)
    if space.form == GOWER and not space.masses[row] and not tile.gaps[0]:
        for j in range(space.numbers.shape[1]):
            summed += minimum(absolute(wide(tile.numbers, (j, 0)) - space.numbers[row, j]), 1) * space.number_weights[j]
        return summed
    if space.form == GOWER:
        for j in range(space.numbers.shape[1]):
            apart = absolute(wide(tile.numbers, (j, 0)) - space.numbers[row, j])
            weight = where(apart == apart, filled(zero, space.number_weights[j]), 0)
            summed += weight * minimum(apart, 1)
            shared += weight
        return where(shared > 0, summed / shared, 1)
    for place in range(space.starts[row], space.starts[row + 1]):
        shared += wide(tile.items, (np.uint32(space.ids[np.uint64(place)]), 0))
    unshared = masses + space.masses[row] - shared - shared
    if space.form == EUCLIDEAN:
        for j in range(space.numbers.shape[1]):
            apart = wide(tile.numbers, (j, 0)) - space.numbers[row, j]
            unshared += apart * apart
        return sqrt(unshared)
    if space.form == MANHATTAN:
        for j in range(space.numbers.shape[1]):
            unshared += absolute(wide(tile.numbers, (j, 0)) - space.numbers[row, j]) * space.number_weights[j]
        return unshared
    if space.form == COSINE:
        for j in range(space.numbers.shape[1]):
            shared += wide(tile.numbers, (j, 0)) * space.numbers[row, j]
        lengths = masses * space.masses[row]
        angle = where(lengths > 0, 1 - shared / lengths, 1)
        return where(angle > 1e-14, angle, 0)
    return where(unshared > 0, unshared / (unshared + shared), 0)


def spans(rows: int, work_per_row: float) -> list[slice]:
    """Whole tiles of target rows, in pieces big enough to be worth a thread."""
    return parallel.slices(rows, padded(int(max(1, min(4e7 / max(1, work_per_row), 16_384))), WIDE))


def distance_matrix(space: Space) -> Floats:
    """All distances, with the columns padded to whole tiles."""
    matrix = np.empty((space.rows, padded(space.rows, WIDE)), space.masses.dtype)
    parallel.each(lambda span: _fill(space, span.start, span.stop, matrix), parallel.slices(space.rows, 512))
    return matrix


@kernel
def _fill(space: Space, start: int, stop: int, matrix: Floats) -> None:
    tile = new_tile(space)
    for first in range(0, len(matrix), WIDE):
        load_tile(tile, space, first)
        for row in range(start, stop):
            store(matrix, (row, first), distances(tile, space, row))
