"""Row hashes. They order and sample rows without regard to their place in the file."""

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step


def identities(features: Features) -> Ints:
    """Equal exactly for rows with equal values."""
    return hash_rows(np.where(np.isnan(features.values), np.inf, features.values + 0.0).view(np.int64), features)


def fingerprints(features: Features) -> Ints:
    """The same in any units, from each number's place in its range. Very close rows may share one."""
    low, high = features.encoder.of_numbers("low"), features.encoder.of_numbers("high")
    steps = 2.0**20 * np.pi / np.where(high > low, high - low, 1)
    _quantise(features.values, low, steps, levels := np.empty_like(features.values))
    return hash_rows(levels.view(np.int64), features)


def hash_rows(numbers: Ints, features: Features) -> Ints:
    """Hash integers that stand for the numbers, together with the categories."""
    return _hash(numbers, *features.items)


@kernel
def _quantise(values: Floats, low: Floats, steps: Floats, out: Floats) -> None:
    for i in range(len(values)):
        for j in range(values.shape[1]):
            level = np.floor((values[i, j] - low[j]) * steps[j]) + 1
            out[i, j] = level if level > 0 else 0.0


@step
def _mixed(word: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def _hash(numbers: Ints, starts: Ints, ids: Ints) -> Ints:
    salt = np.uint64(0x9E3779B97F4A7C15)
    hashes = np.empty(len(numbers), np.int64)
    for i in range(len(numbers)):
        word = np.uint64(0)
        for j in range(numbers.shape[1]):
            word += _mixed(np.uint64(numbers[i, j]) + salt * np.uint64(j + 2))
        for place in range(starts[i], starts[i + 1]):
            word += _mixed(np.uint64(ids[place]) + salt)
        hashes[i] = word
    return hashes
