import numpy as np
import pytest

from rowkin.features.bins import bin_edges


def edges(values, weights=None, bins=4):
    weights = np.ones(len(values)) if weights is None else np.array(weights, float)
    return bin_edges(np.array(values, float), weights, bins)


def test_a_rating_keeps_a_bin_for_each_value():
    assert edges(range(1, 11)) == pytest.approx(np.arange(1.5, 10))


def test_evenly_spread_values_are_cut_at_quantiles():
    assert edges(range(100), bins=5) == [19.5, 39.5, 59.5, 79.5]


def test_quantiles_go_by_weight():
    """The first 20 values have half of the weight."""
    assert edges(range(100), weights=[4] * 20 + [1] * 80) == [9.5, 19.5, 59.5]


def test_a_wide_empty_stretch_is_cut_in_place_of_quantiles():
    assert edges([*range(40), *range(161, 221)]) == [100]


def test_a_few_far_values_leave_the_rest_to_be_cut_at_quantiles():
    assert edges([*range(100), *range(901, 906)]) == [24.5, 49.5, 74.5, 500]
