"""Each method against an independent version of itself."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from rowkin.clusterings.hierarchies import hierarchy_record
from rowkin.distances.neighbours import nearest
from rowkin.distances.space import Metric
from rowkin.jobs.generate import big_blobs, mixed_blobs
from rowkin.models import marginal
from rowkin.pipeline import run
from rowkin.specs.jobs import Cluster
from tests.core.plain_indices import euclidean_view, gower
from tests.support import cluster, groups, random_table, read, values


def continuous(seed, rows=300):
    frame = mixed_blobs(rows, 4, 4, 2, deviation=0.2, seed=seed).to_pandas().drop(columns="truth")
    return pd.concat([frame, frame[:20]], ignore_index=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("linkage", ["ward", "average", "complete", "single"])
def test_trees_are_scipys(linkage, seed):
    frame = continuous(seed)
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


@pytest.mark.parametrize("k", [2, 4, 9, 20])
def test_kmeans_reaches_scikit_learns_inertia(k):
    frame = continuous(0)
    found = cluster(frame, "kmeans", k, indices=["sse"])
    assert found.candidate.details["cost"] == pytest.approx(values(found)["sse"], rel=1e-4)
    assert values(found)["sse"] < 1.02 * KMeans(k, n_init=10, random_state=0).fit(euclidean_view(frame)).inertia_


def test_kprototypes_cost_is_huangs():
    frame = continuous(1)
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


@pytest.mark.parametrize(("ours", "theirs"), [("diagonal", "diag"), ("shared", "tied"), ("full", "full")])
def test_mixture_bic_is_scikit_learns(ours, theirs):
    frame = mixed_blobs(2000, 3, 4, 0, deviation=0.2).to_pandas().drop(columns="truth")
    found = cluster(frame, {"name": "mixture", "covariance": ours}, 3, indices=["bic", "icl"])
    view = euclidean_view(frame)
    peer = GaussianMixture(3, covariance_type=theirs, tol=1e-7, n_init=3, random_state=0).fit(view)
    shares = peer.predict_proba(view).clip(1e-300)
    icl = peer.bic(view) - 2 * (shares * np.log(shares)).sum()
    assert values(found) == pytest.approx({"bic": peer.bic(view), "icl": icl}, rel=1e-3)


def test_mixture_marginalises_gaps():
    random = np.random.default_rng(0)
    covariance = np.array([[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]])
    rows = random.multivariate_normal([0, 5, 9], covariance, 3000)
    rows[rows[:, 0] > 0.5, 1] = np.nan  # Missing at random, so the column's own mean is biased.
    rows[random.random(3000) < 0.3, 2] = np.nan
    found = cluster(rows, {"name": "mixture", "covariance": "full"}, 1, indices=["bic"], features={"scale": "none"})
    likelihood = 0
    for row in rows:
        seen = ~np.isnan(row)
        likelihood += multivariate_normal.logpdf(row[seen], np.array([0, 5, 9])[seen], covariance[np.ix_(seen, seen)])
    assert 0 < (9 * np.log(3000) - values(found)["bic"]) / 2 - likelihood < 15


def test_fuzzy_memberships_are_a_fixed_point_of_bezdeks_equations():
    frame = continuous(2)
    found = cluster(frame, {"name": "fuzzy_cmeans", "m": 1.5}, 3, indices=["fpc", "partition_entropy"])
    shares, view = found.predictor.model.place(read(frame).whole).memberships, euclidean_view(frame)
    pulls = cdist(shares**1.5 @ view / (shares**1.5).sum(axis=1, keepdims=True), view) ** -4
    assert shares == pytest.approx(pulls / pulls.sum(axis=0), abs=2e-3)
    plain = {"fpc": (shares**2).sum() / len(frame), "partition_entropy": -(shares * np.log(shares)).sum() / len(frame)}
    assert values(found) == pytest.approx(plain)


def test_the_default_fuzzifier_avoids_collapse_and_a_forced_one_is_reported():
    data = np.hstack([np.eye(12), 0.8 * np.repeat(np.eye(3), 4, axis=0)])
    found = cluster(data, "fuzzy_cmeans", 3, indices=["fpc"])
    assert groups(found.labels) == groups(np.repeat([0, 1, 2], 4))
    assert values(found)["fpc"] > 0.5
    forced = run(data, Cluster(algorithm={"name": "fuzzy_cmeans", "m": 2}, k=3))
    assert forced.best.candidate.details["collapsed"]
    assert "collapsed" in forced.result.notes[0]


@pytest.mark.parametrize("count", [1, 7, 500])
def test_nearest_neighbours_are_exact(count):
    frame, _ = random_table(1, 200)
    space = Metric("gower").space(read(frame).whole)
    assert nearest(space, space, count)[1] == pytest.approx(np.sort(gower(frame), axis=1)[:, :count], abs=1e-9)


def test_big_blobs_sit_on_distinct_corners():
    frame = pd.concat(batch.to_pandas() for batch in big_blobs(4000, 4, columns=2))
    assert sorted(frame.groupby("truth").mean().round(2).to_numpy().tolist()) == [
        [a, b] for a in (0.25, 0.75) for b in (0.25, 0.75)
    ]
    assert frame.groupby("truth").std().to_numpy() == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize(("k", "count"), [(1, 1), (3, 4), (11, 7)])
def test_gaps_under_correlated_gaussians_match_the_textbook(k, count):
    random = np.random.default_rng(k)
    means, roots = random.normal(size=(k, count)), random.normal(size=(k, count, 2 * count))
    covariances, memberships = roots @ roots.mT, random.random((k, 20))
    rows = np.where(random.random((20, count)) < 0.4, np.nan, random.normal(size=(20, count)))
    densities, totals = np.zeros((k, 20)), np.zeros((k, (count + 1) * (count + 2) // 2))
    for c, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        for place, row in enumerate(rows):
            seen = ~np.isnan(row)
            slopes = covariance[:, seen] @ np.linalg.inv(covariance[np.ix_(seen, seen)])
            filled, doubt = mean + slopes @ (row - mean)[seen], covariance - slopes @ covariance[seen]
            products = (np.outer(filled, filled) + doubt)[np.triu_indices(count)]
            totals[c] += memberships[c, place] * np.concatenate([[1], filled, products])
            if seen.any():
                densities[c, place] = multivariate_normal.logpdf(row[seen], mean[seen], covariance[np.ix_(seen, seen)])
    precisions = np.linalg.inv(covariances)
    constants = np.array([multivariate_normal.logpdf(np.zeros(count), cov=one) for one in covariances])
    assert marginal.log_densities(rows, means, precisions, constants) == pytest.approx(densities, abs=1e-9)
    assert marginal.expected_totals(rows, means, precisions, memberships) == pytest.approx(totals)
