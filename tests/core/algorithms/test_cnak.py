from itertools import combinations, permutations

import numpy as np
import pytest

from rowkin.algorithms import cnak
from rowkin.jobs.generate import big_blobs
from tests.support import cluster, read, values


def test_cnak_finds_k():
    frame = next(big_blobs(1000, 5)).to_pandas()
    assert values(cluster(frame, "cnak", truth="truth", indices=["ari"])) == {"ari": 1}


def test_the_averaged_centroids_are_the_groups_means():
    """The groups are so tight that k-means finds them in every sample."""
    frame = next(big_blobs(1000, 5, deviation=0.002)).to_pandas()
    truth = frame.pop("truth")
    model = cluster(frame, "cnak", 5, features={"scale": "none"}).predictor.model
    distances = np.linalg.norm(frame - frame.groupby(truth).transform("mean"), axis=1)
    assert model.place(read(frame, scale="none").whole).distances == pytest.approx(distances, abs=1e-3)


def matched_distances(runs):
    """For each pair of runs, the mean distance between their centroids under the best of all matchings."""
    return [
        min(np.linalg.norm(left - order, axis=1).mean() for order in permutations(right))
        for left, right in combinations(runs, 2)
    ]


def test_samples_are_added_until_the_mean_distance_is_precise(monkeypatch):
    runs = []
    kmeans_on_a_sample = cnak._kmeans_on_a_sample

    def recorded(*arguments):
        centroids = kmeans_on_a_sample(*arguments)
        runs.append(centroids.coordinates)
        return centroids

    def is_precise(count):
        distances = matched_distances(runs[:count])
        return 28.28 * np.std(distances) / np.mean(distances) <= len(distances) + 1

    monkeypatch.setattr(cnak, "_kmeans_on_a_sample", recorded)
    details = cluster(np.random.default_rng(0).normal(size=(200, 2)), "cnak", 3).candidate.details
    assert details["samples"] == len(runs) > 4
    assert [count for count in range(4, len(runs) + 1) if is_precise(count)] == [len(runs)]
    assert details["mean_distance"] == pytest.approx(np.mean(matched_distances(runs)))
