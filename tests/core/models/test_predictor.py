"""What is said of a new row besides its cluster."""

import pytest

from rowkin.features.source import as_table
from rowkin.results import OUTLIER
from tests.support import cluster, validate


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
