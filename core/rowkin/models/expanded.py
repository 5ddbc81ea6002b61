"""Centres' costs as one matrix product, for methods that need every row's distance to every centre."""

from typing import Any

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.items import Items
from rowkin.kernels.arrays import Floats
from rowkin.kernels.caches import cached_function
from rowkin.models import soft
from rowkin.models.costs import Costs


@cached_function
def design(features: Features) -> Any:
    """Columns: 1, the numbers, the items, and the gaps in numbers."""
    points, width = features.points, features.encoder.item_count + features.values.shape[1]
    return features.design([np.ones((len(features), 1)), features.scaled], Items(*points[1:]), width)


def all_costs(features: Features, costs: Costs, count: int) -> Floats:
    """(clusters, rows), each above 0."""
    coefficients = np.vstack([costs.offsets + (costs.means**2).sum(axis=0), -2 * costs.means, costs.items])[:, :count]
    squares = soft.product(coefficients.T, design(features))
    squares += _squared_lengths(features)
    return np.maximum(squares, 1e-150, out=squares)


@cached_function
def _squared_lengths(features: Features) -> Floats:
    return np.einsum("ij,ij->i", features.scaled, features.scaled)
