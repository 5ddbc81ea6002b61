"""Spectral clustering against scikit-learn, and its parts against dense linear algebra."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import SpectralClustering
from sklearn.cluster._spectral import cluster_qr as peer_cluster_qr
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.manifold import spectral_embedding
from sklearn.metrics import adjusted_rand_score

from rowkin.algorithms.eigenvectors import leading_eigenvectors
from rowkin.algorithms.spectral import affinities, cluster_qr, normalised
from rowkin.distances.neighbour_graph import neighbour_graph
from rowkin.distances.space import Metric
from tests.support import cluster, groups, read

UNSCALED = {"scale": "none"}


def plain_affinities(points, weights, neighbours=10):
    apart = cdist(points, points)
    nearest = np.argsort(apart, axis=1)[:, 1 : neighbours + 1]
    scales = np.take_along_axis(apart, nearest, axis=1).mean(axis=1)
    directed = np.zeros_like(apart)
    for i, row in enumerate(nearest):
        for j in row:
            closeness = max(np.exp(-(apart[i, j] ** 2) / (scales[i] * scales[j])), 0.001)
            directed[i, j] = closeness * weights[i] * weights[j] / weights.max() ** 2
    return directed + directed.T


def plain_normalised(affinity):
    degrees = affinity.sum(axis=1)
    return affinity / np.sqrt(np.outer(degrees, degrees))


def touching_blobs(seed):
    corners = [[0, 0], [5, 0], [0, 5], [5, 5]]
    return make_blobs(600, centers=corners, random_state=seed)


def test_affinities_follow_the_definition():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(size=(80, 3)), [[50, 0, 0]]])
    weights = random.uniform(1, 9, len(points))
    found = affinities(neighbour_graph(read(points, **UNSCALED).whole, Metric("euclidean"), 10), weights)
    expected = plain_affinities(points, weights)
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-7)
    np.testing.assert_allclose(normalised(found).toarray(), plain_normalised(expected), rtol=1e-7)


def graph_points(shape):
    random = np.random.default_rng(0)
    if shape == "chain":  # Its eigenvalues crowd together just below 1.
        return np.arange(700)[:, None] + random.uniform(0, 0.5, (700, 1))
    if shape == "12 components":  # It has the eigenvalue 1 that many times.
        return random.normal(np.repeat(np.arange(12) * 100, 40))[:, None]
    return random.normal(size={"small": (40, 2), "plane": (500, 2), "wide": (500, 30)}[shape])


@pytest.mark.parametrize("count", [16, 32])
@pytest.mark.parametrize("shape", ["small", "plane", "wide", "chain", "12 components"])
def test_eigenvectors_are_those_of_the_dense_matrix(shape, count):
    points = graph_points(shape)
    matrix = plain_normalised(plain_affinities(points, np.ones(len(points))))
    values, vectors = np.linalg.eigh(matrix)
    found = leading_eigenvectors(sparse.csr_array(matrix), count)
    np.testing.assert_allclose(found @ found.T, np.eye(count), atol=1e-6)
    np.testing.assert_allclose(found @ matrix @ found.T, np.diag(values[::-1][:count]), atol=1e-6)
    assert linalg.subspace_angles(found.T, vectors[:, -count:]).max() < 0.01


@pytest.mark.parametrize("k", [2, 4, 9, 15])
def test_labels_from_eigenvectors_are_scikit_learns(k):
    points, _ = touching_blobs(0)
    _, vectors = np.linalg.eigh(plain_normalised(plain_affinities(points, np.ones(len(points)))))
    leading = vectors[:, -k:]
    assert groups(cluster_qr(np.ascontiguousarray(leading.T))) == groups(peer_cluster_qr(leading))


SHAPES = {
    **{f"blobs {seed}": touching_blobs(seed) for seed in range(3)},
    "moons": make_moons(600, noise=0.1, random_state=0),
    "circles": make_circles(600, noise=0.08, factor=0.4, random_state=0),
}


@pytest.mark.parametrize(("points", "truth"), SHAPES.values(), ids=SHAPES)
@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_clusters_are_scikit_learns_on_the_same_affinities(points, truth):
    """scikit-learn divides the eigenvectors by the root of each row's degree, which is undone here."""
    k = len(set(truth))
    affinity = plain_affinities(points, np.ones(len(points)))
    embedding = spectral_embedding(affinity, n_components=k, drop_first=False, random_state=0)
    expected = peer_cluster_qr(embedding * np.sqrt(affinity.sum(axis=1))[:, None])
    assert groups(cluster(points, "spectral", k, features=UNSCALED).labels) == groups(expected)


@pytest.mark.parametrize("shape", ["moons", "circles"])
@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_shapes_are_found_as_well_as_on_scikit_learns_own_graph(shape):
    points, truth = SHAPES[shape]
    peer = SpectralClustering(2, affinity="nearest_neighbors", assign_labels="cluster_qr", random_state=0)
    found = cluster(points, "spectral", 2, features=UNSCALED).labels
    assert adjusted_rand_score(truth, found) > adjusted_rand_score(truth, peer.fit_predict(points)) - 0.01


def four_islands():
    island = np.repeat(np.arange(4), 50)
    return np.random.default_rng(0).normal(np.array([0, 30, 100, 1000])[island])[:, None], island


@pytest.mark.parametrize(("k", "joined"), [(2, [0, 0, 0, 1]), (3, [0, 0, 1, 2]), (4, [0, 1, 2, 3])])
def test_the_nearest_components_are_joined(k, joined):
    points, island = four_islands()
    clustering = cluster(points, {"name": "spectral", "neighbours": 20}, k)
    assert clustering.candidate.details == {"graph_components": 4}
    assert groups(clustering.labels) == groups(np.array(joined)[island])


@pytest.mark.parametrize("k", [5, 8, 20])
def test_with_more_clusters_than_components_none_spans_two(k):
    points, island = four_islands()
    labels = cluster(points, {"name": "spectral", "neighbours": 20}, k).labels
    assert len(set(labels)) == len(set(zip(labels, island, strict=True))) == k


def test_a_remote_row_follows_its_neighbours():
    points, truth = make_blobs(200, centers=[[0, 0], [5, 0]], random_state=0)
    labels = cluster(np.vstack([points, [[1e4, 0]]]), "spectral", 2, features=UNSCALED).labels
    assert adjusted_rand_score([*truth, 1], labels) > 0.9
