"""What every algorithm promises. A new entry in the registry inherits all of it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from rowkin.pipeline import run
from rowkin.specs.algorithms import ALGORITHMS
from rowkin.specs.jobs import Sweep
from tests.support import assigned, cluster, groups, random_table, scrambled, separate_blobs

VARIANTS = [
    *({"name": name} for name, spec in ALGORITHMS.items() if not spec.about.needs_extra),
    {"name": "kmeans", "reduce": "famd"},
    {"name": "kmodes", "centre": "histogram"},
    {"name": "hierarchical", "linkage": "average"},
    {"name": "hierarchical", "linkage": "complete"},
    {"name": "mixture", "covariance": "shared"},
    {"name": "mixture", "covariance": "full"},
]


def over(variants):
    return pytest.mark.parametrize("algorithm", variants, ids=lambda spec: "-".join(map(str, spec.values())))


every_algorithm = over(VARIANTS)
given_k = over([spec for spec in VARIANTS if not ALGORITHMS[spec["name"]].about.finds_k])


@every_algorithm
@pytest.mark.parametrize(("numbers", "categories", "gaps"), [(5, 5, 0), (10, 0, 0), (0, 10, 0), (5, 5, 0.05)])
def test_recovers_planted_clusters(algorithm, numbers, categories, gaps):
    frame, truth = separate_blobs(numbers, categories, gaps)
    assert adjusted_rand_score(truth, cluster(frame, algorithm, 3).labels) > 0.9


@every_algorithm
def test_a_stored_model_gives_the_fitted_rows_their_labels_in_any_batch(algorithm):
    frame, _ = separate_blobs(gaps=0.1)
    clustering = cluster(frame, algorithm, 3)
    assert assigned(clustering, frame) == clustering.labels.tolist()
    assert [assigned(clustering, frame.iloc[[row], ::-1])[0] for row in range(5)] == clustering.labels[:5].tolist()


@every_algorithm
def test_places_new_rows(algorithm):
    frame, truth = separate_blobs(rows=400)
    assert adjusted_rand_score(truth[300:], assigned(cluster(frame[:300], algorithm, 3), frame[300:])) > 0.9


@every_algorithm
def test_row_order_units_batches_and_threads_change_nothing(algorithm, monkeypatch):
    frame, _ = random_table(3, 200, gaps=0.03)
    labels = cluster(frame, algorithm, 3).labels
    order = np.random.default_rng(0).permutation(len(frame))
    monkeypatch.setattr("rowkin.features.source.batch_rows", lambda _: 64)
    monkeypatch.setenv("ROWKIN_THREADS", "1")
    moved = frame.assign(x0=frame["x0"] * 2.54 + 17, x1=frame["x1"] * 1e-6).iloc[order]
    assert cluster(moved, algorithm, 3).labels.tolist() == labels[order].tolist()


@every_algorithm
def test_the_order_and_names_of_the_columns_change_nothing(algorithm):
    frame, _ = random_table(5, 150, numbers=4, categories=4, gaps=0.03)
    labels = cluster(frame, algorithm, 3).labels
    assert cluster(scrambled(frame, seed=0)[0], algorithm, 3).labels.tolist() == labels.tolist()


@given_k
def test_a_table_bigger_than_the_pool_is_sampled_without_regard_to_order(algorithm, monkeypatch):
    monkeypatch.setattr("rowkin.features.table.POOL_ROWS", 2000)
    frame, truth = separate_blobs(rows=5000)
    labels = cluster(frame, algorithm, 3).labels
    assert adjusted_rand_score(truth, labels) > 0.9
    backwards = frame.iloc[::-1, ::-1].assign(x0=frame["x0"] * 3)
    assert cluster(backwards, algorithm, 3).labels[::-1].tolist() == labels.tolist()


@given_k
def test_one_k_does_not_depend_on_the_others_in_the_sweep(algorithm):
    frame, _ = random_table(4, 150)
    swept = run(frame, Sweep(algorithms=[algorithm], k={"min": 2, "max": 5}, indices=[])).clusterings
    assert next(c for c in swept if c.candidate.k == 3).labels.tolist() == cluster(frame, algorithm, 3).labels.tolist()


@given_k
@pytest.mark.parametrize("k", range(3, 8))
def test_a_feasible_k_gives_k_clusters(algorithm, k):
    data = {"x": [0, 1, 2, 3, 4, 5, 6, 1000], "c": list("aaaaaaab")}
    assert len(set(cluster(data, algorithm, k).labels)) == k


@given_k
@pytest.mark.parametrize(
    "data",
    [{"x": [1, 2, 8, 9], "c": ["a", None, "b", "b"]}, {"x": [0, 1, 8, 9]}, {"c": list("aabb")}],
    ids=["gap", "numbers", "categories"],
)
def test_splits_four_rows_in_two(algorithm, data):
    assert groups(cluster(data, algorithm, 2).labels) == groups([0, 0, 1, 1])


@given_k
@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_numbered_largest_first(algorithm, seed):
    assert cluster({"x": [0, 1, 2, 10, 11]}, algorithm, 2, seed=seed).labels.tolist() == [0, 0, 0, 1, 1]


@given_k
@pytest.mark.parametrize(("weights", "split"), [({"p": 3, "q": 1}, [0, 0, 1, 1]), ({"p": 1, "q": 3}, [0, 1, 0, 1])])
def test_column_weights_decide_the_split(algorithm, weights, split):
    labels = cluster({"p": list("aabb"), "q": list("xyxy")}, algorithm, 2, features={"weights": weights}).labels
    assert groups(labels) == groups(split)


@given_k
def test_a_new_row_joins_its_neighbours(algorithm):
    clustering = cluster({"x": [0, 1, 10, 11]}, algorithm, 2)
    assert assigned(clustering, {"x": [0.5]}) == [clustering.labels[0]]


@given_k
def test_scoring_agrees_with_fitting_where_there_is_a_gap(algorithm):
    data = pd.DataFrame({"x": [1, 2, None, 8, 9], "c": list("aaabb")})
    clustering = cluster(data, algorithm, 2)
    assert assigned(clustering, data) == clustering.labels.tolist() == [0, 0, 0, 1, 1]
