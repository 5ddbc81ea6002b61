"""Many partitions of the same rows, with their clusters stacked along one axis."""

from typing import NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel

Measures = dict[str, Floats]
"""Each is (partitions,)."""


class Stack(NamedTuple):
    labels: Ints
    """(partitions, rows), from 0, with no cluster empty."""
    weights: Floats
    """(rows,), adding up to 1."""
    bounds: Ints
    """(partitions + 1,): partition p has the clusters from `bounds[p]` up to `bounds[p + 1]`."""
    sizes: Floats
    """(clusters,): each one's share of the weight."""

    @classmethod
    def of(cls, labels: Ints, weights: Floats) -> Stack:
        weights = weights / weights.sum()
        bounds = np.append(0, np.cumsum(labels.max(axis=1).astype(int) + 1))
        sizes = _totals(labels, weights, bounds, np.ones((len(weights), 1)))
        return cls(labels, weights, bounds, sizes[:, 0].copy())

    @property
    def ks(self) -> Ints:
        """(partitions,)."""
        return np.diff(self.bounds)

    @property
    def entropies(self) -> Floats:
        """(partitions,): of the clusters' sizes, in nats."""
        return -self.mean(np.log(self.sizes))

    def totals(self, values: Floats) -> Floats:
        """(clusters, any): the weighted sums of the (rows, any) values."""
        return _totals(self.labels, self.weights, self.bounds, np.ascontiguousarray(values, float))

    # From values for each cluster to one for each partition, along the first axis.

    def summed(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.bounds[:-1])

    def mean(self, values: Floats) -> Floats:
        """Weighted by the clusters' sizes."""
        return self.summed((values.T * self.sizes).T)

    def least(self, values: Floats) -> Floats:
        return np.minimum.reduceat(values, self.bounds[:-1])

    def most(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.bounds[:-1])

    def repeated(self, values: Floats) -> Floats:
        """The other way: each partition's values for each of its clusters."""
        return np.repeat(values, self.ks, axis=0)


@kernel
def _totals(labels: Ints, weights: Floats, bounds: Ints, values: Floats) -> Floats:
    totals = np.zeros((bounds[-1], values.shape[1]))
    for partition in range(len(labels)):
        for row in range(len(weights)):
            cluster = np.uint64(bounds[partition] + labels[partition, row])
            weight = weights[row]
            for column in range(values.shape[1]):
                totals[cluster, column] += weight * values[row, column]
    return totals
