"""Every operation on lanes, against numpy.

Compiling takes most of the time, so one function applies a group of operations and stores each answer in a line of
its own.
"""

from functools import cache

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rowkin.kernels.lanes import (
    NARROW,
    WIDE,
    absolute,
    bits,
    filled,
    lowest_bit,
    maximum,
    minimum,
    narrow,
    padded,
    popcount,
    smallest,
    sqrt,
    store,
    total,
    where,
    wide,
)

LOADERS = {NARROW: narrow, WIDE: wide}
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -2.5, 0.1]
SCALARS = [0.1, -2.5, 0.0, np.inf, np.nan]
UNTOUCHED = 77

every_width = pytest.mark.parametrize("width", [NARROW, WIDE])
every_float = pytest.mark.parametrize("dtype", [np.float32, np.float64])
compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True)


def operands(dtype):
    """Two lines that hold every pair of special values, and then random ones."""
    special = np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1))
    ordinary = np.random.default_rng(0).normal(size=(2, WIDE + 3))
    return np.hstack([special, ordinary]).astype(dtype)


def places(array, width):
    """Every column at which lanes fit, most of which are not aligned."""
    return range(array.shape[1] - width + 1)


def as_word(mask):
    """The int64 that has bit i for entry i."""
    unsigned = sum(1 << int(place) for place in np.flatnonzero(mask))
    return np.uint64(unsigned).astype(np.int64)


def assert_lines(found, expected):
    for line, (name, values) in zip(found, expected.items(), strict=True):
        assert_array_equal(line, values, err_msg=name)


@every_width
@every_float
def test_arithmetic_of_lanes_with_lanes(width, dtype):
    load = LOADERS[width]

    @compiled
    def apply(array, j, out):
        a = load(array, (0, j))
        b = load(array, (1, j))
        store(out, (0, 0), a + b)
        store(out, (1, 0), a - b)
        store(out, (2, 0), a * b)
        store(out, (3, 0), a / b)
        store(out, (4, 0), minimum(a, b))
        store(out, (5, 0), maximum(a, b))
        store(out, (6, 0), sqrt(a))
        store(out, (7, 0), absolute(a))
        store(out, (8, 0), where(a < b, b, a))
        return bits(a < b), bits(a <= b), bits(a > b), bits(a == b)

    array = operands(dtype)
    out = np.empty((9, width), dtype)
    for j in places(array, width):
        words = apply(array, j, out)
        a, b = array[:, j : j + width]
        with np.errstate(all="ignore"):
            expected = {
                "+": a + b,
                "-": a - b,
                "*": a * b,
                "/": a / b,
                "minimum": np.where(np.isnan(a), b, np.minimum(a, b)),
                "maximum": np.where(np.isnan(a), b, np.maximum(a, b)),
                "sqrt": np.sqrt(a),
                "absolute": np.abs(a),
                "where": np.where(a < b, b, a),
            }
        assert_lines(out, expected)
        assert_lines(words, {"<": as_word(a < b), "<=": as_word(a <= b), ">": as_word(a > b), "==": as_word(a == b)})


@every_width
@every_float
def test_a_scalar_on_either_side_takes_the_type_of_the_lanes(width, dtype):
    load = LOADERS[width]

    @compiled
    def apply(array, j, scalar, out):
        a = load(array, (0, j))
        store(out, (0, 0), a - scalar)
        store(out, (1, 0), scalar - a)
        store(out, (2, 0), minimum(a, scalar))
        store(out, (3, 0), maximum(scalar, a))
        store(out, (4, 0), where(a > scalar, a, scalar))
        store(out, (5, 0), where(scalar == a, scalar, filled(a, 3)))
        store(out, (6, 0), filled(a, scalar))
        store(out, (7, 0), 1 / a)

    array = operands(dtype)
    out = np.empty((8, width), dtype)
    for scalar in SCALARS:
        rounded = dtype(scalar)
        for j in places(array, width):
            apply(array, j, scalar, out)
            a = array[0, j : j + width]
            with np.errstate(all="ignore"):
                expected = {
                    "lanes - scalar": a - rounded,
                    "scalar - lanes": rounded - a,
                    "minimum": np.where(a < rounded, a, rounded),
                    "maximum": np.where(rounded > a, rounded, a),
                    "where, with a scalar last": np.where(a > rounded, a, rounded),
                    "where, with a scalar first": np.where(rounded == a, rounded, 3),
                    "filled": np.full(width, rounded),
                    "integer / lanes": 1 / a,
                }
            assert_lines(out, expected)


def test_augmented_assignment_leaves_other_names_for_the_lanes_alone():
    @compiled
    def apply(array, out):
        a = narrow(array, (0, 0))
        b = narrow(array, (1, 0))
        added = subtracted = multiplied = a
        added += b
        subtracted -= b
        multiplied *= b
        store(out, (0, 0), added)
        store(out, (1, 0), subtracted)
        store(out, (2, 0), multiplied)
        store(out, (3, 0), a)

    array = np.random.default_rng(0).normal(size=(2, NARROW))
    out = np.empty((4, NARROW))
    apply(array, out)
    a, b = array
    assert_lines(out, {"+=": a + b, "-=": a - b, "*=": a * b, "the first operand": a})


@every_width
@every_float
def test_total_and_smallest(width, dtype):
    load = LOADERS[width]

    @compiled
    def reduce(array, j):
        lanes = load(array, (0, j))
        return total(lanes), smallest(lanes)

    # Whole numbers add up exactly in any order, so a lane that is lost or counted twice shows.
    random = np.random.default_rng(0)
    for lane in range(width):
        array = random.integers(1, 1000, (1, width + 3)).astype(dtype)
        for value in (-7, np.inf, -np.inf):
            array[0, 3 + lane] = value
            assert reduce(array, 3) == (array[0, 3:].sum(), array[0, 3:].min())
        array[0, 3 + lane] = np.nan
        summed, _ = reduce(array, 3)
        assert np.isnan(summed)
    assert reduce(np.full((1, width), np.inf, dtype), 0) == (np.inf, np.inf)

    fractions = random.random((1, width)).astype(dtype)
    summed, _ = reduce(fractions, 0)
    assert_allclose(summed, fractions.sum(), rtol=8 * np.finfo(dtype).eps)


@every_width
def test_whole_numbers(width):
    load = LOADERS[width]

    @compiled
    def apply(array, j, out):
        a = load(array, (0, j))
        b = load(array, (1, j))
        store(out, (0, 0), a + b)
        store(out, (1, 0), a & b)
        store(out, (2, 0), 5 & a)
        store(out, (3, 0), popcount(a))
        return total(a)

    limits = np.iinfo(np.int64)
    array = np.random.default_rng(0).integers(limits.min, limits.max, (2, WIDE + 3))
    array[0, :4] = [0, -1, limits.min, limits.max]
    out = np.empty((4, width), np.int64)
    for j in places(array, width):
        summed = apply(array, j, out)
        a, b = array[:, j : j + width]
        assert_lines(out, {"+": a + b, "&": a & b, "scalar &": 5 & a, "popcount": np.bitwise_count(a.view(np.uint64))})
        assert summed == a.sum()


@cache
def copier(width):
    load = LOADERS[width]

    @compiled
    def copy(source, source_index, target, target_index):
        store(target, target_index, load(source, source_index))

    return copy


@every_width
@pytest.mark.parametrize(
    ("source_type", "target_type"),
    [(np.float32, np.float32), (np.float64, np.float64), (np.int64, np.int64), (np.float32, np.float64)],
)
def test_a_store_changes_its_own_cells_and_no_others(width, source_type, target_type):
    source = np.arange(3 * (width + 9)).reshape(3, -1) if source_type is np.int64 else operands(source_type)
    for j in range(9):
        target = np.full((3, width + 11), UNTOUCHED, target_type)
        expected = target.copy()
        expected[1, j + 1 : j + 1 + width] = source[1, j : j + width]
        copier(width)(source, (1, j), target, (1, j + 1))
        assert_array_equal(target, expected)


def test_an_index_may_mix_integer_types():
    source = np.random.default_rng(0).normal(size=(200, NARROW + 1))
    target = np.zeros((2, NARROW))
    copier(NARROW)(source, (np.uint8(199), 1), target, (np.int16(1), np.uint32(0)))
    assert_array_equal(target, [np.zeros(NARROW), source[199, 1:]])


@every_width
def test_float32_lanes_are_widened_to_be_added_to_float64(width):
    load = LOADERS[width]

    @compiled
    def add_to(sums, terms):
        store(sums, (0, 0), load(sums, (0, 0)) + load(terms, (0, 0)))

    random = np.random.default_rng(0)
    sums = random.normal(size=(1, width))
    terms = random.normal(size=(1, width)).astype(np.float32)
    expected = sums + terms
    add_to(sums, terms)
    assert_array_equal(sums, expected)


def test_minimum_and_maximum_of_plain_floats_match_those_of_lanes():
    @compiled
    def extremes(a, b):
        return minimum(a, b), maximum(a, b)

    for a, b in operands(np.float64).T:
        expected = (b, b) if np.isnan(a) or np.isnan(b) else (min(a, b), max(a, b))
        assert_array_equal(extremes(a, b), expected)


def test_lowest_bit():
    @compiled
    def find(word):
        return lowest_bit(word)

    for place in range(64):
        alone = np.arange(64) == place
        with_all_above = np.arange(64) >= place
        assert find(as_word(alone)) == find(as_word(with_all_above)) == place
    assert find(0) == 64


def test_padded():
    assert [padded(count, NARROW) for count in (0, 1, 8, 9)] == [0, 8, 8, 16]
    assert [padded(count, WIDE) for count in (63, 64, 65)] == [64, 64, 128]


@every_width
def test_bounds_checks_reach_the_last_lane(width):
    load = LOADERS[width]

    @numba.njit(boundscheck=True)
    def copy(array, row, source, target):
        store(array, (0, target), load(array, (row, source)))

    array = np.arange(2 * (width + 1), dtype=float).reshape(2, -1)
    copy(array, 1, 1, 1)
    assert_array_equal(array[0, 1:], array[1, 1:])
    for outside in [(2, 0, 0), (-1, 0, 0), (0, 2, 0), (0, -1, 0), (0, 0, 2)]:
        with pytest.raises(IndexError):
            copy(array, *outside)
