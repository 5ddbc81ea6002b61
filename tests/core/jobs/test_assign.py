"""Another table's rows under an earlier clustering: their descriptors, sizes, explanation and hierarchy."""

import numpy as np
import pytest

from rowkin.clusterings.assigned import with_assigned_rows
from rowkin.clusterings.explanation import explanation_of
from rowkin.clusterings.hierarchies import hierarchy_record
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.assign import assign
from rowkin.models.format import read_predictors, write_predictors
from tests.support import as_earlier, cluster, random_table, separate_blobs, validate


def assign_under(clustering, data):
    return assign(Source.of(data), as_earlier(clustering), Host())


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


def test_a_row_is_counted_once_whichever_of_its_values_are_unseen():
    first = validate({"c": list("ab"), "d": list("xy")}, [0, 1], indices=[])
    outcome = assign_under(first, {"c": list("a?a?"), "d": list("xx??")})
    assert outcome.best.row_values["unseen"].tolist() == [False, True, True, True]
    assert outcome.result.drift.unseen_rows == 3


@pytest.mark.parametrize("scale", [1, 0.37, 1e-200])
def test_weighted_sizes_are_sums_of_the_column_in_a_fit_and_in_an_assignment(scale, monkeypatch):
    monkeypatch.setattr("rowkin.features.source.batch_rows", lambda _: 37)
    frame, group = random_table(0, categories=0)
    frame["w"] = np.random.default_rng(0).integers(1, 9, len(frame)) * scale
    fit = validate(frame, np.where(group == 2, None, group), indices=[], features={"row_weights": "w"})
    later = frame[20:].assign(w=frame["w"] * 3)
    for found, table in ((fit, frame), (assign_under(fit, later).best, later)):
        sums = table["w"].groupby(found.labels).sum()
        assert [one.weighted_size for one in found.clusters] == pytest.approx(sums[[0, 1]].tolist(), abs=0, rel=1e-9)
        assert found.candidate.weighted_outliers == pytest.approx(sums[-1])
        by_size = sorted(found.clusters, key=lambda one: -one.size)
        assert found.candidate.weighted_sizes == [one.weighted_size for one in by_size]
        inside = table[found.labels == 0]
        descriptor = found.clusters[0].descriptors[0]
        assert descriptor.mean == pytest.approx(np.average(inside[descriptor.column], weights=inside["w"]))


@pytest.mark.parametrize("weights", [None, [1, None], [1, -1], [0, 0], ["a", "b"]])
def test_without_usable_weights_each_row_counts_once_and_a_note_says_so(weights):
    fit = validate({"x": [0, 10], "w": [1, 3]}, [0, 1], indices=[], features={"row_weights": "w"})
    result = assign_under(fit, {"x": [0, 10]} | ({"w": weights} if weights else {})).result
    assert sorted((one.before, one.after) for one in result.drift.shares) == [(0, 0), (0.25, 0.5), (0.75, 0.5)]
    assert result.candidates[0].weighted_sizes is None
    assert "'w'" in result.notes[0]


def stored(clustering):
    [predictor] = read_predictors(write_predictors([clustering.predictor]))
    return predictor


@pytest.mark.parametrize("rows", [50, 12_000])
def test_an_assigned_table_is_explained_by_its_own_rows(rows):
    frame, _ = separate_blobs(2, 1, rows=300 + rows)
    later = frame[300:].reset_index(drop=True)
    fit = cluster(frame[:300], "kprototypes", 3)
    found = assign_under(fit, later).best
    explanation = explanation_of(stored(found))
    assert explanation.exact == (rows == 50)
    assert len(explanation.clusters) == 3
    for one in explanation.clusters:
        assert len(one.typical_rows) == 3
        for typical in one.typical_rows:
            assert found.labels[typical.row] == one.cluster
            assert typical.values["x0"] == later["x0"][typical.row]
    assert explanation_of(with_assigned_rows(fit.predictor, Source.of(later))) == explanation


def test_a_table_whose_rows_are_all_dropped_has_nothing_to_explain():
    fit = cluster({"x": [0, 1, 10, 11]}, "hierarchical", 2, features={"missing": "drop"})
    outcome = assign_under(fit, {"x": [np.nan, np.nan]})
    assert explanation_of(stored(outcome.best)).clusters == []
    assert outcome.result.drift.psi == 0


@pytest.mark.parametrize(
    "algorithm",
    [{"name": "hierarchical"}, {"name": "hierarchical", "reduce": "famd"}, {"name": "genie"}, {"name": "rock"}],
)
def test_the_dendrogram_of_an_assigned_table_has_its_rows_and_its_clusters_as_branches(algorithm):
    frame, _ = separate_blobs(rows=340)
    found = assign_under(cluster(frame[:300], algorithm, 3), frame[300:]).best
    predictor = stored(found)
    tree = hierarchy_record(predictor.hierarchy, assigned=predictor.assigned)
    assert sum(tree.sizes) == 40
    branches = [([row], size) for row, size in zip(tree.rows, tree.sizes, strict=True)]
    for left, right, _, size in tree.merges:
        branches.append((branches[left][0] + branches[right][0], size))
    pure = {(found.labels[rows[0]], size) for rows, size in branches if len(set(found.labels[rows])) == 1}
    assert pure >= found.sizes.items()


@pytest.mark.parametrize("algorithm", ["hierarchical", "pretopomd"])
def test_the_fitted_table_in_another_order_has_the_same_hierarchy_over_its_own_row_numbers(algorithm):
    frame, _ = separate_blobs(rows=120)
    fit = cluster(frame, algorithm, 3)
    predictor = stored(assign_under(fit, frame[::-1]).best)
    before = hierarchy_record(fit.predictor.hierarchy, members=True)
    after = hierarchy_record(predictor.hierarchy, members=True, assigned=predictor.assigned)
    if algorithm == "hierarchical":
        assert (after.merges, after.rows) == (before.merges, [119 - row for row in before.rows])
    else:
        reversed_sets = [(one.parent, one.size, [119 - row for row in one.rows[::-1]]) for one in before.sets]
        assert [(one.parent, one.size, one.rows) for one in after.sets] == reversed_sets


def test_nested_sets_are_measured_in_the_assigned_rows():
    frame, _ = separate_blobs(rows=340)
    predictor = stored(assign_under(cluster(frame[:300], "pretopomd", 3), frame[300:]).best)
    sets = hierarchy_record(predictor.hierarchy, members=True, assigned=predictor.assigned).sets
    sizes = [one.size for one in sets]
    assert sizes == sorted((len(one.rows) for one in sets), reverse=True)
    assert sizes[-1] > 0
    assert max(max(one.rows) for one in sets) < 40
