"""The graph of nearest neighbours and the spanning tree, against whole matrices of distances."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, squareform

from rowkin.distances.components import components
from rowkin.distances.neighbour_graph import neighbour_graph
from rowkin.distances.space import Metric
from rowkin.distances.spanning_tree import spanning_tree
from tests.core.plain_indices import distances
from tests.support import random_table, read


def far_groups():
    """Each group is larger than a list of neighbours, so no list has an edge between two of them."""
    random = np.random.default_rng(0)
    centres = random.uniform(0, 500, size=(12, 2))
    return pd.DataFrame(random.normal(np.repeat(centres, 25, axis=0)), columns=["x", "y"])


TABLES = {
    "mixed": (random_table(0, 200)[0], "euclidean"),
    "gaps": (random_table(1, 200, gaps=0.2)[0], "gower"),
    "many duplicates": (random_table(2, 200, numbers=0)[0], "gower"),
    "far groups": (far_groups(), "euclidean"),
    "grid": (pd.DataFrame(np.indices((9, 9)).reshape(2, -1).T, columns=["x", "y"]), "manhattan"),
    "two rows": (pd.DataFrame({"x": [0.5, 2.0]}), "euclidean"),
}
every_table = pytest.mark.parametrize(("frame", "distance"), TABLES.values(), ids=TABLES)


@every_table
@pytest.mark.parametrize("count", [1, 10, 500])
def test_neighbours_are_the_nearest_other_rows(frame, distance, count):
    graph = neighbour_graph(read(frame).whole, Metric(distance), count)
    matrix = distances(frame, distance)
    np.fill_diagonal(matrix, np.inf)
    expected = np.sort(matrix, axis=1)[:, :-1][:, :count]
    np.testing.assert_allclose(graph.distances, expected, atol=1e-8)
    np.testing.assert_allclose(np.take_along_axis(matrix, graph.neighbours, axis=1), expected, atol=1e-8)
    assert np.diff(np.sort(graph.neighbours, axis=1), axis=1).all()


@pytest.mark.parametrize("unit", [1, 0.1, 2.54e-7])
def test_the_lowest_row_wins_a_tie_in_any_unit(unit):
    grid = np.indices((7, 7)).reshape(2, -1).T
    graph = neighbour_graph(read(grid * unit).whole, Metric("euclidean"), 6)
    expected = np.argsort(cdist(grid, grid, "sqeuclidean"), axis=1, kind="stable")[:, 1:7]
    assert graph.neighbours.tolist() == expected.tolist()


@every_table
def test_the_tree_connects_all_rows_at_the_heights_of_single_linkage(frame, distance):
    tree = spanning_tree(read(frame).whole, Metric(distance))
    matrix = distances(frame, distance)
    assert not components(len(frame), tree.pairs).any()
    assert tree.lengths == pytest.approx(matrix[tuple(tree.pairs.T)], abs=1e-8)
    assert tree.lengths == pytest.approx(linkage(squareform(matrix, checks=False), "single")[:, 2], abs=1e-8)


def test_joining_stops_at_the_fewest_groups():
    pairs = np.array([[3, 4], [4, 3], [0, 2], [2, 3], [0, 1]])
    assert components(5, pairs, fewest=3).tolist() == [0, 1, 0, 2, 2]
