"""What Genie and spectral clustering both promise, beyond `test_every_algorithm.py`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

from rowkin.errors import InvalidInput
from rowkin.jobs.generate import baskets
from tests.support import assigned, cluster, groups, random_table, separate_blobs

pytestmark = pytest.mark.parametrize("name", ["genie", "spectral"])


def rings(rows, seed):
    points, truth = make_circles(rows, noise=0.04, factor=0.4, random_state=seed)
    return pd.DataFrame(points, columns=["x", "y"]), truth


def test_a_whole_weight_is_that_many_copies(name):
    frame, _ = random_table(0, 200, gaps=0.05)
    counts = np.random.default_rng(0).geometric(0.3, len(frame))
    weights_matter = False
    for k in (2, 5, 9):
        weighted = cluster(frame.assign(count=counts), name, k, features={"row_weights": "count"}).labels
        repeated = cluster(frame.loc[frame.index.repeat(counts)], name, k).labels
        assert groups(np.repeat(weighted, counts)) == groups(repeated)
        weights_matter |= groups(weighted) != groups(cluster(frame, name, k).labels)
    assert weights_matter


def test_weights_may_differ_by_any_factor(name):
    frame, _ = rings(300, seed=0)
    weights = 10 ** np.random.default_rng(0).uniform(-250, 0, len(frame))
    assert len(set(cluster(frame.assign(w=weights), name, 5, features={"row_weights": "w"}).labels)) == 5


@pytest.mark.parametrize("sample_rows", [10_000, 600])
def test_a_stored_model_places_new_rows_on_their_ring(name, sample_rows):
    frame, truth = rings(1500, seed=0)
    clustering = cluster(frame, {"name": name, "sample_rows": sample_rows}, 2)
    new_rows, new_truth = rings(200, seed=1)
    assert groups([*clustering.labels, *assigned(clustering, new_rows)]) == groups([*truth, *new_truth])


def test_a_stored_model_places_rows_with_gaps_and_unseen_levels(name):
    frame, truth = separate_blobs(gaps=0.1, rows=400)
    clustering = cluster(frame[:300], name, 3)
    placed = assigned(clustering, frame[300:].assign(x0=np.nan, c0="unseen"))
    assert adjusted_rand_score(truth, [*clustering.labels, *placed]) > 0.9


def test_baskets_are_clustered_and_placed(name):
    frame = baskets(600, 4, 200, seed=0).to_pandas()
    truth = frame.pop("truth")
    clustering = cluster(frame[:500], name, 4)
    assert adjusted_rand_score(truth, [*clustering.labels, *assigned(clustering, frame[500:])]) > 0.9


def test_rounded_groups_are_found(name):
    truth = np.repeat([0, 1, 2], 500)
    points = np.random.default_rng(0).normal(truth[:, None] * 15, size=(len(truth), 2)).round()
    assert groups(cluster(points, name, 3).labels) == groups(truth)


@pytest.mark.parametrize("k", [2, 7, 15])
@pytest.mark.parametrize(
    "points", [np.indices((13, 13)).reshape(2, -1).T * 1.0, np.eye(80)], ids=["grid", "all equally far"]
)
def test_ties_give_k_clusters_whatever_the_order_and_units(name, points, k):
    labels = cluster(points, name, k).labels
    assert len(set(labels)) == k
    assert groups(cluster(points[::-1] * 0.37 + 5, name, k).labels[::-1]) == groups(labels)


@pytest.mark.parametrize("rows", [2, 3, 11, 12])
def test_a_tiny_table_has_every_k_up_to_its_distinct_rows(name, rows):
    data = {"x": np.tile(np.arange(rows) ** 1.5, 2)}
    assert [len(set(cluster(data, name, k).labels)) for k in range(1, rows + 1)] == list(range(1, rows + 1))
    with pytest.raises(InvalidInput, match=f"only {rows} distinct rows"):
        cluster(data, name, rows + 1)


def test_a_k_past_the_sample_is_refused(name):
    frame, _ = rings(100, seed=0)
    with pytest.raises(InvalidInput, match="has only 5 "):
        cluster(frame, {"name": name, "sample_rows": 5}, 6)
