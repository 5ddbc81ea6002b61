"""The settings of distances, and their reading of numbers, against scipy."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from tests.support import random_table, read


def distances(metric, frame, **features):
    return distance_matrix(metric.space(read(frame, **features).whole))[:, : len(frame)]


def test_a_mismatched_category_adds_the_given_amount_to_a_squared_distance():
    frame = pd.DataFrame({"x": [0, 3, 3], "c": list("aab")})
    squares = distances(Metric("euclidean", mismatch=0.5), frame, scale="none") ** 2
    assert squares[np.triu_indices(3, 1)] == pytest.approx([9, 9.5, 0.5])


def test_the_cosine_of_unscaled_numbers_is_about_their_own_origin():
    frame, _ = random_table(0, categories=0)
    assert distances(Metric("cosine"), frame, scale="none") == pytest.approx(cdist(frame, frame, "cosine"), abs=1e-9)


@pytest.mark.parametrize("distance", ["hamming", "jaccard"])
def test_distances_that_count_categories_bin_numbers(distance):
    frame = pd.DataFrame(np.random.default_rng(0).random((40, 3)), columns=list("xyz"))
    quartiles = frame.apply(pd.qcut, q=4, labels=False)
    coded = quartiles if distance == "hamming" else pd.get_dummies(quartiles.astype(str))
    assert distances(Metric(distance), frame) == pytest.approx(cdist(coded, coded, distance))


@pytest.mark.parametrize("gaps_match", [False, True])
def test_under_jaccard_a_gap_can_be_an_item(gaps_match):
    frame, _ = random_table(0, numbers=0, categories=4, gaps=0.2)
    items = pd.get_dummies(frame, dummy_na=gaps_match)
    assert distances(Metric("jaccard", gaps_match=gaps_match), frame) == pytest.approx(cdist(items, items, "jaccard"))
