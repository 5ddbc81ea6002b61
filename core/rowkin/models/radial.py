"""KAMILA's model: a density of the distance to a centre for numbers, and multinomials for categories."""

from dataclasses import dataclass

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Floats
from rowkin.models import soft
from rowkin.models.base import Model, Placement
from rowkin.models.costs import Costs
from rowkin.models.expanded import all_costs, design


@dataclass(frozen=True, eq=False)
class RadialModel(Model):
    means: Floats
    gap_terms: Floats
    log_shares: Floats
    """(clusters, items)."""
    radii: Floats
    log_densities: Floats

    def distances(self, features: Features) -> Floats:
        costs = Costs(self.means, self.gap_terms, np.zeros((1, self.means.shape[1])))
        return np.sqrt(all_costs(features, costs, len(self.log_shares)))

    def scores(self, features: Features, distances: Floats) -> Floats:
        count = len(self.means)
        # Past the grid the density keeps falling, so that a far row still prefers the nearer centre.
        beyond = np.maximum(distances / self.radii[-1] - 1, 0) if count else 0
        radial = np.interp(distances, self.radii, self.log_densities) - 10 * beyond
        return radial + soft.product(np.pad(self.log_shares, ((0, 0), (1 + count, count))), design(features))

    def place(self, features: Features) -> Placement:
        distances = self.distances(features)
        labels = self.scores(features, distances).argmax(axis=0).astype(LABEL)
        return Placement(labels, distances[labels, np.arange(len(labels))] if len(self.means) else None)
