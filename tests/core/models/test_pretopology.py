"""PretopoMD's networks, seeds, attraction and pulls, on rows along a line that can be worked by hand."""

import numpy as np
import pytest

from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.models.pretopology.labelling import place_leftovers
from rowkin.models.pretopology.networks import ColumnComparison, Prenetwork
from rowkin.models.pretopology.space import Pretopology


def network(threshold=1, axis=1, **edges):
    return Prenetwork(ColumnComparison(f"along {axis}", [f"axis {axis}"], Metric("euclidean")), threshold, **edges)


def space_of(positions, networks, copies=None, seed_size=1, attraction=0.5):
    """Under the rule that the first network holds."""
    rows = np.array(positions, float).reshape(len(positions), -1)
    weights = np.ones(len(rows)) if copies is None else np.array(copies, float)
    return Pretopology(Features.of_numbers(rows, weights), networks, [1], seed_size, None, attraction)


def test_within_a_radius_an_edge_counts_once_for_each_copy_that_it_leads_to():
    [weights] = space_of([0, 1, 3], [network(radius=4)], copies=[1, 2, 4]).weights
    is_pair = ~np.eye(3, dtype=bool)
    expected = np.array([[0, 2 * 0.75, 4 * 0.25], [0.75, 0, 4 * 0.5], [0.25, 2 * 0.5, 0]])
    assert weights.toarray()[is_pair] == pytest.approx(expected[is_pair])


def test_nearest_neighbours_share_their_total_weight_with_a_rows_own_copies():
    [weights] = space_of([0, 1, 3], [network(neighbours=2)], copies=[1, 2, 4]).weights
    # Each row has 6 others, counting copies, and they share a weight of 2.
    assert weights.toarray() == pytest.approx(np.array([[0, 2, 4], [1, 0, 4], [1, 2, 0]]) * 2 / 6)


@pytest.mark.parametrize("edges", [{"radius": 10}, {"neighbours": 3}], ids=str)
def test_a_seed_takes_the_nearest_rows_until_their_copies_fill_it(edges):
    space = space_of([0, 1, 3, 7], [network(**edges)], copies=[1, 1, 2, 5], seed_size=3)
    assert space.seeds.tolist() == [[0, 1, 2], [1, 0, 2], [2, 1, -1], [3, -1, -1]]


@pytest.mark.parametrize(("attraction", "sizes"), [(0.3, [5]), (0.35, [5, 4])])
def test_a_closure_is_no_cluster_if_a_larger_one_attracts_it(attraction, sizes):
    """The row at 7 has a neighbour in each group, so the closures share it, which gives 5 · 1 / 4² = 0.31."""
    space = space_of([0, 1, 2.1, 3.3, 7, 11, 12, 13.1], [network(neighbours=2)], attraction=attraction)
    assert space.clusters(least_size=2).sizes.tolist() == sizes


@pytest.mark.parametrize(("threshold", "label"), [(1, 0), (0.5, 1)])
def test_each_networks_pull_on_a_leftover_is_divided_by_its_threshold(threshold, label):
    """Cluster 0 pulls the last row by 0.75 along one axis, and cluster 1 by 0.5 along the other."""
    networks = [network(1, axis=1, radius=4), network(threshold, axis=2, radius=4)]
    space = space_of([[1, 9], [9, 2], [0, 0]], networks)
    assert place_leftovers(space, np.array([0, 1, -1], np.int16), 2).tolist() == [0, 1, label]
