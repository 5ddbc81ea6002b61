"""The parts of the search that lie around the chooser."""

import numpy as np
import pytest

from rowkin.selection.chooser import WEIGHTS_FILE, Chooser, beliefs_from
from rowkin.selection.search import SearchPlan, first_ks, ks_around, passed_on, search, searched_rows
from rowkin.selection.short_list import TWINS, short_list
from rowkin.views.catalogue import views_of
from tests.support import context_of, separate_blobs


def test_the_chooser_is_a_small_file_of_plain_arrays():
    with np.load(WEIGHTS_FILE, allow_pickle=False) as arrays:
        assert all(np.isfinite(array).all() for array in arrays.values())
    assert WEIGHTS_FILE.stat().st_size < 300_000


def test_a_partition_gains_no_belief_from_its_own_copies():
    copies = np.array([0, 1, 1, 1])
    rand = (copies[:, None] == copies).astype(float)
    assert beliefs_from(np.zeros(4), rand) == pytest.approx([1 / 2, 1 / 6, 1 / 6, 1 / 6])


def test_a_narrow_range_is_still_compared_with_the_default_one():
    assert first_ks([4], rows=1000) == list(range(2, 16))
    assert first_ks([40], rows=1000) == [*range(2, 16), 40]
    assert first_ks([2, 3], rows=5) == [2, 3, 4, 5]


@pytest.mark.parametrize("truth", [16, 33, 77, 412, 1000])
def test_zooming_reaches_any_k_in_a_few_rounds(truth):
    ks = list(range(2, 1001))
    tried = first_ks(ks, rows=5000)
    rounds = 0
    while closer := ks_around(min(tried, key=lambda k: abs(k - truth)), tried, ks):
        tried = sorted(tried + closer)
        rounds += 1
    assert truth in tried
    assert rounds <= 4
    assert len(tried) < 60


def test_belief_in_a_partition_that_is_not_allowed_goes_to_the_one_most_like_it():
    rand = np.array([[1, 0.2, 0.9], [0.2, 1, 0.1], [0.9, 0.1, 1]])
    assert passed_on(np.array([0.7, 0.2, 0.1]), np.array([False, True, True]), rand) == pytest.approx([0, 0.2, 0.8])


def test_the_sample_grows_with_the_budget_and_with_k():
    assert searched_rows(50, 15) < searched_rows(100, 15) < searched_rows(100, 150) < searched_rows(1e6, 15) == 5000


def test_the_short_list_has_the_best_first_then_every_small_k_then_unlike_partitions():
    frame, _ = separate_blobs()
    views = views_of(context_of(frame))
    found = search(views, SearchPlan.of(views, list(range(2, 16)), 100, highest_k=500), 6, Chooser.shipped())
    listed = short_list(found, table_rows=300)
    ks = found.pool.ks[listed]
    assert ks[0] == 3
    assert sorted(ks[:9]) == list(range(2, 11))
    assert len(listed) == 11
    assert (np.tril(found.rand[np.ix_(listed, listed)], -1)[9:] < TWINS).all()
    assert {found.pool.spec(place).name for place in short_list(found, 10**6)[1:]} <= {"kmeans", "mixture"}
    assert found.support.sum() == pytest.approx(1)
