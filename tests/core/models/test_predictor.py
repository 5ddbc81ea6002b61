"""What is said of a new row besides its cluster."""

import pyarrow as pa
import pytest

from rowkin.features.source import as_table
from rowkin.results import OUTLIER
from rowkin.specs.algorithms import ALGORITHMS
from tests.support import cluster, separate_blobs, validate


def assignments(clustering, data):
    [batch] = as_table(data).to_batches()
    return clustering.predictor.assign(batch)


def novel(clustering, values):
    return [one.novel for one in assignments(clustering, {"x": values})]


def test_a_row_is_novel_past_one_and_a_quarter_radii():
    found = validate({"x": [-4, 0, 4, 96, 100, 104]}, list("aaabbb"), indices=[])
    assert novel(found, [4.9, 5.1, 95.1, 94.9]) == [False, True, False, True]


def test_a_lone_row_is_given_the_radius_that_is_usual():
    found = validate({"x": [-4, -4, 4, 4, 100]}, list("aaaab"), indices=[])
    assert novel(found, [104.9, 105.1]) == [False, True]


def test_an_outlier_is_novel_however_near_a_centre():
    found = validate({"x": [-4] * 10 + [4] * 10 + [0] * 10}, ["a"] * 20 + [None] * 10, indices=[])
    [one] = assignments(found, {"x": [0]})
    assert (one.cluster, one.novel) == (OUTLIER, True)


def test_unseen_values_are_listed_and_gaps_are_not():
    data = {"colour": ["red", "blue"], "size": ["S", "L"], "items": [["tea"], ["jam", "tea"]]}
    found = validate(data, [0, 1], indices=[], features={"levels": {"size": ["S", "L"]}})
    rows = {
        "colour": ["green", "red", "red", None],
        "size": ["S", "XL", "L", None],
        "items": [["tea"], ["jam"], ["tea", "rye"], None],
    }
    assert [one.unseen for one in assignments(found, rows)] == [["colour"], ["size"], ["items"], []]


def test_the_probability_is_the_membership_of_the_rows_own_cluster():
    """Bezdek's memberships for m = 2 are inversely proportional to the squared distances from the centres."""
    found = cluster({"x": [0] * 10 + [10] * 10}, {"name": "fuzzy_cmeans", "m": 2}, 2)
    probabilities = [one.probability for one in assignments(found, {"x": [2.5, 8]})]
    assert probabilities == pytest.approx([7.5**2 / (7.5**2 + 2.5**2), 8**2 / (8**2 + 2**2)], abs=1e-3)


@pytest.mark.parametrize("algorithm", [name for name, spec in ALGORITHMS.items() if not spec.about.needs_extra])
def test_a_row_with_only_gaps_and_unseen_values_has_no_evidence(algorithm):
    frame, _ = separate_blobs(2, 2, rows=90)
    found = cluster(frame, algorithm, None if ALGORITHMS[algorithm].about.finds_k else 3)
    rows = pa.table({"x0": [None, None, 0.1], "x1": [None] * 3, "c0": [None, "new", None], "c1": [None] * 3})
    placed = assignments(found, rows)
    assert [one.no_evidence for one in placed] == [True, True, False]
    assert [one.novel for one in placed[:2]] == [True, True]


def test_a_basket_with_no_known_item_has_no_evidence():
    found = validate({"items": [["tea"], ["jam", "tea"]]}, [0, 1], indices=[])
    placed = assignments(found, {"items": [[], None, ["rye"], ["rye", "tea"]]})
    assert [one.no_evidence for one in placed] == [True, True, True, False]


def test_a_value_in_a_column_that_the_view_leaves_out_is_no_evidence():
    frame, _ = separate_blobs(3, 0)
    found = cluster(frame.assign(copy=frame["x0"]), {"name": "kmeans", "view": "standard"}, 3)
    rows = {"x0": [None, 0.1], "x1": [None, None], "x2": [None, None], "copy": [0.1, None]}
    assert sorted(one.no_evidence for one in assignments(found, rows)) == [False, True]
