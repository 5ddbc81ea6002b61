"""The elbow that sends the search past the default range of k."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import ward

from rowkin.selection.elbow import sharp_elbow


def costs_of(points):
    return ward(points)[::-1, 2] ** 2


@pytest.mark.parametrize("power", [1, 2, 3])
def test_costs_that_fall_as_a_power_of_k_have_no_elbow(power):
    assert sharp_elbow(np.arange(1.0, 2000) ** -power) is None


@pytest.mark.parametrize("columns", [2, 10, 40])
def test_one_cloud_has_no_elbow(columns):
    assert sharp_elbow(costs_of(np.random.default_rng(0).normal(size=(1000, columns)))) is None


@pytest.mark.parametrize("k", [20, 45, 90])
def test_the_elbow_is_near_the_number_of_groups(k):
    random = np.random.default_rng(0)
    points = 2 * random.normal(size=(k, 20))[random.integers(k, size=1200)] + random.normal(size=(1200, 20))
    assert sharp_elbow(costs_of(points)) == pytest.approx(k, rel=0.25)
