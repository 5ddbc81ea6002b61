"""Genie against genieclust and against its definition. `test_graph_methods.py` has what it shares with spectral."""

import warnings

import numpy as np
import pytest

from rowkin.algorithms.genie import merge_order
from rowkin.clusterings.hierarchies import hierarchy_record
from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.core.plain_indices import gower
from tests.support import cluster, groups, overlapping_blobs

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "invalid escape sequence")  # In genieclust's docstrings.
    import genieclust


def plain_merge_order(pairs, weights, gini_threshold):
    labels = np.arange(len(weights))
    left = list(range(len(pairs)))
    order = []
    while left:
        size_at = np.bincount(labels, weights)
        sizes = size_at[np.unique(labels)]
        gini = np.abs(sizes[:, None] - sizes).sum() / 2 / ((len(sizes) - 1) * sizes.sum())
        edge = left[0]
        if gini > gini_threshold:
            edge = next(edge for edge in left if size_at[labels[pairs[edge]]].min() == sizes.min())
        left.remove(edge)
        order.append(edge)
        kept, joined = labels[pairs[edge]]
        labels[labels == joined] = kept
    return order


@pytest.mark.parametrize("gini_threshold", [0, 0.1, 0.3, 0.6, 1])
@pytest.mark.parametrize("weighing", ["equal", "whole", "fractional"])
@pytest.mark.parametrize("rows", [2, 3, 64, 150])
def test_merges_follow_the_definition(rows, weighing, gini_threshold):
    random = np.random.default_rng(rows)
    pairs = random.permutation([(row, random.integers(row)) for row in range(1, rows)])
    weights = {"equal": np.ones(rows), "whole": random.zipf(2, rows) * 1.0, "fractional": random.lognormal(size=rows)}
    found = merge_order(pairs, weights[weighing], float(gini_threshold))
    assert found.tolist() == plain_merge_order(pairs, weights[weighing], gini_threshold)


@pytest.mark.parametrize("gini_threshold", [0.1, 0.3, 0.5, 1.0])
@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
@pytest.mark.parametrize("seed", range(2))
def test_every_cut_is_genieclusts(seed, distance, gini_threshold):
    random = np.random.default_rng(seed)
    points = random.normal(np.repeat(random.uniform(0, 10, (4, 3)), [200, 100, 60, 20], axis=0))
    algorithm = {"name": "genie", "gini_threshold": gini_threshold}
    spec = Sweep(algorithms=[algorithm], distance=distance, features={"scale": "none"}, indices=[], descriptors=0)
    clusterings = run(points, spec).clusterings
    assert sorted(one.candidate.k for one in clusterings) == list(range(2, 16))
    for one in clusterings:
        peer = genieclust.Genie(one.candidate.k, gini_threshold=gini_threshold, metric=distance)
        assert groups(one.labels) == groups(peer.fit_predict(points))


@pytest.mark.parametrize("seed", range(3))
def test_a_mixed_table_is_genieclusts_on_its_gower_distances(seed):
    frame = overlapping_blobs(seed).drop_duplicates()
    peer = genieclust.Genie(4, metric="precomputed").fit_predict(gower(frame))
    assert groups(cluster(frame, "genie", 4).labels) == groups(peer)


def test_a_far_row_is_a_cluster_only_under_single_linkage():
    data = {"x": [0, 1, 2.1, 3.3, 10, 11.4, 12.9, 14.5, 100]}
    assert groups(cluster(data, "genie", 2).labels) == groups([0] * 4 + [1] * 5)
    assert groups(cluster(data, {"name": "genie", "gini_threshold": 1}, 2).labels) == groups([0] * 8 + [1])


def test_a_far_row_that_is_repeated_enough_is_a_cluster():
    data = {"x": [0, 1, 2.1, 3.3, 10, 11.4, 12.9, 14.5, *[100] * 8]}
    assert groups(cluster(data, "genie", 2).labels) == groups([0] * 8 + [1] * 8)


def test_the_dendrogram_is_in_the_order_of_the_merges():
    """Sizes of 4, 2 and 1 have a Gini index of 3/7, so the far row merges before the shorter gap is closed."""
    clustering = cluster({"x": [0, 1, 2.1, 3.3, 10, 11.4, 100]}, {"name": "genie", "gini_threshold": 0.4}, 2)
    merges = np.array(hierarchy_record(clustering.predictor.hierarchy).merges)
    assert merges[:, 3].tolist() == [2, 3, 4, 2, 3, 7]
    assert merges[:, 2] / merges[0, 2] == pytest.approx([1, 1.1, 1.2, 1.4, 88.6, 6.7])
