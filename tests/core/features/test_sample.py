"""The pool of a large table, and smaller samples of it."""

import numpy as np
import pytest

from rowkin.features.sample import thin
from tests.support import read


@pytest.fixture
def small_pool(monkeypatch):
    monkeypatch.setattr("rowkin.features.table.LEAST_POOL_ROWS", 200)
    monkeypatch.setattr("rowkin.features.table.POOL_ROWS", 200)


def test_a_heavy_row_keeps_the_weight_of_every_mark_that_it_lies_under():
    """Five marks along a total of 10 lie 2 apart, so three are on the row of weight 6."""
    kept, weights = thin(np.array([1.0, 1, 6, 1, 1]), 5)
    assert weights.tolist() == [2, 6, 2]
    assert kept[1] == 2


def test_rows_that_are_drawn_for_their_importance_weigh_less_in_proportion():
    pool = read({"x": np.arange(1000)}).pool
    is_important = pool.features.values[:, 0] < 100
    sample = pool.thinned(200, importance=np.where(is_important, 5.0, 1.0)).features
    # The importance adds up to 1,400, so each of the 200 draws stands for 7 of it.
    assert sample.weights == pytest.approx(np.where(sample.values[:, 0] < 100, 7 / 5, 7))


@pytest.mark.usefixtures("small_pool")
def test_a_sampled_pool_does_not_follow_a_cycle_in_the_file():
    """A fifth of the rows are drawn, and every fifth row of the file has the same weekday."""
    pool = read({"x": np.arange(1000), "weekday": list("MTWRF") * 200}).pool
    assert (len(pool), pool.is_whole) == (200, False)
    standard_error = (0.2 * 0.8 / 200) ** 0.5
    assert np.bincount(pool.rows % 5, minlength=5) / 200 == pytest.approx([0.2] * 5, abs=3 * standard_error)


@pytest.mark.usefixtures("small_pool")
def test_a_sampled_pool_keeps_the_weight_of_a_heavy_row():
    """The weights add up to 2,000, so each of the 200 draws stands for 10."""
    weights = np.ones(1001)
    weights[7] = 1000
    pool = read({"x": np.arange(1001), "w": weights}, row_weights="w").pool.features
    assert 7 in pool.values
    assert pool.weights == pytest.approx(np.where(pool.values[:, 0] == 7, 1000, 10))
