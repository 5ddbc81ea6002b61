"""Small inputs that break other tools."""

import numpy as np
import pandas as pd
import pytest

from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.errors import InvalidInput
from rowkin.pipeline import run
from rowkin.results import DROPPED
from rowkin.selection.rules import position
from rowkin.specs.indices import ChoiceRule
from rowkin.specs.jobs import Cluster, Sweep, Validate
from tests.support import cluster, random_table, read, validate, values


def test_one_cluster_has_null_scores_with_reasons_and_the_rest_stands():
    scores = validate({"x": [0, 1, 2, 3]}, [0] * 4, features={"scale": "none"}).candidate.scores
    assert (scores["silhouette"].value, scores["silhouette"].reason) == (None, "There is only one cluster.")
    assert scores["sse"].value == 5
    assert all(score.reason and "log" not in score.reason for score in scores.values() if score.value is None)


def test_a_sweep_skips_k_above_the_distinct_rows_and_one_clustering_is_refused():
    data = {"c": list("aabb"), "d": list("xxyy")}
    result = run(data, Sweep(algorithms=[{"name": "kmodes"}], k={"min": 2, "max": 3})).result
    assert [candidate.k for candidate in result.candidates] == [2]
    assert (result.skipped[0].k, result.skipped[0].reason) == (3, "The table has only 2 distinct rows.")
    with pytest.raises(InvalidInput, match="2 distinct rows"):
        cluster(data, "kmodes", 3)


def test_gower_on_categories():
    matrix = distance_matrix(Metric("gower").space(read({"a": list("xxy"), "b": list("pqq")}).whole))
    assert [matrix[0, 1], matrix[0, 2], matrix[1, 2]] == [0.5, 1, 0.5]


def test_mixed_rows_have_a_silhouette():
    found = values(validate({"x": [0, 1, 10, 11], "c": list("abbb")}, [0, 0, 1, 1]))
    assert found["silhouette"] == pytest.approx(0.526090, abs=1e-6)


def test_coincident_centroids_get_no_davies_bouldin():
    assert values(validate({"x": [-1, 1, -5, 5]}, [0, 0, 1, 1]))["davies_bouldin"] is None


@pytest.mark.parametrize("unit", [1e-90, 1e-9, 1, 1e90])
def test_magnitude_does_not_change_a_score(unit):
    found = values(validate({"x": np.array([0, 1, 4, 5]) * unit}, [0, 0, 1, 1], features={"scale": "none"}))
    assert found["davies_bouldin"] == pytest.approx(0.25)


@pytest.mark.parametrize("distance", ["euclidean", "gower"])
def test_a_lone_row_scores_zero(distance):
    assert validate({"x": [0, 2, 10]}, [0, 0, 1], distance=distance).silhouettes == pytest.approx([0.8, 0.75, 0])


def test_perfect_clusters_rank_first_and_single_rows_last():
    data = {"x": [0, 0, 5, 5, 9, 9], "perfect": list("aabbcc"), "coarse": list("aabbbb"), "alone": list("abcdef")}
    result = run(data, Validate(labels=["alone", "coarse", "perfect"])).result
    assert [candidate.scores["dunn"].perfect for candidate in result.candidates] == [None, None, True]
    assert {c.variant for c in result.choices if c.index in ("dunn", "calinski_harabasz", "cubage")} == {"perfect"}


def test_dropped_rows_have_no_cluster_and_change_nothing():
    frame, _ = random_table(0, gaps=0.05)
    dropping = run(frame, Cluster(algorithm={"name": "kprototypes"}, k=3, features={"missing": "drop"}))
    complete = frame.notna().all(axis=1).to_numpy()
    assert (dropping.best.labels[~complete] == DROPPED).all()
    clean = cluster(frame[complete], "kprototypes", 3, indices=None)
    assert dropping.best.labels[complete].tolist() == clean.labels.tolist()
    assert values(dropping.best) == pytest.approx(values(clean))


@pytest.mark.parametrize("scale", ["standard", "robust", "range", "none"])
def test_descriptors_are_in_the_columns_own_units(scale):
    frame, labels = random_table(1, gaps=0.1)
    frame["x0"] = frame["x0"] * 1000 + 5
    for one in validate(frame, labels, features={"scale": scale, "weights": {"x0": 3}}).clusters:
        inside = labels == int(one.name)
        for found in one.descriptors:
            column = frame[found.column]
            if found.value is None:
                plain = column[inside].mean(), column[inside].std(ddof=0), column.mean(), column.corr(pd.Series(inside))
                assert (found.mean, found.deviation, found.overall_mean, found.strength) == pytest.approx(plain)
            else:
                has = (column == found.value).to_numpy()
                plain = has[inside].mean(), has[inside].mean() / has.mean(), np.corrcoef(has, inside)[0, 1]
                assert (found.support, found.lift, found.strength) == pytest.approx(plain)


def test_ordinals_are_ranked_in_the_given_order_and_described_in_their_words():
    data, features = {"size": ["S", "M", "XL", "L", "S", "XL"]}, {"levels": {"size": ["S", "M", "L", "XL"]}}
    found = cluster(data, "kmeans", 2, features=features)
    assert {frozenset(d.value for d in one.descriptors) for one in found.clusters} == {
        frozenset("SM"),
        frozenset(["L", "XL"]),
    }
    with pytest.raises(InvalidInput, match="'XL'"):
        cluster(data, "kmeans", 2, features={"levels": {"size": ["S", "M", "L"]}})


def test_one_failing_k_is_skipped_and_the_job_stands(monkeypatch):
    from rowkin.algorithms import kmeans

    fit = kmeans.fit
    monkeypatch.setattr(kmeans, "fit", lambda spec, context, ks: 1 / 0 if 3 in ks else fit(spec, context, ks))
    result = run(random_table(0)[0], Sweep(algorithms=[{"name": "kmeans"}], k={"max": 4})).result
    assert ([c.k for c in result.candidates], [s.k for s in result.skipped]) == ([2, 4], [3])


@pytest.mark.parametrize(
    ("rule", "curve", "k"),
    [
        (ChoiceRule.MAX, [1, 3, 3, 2], 3),
        (ChoiceRule.MIN, [4, 3, 1, 2], 4),
        (ChoiceRule.ELBOW, [100, 60, 20, 18, 17], 4),
        (ChoiceRule.KNEE, [0, 0.1, 0.9, 0.95, 1], 4),
        (ChoiceRule.PLATEAU, [0.2, 0.5, 0.8, 0.801, 0.9], 4),
        (ChoiceRule.LEAST_RATIO, [100, 90, 30, 29, 35, 1], 4),
        (ChoiceRule.MAX_NORMALISED, [0.8, 0.78, 0.6], 3),
        (ChoiceRule.MIN_PER_LOG_K, [0.3, 0.35, 0.9], 3),
    ],
)
def test_rules_for_choosing_k(rule, curve, k):
    assert 2 + position(rule, np.arange(2, 2 + len(curve)), np.array(curve, float)) == k
