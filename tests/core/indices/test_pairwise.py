"""The indices over pairs of rows, by each route that computes them."""

import numpy as np
import pytest
from sklearn.metrics import silhouette_samples

from tests.core import plain_indices
from tests.support import assert_same_scores, random_table, validate, values


@pytest.mark.parametrize("distance", ["gower", "euclidean"])
def test_silhouettes_by_row_and_by_cluster(distance):
    frame, labels = random_table(4, 700, gaps=0.02)
    clustering = validate(frame, labels, distance=distance)
    plain = silhouette_samples(plain_indices.distances(frame, distance), labels, metric="precomputed")
    assert clustering.silhouettes == pytest.approx(plain, abs=1e-6)
    for one in clustering.clusters:
        assert one.scores["silhouette"] == pytest.approx(plain[labels == int(one.name)].mean(), abs=1e-9)


def test_gower_by_columns_handles_gaps_and_empty_rows():
    frame, _ = random_table(5, 1500, 2, 1, gaps=0.25)
    labels = np.random.default_rng(0).integers(11, size=len(frame))
    plain = plain_indices.internal(frame, labels, "gower")
    names = ["silhouette", "within_distance", "between_distance"]
    assert_same_scores(values(validate(frame, labels, indices=names)), {name: plain[name] for name in names})


@pytest.mark.parametrize("offset", [0, 1e5])
def test_single_precision_tiles_stay_within_a_millionth(offset):
    frame, labels = random_table(6, 4200, 8, 0)
    frame["x0"] += offset * labels
    found = values(validate(frame, labels))
    plain = plain_indices.internal(frame, labels, "euclidean")
    assert {name: found[name] for name in plain} == pytest.approx(plain, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("pool_rows", [100_000, 2000], ids=["all sources", "sampled sources"])
def test_sampled_scores_say_so_and_their_errors_cover_the_truth(pool_rows, monkeypatch):
    monkeypatch.setattr("rowkin.features.table.POOL_ROWS", pool_rows)
    names = ["silhouette", "within_distance", "between_distance"]
    covered = []
    for seed in range(60):
        frame, labels = random_table(seed, 3000, 4, 0)
        exact = validate(frame, labels, indices=names, budget=1e-4, exact=True).candidate.scores
        sampled = validate(frame, labels, indices=names, budget=1e-4).candidate.scores
        assert all(exact[name].exact and not sampled[name].exact and sampled[name].sample_rows == 500 for name in names)
        covered.append([abs(sampled[n].value - exact[n].value) < 1.96 * sampled[n].standard_error for n in names])
    assert (np.mean(covered, axis=0) >= 0.9).all()
