"""Fuzzy c-means against Bezdek's equations, and its choice of fuzzifier."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler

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


GROUPS = np.repeat([0, 1, 2], 4)


def faint_groups():
    """Twelve rows that each have a column of their own, and a weaker column for each of three groups."""
    return np.hstack([np.eye(12), 0.8 * np.eye(3)[GROUPS]])


def plain_fpc(rows, m):
    """The partition coefficient where Bezdek's iteration ends if it starts from the groups. A collapse gives 1/3."""
    shares = np.eye(3)[GROUPS].T
    for _ in range(2000):
        centres = shares**m @ rows / (shares**m).sum(axis=1, keepdims=True)
        pulls = cdist(centres, rows) ** (-2 / (m - 1))
        shares = pulls / pulls.sum(axis=0)
    return (shares**2).sum() / len(rows)


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_the_default_fuzzifier_avoids_collapse(scale):
    found = cluster(faint_groups(), "fuzzy_cmeans", 3, indices=["fpc"], features={"scale": scale})
    assert groups(found.labels) == groups(GROUPS)
    assert values(found)["fpc"] > 0.5


@pytest.mark.parametrize(("scale", "m", "collapses"), [("standard", 2, True), ("none", 2, False), ("none", 2.5, True)])
def test_a_forced_fuzzifier_is_reported_exactly_when_it_collapses(scale, m, collapses):
    """Unscaled, m = 2 has two stable solutions. Random starts mostly collapse, but a start from k-means does not."""
    rows = faint_groups()
    plain = plain_fpc(StandardScaler().fit_transform(rows) if scale == "standard" else rows, m)
    assert (plain == pytest.approx(1 / 3)) == collapses

    spec = Cluster(algorithm={"name": "fuzzy_cmeans", "m": m}, k=3, indices=["fpc"], features={"scale": scale})
    forced = run(rows, spec)
    assert values(forced.best)["fpc"] == pytest.approx(plain, abs=2e-3)
    assert forced.best.candidate.details["collapsed"] == collapses
    assert any("collapsed" in note for note in forced.result.notes) == collapses
    if collapses:
        assert "collapsed" in forced.result.notes[0]
