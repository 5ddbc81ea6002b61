"""Every row's cost at every centre, as one matrix product, by expanding (x − m)² to x² − 2xm + m²."""

from typing import Any

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.items import Items
from rowkin.kernels.arrays import Floats
from rowkin.kernels.caches import cached_function
from rowkin.kernels.compilation import kernel
from rowkin.models.costs import Costs
from rowkin.models.memberships import linear_scores

LEAST_COST = 1e-150
ROUNDING = 16 * np.finfo(float).eps


def cost_matrix(features: Features, costs: Costs, k: int) -> Floats:
    """(k, rows): the costs at the first k centres. Each is above 0, so that its logarithm is finite."""
    constants = costs.offsets + (costs.means**2).sum(axis=0)
    coefficients = np.vstack([constants, -2 * costs.means, costs.items])[:, :k]
    matrix = linear_scores(coefficients.T, centre_design(features))
    _add_lengths(matrix, _squared_lengths(features))
    return matrix


@kernel
def _add_lengths(matrix: Floats, squared_lengths: Floats) -> None:
    """Where the terms cancel to their rounding, the row is at the centre, however far out both lie."""
    for cluster in range(len(matrix)):
        for row in range(len(squared_lengths)):
            cost = matrix[cluster, row] + squared_lengths[row]
            noise = max(ROUNDING * squared_lengths[row], LEAST_COST)
            matrix[cluster, row] = cost if cost > noise else LEAST_COST


@cached_function
def centre_design(features: Features) -> Any:
    """(rows, 1 + numbers + items + numbers), dense or sparse: 1, the scaled numbers, the items, the gaps in numbers."""
    points = features.points
    items_and_gaps = Items(points.starts, points.ids)
    width = features.encoder.item_count + len(features.encoder.numbers)
    return features.design([np.ones((len(features), 1)), features.scaled], items_and_gaps, width)


@cached_function
def _squared_lengths(features: Features) -> Floats:
    return np.einsum("ij,ij->i", features.scaled, features.scaled)
