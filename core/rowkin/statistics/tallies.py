"""Per-cluster counts and moments. They take linear time and add across batches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from rowkin.features.batch import Features, Points
from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_property
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, filled, narrow, padded, store, total


class Tally(NamedTuple):
    sizes: Floats
    sums: Floats
    """(clusters, padded numbers)."""
    counts: Floats
    """(clusters, items and then gaps in numbers)."""


@step
def add_row(tally: Tally, points: Points, row: int, cluster: int, weight: float) -> None:
    tally.sizes[cluster] += weight
    for j in range(0, points.numbers.shape[1], NARROW):
        store(tally.sums, (cluster, j), narrow(tally.sums, (cluster, j)) + narrow(points.numbers, (row, j)) * weight)
    for place in range(points.starts[row], points.starts[row + 1]):
        tally.counts[np.uint64(cluster), np.uint32(points.ids[np.uint64(place)])] += weight


@kernel
def add_rows(tally: Tally, points: Points, labels: Ints, weights: Floats) -> None:
    for row in range(len(labels)):
        if labels[row] >= 0 and weights[row]:
            add_row(tally, points, row, labels[row], weights[row])


def empty_tally(encoder: Encoder, k: int) -> Tally:
    count = len(encoder.numbers)
    return Tally(np.zeros(k), np.zeros((k, padded(count, NARROW))), np.zeros((k, encoder.item_count + count)))


def tally_rows(features: Features, labels: Ints, k: int) -> Tally:
    tally = empty_tally(features.encoder, k)
    add_rows(tally, features.points, labels, features.weights)
    return tally


@dataclass(frozen=True, eq=False)
class Centroids:
    """Cluster means in the Euclidean view."""

    encoder: Encoder
    sizes: Floats
    sums: Floats
    counts: Floats

    @classmethod
    def of(cls, features: Features, labels: Ints, k: int) -> "Centroids":
        return cls(features.encoder, *tally_rows(features, labels, k))

    def __add__(self, other: "Centroids") -> "Centroids":
        return Centroids(self.encoder, self.sizes + other.sizes, self.sums + other.sums, self.counts + other.counts)

    @property
    def tally(self) -> Tally:
        return Tally(self.sizes, self.sums, self.counts)

    @property
    def item_counts(self) -> Floats:
        return self.counts[:, : self.encoder.item_count]

    @property
    def gap_counts(self) -> Floats:
        return self.counts[:, self.encoder.item_count :]

    @cached_property
    def supports(self) -> Floats:
        """(clusters, items): the share of each cluster that has each item."""
        return self.item_counts / self._divisors

    @cached_property
    def means(self) -> Floats:
        return self.sums / self._divisors

    @cached_property
    def coordinates(self) -> Floats:
        return np.hstack([self.means, self.supports * np.sqrt(self.encoder.item_weights)])

    @cached_property
    def separations(self) -> Floats:
        """Distances between centroids, with infinity on the diagonal."""
        apart = cdist(self.coordinates, self.coordinates)
        np.fill_diagonal(apart, np.inf)
        return apart

    @cached_property
    def item_costs(self) -> tuple[Floats, Floats]:
        """The one-hot part of a squared distance to each centroid: a term for each item held, and a constant."""
        weights = self.encoder.item_weights
        terms = np.zeros_like(self.counts)
        terms[:, : len(weights)] = weights * (1 - 2 * self.supports)
        return terms, self.supports**2 @ weights

    @property
    def _divisors(self) -> Floats:
        return np.where(self.sizes > 0, self.sizes, 1)[:, None]


@dataclass(frozen=True, eq=False)
class Scatter:
    """Each cluster's distances to its centroid."""

    column_squares: Floats
    squares: Floats
    distances: Floats
    radii: Floats

    @classmethod
    def of(cls, features: Features, labels: Ints, centroids: Centroids) -> "Scatter":
        parts = np.zeros_like(centroids.sums), *np.zeros((3, len(centroids.sizes)))
        rows = features.points, labels, features.weights
        _scatter(*rows, centroids.means, *centroids.item_costs, *parts)
        return cls(*parts)

    def __add__(self, other: "Scatter") -> "Scatter":
        return Scatter(
            self.column_squares + other.column_squares,
            self.squares + other.squares,
            self.distances + other.distances,
            np.maximum(self.radii, other.radii),
        )


@kernel
def _scatter(
    points: Points,
    labels: Ints,
    weights: Floats,
    means: Floats,
    item_terms: Floats,
    constants: Floats,
    column_squares: Floats,
    squares: Floats,
    distances: Floats,
    radii: Floats,
) -> None:
    zero = filled(narrow(np.zeros((1, NARROW)), (0, 0)), 0)
    for row in range(len(labels)):
        cluster, weight = labels[row], weights[row]
        if cluster < 0 or not weight:
            continue
        lanes = zero
        for j in range(0, points.numbers.shape[1], NARROW):
            apart = narrow(points.numbers, (row, j)) - narrow(means, (cluster, j))
            lanes += apart * apart
            store(column_squares, (cluster, j), narrow(column_squares, (cluster, j)) + apart * apart * weight)
        one_hot = constants[cluster]
        for place in range(points.starts[row], points.starts[row + 1]):
            one_hot += item_terms[np.uint64(cluster), np.uint32(points.ids[np.uint64(place)])]
        squared = total(lanes) + (one_hot if one_hot > 1e-13 * constants[cluster] else 0.0)
        distance = np.sqrt(squared)
        squares[cluster] += weight * squared
        distances[cluster] += weight * distance
        radii[cluster] = max(radii[cluster], distance)
