"""Centres' costs as one matrix product, for methods that need every row's distance to every centre."""

from typing import Any

import numpy as np

from rowkin.arrays import Floats
from rowkin.features.batch import Features
from rowkin.features.items import Items
from rowkin.models import soft
from rowkin.models.costs import Costs


def design(features: Features) -> Any:
    """Columns: 1, the numbers, the items, and the gaps in numbers."""

    def make() -> Any:
        points, width = features.points, features.encoder.item_count + features.values.shape[1]
        return features.design([np.ones((len(features), 1)), features.scaled], Items(*points[1:]), width)

    return features.shared("expanded design", make)


def all_costs(features: Features, costs: Costs, count: int) -> Floats:
    """(clusters, rows), each above 0."""
    coefficients = np.vstack([costs.offsets + (costs.means**2).sum(axis=0), -2 * costs.means, costs.items])[:, :count]
    squares = soft.product(coefficients.T, design(features))
    squares += features.shared("lengths", lambda: np.einsum("ij,ij->i", features.scaled, features.scaled))
    return np.maximum(squares, 1e-150, out=squares)
