"""How clusters are described, named, explained and watched for drift in each of the newer kinds of column."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics.pairwise import cosine_similarity, haversine_distances

from rowkin.clusterings.explanation import explanation_of
from rowkin.clusterings.words import describe
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.assign import assign
from tests.directions import CITIES, TABLES, hours, places, vectors
from tests.support import as_earlier, cluster, validate

SCALE = ["never", "rarely", "sometimes", "often", "always"]


def kilometres(table, centre):
    return 6371.0088 * haversine_distances(np.radians([table["lat"], table["lon"]]).T, np.radians([centre]))[:, 0]


def in_words(descriptor):
    return describe(descriptor.model_dump(), {})


def test_a_cycle_has_its_circular_mean():
    table, truth = hours(np.random.default_rng(0))
    for one in validate(table, truth).clusters:
        own = table["hour"][truth == int(one.name)]
        [descriptor] = one.descriptors
        assert descriptor.mean == pytest.approx(stats.circmean(own, 24), abs=1e-6)
        assert descriptor.deviation == pytest.approx(stats.circstd(own, 24), rel=0.02)


def test_a_location_has_a_centre_and_a_radius():
    table, truth = places(np.random.default_rng(0))
    for one in validate(table, truth).clusters:
        [descriptor] = one.descriptors
        centre = [descriptor.latitude, descriptor.longitude]
        distances = kilometres(table, centre)[truth == int(one.name)]
        assert descriptor.radius_km == pytest.approx(np.sqrt((distances**2).mean()), rel=1e-3)
        assert kilometres(dict(zip(table, CITIES.T, strict=True)), centre)[int(one.name)] < 200


def test_a_vector_has_typical_rows_with_their_text():
    table, truth = vectors(np.random.default_rng(0))
    table["message"] = [f"message {row} of this table" for row in range(len(truth))]
    clustering = cluster(table, "kmeans", 3)
    units = np.array([vector / np.linalg.norm(vector) for vector in table["embedding"]])
    for one in clustering.clusters:
        inside = clustering.labels == one.cluster
        cosines = cosine_similarity(units, units[inside].mean(axis=0, keepdims=True))[:, 0]
        [descriptor] = one.descriptors
        assert descriptor.typical_rows == np.argsort(-cosines)[:3].tolist()
        assert descriptor.similarity == pytest.approx(cosines[inside].mean())
        assert descriptor.captions == [table["message"][row] for row in descriptor.typical_rows]
        assert one.name == f"like “{descriptor.captions[0]}”"


def test_excluded_text_is_not_quoted_and_describing_columns_name_a_vectors_clusters():
    table, truth = vectors(np.random.default_rng(0))
    table["secret"] = [f"a private remark on {row}" for row in range(len(truth))]
    table["topic"] = [["corn", "oil", "gold"][group] for group in truth]
    clusters = cluster(table, "kmeans", 3, features={"exclude": ["secret"], "describe": ["topic"]}).clusters
    assert {one.name for one in clusters} == {"topic = corn", "topic = oil", "topic = gold"}
    assert "private" not in repr(clusters)


@pytest.mark.parametrize("seed", range(4))
def test_the_arcs_and_circles_in_names_hold_most_of_their_clusters(seed):
    table, _ = hours(np.random.default_rng(seed))
    clustering = cluster(table, "kmeans", 3 + seed)
    for number, name in clustering.names.items():
        start, end = map(float, re.fullmatch(r"hour from (\S+) to (\S+)", name).groups())
        assert ((table["hour"] - start) % 24 <= (end - start) % 24)[clustering.labels == number].mean() >= 0.6

    table, _ = places(np.random.default_rng(seed))
    clustering = cluster(table, "kmeans", 3 + seed)
    for number, name in clustering.names.items():
        radius, north, south, east, west = re.fullmatch(r"within (\S+) km of (\S+)°(.) (\S+)°(.)", name).groups()
        centre = [float(north) * (-1 if south == "S" else 1), float(east) * (-1 if west == "W" else 1)]
        is_within = kilometres(table, centre) <= float(radius.replace(",", ""))
        assert is_within[clustering.labels == number].mean() >= 0.6


def passes(condition, table):
    if condition.test == "between":
        return (table["hour"] - condition.start) % 24 <= (condition.end - condition.start) % 24
    if condition.test == "within":
        return kilometres(table, condition.centre) <= condition.bound
    return cosine_similarity(table["embedding"], [table["embedding"][condition.row]])[:, 0] > condition.bound


@pytest.mark.parametrize("k", [3, 5])
@pytest.mark.parametrize("kind", TABLES)
def test_a_rule_has_the_precision_and_recall_that_it_states(kind, k):
    table, _ = TABLES[kind](np.random.default_rng(0))
    clustering = cluster(table, "kmeans", k)
    explanation = explanation_of(clustering.predictor)
    assert [one.column for one in explanation.importance] == ["/".join(table)]
    for one in explanation.clusters:
        inside = clustering.labels == one.cluster
        covered = np.logical_and.reduce([passes(condition, table) for condition in one.rule.conditions])
        assert (one.rule.precision, one.rule.recall) == pytest.approx((inside[covered].mean(), covered[inside].mean()))
        assert k > 3 or one.rule.precision == one.rule.recall == 1
        for typical in one.typical_rows:
            assert typical.values == pytest.approx(
                {name: table[name][typical.row] for name in table if kind != "vector"}
            )


@pytest.mark.parametrize("kind", TABLES)
def test_a_direction_drifts_as_one_column_and_only_when_it_has_moved(kind):
    earlier = as_earlier(cluster(TABLES[kind](np.random.default_rng(0), 900)[0], "kmeans", 3))
    table, truth = TABLES[kind](np.random.default_rng(1), 900)
    [steady] = assign(Source.of(table), earlier, Host()).result.drift.columns
    [moved] = assign(Source.of(pd.DataFrame(table)[truth > 0]), earlier, Host()).result.drift.columns
    assert steady.column == "/".join(table)
    assert steady.psi < 0.1
    assert moved.psi > 0.25


@pytest.mark.parametrize("kind", TABLES)
def test_gaps_in_a_direction_leave_every_figure_finite_and_name_no_axis(kind):
    table, truth = TABLES[kind](np.random.default_rng(0))
    table = {
        name: [None if group == 2 else cell for cell, group in zip(table[name], truth, strict=True)] for name in table
    }
    clustering = cluster(table | {"x": truth * 10.0}, "kmeans", 3)
    records = [*clustering.clusters, explanation_of(clustering.predictor)]
    assert not re.search(r"\[\d+\]'|nan\b", repr([record.model_dump() for record in records]))
    assert any("missing" in name for name in clustering.names.values()) == (kind != "vector")


def test_an_ordinal_is_higher_or_lower_and_a_flag_is_a_share():
    answers = ["often"] * 6 + ["always"] * 2 + ["rarely"] * 2 + ["never"] * 7 + ["rarely", "sometimes", "often"]
    table = {"visits": answers, "member": [1] * 7 + [0] * 13}
    first, second = validate(table, [0] * 10 + [1] * 10, features={"levels": {"visits": SCALE}}).clusters
    assert sorted(map(in_words, first.descriptors[:2])) == [
        "member is 1 in 70% (overall 35%)",
        "visits is higher: often or higher in 80% (overall 45%)",
    ]
    assert sorted(map(in_words, second.descriptors)) == [
        "member is 1 in 0% (overall 35%)",
        "visits is lower: never in 70% (overall 35%)",
    ]
    [visits] = [one for one in first.descriptors if one.kind == "ordinal"]
    assert visits.mean == pytest.approx(3.8)


def test_shares_between_0_and_1_are_no_flag():
    clusters = validate({"share": [0, 0, 0.5, 1, 1, 1]}, [0, 0, 0, 1, 1, 1]).clusters
    assert [one.descriptors[0].value for one in clusters] == [None, None]


def test_a_cluster_in_the_middle_of_a_scale_is_described_by_its_level():
    table = {"visits": ["never"] * 5 + ["sometimes"] * 5 + ["always"] * 5}
    clusters = validate(table, np.repeat([0, 1, 2], 5), features={"levels": {"visits": SCALE}}).clusters
    [middle] = [one for one in clusters if one.name == "1"]
    assert in_words(middle.descriptors[0]) == "visits is sometimes in 100% (overall 33%)"
