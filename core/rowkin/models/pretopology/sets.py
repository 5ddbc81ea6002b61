"""Attraction between sets, from the PretopoMD paper: B attracts A when |B|·|A∩B| / |A|² reaches a threshold."""

from typing import NamedTuple

import numpy as np

from rowkin.distances.graphs import shared_bits
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import lowest_bit

NO_PARENT = -1


class Sets(NamedTuple):
    """Sets of rows, largest first. Sizes and overlaps count every copy of a row."""

    bits: Ints
    """(sets, words): one bit for each row."""
    sizes: Floats
    """(sets,)."""
    weighted_rows: Ints
    """(words,): the bits of the rows whose weight is not 1."""
    row_weights: Floats
    """(rows,)."""

    @classmethod
    def of(cls, bits: Ints, row_weights: Floats, least_size: float = 0) -> Sets:
        """Measure the sets in `bits`, and keep those of at least `least_size`."""
        is_weighted = np.zeros(bits.shape[1] * 64, bool)
        is_weighted[: len(row_weights)] = row_weights != 1
        weighted_rows = np.packbits(is_weighted, bitorder="little").view(np.int64)
        unsorted = cls(bits, np.empty(len(bits)), weighted_rows, row_weights)
        _fill_sizes(unsorted)
        order = np.argsort(-unsorted.sizes, kind="stable")
        return unsorted.take(order[unsorted.sizes[order] >= least_size])

    def take(self, kept: Ints | Mask) -> Sets:
        return self._replace(bits=self.bits[kept], sizes=self.sizes[kept])

    def members(self, which: int | slice = slice(None)) -> Mask:
        """(sets, rows), or (rows,) for one set: whether the row is in the set."""
        packed = self.bits[which].view(np.uint8)
        return np.unpackbits(packed, axis=-1, count=len(self.row_weights), bitorder="little").view(bool)

    def unattracted(self, attraction: float) -> Sets:
        """The sets that no earlier set attracts."""
        return self.take(_kept_sets(self, attraction, mutually=False))

    def without_equivalents(self, attraction: float) -> Sets:
        """From the largest set down, drop each that is equivalent to a kept one: the two attract each other."""
        return self.take(_kept_sets(self, attraction, mutually=True))

    def parents(self, attraction: float) -> Ints:
        """(sets,): the smallest larger set that attracts each, or `NO_PARENT`."""
        return _parents(self, attraction)


@step
def _attracts(size: float, attracted_size: float, overlap: float, attraction: float) -> bool:
    return size * overlap >= attraction * attracted_size**2


@step
def _overlap(sets: Sets, a: int, b: int) -> float:
    """|A∩B|: the count of shared rows, corrected for those whose weight is not 1."""
    overlap = float(shared_bits(sets.bits, a, sets.bits, b))
    if overlap:
        for word in range(len(sets.weighted_rows)):
            remaining = sets.bits[a, word] & sets.bits[b, word] & sets.weighted_rows[word]
            while remaining:
                overlap += sets.row_weights[64 * word + lowest_bit(remaining)] - 1
                remaining &= remaining - 1
    return overlap


@kernel
def _fill_sizes(sets: Sets) -> None:
    for a in range(len(sets.sizes)):
        sets.sizes[a] = _overlap(sets, a, a)


@kernel
def _kept_sets(sets: Sets, attraction: float, mutually: bool) -> Ints:
    """Serves both `unattracted` and, if `mutually`, `without_equivalents`, so that only one kernel is compiled."""
    kept = np.empty(len(sets.sizes), np.int64)
    count = 0
    for a in range(len(sets.sizes)):
        size = sets.sizes[a]
        is_dropped = False
        earlier = count if mutually else a
        for place in range(earlier - 1, -1, -1):
            b = kept[place] if mutually else place
            larger = sets.sizes[b]
            if mutually and size * size < attraction * larger * larger:
                break  # A could not attract B even from inside it, and the sets before B are larger still.
            overlap = _overlap(sets, a, b)
            if mutually:  # If the smaller set attracts the larger, the larger attracts it too.
                is_dropped = _attracts(size, larger, overlap, attraction)
            else:
                is_dropped = _attracts(larger, size, overlap, attraction)
            if is_dropped:
                break
        if not is_dropped:
            kept[count] = a
            count += 1
    return kept[:count]


@kernel
def _parents(sets: Sets, attraction: float) -> Ints:
    sizes = sets.sizes
    parents = np.full(len(sizes), NO_PARENT)
    for a in range(len(sizes)):
        for b in range(a - 1, -1, -1):
            if sizes[b] > sizes[a] and _attracts(sizes[b], sizes[a], _overlap(sets, a, b), attraction):
                parents[a] = b
                break
    return parents
