"""KAMILA's model (Foss et al. 2016): for numbers, a density of the distance to a centre; for categories, shares."""

from dataclasses import dataclass

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Floats
from rowkin.models.base import Model, Placement
from rowkin.models.cost_matrix import centre_design, cost_matrix
from rowkin.models.costs import Costs
from rowkin.models.memberships import linear_scores

TAIL_SLOPE = 10
"""Past the last radius, the log density falls by this for each further such radius, so the nearer centre still wins."""


@dataclass(frozen=True, eq=False)
class RadialModel(Model):
    means: Floats
    """(numbers, padded clusters), as in `Costs`."""
    gap_costs: Floats
    """(items + numbers, padded clusters): the `items` of `Costs`, in which only the gaps in numbers are not 0."""
    log_shares: Floats
    """(clusters, items): the smoothed multinomial log probabilities, times their columns' weights."""
    radii: Floats
    """(grid,), rising."""
    log_densities: Floats
    """(grid,): at each of `radii` from a centre. All clusters share it."""

    def place(self, features: Features) -> Placement:
        distances = self.distances(features)
        labels = self.scores(features, distances).argmax(axis=0).astype(LABEL)
        if not len(self.means):
            return Placement(labels)
        return Placement(labels, distances[labels, np.arange(len(labels))])

    def distances(self, features: Features) -> Floats:
        """(clusters, rows): Euclidean, on the numbers that each row has."""
        costs = Costs(self.means, self.gap_costs, offsets=np.zeros((1, self.means.shape[1])))
        return np.sqrt(cost_matrix(features, costs, len(self.log_shares)))

    def scores(self, features: Features, distances: Floats) -> Floats:
        """(clusters, rows): the log radial density at the `distances`, plus the log probability of the row's items."""
        numbers = len(self.means)
        radial = np.interp(distances, self.radii, self.log_densities)
        if numbers:
            radial -= TAIL_SLOPE * np.maximum(distances / self.radii[-1] - 1, 0)
        # Of the design's columns, the constant, the numbers and their gaps take no part.
        coefficients = np.pad(self.log_shares, ((0, 0), (1 + numbers, numbers)))
        return radial + linear_scores(coefficients, centre_design(features))
