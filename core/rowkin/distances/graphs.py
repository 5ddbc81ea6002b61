"""Which rows lie within a distance of which, as rows of bits or as a sparse matrix."""

import numpy as np
from scipy import sparse

from rowkin.distances.space import Space
from rowkin.distances.tiles import aligned, distances, load_tile, new_tile, spans
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, WIDE, bits, lowest_bit, narrow, padded, popcount, store, total


def within(targets: Space, sources: Space, radius: float) -> Ints:
    """Bit j of row i says that source j is at most `radius` from target i. Rows are padded to whole vectors."""
    graph = np.zeros((padded(targets.rows, WIDE), padded(sources.rows, 64 * NARROW) // 64), np.int64)
    is_square = targets is sources
    pieces = spans(targets.rows, sources.rows * (sources.width + 8))
    parallel.each(lambda span: _mark(targets, sources, radius, span.start, span.stop, is_square, graph), pieces)
    return graph[: targets.rows]


def as_bits(labels: Ints, k: int, words: int) -> Ints:
    """One row of bits for each cluster."""
    members, rows = np.zeros((k, words), np.int64), np.flatnonzero(labels >= 0)
    np.bitwise_or.at(members, (labels[rows], rows >> 6), 1 << (rows & 63))
    return members


@step
def shared_bits(left: Ints, row: int, right: Ints, other: int) -> int:
    counts = popcount(narrow(left, (row, 0)) & narrow(right, (other, 0)))
    for word in range(NARROW, left.shape[1], NARROW):
        counts += popcount(narrow(left, (row, word)) & narrow(right, (other, word)))
    return total(counts)


def distances_within(targets: Space, sources: Space, radius: float) -> sparse.csr_array:
    """(targets, sources), holding each distance of at most `radius`, zeros included."""
    graph = within(targets, sources, radius)
    starts = np.append(0, np.cumsum(np.bitwise_count(graph.view(np.uint64)).sum(axis=1, dtype=np.int64)))
    found, apart = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    pieces = spans(targets.rows, sources.rows * (sources.width + 8))
    parallel.each(lambda span: _list(targets, sources, radius, span.start, span.stop, starts, found, apart), pieces)
    return sparse.csr_array((apart, found, starts), shape=(targets.rows, sources.rows))


@kernel
def _mark(targets: Space, sources: Space, radius: float, start: int, stop: int, is_square: bool, graph: Ints) -> None:
    tile, block, count = new_tile(targets), np.zeros(WIDE, np.uint64), len(sources.masses)
    for first in range(start, stop, WIDE):
        present = ~(-2 << (load_tile(tile, targets, first) - 1))
        for begin in range(first if is_square else 0, count, WIDE):
            for place in range(WIDE):
                row = begin + place
                block[place] = present & bits(distances(tile, sources, row) <= radius) if row < count else 0
                if is_square:
                    graph[row, first >> 6] = block[place]
            width, mask = 32, np.uint64(0xFFFFFFFF)
            while width:  # Transpose the 64 × 64 bits, by swapping ever smaller squares.
                for half in range(0, WIDE, 2 * width):
                    for place in range(half, half + width):
                        swapped = ((block[place] >> np.uint64(width)) ^ block[place + width]) & mask
                        block[place] ^= swapped << np.uint64(width)
                        block[place + width] ^= swapped
                width >>= 1
                mask ^= mask << np.uint64(width)
            for place in range(WIDE):
                graph[first + place, begin >> 6] = block[place]


@kernel
def _list(
    targets: Space, sources: Space, radius: float, start: int, stop: int, starts: Ints, found: Ints, apart: Floats
) -> None:
    tile, scratch, ends = new_tile(targets), aligned(1, targets.masses), np.zeros(WIDE, np.int64)
    for first in range(start, stop, WIDE):
        lanes = load_tile(tile, targets, first)
        for lane in range(WIDE):
            ends[lane] = starts[min(first + lane, first + lanes)]
        for row in range(len(sources.masses)):
            measured = distances(tile, sources, row)
            store(scratch, (0, 0), measured)
            close = bits(measured <= radius) & ~(-2 << (lanes - 1))
            while close:
                lane, close = lowest_bit(close), close & (close - 1)
                found[ends[lane]], apart[ends[lane]] = row, scratch[0, lane]
                ends[lane] += 1
