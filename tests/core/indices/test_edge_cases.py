"""Small inputs on which other tools' indices break."""

import numpy as np
import pytest

from rowkin.pipeline import run
from rowkin.specs.jobs import Validate
from tests.support import validate, values


def test_one_cluster_has_null_scores_with_reasons_and_the_rest_stands():
    scores = validate({"x": [0, 1, 2, 3]}, [0] * 4, features={"scale": "none"}).candidate.scores
    assert (scores["silhouette"].value, scores["silhouette"].reason) == (None, "There is only one cluster.")
    assert scores["sse"].value == 5
    assert all(score.reason and "log" not in score.reason for score in scores.values() if score.value is None)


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
