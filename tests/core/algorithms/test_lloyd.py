"""k-means, k-prototypes and k-modes, each against an independent version of its cost."""

import pandas as pd
import pytest
from sklearn.cluster import KMeans

from rowkin.pipeline import run
from rowkin.specs.jobs import Cluster
from tests.core.plain_indices import euclidean_view
from tests.support import cluster, groups, overlapping_blobs, random_table, values


@pytest.mark.parametrize("k", [2, 4, 9, 20])
def test_kmeans_reaches_scikit_learns_inertia(k):
    frame = overlapping_blobs(0)
    found = cluster(frame, "kmeans", k, indices=["sse"])
    assert found.candidate.details["cost"] == pytest.approx(values(found)["sse"], rel=1e-4)
    assert values(found)["sse"] < 1.02 * KMeans(k, n_init=10, random_state=0).fit(euclidean_view(frame)).inertia_


def test_kprototypes_cost_is_huangs():
    frame = overlapping_blobs(1)
    found = cluster(frame, "kprototypes", 4)
    numbers = pd.DataFrame(euclidean_view(frame)[:, :4])
    squares = ((numbers - numbers.groupby(found.labels).transform("mean")) ** 2).sum().sum()
    matches = sum(pd.crosstab(found.labels, frame[name]).max(axis=1).sum() for name in ("c0", "c1"))
    assert found.candidate.details == pytest.approx({"gamma": 0.5, "cost": squares + 0.5 * (2 * len(frame) - matches)})


def test_k_histograms_gives_each_row_the_cluster_where_its_values_are_commonest():
    frame, _ = random_table(2, 200, 0, 6)
    labels = cluster(frame, {"name": "kmodes", "centre": "histogram"}, 3).labels
    one_hot = pd.get_dummies(frame).astype(float)
    assert (one_hot.to_numpy() @ one_hot.groupby(labels).mean().T.to_numpy()).argmax(axis=1).tolist() == labels.tolist()


def test_kmodes_bins_measurements_and_says_so():
    outcome = run({"x": [1.0, 1.1, 1.2, 9.0, 9.1, 9.2]}, Cluster(algorithm={"name": "kmodes"}, k=2))
    assert groups(outcome.best.labels) == groups([0, 0, 0, 1, 1, 1])
    assert "binned" in outcome.result.notes[0]
