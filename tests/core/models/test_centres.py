import numpy as np
import pytest

from rowkin.features.batch import Features
from rowkin.models.centres import Centres
from rowkin.models.costs import Costs
from tests.support import assigned, cluster


@pytest.mark.parametrize("k", [2, 8, 11])
def test_costs_that_overflow_still_give_a_cluster_that_exists(k):
    rows = Features.of_numbers(np.array([[0.0], [1.0], [2.0]]), np.ones(3))
    for means in (np.full(k, np.nan), np.full(k, np.inf), np.append(np.full(k - 1, np.nan), 1)):
        labels, _ = Centres(*Costs.of_centres(means[:, None], np.zeros((k, 0)), np.zeros(k))).cheapest(rows)
        assert set(labels.tolist()) <= set(range(k))


def test_an_infinite_number_falls_in_the_bin_at_its_end():
    clustering = cluster({"x": [0.0, 1, 2, 30, 31]}, "kmodes", 2)
    assert assigned(clustering, {"x": [-np.inf, np.inf]}) == [0, 1]
    bins = len(clustering.predictor.encoder.binned.categories[0].levels)
    infinite = Features.of_numbers(np.zeros((1, 1)), np.ones(1))
    infinite = infinite.recoded(clustering.predictor.encoder, np.array([[np.inf]]), infinite.codes)
    assert infinite.binned.codes.tolist() == [[bins - 1]]
