"""HDBSCAN against scikit-learn's on the plain rows, and the order in which it tries its settings."""

import numpy as np
import pytest
from sklearn.cluster import HDBSCAN

from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.support import cluster, groups, separate_blobs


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
