"""How clusters are numbered."""

import pandas as pd

from rowkin.results import OUTLIER
from tests.support import validate


def test_clusters_are_numbered_from_the_largest():
    found = validate({"x": range(6)}, list("abbccc"), indices=[])
    assert found.labels.tolist() == [2, 1, 1, 0, 0, 0]
    assert found.names == {0: "c", 1: "b", 2: "a"}


def test_the_numbers_of_equal_clusters_do_not_depend_on_the_order_of_the_rows():
    frame = pd.DataFrame({"x": range(8)})
    labels = list("aabbccdd")
    assert validate(frame[::-1], labels[::-1], indices=[]).names == validate(frame, labels, indices=[]).names


def test_the_rows_of_a_cluster_with_no_weight_are_outliers():
    data = {"x": range(6), "w": [1, 1, 1, 1, 1, 0]}
    found = validate(data, list("aaabbc"), indices=[], features={"row_weights": "w"})
    assert found.labels.tolist() == [0, 0, 0, 1, 1, OUTLIER]
