"""Small inputs on which other tools' indices break."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score, silhouette_samples

from rowkin.pipeline import run
from rowkin.specs.jobs import Validate
from tests.support import separate_blobs, validate, values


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


def beside_a_huge_cell(cell, is_alone):
    """200 ordinary rows in three groups, of which one has that cell."""
    frame, labels = separate_blobs(3, 0, rows=200)
    frame.loc[7, "x0"] = cell
    if is_alone:
        labels[7] = 3
    return frame, labels.to_numpy()


@pytest.mark.parametrize("is_alone", [True, False])
@pytest.mark.parametrize("cell", [1e13, -1e30])
@pytest.mark.parametrize("scale", ["robust", "none"])
def test_one_huge_cell_leaves_the_scores_at_scikit_learns(scale, cell, is_alone):
    frame, labels = beside_a_huge_cell(cell, is_alone)
    points = frame.to_numpy()
    if scale == "robust":
        lower, upper = np.quantile(points, [0.25, 0.75], axis=0, method="averaged_inverted_cdf")
        points = points / (upper - lower)
    distances = squareform(pdist(points))
    is_together = labels[:, None] == labels
    found = validate(frame, labels, features={"scale": scale})
    scores = values(found)
    assert found.silhouettes == pytest.approx(silhouette_samples(distances, labels, metric="precomputed"), abs=1e-6)
    assert scores["calinski_harabasz"] == pytest.approx(calinski_harabasz_score(points, labels))
    assert scores["davies_bouldin"] == pytest.approx(davies_bouldin_score(points, labels))
    assert scores["dunn"] == pytest.approx(
        distances[~is_together].min() / distances[is_together].max(), rel=1e-6, abs=0
    )
    assert scores["within_distance"] == pytest.approx(distances[is_together].sum() / (is_together.sum() - 200))
    assert not any(score.perfect for score in found.candidate.scores.values())


@pytest.mark.parametrize("cell", [1e13, -1e30])
@pytest.mark.parametrize("distance", ["manhattan", "gower"])
def test_one_huge_cell_leaves_the_silhouettes_that_are_summed_by_column(distance, cell):
    frame, labels = beside_a_huge_cell(cell, is_alone=True)
    column = frame[["x0"]]
    expected = silhouette_samples(squareform(pdist(column)), labels, metric="precomputed")
    found = validate(column, labels, features={"scale": "none"}, distance=distance)
    assert found.silhouettes == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "gower"])
def test_rounding_gives_identical_rows_neither_a_spread_nor_a_silhouette(distance):
    weights = np.random.default_rng(0).random(600) + 1
    data = {"x": np.repeat([0.1, 0.1, 0.7], 200), "c": np.repeat(list("aab"), 200), "w": weights}
    features = {"row_weights": "w", "weights": {"c": 0.3}}
    found = validate(data, np.repeat([0, 1, 2], 200), features=features, distance=distance)
    assert found.silhouettes.tolist() == [0] * 400 + [1] * 200
    assert found.candidate.scores["calinski_harabasz"].perfect
    assert found.candidate.scores["bd_dunn"].perfect
