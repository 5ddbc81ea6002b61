"""What one column shows by itself."""

import numpy as np
import pytest
from scipy import stats

from rowkin.views.marginals import EVEN, unimodal, unrounded, warp


@pytest.mark.parametrize("distribution", [stats.norm, stats.uniform, stats.expon, stats.t(3), stats.poisson(4)])
def test_a_column_with_one_peak_has_no_valley_and_normal_scores(distribution):
    random = np.random.default_rng(0)
    reading = unimodal(distribution.rvs(size=2000, random_state=random).astype(float), random)
    assert not reading.has_valley
    assert stats.kstest(reading.normal_scores, "norm").pvalue > 0.01


@pytest.mark.parametrize("decimals", [0, 6])
def test_two_peaks_have_a_valley_and_gaps_stay_gaps(decimals):
    random = np.random.default_rng(0)
    values = (random.normal(size=1000) + 6 * (np.arange(1000) % 2)).round(decimals)
    values[:50] = np.nan
    reading = unimodal(values, random)
    assert reading.has_valley
    np.testing.assert_array_equal(np.isnan(reading.normal_scores), np.isnan(values))


def test_unrounding_fills_each_step_and_leaves_a_hole_empty():
    random = np.random.default_rng(0)
    values = random.integers(10, size=5000).astype(float)
    spread = unrounded(values, random)
    np.testing.assert_array_equal(spread.round(), values)
    assert stats.kstest(spread, stats.uniform(-0.5, 10).cdf).pvalue > 0.01
    holed = unrounded(values + 20 * (values >= 5), random)
    assert not ((holed > 5) & (holed < 24)).any()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_warp_evens_out_a_skewed_column(sign):
    values = sign * np.random.default_rng(0).lognormal(size=5000)
    origin, unit = warp(values, 0.01)
    bulk = values.clip(*np.quantile(values, [0.01, 0.99]))
    assert abs(stats.skew(bulk)) > 2
    assert abs(stats.skew(np.arcsinh((bulk - origin) / unit))) < EVEN


def test_even_constant_and_empty_columns_need_no_warp():
    even = np.append(np.random.default_rng(0).normal(size=500), 1e6)
    assert [warp(values, 0.01) for values in (even, np.ones(9), np.full(9, np.nan))] == [None] * 3
