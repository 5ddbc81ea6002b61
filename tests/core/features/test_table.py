"""How gaps, ordinal levels and describe-only columns reach a clustering."""

import uuid

import pandas as pd
import pytest

from rowkin.errors import InvalidInput
from rowkin.pipeline import run
from rowkin.results import DROPPED
from rowkin.specs.jobs import Cluster
from tests.support import assert_same_scores, cluster, random_table, read, separate_blobs, values


def test_dropped_rows_have_no_cluster_and_change_nothing():
    frame, _ = random_table(0, gaps=0.05)
    dropping = run(frame, Cluster(algorithm={"name": "kprototypes"}, k=3, features={"missing": "drop"}))
    complete = frame.notna().all(axis=1).to_numpy()
    assert (dropping.best.labels[~complete] == DROPPED).all()
    clean = cluster(frame[complete], "kprototypes", 3, indices=None)
    assert dropping.best.labels[complete].tolist() == clean.labels.tolist()
    assert_same_scores(values(dropping.best), values(clean))


def test_ordinals_are_ranked_in_the_given_order_and_described_in_their_words():
    data = {"size": ["S", "M", "XL", "L", "S", "XL"]}
    features = {"levels": {"size": ["S", "M", "L", "XL"]}}
    found = cluster(data, "kmeans", 2, features=features)
    assert {(d.side, d.level, d.support) for one in found.clusters for d in one.descriptors if d.side} == {
        ("lower", "M", 1),
        ("higher", "L", 1),
    }
    with pytest.raises(InvalidInput, match="'XL'"):
        cluster(data, "kmeans", 2, features={"levels": {"size": ["S", "M", "L"]}})


def test_describe_only_columns_describe_and_do_not_shape():
    frame, truth = separate_blobs()
    found = cluster(frame.assign(region=truth.map("region {}".format)), "kmeans", 3, features={"describe": ["region"]})
    assert found.labels.tolist() == cluster(frame, "kmeans", 3).labels.tolist()
    assert all(
        ("region", 1) in {(d.column, d.support) for d in one.descriptors} and "region" not in one.name
        for one in found.clusters
    )


@pytest.mark.parametrize(
    "pair",
    [
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [{"a": 1}, {"a": 2}],
        [b"\xff", b"\xfe"],
        [[[1]], [[2]]],
        pd.cut([1, 9], 2),
        pd.period_range("2020", periods=2),
    ],
    ids=["uuid", "record", "bytes", "nested", "interval", "period"],
)
def test_cells_of_an_unusual_type_are_told_apart_as_categories(pair):
    features = read(pd.DataFrame({"odd": pair}).iloc[[0, 1, 0]]).whole
    first, second, third = features.codes[:, 0]
    assert first == third != second
