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

CANCELLATION_NOISE = 1e-13
"""A sum that is less than this share of one of its terms is only their rounding error."""


class Tally(NamedTuple):
    """Weighted totals of each cluster's `Points`, in the form that kernels add to."""

    sizes: Floats
    """(k,): the summed weights."""
    sums: Floats
    """(k, numbers padded to a multiple of `NARROW`): of the scaled numbers."""
    counts: Floats
    """(k, items + numbers): the weight of the rows that have each item, and then of those with a gap in each number."""


@step
def add_row(tally: Tally, points: Points, row: int, cluster: int, weight: float) -> None:
    """Add one row to a cluster's totals. A negative weight takes it out again."""
    tally.sizes[cluster] += weight
    for j in range(0, points.numbers.shape[1], NARROW):
        store(tally.sums, (cluster, j), narrow(tally.sums, (cluster, j)) + narrow(points.numbers, (row, j)) * weight)
    for place in range(points.starts[row], points.starts[row + 1]):
        tally.counts[np.uint64(cluster), np.uint32(points.ids[np.uint64(place)])] += weight


@kernel
def add_rows(tally: Tally, points: Points, labels: Ints, weights: Floats) -> None:
    """Add each row that has a cluster to that cluster's totals. `labels` and `weights` are (rows,)."""
    for row in range(len(labels)):
        if labels[row] >= 0 and weights[row]:
            add_row(tally, points, row, labels[row], weights[row])


def empty_tally(encoder: Encoder, k: int) -> Tally:
    """Zeros, in the shapes for `k` clusters of this encoder's rows."""
    numbers = len(encoder.numbers)
    return Tally(
        sizes=np.zeros(k),
        sums=np.zeros((k, padded(numbers, NARROW))),
        counts=np.zeros((k, encoder.item_count + numbers)),
    )


def tally_rows(features: Features, labels: Ints, k: int) -> Tally:
    """The totals of the `k` clusters in the (rows,) `labels`, under the rows' own weights."""
    tally = empty_tally(features.encoder, k)
    add_rows(tally, features.points, labels, features.weights)
    return tally


class _OneHotCosts(NamedTuple):
    """The one-hot part of a row's squared distance to a centroid: a constant, plus a term for each item that it has."""

    terms: Floats
    """Shaped like `Tally.counts`: w·(1 − 2s), for an item of weight w and support s."""
    constants: Floats
    """(k,): Σ w·s² over all items."""


@dataclass(frozen=True, eq=False)
class Centroids:
    """Cluster means in Euclidean coordinates, held as the fields of a `Tally`. An empty cluster's mean is 0."""

    encoder: Encoder
    sizes: Floats
    sums: Floats
    counts: Floats

    @classmethod
    def of(cls, features: Features, labels: Ints, k: int) -> Centroids:
        """Of the `k` clusters in the (rows,) `labels`."""
        return cls(features.encoder, *tally_rows(features, labels, k))

    def __add__(self, other: Centroids) -> Centroids:
        return Centroids(self.encoder, self.sizes + other.sizes, self.sums + other.sums, self.counts + other.counts)

    @property
    def tally(self) -> Tally:
        return Tally(self.sizes, self.sums, self.counts)

    @property
    def item_counts(self) -> Floats:
        """(k, items): the weight of each cluster's rows that have each item."""
        return self.counts[:, : self.encoder.item_count]

    @property
    def gap_counts(self) -> Floats:
        """(k, numbers): the weight of each cluster's rows that have a gap in each number."""
        return self.counts[:, self.encoder.item_count :]

    @cached_property
    def supports(self) -> Floats:
        """(k, items): the share of each cluster that has each item."""
        return self.item_counts / self._divisors

    @cached_property
    def means(self) -> Floats:
        """(k, padded numbers): of the scaled numbers, where a gap counts as 0."""
        return self.sums / self._divisors

    @cached_property
    def coordinates(self) -> Floats:
        """(k, padded numbers + items): the centroids as points, with a weighted one-hot column for each item."""
        return np.hstack([self.means, self.supports * np.sqrt(self.encoder.item_weights)])

    @cached_property
    def separations(self) -> Floats:
        """(k, k): the distances between centroids, with infinity on the diagonal."""
        apart = cdist(self.coordinates, self.coordinates)
        np.fill_diagonal(apart, np.inf)
        return apart

    @cached_property
    def one_hot_costs(self) -> _OneHotCosts:
        weights = self.encoder.item_weights
        terms = np.zeros_like(self.counts)
        terms[:, : len(weights)] = weights * (1 - 2 * self.supports)
        return _OneHotCosts(terms, constants=self.supports**2 @ weights)

    @property
    def _divisors(self) -> Floats:
        return np.where(self.sizes > 0, self.sizes, 1)[:, None]


@dataclass(frozen=True, eq=False)
class Scatter:
    """The Euclidean distances from each cluster's rows to its centroid. Sums are weighted by the rows."""

    column_squares: Floats
    """(k, padded numbers): the summed squared differences in each scaled number."""
    squares: Floats
    """(k,): the summed squared distances, over numbers and items."""
    distances: Floats
    """(k,): the summed distances."""
    radii: Floats
    """(k,): the largest distance."""

    @classmethod
    def of(cls, features: Features, labels: Ints, centroids: Centroids) -> Scatter:
        """Of the rows about the centroids that their (rows,) `labels` name. Those may be of other rows."""
        k = len(centroids.sizes)
        scatter = cls(np.zeros_like(centroids.sums), squares=np.zeros(k), distances=np.zeros(k), radii=np.zeros(k))
        _scatter(
            features.points,
            labels,
            features.weights,
            centroids.means,
            centroids.one_hot_costs.terms,
            centroids.one_hot_costs.constants,
            scatter.column_squares,
            scatter.squares,
            scatter.distances,
            scatter.radii,
        )
        return scatter

    def without_rounding(self, centroids: Centroids, rows: Ints) -> Scatter:
        """With exactly 0 for each cluster of identical rows, which lie only as far from their mean as it was rounded.

        A mean of n values is off by at most n roundings of its own size. `rows` is (k,), and has each cluster's n.
        """
        rounding = np.finfo(float).eps * rows[:, None] * centroids.means
        varies_in_numbers = (self.column_squares > centroids.sizes[:, None] * rounding**2).any(axis=1)
        varies_in_items = self.squares > 2 * self.column_squares.sum(axis=1)
        varies = varies_in_numbers | varies_in_items
        return Scatter(
            self.column_squares * varies[:, None], self.squares * varies, self.distances * varies, self.radii * varies
        )

    def __add__(self, other: Scatter) -> Scatter:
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
        cluster = labels[row]
        weight = weights[row]
        if cluster < 0 or not weight:
            continue
        of_numbers = zero
        for j in range(0, points.numbers.shape[1], NARROW):
            apart = narrow(points.numbers, (row, j)) - narrow(means, (cluster, j))
            of_numbers += apart * apart
            store(column_squares, (cluster, j), narrow(column_squares, (cluster, j)) + apart * apart * weight)
        of_items = constants[cluster]
        for place in range(points.starts[row], points.starts[row + 1]):
            of_items += item_terms[np.uint64(cluster), np.uint32(points.ids[np.uint64(place)])]
        is_above_noise = of_items > CANCELLATION_NOISE * constants[cluster]
        squared = total(of_numbers) + (of_items if is_above_noise else 0.0)
        distance = np.sqrt(squared)
        squares[cluster] += weight * squared
        distances[cluster] += weight * distance
        radii[cluster] = max(radii[cluster], distance)
