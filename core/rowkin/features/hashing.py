"""Row hashes. They order, sample and match rows without regard to their place in the file.

Each function returns (rows,) 64-bit integers. They differ only in what stands for the numbers.
"""

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step

STEPS_PER_RANGE = 2.0**20 * np.pi
"""It is irrational, so that round values do not lie on the border of two steps, where noise would decide."""


def identities(features: Features) -> Ints:
    """Hashes that are equal just for rows with equal values."""
    # Equal values must have equal bits. Adding 0 turns -0.0 into 0.0, and every kind of NaN becomes infinity.
    canonical = np.where(np.isnan(features.values), np.inf, features.values + 0.0)
    return hash_rows(canonical.view(np.int64), features)


def fingerprints(features: Features) -> Ints:
    """Hashes that are the same in any units, from each number's step in its range. Very close rows may share one."""
    encoder = features.encoder
    steps = np.empty_like(features.values)
    _quantise(features.values, encoder.lows, STEPS_PER_RANGE / encoder.ranges, steps)
    return hash_rows(steps.view(np.int64), features)


def hash_rows(numbers: Ints, features: Features) -> Ints:
    """Hashes of the rows' items, together with (rows, numbers) integers that stand for their numbers."""
    return _hash(numbers, features.items.starts, features.items.ids)


@kernel
def _quantise(values: Floats, lows: Floats, steps_per_unit: Floats, out: Floats) -> None:
    """Steps count from 1. A gap, or a value below the range, gets 0."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            position = np.floor((values[i, j] - lows[j]) * steps_per_unit[j]) + 1
            out[i, j] = position if position > 0 else 0.0


@step
def _mixed(word: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def _hash(numbers: Ints, starts: Ints, ids: Ints) -> Ints:
    """A sum of mixed words. The items take the salt once, and each column of numbers its own multiple of it."""
    salt = np.uint64(0x9E3779B97F4A7C15)
    hashes = np.empty(len(numbers), np.int64)
    for i in range(len(numbers)):
        word = np.uint64(0)
        for j in range(numbers.shape[1]):
            word += _mixed(np.uint64(numbers[i, j]) + salt * np.uint64(j + 2))
        for entry in range(starts[i], starts[i + 1]):
            word += _mixed(np.uint64(ids[entry]) + salt)
        hashes[i] = word
    return hashes
