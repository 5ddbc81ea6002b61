"""SLEDge's options and CUBAGE's baskets, on tables that are small enough to work by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean, hmean

from tests.support import validate, values

TABLE = {"c": list("aaabbbbb"), "d": list("xxxxxxyz")}
LABELS = [0, 0, 0, 0, 1, 1, 1, 1]
# The supports of a, b, x, y and z are 3/4, 1/4, 1, 0 and 0 in one cluster, and 0, 1, 1/2, 1/4 and 1/4 in the other.
PARTS = np.array([[2 / 3, 1 / 1.5, 1 / 3, 0.5**0.5], [1 / 2, 1 / 1.5, 1 / 2, 0.5**0.5]])


@pytest.mark.parametrize(("aggregation", "plain"), [("median", np.median), ("harmonic", hmean), ("geometric", gmean)])
def test_sledge_weights_its_parts_and_then_aggregates_them(aggregation, plain):
    weights = [0.4, 0.3, 0.2, 0.1]
    found = validate(TABLE, LABELS, indices=[{"name": "sledge", "weights": weights, "aggregation": aggregation}])
    assert values(found)["sledge"] == pytest.approx(plain(PARTS * weights, axis=1).mean())


def test_a_cluster_with_no_descriptors_does_not_count_towards_the_mean_length():
    """The two other clusters have 2 descriptors and 1, so each is 0.5 from their mean."""
    found = validate({"c": ["a", "b", "c", "c", None, None]}, list("ppqqrr"), indices=["sledge"])
    lengths = {one.name: one.scores["sledge_L"] for one in found.clusters}
    assert lengths == pytest.approx({"p": 1 / 1.5, "q": 1 / 1.5, "r": 0})


def test_cubage_reads_each_item_of_a_basket_as_a_yes_or_no_column():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=60)
    has_item = pd.DataFrame(random.random((60, 4)) < random.random((3, 4))[labels], columns=list("abcd"))
    baskets = {"items": [list(has_item.columns[row]) for row in has_item.to_numpy()]}
    columns = has_item.astype(str)
    assert values(validate(baskets, labels, indices=["cubage"])) == pytest.approx(
        values(validate(columns, labels, indices=["cubage"]))
    )
