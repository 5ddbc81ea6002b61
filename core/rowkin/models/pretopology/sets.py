"""Attraction between sets: B attracts A when |B|·|A∩B| / |A|² reaches a threshold. Sizes count duplicates."""

from typing import NamedTuple

import numpy as np

from rowkin.distances.graphs import shared_bits
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import lowest_bit


class Sets(NamedTuple):
    """Largest first."""

    bits: Ints
    sizes: Floats
    repeated: Ints
    """One row of bits: the rows whose weight is not 1."""
    weights: Floats

    @classmethod
    def of(cls, bits: Ints, weights: Floats, least_size: float = 0) -> "Sets":
        repeated = np.zeros(bits.shape[1] * 64, bool)
        repeated[: len(weights)] = weights != 1
        unsorted = cls(bits, np.empty(len(bits)), np.packbits(repeated, bitorder="little").view(np.int64), weights)
        _measure(unsorted)
        order = np.argsort(-unsorted.sizes, kind="stable")
        return unsorted.take(order[unsorted.sizes[order] >= least_size])

    def take(self, kept: Ints | Mask) -> "Sets":
        return self._replace(bits=self.bits[kept], sizes=self.sizes[kept])

    def members(self, which: int | slice = slice(None)) -> Mask:
        packed = self.bits[which].view(np.uint8)
        return np.unpackbits(packed, axis=-1, count=len(self.weights), bitorder="little").view(bool)

    def unattracted(self, attraction: float, mutually: bool) -> "Sets":
        """From the largest down, drop each set that an earlier one attracts or, if `mutually`, a kept one matches."""
        return self.take(_unattracted(self, attraction, mutually))

    def parents(self, attraction: float) -> Ints:
        """For each set, the smallest larger one that attracts it, or -1."""
        return _parents(self, attraction)


@step
def _overlap(sets: Sets, a: int, b: int) -> float:
    overlap = float(shared_bits(sets.bits, a, sets.bits, b))
    for word in range(len(sets.repeated) if overlap else 0):
        remaining = sets.bits[a, word] & sets.bits[b, word] & sets.repeated[word]
        while remaining:
            overlap += sets.weights[64 * word + lowest_bit(remaining)] - 1
            remaining &= remaining - 1
    return overlap


@kernel
def _measure(sets: Sets) -> None:
    for a in range(len(sets.sizes)):
        sets.sizes[a] = _overlap(sets, a, a)


@kernel
def _unattracted(sets: Sets, attraction: float, mutually: bool) -> Ints:
    kept, count = np.empty(len(sets.sizes), np.int64), 0
    for a in range(len(sets.sizes)):
        size, is_attracted = sets.sizes[a], False
        for place in range((count if mutually else a) - 1, -1, -1):
            b = kept[place] if mutually else place
            larger = sets.sizes[b]
            if mutually and size * size < attraction * larger * larger:
                break  # Too large to be attracted in return, and those before it are larger still.
            overlap = _overlap(sets, a, b)
            is_attracted = (
                size * overlap >= attraction * larger**2 if mutually else larger * overlap >= attraction * size**2
            )
            if is_attracted:
                break
        if not is_attracted:
            kept[count], count = a, count + 1
    return kept[:count]


@kernel
def _parents(sets: Sets, attraction: float) -> Ints:
    parents = np.full(len(sets.sizes), -1)
    for a in range(len(parents)):
        for b in range(a - 1, -1, -1):
            if (
                sets.sizes[b] > sets.sizes[a]
                and sets.sizes[b] * _overlap(sets, a, b) >= attraction * sets.sizes[a] ** 2
            ):
                parents[a] = b
                break
    return parents
