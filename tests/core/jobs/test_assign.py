"""Another table's rows under an earlier clustering: their descriptors, and their drift."""

import numpy as np
import pandas as pd
import pytest

from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.assign import assign
from tests.support import as_earlier, cluster, random_table, validate


def assign_under(clustering, data):
    return assign(Source.of(data), as_earlier(clustering), Host())


def psi(before, after):
    return sum((new - old) * np.log(new / old) for old, new in zip(before, after, strict=True))


def test_descriptors_are_those_of_the_new_rows(monkeypatch):
    monkeypatch.setattr("rowkin.features.source.batch_rows", lambda _: 37)
    frame, _ = random_table(0, categories=0)
    moved = frame * 1.2 + 0.5
    found = assign_under(cluster(frame, "kmeans", 3), moved).best
    for one in found.clusters:
        assert len(one.descriptors) == 3
        for descriptor in one.descriptors:
            cells = moved.loc[found.labels == one.cluster, descriptor.column]
            assert (descriptor.mean, descriptor.deviation) == pytest.approx((cells.mean(), cells.std(ddof=0)))


def test_drift_is_the_psi_of_the_clusters_and_of_each_column_with_outliers_and_gaps_counted():
    old = pd.DataFrame({"c": np.repeat(["a", "b", "c"], [50, 30, 20]), "d": ([None] + ["x"] * 9) * 10})
    new = pd.DataFrame({"c": np.repeat(["a", "b", "c"], [20, 30, 50]), "d": ([None] + ["x"] * 4) * 20})
    first = validate(old, old["c"].mask(old["c"] == "c"), indices=[], features={"include": ["c", "d"]})
    drift = assign_under(first, new).result.drift
    shares = {share.cluster: (share.before, share.after) for share in drift.shares}
    assert shares == {0: (0.5, 0.2), 1: (0.3, 0.3), -1: (0.2, 0.5)}
    of_clusters = psi([0.5, 0.3, 0.2], [0.2, 0.3, 0.5])
    assert drift.psi == pytest.approx(of_clusters)
    assert [column.column for column in drift.columns] == ["c", "d"]
    assert [column.psi for column in drift.columns] == pytest.approx([of_clusters, psi([0.9, 0.1], [0.8, 0.2])])


def test_a_row_is_counted_once_whichever_of_its_values_are_unseen():
    first = validate({"c": list("ab"), "d": list("xy")}, [0, 1], indices=[])
    outcome = assign_under(first, {"c": list("a?a?"), "d": list("xx??")})
    assert outcome.best.row_values["unseen"].tolist() == [False, True, True, True]
    assert outcome.result.drift.unseen_rows == 3
