"""Row hashes. They order, sample and match rows without regard to their place in the file.

Hashes are 64-bit integers, one for each row unless a function says otherwise.
"""

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step

STEPS_PER_RANGE = 2.0**20 * np.pi
"""It is irrational, so that round values do not lie on the border of two steps, where noise would decide."""
PARTS_PER_WEIGHT = 1024
"""Weights are counted in whole parts, whose sums are exact in any order."""

_SALT = np.uint64(0x9E3779B97F4A7C15)


def identities(features: Features) -> Ints:
    """Hashes that are equal just for rows with equal values."""
    canonical = np.empty_like(features.values)
    _canonicalise(features.values, canonical)
    return hash_rows(canonical.view(np.int64), features)


def fingerprints(features: Features) -> Ints:
    """Hashes that are the same in any units, from each number's step in its range. Very close rows may share one."""
    return hash_rows(_steps_in_range(features), features)


def projections(features: Features) -> Floats:
    """(rows,): places along one slanting line, which put very close rows in an order that is the same in any units."""
    ranges = features.encoder.ranges
    slants = 1 / np.sqrt(np.pi + np.arange(len(ranges)))
    return _project(features.values, ranges, slants)


def column_hashes(features: Features, colours: Ints) -> Ints:
    """(features,): hashes of each column's values, each together with the rest of its row. Those of batches add up.

    A column is known only by its entry in the (features,) `colours`, and not by its position.
    """
    encoder = features.encoder
    item_columns = len(encoder.numbers) + encoder.item_columns
    item_levels = np.arange(encoder.item_count) - encoder.first_items[encoder.item_columns]
    parts = np.rint(features.weights * PARTS_PER_WEIGHT).astype(np.int64)
    return _hash_columns(_steps_in_range(features), *features.items, item_columns, item_levels, colours, parts)


def hash_rows(numbers: Ints, features: Features) -> Ints:
    """Hashes of the rows' items, together with (rows, numbers) integers that stand for their numbers."""
    return _hash(numbers, features.items.starts, features.items.ids)


def _steps_in_range(features: Features) -> Ints:
    encoder = features.encoder
    steps = np.empty_like(features.values)
    _quantise(features.values, encoder.lows, encoder.ranges, steps)
    return steps.view(np.int64)


@kernel
def _canonicalise(values: Floats, out: Floats) -> None:
    """Equal values must have equal bits. Adding 0 turns -0.0 into 0.0, and every kind of NaN becomes infinity."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            out[i, j] = np.inf if np.isnan(values[i, j]) else values[i, j] + 0.0


@kernel
def _project(values: Floats, ranges: Floats, slants: Floats) -> Floats:
    places = np.zeros(len(values))
    for i in range(len(values)):
        for j in range(values.shape[1]):
            if not np.isnan(values[i, j]):
                places[i] += values[i, j] / ranges[j] * slants[j]
    return places


@kernel
def _quantise(values: Floats, lows: Floats, ranges: Floats, out: Floats) -> None:
    """Steps count from 1. A gap, or a value below the range, gets 0."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            position = np.floor((values[i, j] - lows[j]) / ranges[j] * STEPS_PER_RANGE) + 1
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
    hashes = np.empty(len(numbers), np.int64)
    for i in range(len(numbers)):
        word = np.uint64(0)
        for j in range(numbers.shape[1]):
            word += _mixed(np.uint64(numbers[i, j]) + _SALT * np.uint64(j + 2))
        for entry in range(starts[i], starts[i + 1]):
            word += _mixed(np.uint64(ids[entry]) + _SALT)
        hashes[i] = word
    return hashes


@step
def _cell_word(value: int, colour: int) -> np.uint64:
    return _mixed(np.uint64(value) + _SALT * np.uint64(colour + 1))


@kernel
def _hash_columns(
    numbers: Ints, starts: Ints, ids: Ints, item_columns: Ints, item_levels: Ints, colours: Ints, parts: Ints
) -> Ints:
    hashes = np.zeros(len(colours), np.uint64)
    columns = np.empty(len(colours) + len(item_columns), np.int64)
    words = np.empty(len(columns), np.uint64)
    for i in range(len(numbers)):
        count = numbers.shape[1]
        for j in range(count):
            columns[j] = j
            words[j] = _cell_word(numbers[i, j], colours[j])
        for entry in range(starts[i], starts[i + 1]):
            columns[count] = item_columns[ids[entry]]
            words[count] = _cell_word(item_levels[ids[entry]], colours[columns[count]])
            count += 1
        row_word = np.uint64(0)
        for cell in range(count):
            row_word += words[cell]
        row_word = _mixed(row_word)
        for cell in range(count):
            hashes[columns[cell]] += np.uint64(parts[i]) * _mixed(words[cell] + row_word)
    return hashes.view(np.int64)
