"""The one place where distances are computed: from a tile of 64 target rows to one source row, in lanes."""

from typing import Any, NamedTuple

import numpy as np

from rowkin.distances.space import COSINE, EUCLIDEAN, GOWER, MANHATTAN, Space
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import WIDE, absolute, filled, minimum, padded, sqrt, store, where, wide

# Work is counted in comparisons of one cell with another.
PAIR_OVERHEAD = 8
"""The work of recording one distance, beside that of computing it."""
WORK_PER_PIECE = 4e7
"""Enough to be worth handing to a thread."""

_MOST_ROWS_PER_PIECE = 16_384
_MATRIX_ROWS_PER_PIECE = 512
_CACHE_LINE_BYTES = 64
_CACHE_LINE_CELLS = 16
"""The most that a cache line holds, which is of float32."""
_COSINE_NOISE = 1e-14
"""A smaller cosine distance is the rounding error of two rows with the same direction."""


class Tile(NamedTuple):
    """Up to `WIDE` target rows of a `Space`, transposed so that each has one lane."""

    numbers: Floats
    """(numbers, WIDE)."""
    items: Floats
    """(items, WIDE): the item's weight if the row has it, and otherwise 0."""
    masses: Floats
    """(1, WIDE)."""
    first_row: Ints
    """(1,): where the loaded rows start in their space. It is an array so that a kernel can change it."""
    has_gaps: Mask
    """(1,): under Gower, whether any loaded row has a gap."""


@kernel
def aligned(rows: int, like: Floats) -> Floats:
    """(rows, WIDE) zeros of `like`'s type that start on a cache line, as loads across two lines take twice as long."""
    buffer = np.zeros(rows * WIDE + _CACHE_LINE_CELLS, like.dtype)
    bytes_to_next_line = -np.int64(buffer.ctypes.data) % _CACHE_LINE_BYTES
    start = bytes_to_next_line // buffer.itemsize
    return buffer[start : start + rows * WIDE].reshape((rows, WIDE))


@step
def new_tile(space: Space) -> Tile:
    """A tile for the rows of `space`. It starts past the last of them, and so holds none."""
    numbers = aligned(space.numbers.shape[1], space.masses)
    items = aligned(len(space.item_weights), space.masses)
    masses = aligned(1, space.masses)
    return Tile(numbers, items, masses, np.full(1, len(space.masses)), np.zeros(1, np.bool_))


@kernel
def load_tile(tile: Tile, space: Space, first: int) -> int:
    """Load the rows from `first` on, and return how many there are. The distances in any other lanes mean nothing."""
    rows = len(space.masses)
    # There may be thousands of items, so only those of the rows that were here are cleared.
    previous = tile.first_row[0]
    for lane in range(min(WIDE, rows - previous)):
        for place in range(space.starts[previous + lane], space.starts[previous + lane + 1]):
            tile.items[space.ids[place], lane] = 0
    tile.first_row[0] = first
    tile.has_gaps[0] = False
    loaded = min(WIDE, rows - first)
    for lane in range(loaded):
        row = first + lane
        tile.masses[0, lane] = space.masses[row]
        tile.has_gaps[0] |= space.masses[row] > 0
        for j in range(space.numbers.shape[1]):
            tile.numbers[j, lane] = space.numbers[row, j]
        for place in range(space.starts[row], space.starts[row + 1]):
            item = space.ids[place]
            tile.items[item, lane] = space.item_weights[item]
    return loaded


@step
def distances(tile: Tile, space: Space, row: int) -> Any:
    """Wide lanes with the distance from each row x of the tile to the row y of `space`.

    The sums are over numbers, with weights w. `shared` and `unshared` are the weights of the items that both rows
    have, and that only one has.

        Gower       Σ w·min(|x − y|, 1) / Σ w over the columns that both rows have, or 1 if there are none
        Euclidean   √(Σ (x − y)² + unshared)
        Manhattan   Σ w·|x − y| + unshared
        cosine      1 − (Σ x·y + shared) / (‖x‖·‖y‖), or 1 if either length is 0
        Jaccard     unshared / (unshared + shared), or 0 if neither row has an item
    """
    masses = wide(tile.masses, (0, 0))
    zero = filled(masses, 0)

    if space.form == GOWER and not space.masses[row] and not tile.has_gaps[0]:
        summed = zero  # With no gaps, the weights add up to 1.
        for j in range(space.numbers.shape[1]):
            apart = absolute(wide(tile.numbers, (j, 0)) - space.numbers[row, j])
            summed += minimum(apart, 1) * space.number_weights[j]
        return summed

    if space.form == GOWER:
        summed = zero
        summed_weights = zero
        for j in range(space.numbers.shape[1]):
            apart = absolute(wide(tile.numbers, (j, 0)) - space.numbers[row, j])
            is_known = apart == apart  # A gap on either side gives NaN, which `minimum` turns into 1.
            weight = where(is_known, filled(zero, space.number_weights[j]), 0)
            summed += weight * minimum(apart, 1)
            summed_weights += weight
        return where(summed_weights > 0, summed / summed_weights, 1)

    shared = zero
    for place in range(space.starts[row], space.starts[row + 1]):
        shared += wide(tile.items, (np.uint32(space.ids[np.uint64(place)]), 0))
    unshared = masses + space.masses[row] - shared - shared

    if space.form == EUCLIDEAN:
        squares = unshared
        for j in range(space.numbers.shape[1]):
            apart = wide(tile.numbers, (j, 0)) - space.numbers[row, j]
            squares += apart * apart
        return sqrt(squares)

    if space.form == MANHATTAN:
        summed = unshared
        for j in range(space.numbers.shape[1]):
            summed += absolute(wide(tile.numbers, (j, 0)) - space.numbers[row, j]) * space.number_weights[j]
        return summed

    if space.form == COSINE:
        product = shared
        for j in range(space.numbers.shape[1]):
            product += wide(tile.numbers, (j, 0)) * space.numbers[row, j]
        lengths = masses * space.masses[row]
        distance = where(lengths > 0, 1 - product / lengths, 1)
        return where(distance > _COSINE_NOISE, distance, 0)

    return where(unshared > 0, unshared / (unshared + shared), 0)


def work_per_target(sources: Space) -> float:
    """The comparisons that it takes to measure one row against all `sources`."""
    return sources.rows * (sources.width + PAIR_OVERHEAD)


def spans(rows: int, work_per_row: float) -> list[slice]:
    """The target rows in pieces of whole tiles, each big enough to be worth a thread."""
    rows_per_piece = int(min(WORK_PER_PIECE / max(1, work_per_row), _MOST_ROWS_PER_PIECE))
    return parallel.slices(rows, padded(max(1, rows_per_piece), WIDE))


def distance_matrix(space: Space) -> Floats:
    """The distances between all rows: (rows, rows padded to a multiple of `WIDE`). The padding means nothing."""
    matrix = np.empty((space.rows, padded(space.rows, WIDE)), space.masses.dtype)
    pieces = parallel.slices(space.rows, _MATRIX_ROWS_PER_PIECE)
    parallel.each(lambda span: _fill(space, span.start, span.stop, matrix), pieces)
    return matrix


@kernel
def _fill(space: Space, start: int, stop: int, matrix: Floats) -> None:
    tile = new_tile(space)
    for first in range(0, len(matrix), WIDE):
        load_tile(tile, space, first)
        for row in range(start, stop):
            store(matrix, (row, first), distances(tile, space, row))
