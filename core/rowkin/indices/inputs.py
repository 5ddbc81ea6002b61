"""A job's statistics. Each is computed when first read, for all partitions in the same pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

import numpy as np

from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.features.table import Table
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_property
from rowkin.partitions.partition import Partition
from rowkin.statistics.contingency import Contingency
from rowkin.statistics.pairs import Pairs
from rowkin.statistics.summaries import Extremes, Means
from rowkin.statistics.tallies import Centroids, Scatter

Sum = TypeVar("Sum", Centroids, Scatter)


class Moments:
    """The linear-time statistics of one view of the table."""

    def __init__(self, table: Table, partitions: Sequence[Partition], view: Callable[[Features], Features]) -> None:
        self._table, self._partitions, self._view = table, partitions, view

    @cached_property
    def centroids(self) -> list[Centroids]:
        return self._summed(lambda batch, labels, p: Centroids.of(batch, labels, self._partitions[p].k))

    @cached_property
    def scatters(self) -> list[Scatter]:
        centroids = self.centroids
        return self._summed(lambda batch, labels, p: Scatter.of(batch, labels, centroids[p]))

    def _summed(self, measure: Callable[[Features, Ints, int], Sum]) -> list[Sum]:
        def of_batch(batch: Features, rows: slice) -> list[Sum]:
            view = self._view(batch)
            return [measure(view, partition.labels[rows], p) for p, partition in enumerate(self._partitions)]

        return self._table.total(of_batch)


class SharedStatistics:
    def __init__(
        self, table: Table, partitions: Sequence[Partition], metric: Metric, budget: float, truth: Ints | None = None
    ) -> None:
        self.table, self.partitions, self.metric, self.truth = table, partitions, metric, truth
        self.plain = Moments(table, partitions, lambda batch: batch)
        self.euclidean = Moments(table, partitions, metric.view) if metric.famd else self.plain
        self.binned = Moments(table, partitions, lambda batch: batch.binned) if table.encoder.numbers else self.plain
        self.pairs = Pairs(table, partitions, metric, budget)
        flat = metric.euclidean()
        self.euclidean_pairs = (
            self.pairs if flat is metric else Pairs(table, partitions, flat, budget, with_means=False)
        )
        self._agreements: dict[int, list[float]] = {}

    def __getitem__(self, position: int) -> "Statistics":
        return Statistics(self, position)

    def agreements(self, k: int) -> list[float]:
        """The ARI of each pair of partitions into k clusters."""
        if k not in self._agreements:
            pairs = combinations((partition.labels for partition in self.partitions if partition.k == k), 2)
            self._agreements[k] = [Contingency.of(*pair, self.table.weights).adjusted_rand for pair in pairs]
        return self._agreements[k]


@dataclass(frozen=True, eq=False)
class Statistics:
    """One partition's share of the job's statistics: what an index is a function of. Outliers are left out."""

    shared: SharedStatistics
    position: int

    @property
    def partition(self) -> Partition:
        return self.shared.partitions[self.position]

    @property
    def k(self) -> int:
        return self.partition.k

    @property
    def sizes(self) -> Floats:
        """Each cluster's weight: its rows, unless they are weighted."""
        return self.partition.weights

    @property
    def all_alone(self) -> bool:
        return bool(np.all(self.sizes <= 1) or self.sizes.sum() <= self.k)

    @property
    def centroids(self) -> Centroids:
        return self.shared.euclidean.centroids[self.position]

    @property
    def scatter(self) -> Scatter:
        return self.shared.euclidean.scatters[self.position]

    @property
    def categories(self) -> Centroids:
        """Counts of every item, with numbers binned."""
        return self.shared.binned.centroids[self.position]

    @property
    def pair_means(self) -> Means:
        return self.shared.pairs.means[self.position]

    @property
    def extremes(self) -> Extremes:
        return self.shared.pairs.extremes[self.position]

    @property
    def euclidean_extremes(self) -> Extremes:
        return self.shared.euclidean_pairs.extremes[self.position]

    @cached_property
    def against_truth(self) -> Contingency | None:
        truth = self.shared.truth
        return None if truth is None else Contingency.of(self.partition.labels, truth, self.shared.table.weights)
