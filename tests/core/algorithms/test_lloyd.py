"""k-means, k-prototypes and k-modes, each against an independent version of its cost."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

from rowkin.algorithms.lloyd import FINE_TOLERANCE, converge, run_from_seeds
from rowkin.algorithms.restarts import best_runs
from rowkin.algorithms.seeding import CANDIDATES
from rowkin.features.batch import Features
from rowkin.models.costs import CentreRule, Costs
from rowkin.pipeline import run
from rowkin.specs.jobs import Cluster
from tests.core.plain_indices import euclidean_view
from tests.support import cluster, context_of, groups, overlapping_blobs, random_table, read, values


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


def lloyd_from(centres, rows, weights):
    features = Features.of_numbers(rows, weights)
    k = len(centres)
    start = Costs.of_centres(centres, np.empty((k, 0)), np.zeros(k))
    return converge(features, CentreRule.of(features.encoder), start, k, FINE_TOLERANCE)


def test_from_the_same_centres_lloyd_ends_where_scikit_learn_does():
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 3))
    weights = random.uniform(0.5, 3, 400)
    peer = KMeans(9, init=rows[:9], tol=0).fit(rows, sample_weight=weights)
    found = lloyd_from(rows[:9], rows, weights)
    assert found.labels.tolist() == peer.labels_.tolist()
    assert found.cost == pytest.approx(peer.inertia_)


def test_an_empty_cluster_takes_the_costliest_row():
    """The centre at 100 gets no row, and 6 is the furthest from its own centre."""
    rows = np.array([[0.0], [1], [6], [20], [21]])
    found = lloyd_from(np.array([[1], [20.4], [100]]), rows, np.ones(5))
    assert found.labels.tolist() == [0, 0, 2, 1, 1]


@pytest.mark.parametrize("k", [6, 12, 20])
def test_the_result_is_no_worse_than_any_of_its_starts(k):
    context = context_of(overlapping_blobs(0))
    rule = CentreRule.of(context.table.encoder)
    every_draw = context.random(k).random((10, k, CANDIDATES))
    costs = [run_from_seeds(context.sample.features, rule, draws).cost for draws in every_draw]
    [best] = best_runs(context, context.sample, [k], rule, starts=10)
    assert best.cost <= min(costs) * (1 + 1e-9)


@pytest.mark.parametrize(("centre", "costs"), [("mode", [0, 0, 1, 2]), ("histogram", [0.75, 0.75, 1, 1.5])])
def test_what_rows_cost_at_a_mode_and_at_a_histogram(centre, costs):
    """The shares are 3/4 and 1/4 in one column, and 1/2, 1/4 and 1/4 in the other."""
    data = {"p": list("aaab"), "q": list("xxyz")}
    model = cluster(data, {"name": "kmodes", "centre": centre}, 1).predictor.model
    assert model.place(read(data).whole).distances == pytest.approx(costs)
