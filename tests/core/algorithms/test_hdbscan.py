"""HDBSCAN against scikit-learn's and its definition, and on ties and single groups, where scikit-learn's fails."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from rowkin.algorithms.hdbscan.density_tree import condensed_tree, core_distances, ordering_of
from rowkin.algorithms.hdbscan.dithering import grid_step
from rowkin.errors import InvalidInput
from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.support import assigned, cluster, groups, separate_blobs


@pytest.mark.parametrize(("size", "samples"), [(10, 2), (10, 25)])
def test_clusters_and_outliers_of_repeated_rows_are_scikit_learns(size, samples):
    random = np.random.default_rng(0)
    blobs = random.normal(np.repeat([[0, 0], [20, 0], [0, 20]], [60, 50, 14], axis=0))
    rows = np.vstack([blobs, blobs[:30], [[60, 60], [-50, 0]]])
    spec = {"name": "hdbscan", "min_cluster_size": size, "min_samples": samples}
    found = cluster(rows, spec, features={"scale": "none"}).labels
    peer = HDBSCAN(min_cluster_size=size, min_samples=samples, copy=True).fit_predict(rows)
    assert groups(found) == groups(peer)
    assert np.array_equal(found < 0, peer < 0)


def test_a_k_comes_from_the_first_setting_that_gives_it():
    """Every setting is tried, in search of 4 clusters. The first has 3% of the 300 rows."""
    frame, _ = separate_blobs(numbers=10, categories=0)
    result = run(frame, Sweep(algorithms=[{"name": "hdbscan"}], k={"min": 3, "max": 4}, indices=[])).result
    assert [(one.k, one.details) for one in result.candidates] == [(3, {"min_cluster_size": 9, "min_samples": 9})]


def continuous_table(shape, seed):
    random = np.random.default_rng(seed)
    if shape == "one cloud":
        return random.normal(size=(300, 3))
    if shape == "moons":
        return make_moons(400, noise=0.09, random_state=seed)[0]
    if shape == "touching in 20 columns":
        return make_blobs(400, 20, centers=4, center_box=(-2.5, 2.5), random_state=seed)[0]
    blobs = make_blobs([150, 100, 60, 30], cluster_std=[1.5, 1, 0.5, 0.3], random_state=seed)[0]
    return np.vstack([blobs, random.uniform(-30, 30, (60, 2))])


@pytest.mark.parametrize("settings", [{}, {"min_cluster_size": 5}, {"min_cluster_size": 10, "min_samples": 1}])
@pytest.mark.parametrize("shape", ["one cloud", "moons", "touching in 20 columns", "blobs in noise"])
@pytest.mark.parametrize("seed", range(3))
def test_continuous_rows_get_scikit_learns_clusters(seed, shape, settings):
    """A row that bridges two regions is tied. scikit-learn places it by row order, and can make a cluster with it."""
    rows = continuous_table(shape, seed)
    found = cluster(rows, {"name": "hdbscan", **settings}, features={"scale": "none"})
    k = found.candidate.k

    def agrees_in(order):
        peer = HDBSCAN(**found.candidate.details, copy=True).fit_predict(rows[order])
        agreeing = pd.crosstab(found.labels[order], peer).max(axis=1).sum()
        return peer.max() + 1 == k and len(rows) - agreeing <= k

    random = np.random.default_rng(0)
    assert any(agrees_in(random.permutation(len(rows))) for _ in range(50))


def plain_regions(reachability, rows, birth, min_cluster_size):
    """Each region's stability, by its rows. All edges of the greatest length are removed at once, as in the paper."""
    stability = 0
    left = rows
    for level in np.unique(reachability[reachability < birth])[::-1]:
        _, piece_of = connected_components(reachability[np.ix_(left, left)] < level)
        pieces = [left[piece_of == piece] for piece in np.flatnonzero(np.bincount(piece_of) >= min_cluster_size)]
        staying = pieces[0] if len(pieces) == 1 else []
        stability += (len(left) - len(staying)) * (1 / level - 1 / birth)
        left = staying
        if len(pieces) != 1:
            break
    regions = {frozenset(rows): stability}
    for piece in pieces:
        regions |= plain_regions(reachability, piece, level, min_cluster_size)
    return regions


@pytest.mark.parametrize(("size", "samples"), [(2, 2), (4, 3), (8, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_the_tree_of_tied_distances_follows_the_definition(seed, size, samples):
    points = np.unique(np.random.default_rng(seed).integers(20, size=(120, 2)), axis=0)
    matrix = cdist(points, points, "cityblock")
    cores = np.sort(matrix, axis=1)[:, samples - 1]
    reachability = np.maximum(matrix, np.maximum.outer(cores, cores))
    ordering = ordering_of(matrix, core_distances(matrix, samples))
    found = {frozenset(ordering.rows[one.run]): one.stability for one in condensed_tree(matrix, ordering, size)}
    assert len(found) > 1
    assert found == pytest.approx(plain_regions(reachability, np.arange(len(points)), np.inf, size))


def two_groups(rows, columns, seed, apart=20):
    truth = np.arange(rows) % 2
    return np.random.default_rng(seed).normal(truth[:, None] * apart, size=(rows, columns)), truth


@pytest.mark.parametrize("distance", ["euclidean", "gower"])
@pytest.mark.parametrize(("rows", "columns"), [(400, 1), (400, 2), (2000, 2), (1000, 3)])
@pytest.mark.parametrize("seed", range(2))
def test_two_rounded_groups_are_two_clusters(seed, rows, columns, distance):
    points, truth = two_groups(rows, columns, seed)
    assert groups(cluster(points.round(), "hdbscan", distance=distance).labels) == groups(truth)


def test_one_rounded_column_does_not_make_stripes():
    points, truth = two_groups(1500, 2, seed=0)
    points[:, 0] = points[:, 0].round()
    assert groups(cluster(points, "hdbscan").labels) == groups(truth)


def test_ratings_with_no_empty_cell_between_the_groups_are_told_apart_by_their_counts():
    points, truth = two_groups(2000, 2, seed=0, apart=4)
    ratings = (points * 0.75 + 1.5).round().clip(1, 5)
    clustering = cluster(ratings, "hdbscan")
    assert clustering.candidate.k == 2
    assert adjusted_rand_score(truth, clustering.labels) > 0.9


def test_dithering_depends_on_neither_order_nor_units_and_is_not_in_the_model():
    frame = pd.DataFrame(two_groups(600, 2, seed=0, apart=3.5)[0].round(), columns=["x", "y"])
    clustering = cluster(frame, "hdbscan")
    assert clustering.candidate.k == 2
    assert assigned(clustering, frame) == clustering.labels.tolist()
    assert cluster(frame[::-1] * 0.254 + 7, "hdbscan").labels[::-1].tolist() == clustering.labels.tolist()


@pytest.mark.parametrize(
    ("column", "step"),
    [
        ([1, 2, 2, 3, np.nan, 20, 21], 1),
        ([0, 0.33, 0.67, 1], 0.33),
        ([1, 2, 3, 3.41, 4, 5, 6, 7], 1),
        ([0, 0, 1, 1], 0),
        ([0, 1, 100], 0),
        (np.random.default_rng(0).normal(size=50), 0),
    ],
)
def test_the_step_of_a_grid(column, step):
    assert grid_step(np.array(column, float)) == pytest.approx(step)


@pytest.mark.parametrize("columns", [2, 5])
def test_a_much_repeated_row_does_not_split_its_group(columns):
    points, truth = two_groups(400, columns, seed=0)
    points[:80:2] = points[0]
    assert groups(cluster(points, "hdbscan").labels) == groups(truth)


def test_a_much_repeated_row_far_from_the_rest_is_a_cluster():
    points, truth = two_groups(400, 2, seed=0)
    points[truth == 1] = points[1]
    assert groups(cluster(points, "hdbscan").labels) == groups(truth)


def test_a_table_of_a_few_repeated_rows_has_a_cluster_for_each():
    truth = np.arange(300) % 6
    points = np.random.default_rng(0).normal(size=(6, 2))[truth]
    assert groups(cluster(points, "hdbscan").labels) == groups(truth)
    assert groups(cluster({"c": np.array(list("abcdef"))[truth]}, "hdbscan").labels) == groups(truth)


@pytest.mark.parametrize("rows", [10, 16, 28, 50])
def test_copying_every_row_changes_nothing(rows):
    points, truth = two_groups(rows, 5, seed=0)
    assert groups(cluster(np.repeat(points, 10, axis=0), "hdbscan").labels) == groups(np.repeat(truth, 10))


def test_a_full_grid_of_categories_is_one_cluster():
    frame = pd.DataFrame(np.indices((3, 3, 4, 4)).reshape(4, -1).T).map("level {}".format).add_prefix("c")
    assert not cluster(frame, "hdbscan").labels.any()


def group_and_strays(columns, seed):
    strays = np.outer([60, -80, 150], np.ones(columns))
    return np.vstack([np.random.default_rng(seed).normal(size=(200, columns)), strays])


@pytest.mark.parametrize("decimals", [0, 10])
@pytest.mark.parametrize("columns", [2, 3, 5, 20])
@pytest.mark.parametrize("seed", range(3))
def test_one_group_and_three_far_rows_are_one_cluster_and_three_outliers(seed, columns, decimals):
    labels = cluster(group_and_strays(columns, seed).round(decimals), "hdbscan").labels
    assert labels.tolist() == [0] * 200 + [-1] * 3


def test_a_single_cluster_places_new_rows():
    clustering = cluster(pd.DataFrame(group_and_strays(2, seed=0), columns=["x", "y"]), "hdbscan")
    assert assigned(clustering, {"x": [0.5, 140], "y": [0.5, 140]}) == [0, -1]


def test_strays_do_not_join_groups_that_touch():
    points, _ = two_groups(1000, 5, seed=0, apart=2.5)
    rows = np.vstack([points, group_and_strays(5, seed=0)[-3:]])
    clustering = cluster(rows, "hdbscan", features={"scale": "none"})
    assert clustering.candidate.k == 2
    assert clustering.candidate.outliers > 0.15 * len(rows)  # So the valley was tested.


def test_a_given_k_of_one_is_the_cluster_without_its_strays():
    clustering = cluster(group_and_strays(2, seed=0), {"name": "hdbscan", "min_cluster_size": 5}, 1)
    assert clustering.labels.tolist() == [0] * 200 + [-1] * 3


def test_no_cluster_is_smaller_than_the_given_size():
    with pytest.raises(InvalidInput, match="No region is dense enough"):
        cluster(group_and_strays(2, seed=0), {"name": "hdbscan", "min_cluster_size": 201})
