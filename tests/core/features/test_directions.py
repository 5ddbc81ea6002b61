"""Vectors, cycles and locations as features."""

import datetime

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

from rowkin.errors import InvalidInput
from rowkin.features.source import Source
from rowkin.pipeline import run
from rowkin.specs.algorithms import ALGORITHMS
from rowkin.specs.jobs import Cluster, Sweep
from tests.directions import TABLES, hours, places, vectors
from tests.support import assigned, cluster, read, validate, values

FOR_CATEGORIES = {"kmodes", "rock", "qrock"}
TAKING_NUMBERS = [
    name for name, spec in ALGORITHMS.items() if not spec.about.needs_extra and name not in FOR_CATEGORIES
]


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("algorithm", TAKING_NUMBERS)
def test_every_algorithm_keeps_a_group_whole_across_the_seam_and_places_new_rows(algorithm, kind):
    table, truth = TABLES[kind](np.random.default_rng(0))
    table["side"] = ["even" if group % 2 == 0 else "odd" for group in truth]
    clustering = cluster(table, algorithm, 3)
    assert adjusted_rand_score(truth, clustering.labels) > 0.9
    new_table, new_truth = TABLES[kind](np.random.default_rng(1))
    new_table["side"] = ["even" if group % 2 == 0 else "odd" for group in new_truth]
    assert adjusted_rand_score(new_truth, assigned(clustering, new_table)) > 0.9


@pytest.mark.parametrize("kind", TABLES)
def test_a_default_sweep_finds_the_three_groups(kind):
    table, truth = TABLES[kind](np.random.default_rng(2))
    outcome = run(table, Sweep(indices=[]))
    assert set(outcome.result.features.columns.values()) == {kind}
    [best] = [one for one in outcome.clusterings if one.candidate.clustering_id == outcome.result.best.clustering_id]
    assert adjusted_rand_score(truth, best.labels) == 1


def test_evenly_spread_hours_are_no_ring_of_groups():
    table = {"hour": np.random.default_rng(0).integers(0, 24, 300), "x": np.random.default_rng(1).normal(size=300)}
    assert run(table, Sweep(indices=[])).result.structure == "none"


def test_a_vector_alone_is_scored_by_the_cosine():
    table, truth = vectors(np.random.default_rng(0))
    expected = silhouette_score(np.array(table["embedding"]), truth, metric="cosine")
    assert values(validate(table, truth, indices=["silhouette"]))["silhouette"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("make", [hours, places, vectors])
def test_a_direction_weighs_as_much_as_one_number(make):
    table, _ = make(np.random.default_rng(0))
    assert read(table).whole.scaled.var(axis=0).sum() == pytest.approx(1)


@pytest.mark.parametrize("shift", [5, 12.5, 19])
def test_turning_a_cycle_changes_no_label(shift):
    hour = np.random.default_rng(0).uniform(0, 24, 100) ** 2 / 24
    before, after = (cluster({"hour": (hour + turn) % 24}, "hierarchical", 4).labels for turn in (0, shift))
    assert adjusted_rand_score(before, after) == 1


@pytest.mark.parametrize(
    ("name", "cells", "period"),
    [
        ("hour", range(24), 24),
        ("OrderHour", range(24), 24),
        ("day_of_week", range(1, 8), 7),
        ("month", range(1, 13), 12),
        ("wind direction", range(0, 360, 10), 360),
        ("hours", range(24), None),
        ("pay_per_hour", range(24), None),
        ("hour", range(9, 18), None),
        ("hour", range(40), None),
        ("visits per month", range(12), None),
        ("age", range(24), None),
        ("price/hour", range(24), None),
        ("sale/hour", range(24), None),
        ("sleep_hour", range(16), None),
        ("loan term (month)", range(1, 13), None),
        ("Hours of TV on an average weekday", range(7), None),
        ("load bearing", range(300), None),
        ("start_time", ["23:30", "0:15", "12:00"], 24),
    ],
)
def test_a_cycle_is_recognised_only_where_name_and_range_both_say_so(name, cells, period):
    [column] = Source.of({name: list(cells)}).columns
    assert (column.kind, column.period) == ("cyclic" if period else "numeric", period)


@pytest.mark.parametrize(
    ("table", "kinds"),
    [
        ({"Longitude": [2.3, -74.0], "Latitude": [48.8, 40.7]}, ["location", "location"]),
        ({"pickup_lat": [1.0, 2.0], "dropoff_lon": [1.0, 2.0]}, ["numeric", "numeric"]),
        ({"acc_lat": [1.0, 2.0], "acc_long": [1.0, 2.0]}, ["numeric", "numeric"]),
        ({"Latitude (N)": [1.0, 2.0], "Longitude (E)": [1.0, 2.0]}, ["location", "location"]),
        ({"lat": [120.0, 3.0], "long": [1.0, 2.0]}, ["numeric", "numeric"]),
    ],
)
def test_a_location_takes_a_pair_of_like_names_in_degrees(table, kinds):
    assert [column.kind for column in Source.of(table).columns] == kinds


def test_a_job_can_ask_for_a_kind_or_undo_it():
    table = {"t": [0, 5, 23], "phase": [0.1, 0.5, 0.9], "y": [1.0, 2, 3], "x": [4.0, 5, 6], "hour": [0, 5, 23]}
    kinds = {"t": "cyclic", "x": "location", "y": "location", "hour": "numeric"}
    encoder = read(table, kinds=kinds, periods={"phase": 1}).encoder
    assert {one.name: one.period for one in encoder.directions} == {"t": 24, "phase": 1, "y/x": 360}
    assert encoder.kinds["hour"] == "numeric"


def test_half_of_a_location_is_a_plain_number():
    table, _ = places(np.random.default_rng(0))
    assert read(table, exclude=["lon"]).encoder.kinds == {"lat": "numeric"}


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ({"kinds": {"x": "cyclic"}}, "features.periods"),
        ({"kinds": {"x": "location"}}, "no partner"),
        ({"kinds": {"x": "vector"}}, "lists of floats"),
        ({"include": ["message"]}, "free text"),
    ],
)
def test_a_kind_that_cannot_work_is_refused_by_cause(features, cause):
    table = {"x": np.arange(40) * 1000.0, "message": [f"please call me back about order {n}" for n in range(40)]}
    with pytest.raises(InvalidInput, match=cause):
        read(table, **features)


def test_a_new_vector_of_another_length_is_refused():
    table, _ = vectors(np.random.default_rng(0))
    with pytest.raises(InvalidInput, match="vectors of 12 numbers, and one has 2"):
        assigned(cluster(table, "kmeans", 3), {"embedding": [[0.5, 1.0]]})


def test_a_result_says_why_each_other_column_was_left_out():
    numbers = {name: np.arange(40.0) for name in ("x", "excluded", "described")}
    table = numbers | {"one": [1] * 40, "class": [0, 1] * 20, "note": [f"a few words on {n}" for n in range(40)]}
    features = {"exclude": ["excluded"], "describe": ["described"]}
    job = Cluster(algorithm={"name": "kmeans"}, k=2, truth="class", features=features, indices=[])
    assert run(table, job).result.features.left_out == {
        "excluded": "It is listed in `features.exclude`.",
        "described": "It only describes the clusters.",
        "one": "It has one value, or none.",
        "class": "It holds the known classes.",
        "note": "It is free text.",
    }


@pytest.mark.parametrize(
    "cells",
    [
        ["23:30", "00:15", "12:45", None],
        ["11:30 PM", "12:15 a.m.", "12:45:00pm", None],
        [datetime.time(23, 30), datetime.time(0, 15), datetime.time(12, 45), None],
        [
            datetime.datetime(2024, 1, 1, 23, 30),
            datetime.datetime(1960, 5, 2, 0, 15),
            datetime.datetime(2024, 3, 1, 12, 45),
            None,
        ],
    ],
    ids=["text", "twelve hours", "times", "timestamps"],
)
def test_a_time_of_day_is_its_hour_however_it_is_written(cells):
    expected = read({"at": [23.5, 0.25, 12.75, None]}, periods={"at": 24}).whole.values
    assert read({"at": cells}, kinds={"at": "cyclic"}).whole.values == pytest.approx(expected, abs=1e-6, nan_ok=True)


def test_text_that_is_no_time_of_day_is_refused():
    with pytest.raises(InvalidInput, match="'25:30'"):
        read({"at": ["23:30", "25:30"]}, kinds={"at": "cyclic"})


def test_a_new_value_turns_away_from_its_cycle_is_refused_unless_the_fit_had_such():
    table, _ = hours(np.random.default_rng(0))
    with pytest.raises(InvalidInput, match="2359, which is far outside its cycle of 24"):
        assigned(cluster(table, "kmeans", 3), {"hour": [2359]})
    counted_on = cluster({"t": table["hour"] + 240}, "kmeans", 3, features={"periods": {"t": 24}})
    assert assigned(counted_on, {"t": table["hour"] + 2400}) == counted_on.labels.tolist()


def test_places_a_few_streets_apart_are_groups():
    offsets = np.array([[0, 0], [3, 0], [0, 3]])[np.arange(150) % 3] + np.random.default_rng(0).normal(0, 0.2, (150, 2))
    table = {"lat": 35.7 + offsets[:, 0] / 1000, "lon": 51.4 + offsets[:, 1] / 1000}
    result = run(table, Sweep(indices=[])).result
    assert (result.structure, result.best.k) == ("strong", 3)


def test_embeddings_of_unequal_length_are_left_out_by_cause():
    table, truth = vectors(np.random.default_rng(0))
    table["embedding"][5] = table["embedding"][5][:-1]
    result = run(table | {"x": truth}, Cluster(algorithm={"name": "kmeans"}, k=2, indices=[])).result
    assert "differ in length" in result.features.left_out["embedding"]
