"""Fisher's (1936) linear discriminant: clusters that share one covariance, and so have straight boundaries."""

from typing import NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.memberships import one_hot

RIDGE = 1e-3
"""The share of each column's variance that is added to its variance within clusters, which may be 0."""


class Discriminant(NamedTuple):
    """Cluster c gives a row x the score slopes[c] · x − products[c, c] / 2: its log density, up to a shared term."""

    slopes: Floats
    """(k, columns)."""
    products: Floats
    """(k, k): the Mahalanobis inner products of the clusters' means."""

    @classmethod
    def of(cls, points: Floats, labels: Ints, weights: Floats) -> Discriminant:
        """From (rows, columns) points with (rows,) labels and weights. No cluster is empty."""
        members = one_hot(labels, weights, labels.max() + 1)
        means = members @ points / members.sum(axis=1, keepdims=True)
        residuals = points - means[labels]
        within = (residuals.T * weights) @ residuals / weights.sum()
        within += np.diag(RIDGE * points.var(axis=0) + 1e-12)
        slopes = np.linalg.solve(within, means.T).T
        return cls(slopes, slopes @ means.T)

    def scores(self, points: Floats) -> Floats:
        """(k, rows)."""
        return self.slopes @ points.T - np.diag(self.products)[:, None] / 2

    def squared_distances(self) -> Floats:
        """(k, k): between the means, by Mahalanobis."""
        lengths = np.diag(self.products)
        return lengths[:, None] + lengths - 2 * self.products

    def neighbours(self, most: int) -> Ints:
        """(pairs, 2): each cluster with its nearest. Of more than `most` such pairs, those that are furthest apart."""
        distances = self.squared_distances()
        np.fill_diagonal(distances, np.inf)
        pairs = np.unique(np.sort(list(enumerate(distances.argmin(axis=1))), axis=1), axis=0)
        return pairs[np.argsort(-distances[pairs[:, 0], pairs[:, 1]])[:most]]
