"""Agglomerative clustering against SciPy's."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from rowkin.clusterings.hierarchies import hierarchy_record
from tests.core.plain_indices import euclidean_view, gower
from tests.support import cluster, groups, overlapping_blobs


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("linkage", ["ward", "average", "complete", "single"])
def test_trees_are_scipys(linkage, seed):
    frame = overlapping_blobs(seed)
    plain = hierarchy.linkage(euclidean_view(frame) if linkage == "ward" else squareform(gower(frame)), linkage)
    clustering = cluster(frame, {"name": "hierarchical", "linkage": linkage}, 6)
    assert groups(clustering.labels) == groups(hierarchy.fcluster(plain, 6, "maxclust"))
    merges = np.array(hierarchy_record(clustering.predictor.hierarchy).merges)
    assert merges[:, 2:] == pytest.approx(plain[20:, 2:], abs=1e-8)


@pytest.mark.parametrize("linkage", ["ward", "average", "complete", "single"])
def test_tied_heights_still_give_exactly_k(linkage):
    grid = {"x": np.repeat(np.arange(6), 6), "y": np.tile(np.arange(6), 6)}
    assert [cluster(grid, {"name": "hierarchical", "linkage": linkage}, k).candidate.k for k in range(1, 37)] == [
        *range(1, 37)
    ]
