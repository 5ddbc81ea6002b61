"""Which rows lie within a distance of which, as rows of bits or as a sparse matrix.

A row of bits is a set of sources, held in int64 words: source j is bit j % 64 of word j // 64. A tile has as many lanes
as a word has bits, so one comparison of lanes gives one word.
"""

import numpy as np
from scipy import sparse

from rowkin.distances.space import Space
from rowkin.distances.tiles import aligned, distances, load_tile, new_tile, spans, work_per_target
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, WIDE, bits, lowest_bit, narrow, padded, popcount, store, total

WORD_BITS = 64
_WORD_SHIFT = 6
"""Shifting right by this divides by `WORD_BITS`."""


def within(targets: Space, sources: Space, radius: float) -> Ints:
    """(targets, words): a row of bits for each target, with the sources that are at most `radius` from it.

    The words are padded to a multiple of `NARROW`. Passing one object as both spaces halves the work.
    """
    words = padded(sources.rows, WORD_BITS * NARROW) // WORD_BITS
    graph = np.zeros((padded(targets.rows, WIDE), words), np.int64)
    is_symmetric = targets is sources
    pieces = spans(targets.rows, work_per_target(sources))
    parallel.each(lambda span: _mark(targets, sources, radius, span.start, span.stop, is_symmetric, graph), pieces)
    return graph[: targets.rows]


def as_bits(labels: Ints, k: int, words: int) -> Ints:
    """(k, words): a row of bits for each cluster, with its members among the (rows,) `labels`."""
    members = np.zeros((k, words), np.int64)
    rows = np.flatnonzero(labels >= 0)
    np.bitwise_or.at(members, (labels[rows], rows >> _WORD_SHIFT), 1 << (rows & (WORD_BITS - 1)))
    return members


@step
def shared_bits(left: Ints, row: int, right: Ints, other: int) -> int:
    """How many bits are set in both `left[row]` and `right[other]`, whose words are padded as `within` pads them."""
    counts = popcount(narrow(left, (row, 0)) & narrow(right, (other, 0)))
    for word in range(NARROW, left.shape[1], NARROW):
        counts += popcount(narrow(left, (row, word)) & narrow(right, (other, word)))
    return total(counts)


def distances_within(targets: Space, sources: Space, radius: float) -> sparse.csr_array:
    """A (targets, sources) matrix that stores each distance of at most `radius`, zeros included."""
    # A first pass counts each target's neighbours, so that the second can write them straight into place.
    graph = within(targets, sources, radius)
    counts = np.bitwise_count(graph.view(np.uint64)).sum(axis=1, dtype=np.int64)
    starts = np.append(0, np.cumsum(counts))
    neighbours = np.empty(starts[-1], np.int32)
    apart = np.empty(starts[-1])
    pieces = spans(targets.rows, work_per_target(sources))
    parallel.each(
        lambda span: _list(targets, sources, radius, span.start, span.stop, starts, neighbours, apart), pieces
    )
    return sparse.csr_array((apart, neighbours, starts), shape=(targets.rows, sources.rows))


@kernel
def _mark(
    targets: Space, sources: Space, radius: float, start: int, stop: int, is_symmetric: bool, graph: Ints
) -> None:
    """Fill the graph in blocks of 64 × 64 bits. In a symmetric one, each block also gives its mirror image."""
    tile = new_tile(targets)
    block = np.zeros(WIDE, np.uint64)
    source_count = len(sources.masses)
    for first_target in range(start, stop, WIDE):
        loaded_lanes = _low_bits(load_tile(tile, targets, first_target))
        for first_source in range(first_target if is_symmetric else 0, source_count, WIDE):
            for place in range(WIDE):
                source = first_source + place
                if source < source_count:
                    block[place] = loaded_lanes & bits(distances(tile, sources, source) <= radius)
                else:
                    block[place] = 0
                if is_symmetric:
                    graph[source, first_target >> _WORD_SHIFT] = block[place]
            # The block has a word for each source, and the graph needs one for each target.
            _transpose_bits(block)
            for place in range(WIDE):
                graph[first_target + place, first_source >> _WORD_SHIFT] = block[place]


@step
def _low_bits(count: int) -> int:
    """A word with its lowest `count` bits set, from 1 to 64. The usual (1 << count) − 1 is undefined for 64."""
    return ~(-2 << (count - 1))


@step
def _transpose_bits(block: Ints) -> None:
    """Transpose 64 words of 64 bits in place, by swapping ever smaller squares across the diagonal."""
    side = WORD_BITS // 2
    low_halves = np.uint64(0xFFFFFFFF)
    while side:
        for first in range(0, WORD_BITS, 2 * side):
            for place in range(first, first + side):
                differing = ((block[place] >> np.uint64(side)) ^ block[place + side]) & low_halves
                block[place] ^= differing << np.uint64(side)
                block[place + side] ^= differing
        side >>= 1
        low_halves ^= low_halves << np.uint64(side)


@kernel
def _list(
    targets: Space, sources: Space, radius: float, start: int, stop: int, starts: Ints, neighbours: Ints, apart: Floats
) -> None:
    tile = new_tile(targets)
    scratch = aligned(1, targets.masses)
    next_places = np.zeros(WIDE, np.int64)
    for first in range(start, stop, WIDE):
        loaded = load_tile(tile, targets, first)
        for lane in range(loaded):
            next_places[lane] = starts[first + lane]
        for row in range(len(sources.masses)):
            measured = distances(tile, sources, row)
            store(scratch, (0, 0), measured)
            close = bits(measured <= radius) & _low_bits(loaded)
            while close:
                lane = lowest_bit(close)
                close &= close - 1
                neighbours[next_places[lane]] = row
                apart[next_places[lane]] = scratch[0, lane]
                next_places[lane] += 1
