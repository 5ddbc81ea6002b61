"""Greedy k-means++ against a plain version."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from rowkin.algorithms.seeding import CANDIDATES, kmeans_plus_plus
from rowkin.features.batch import Features
from rowkin.models.costs import CentreRule


def drawn(odds, draws):
    return np.searchsorted(np.cumsum(odds), draws * odds.sum())


def plain_seeds(rows, weights, draws):
    squares = cdist(rows, rows, "sqeuclidean")
    seeds = [drawn(weights, draws[0, 0])]
    for of_seed in draws[1:]:
        costs = squares[seeds].min(axis=0)
        candidates = drawn(weights * costs, of_seed)
        totals = np.minimum(costs, squares[candidates]) @ weights
        seeds.append(candidates[totals.argmin()])
    return seeds


@pytest.mark.parametrize("seed", range(3))
def test_seeds_of_weighted_rows_are_the_plain_ones(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(101, 3))
    weights = random.exponential(size=101)
    draws = random.random((7, CANDIDATES))
    features = Features.of_numbers(rows, weights)
    found = kmeans_plus_plus(features, CentreRule.of(features.encoder), draws)
    assert found.tolist() == plain_seeds(rows, weights, draws)
