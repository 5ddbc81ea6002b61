"""Fuzzy c-means against Bezdek's equations, and its choice of fuzzifier."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from rowkin.pipeline import run
from rowkin.specs.jobs import Cluster
from tests.core.plain_indices import euclidean_view
from tests.support import cluster, groups, overlapping_blobs, read, values


def test_fuzzy_memberships_are_a_fixed_point_of_bezdeks_equations():
    frame = overlapping_blobs(2)
    found = cluster(frame, {"name": "fuzzy_cmeans", "m": 1.5}, 3, indices=["fpc", "partition_entropy"])
    shares = found.predictor.model.place(read(frame).whole).memberships
    view = euclidean_view(frame)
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
