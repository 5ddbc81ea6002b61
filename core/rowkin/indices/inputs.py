"""What indices are computed from. An index reads one partition's `Statistics`, and never the rows themselves.

Each statistic is computed when it is first read, for all of the job's partitions in the same pass, and is then kept in
their `SharedStatistics`. So an index pays only for what it reads, and nothing for what another has read already.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.features.table import Table
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_function, cached_property
from rowkin.partitions.partition import Partition
from rowkin.statistics.contingency import Contingency
from rowkin.statistics.pairs import Pairs
from rowkin.statistics.summaries import PairExtremes, PairMeans
from rowkin.statistics.tallies import Centroids, Scatter


@dataclass(frozen=True, eq=False)
class Statistics:
    """One partition's statistics. Rows count by their weights, and outliers are left out unless it says otherwise."""

    shared: SharedStatistics
    position: int
    """The partition's place among the job's."""

    @property
    def partition(self) -> Partition:
        return self.shared.partitions[self.position]

    @property
    def k(self) -> int:
        return self.partition.k

    @property
    def sizes(self) -> Floats:
        """(k,): each cluster's weight, which is its number of rows unless they are weighted. Their sum is n."""
        return self.partition.weights

    @property
    def all_singletons(self) -> bool:
        """Whether the clusters hold no more than one row each."""
        return bool(np.all(self.sizes <= 1) or self.sizes.sum() <= self.k)

    # These take one pass over the rows, and are always exact.

    @property
    def centroids(self) -> Centroids:
        """The clusters' means in Euclidean coordinates, which is FAMD's if that is the job's distance."""
        return self.shared.euclidean.centroids[self.position]

    @property
    def scatter(self) -> Scatter:
        """The rows' distances to those centroids."""
        return self.shared.euclidean.scatters[self.position]

    @property
    def encoded_centroids(self) -> Centroids:
        """The clusters' means in the table's own columns, whatever the distance. Descriptors are made of these."""
        return self.shared.encoded.centroids[self.position]

    @property
    def encoded_scatter(self) -> Scatter:
        """The rows' distances to those centroids."""
        return self.shared.encoded.scatters[self.position]

    @property
    def categories(self) -> Centroids:
        """Each cluster's counts and supports of every item, with the numbers binned."""
        return self.shared.binned.centroids[self.position]

    @cached_property
    def against_truth(self) -> Contingency | None:
        """The table of clusters against classes, or None if the job has no `truth`. Outliers are one more cluster."""
        if self.shared.truth is None:
            return None
        return Contingency.of(self.partition.labels, self.shared.truth, self.shared.table.weights)

    @property
    def agreements(self) -> list[float]:
        """The ARI of each pair of the job's partitions that have this one's k. Outliers are one more cluster."""
        return _agreements(self.shared, self.k)

    # These are of pairs of rows. Past the job's budget they come from a sample, as their `sample_rows` says.

    @property
    def pair_means(self) -> PairMeans:
        """Silhouettes, and the mean distances within and between clusters, in the job's distance."""
        return self.shared.pairs.means[self.position]

    @property
    def extremes(self) -> PairExtremes:
        """The largest diameter, the least separation and the spacing of rows, in the job's distance."""
        return self.shared.pairs.extremes[self.position]

    @property
    def euclidean_extremes(self) -> PairExtremes:
        """`extremes` in the view of `centroids`, so that the two can be compared."""
        return self.shared.euclidean_pairs.extremes[self.position]


class SharedStatistics:
    """The statistics of all of a job's partitions. `shared[position]` gives one partition's."""

    def __init__(
        self, table: Table, partitions: Sequence[Partition], metric: Metric, budget: float, truth: Ints | None = None
    ) -> None:
        """`budget` is the comparisons of cells that a pass over the pairs may make, and `truth` is (rows,) classes."""
        self.table = table
        self.partitions = partitions
        self.metric = metric
        self.truth = truth

        # Where two views or two distances are the same they share an object, so that their pass is made once.
        self.encoded = CentroidStatistics(table, partitions, view=lambda batch: batch)
        self.euclidean = self.encoded
        if metric.famd:
            self.euclidean = CentroidStatistics(table, partitions, view=metric.view)
        self.binned = self.encoded
        if table.encoder.numbers:
            self.binned = CentroidStatistics(table, partitions, view=lambda batch: batch.binned)

        self.pairs = Pairs(table, partitions, metric, budget)
        self.euclidean_pairs = self.pairs
        if metric.euclidean() is not metric:
            self.euclidean_pairs = Pairs(table, partitions, metric.euclidean(), budget, with_means=False)

    def __getitem__(self, position: int) -> Statistics:
        return Statistics(self, position)


class CentroidStatistics:
    """Each partition's centroids, and its scatter about them, with the rows seen through one `view`."""

    def __init__(self, table: Table, partitions: Sequence[Partition], view: Callable[[Features], Features]) -> None:
        self._table = table
        self._partitions = partitions
        self._view = view

    @cached_property
    def centroids(self) -> list[Centroids]:
        return self._summed(lambda batch, labels, position: Centroids.of(batch, labels, self._partitions[position].k))

    @cached_property
    def scatters(self) -> list[Scatter]:
        centroids = self.centroids  # Their pass must end before this one begins.
        scatters = self._summed(lambda batch, labels, position: Scatter.of(batch, labels, centroids[position]))
        return [
            scatter.without_rounding(own, np.array(partition.sizes))
            for scatter, own, partition in zip(scatters, centroids, self._partitions, strict=True)
        ]

    def _summed[Sum: (Centroids, Scatter)](self, measure: Callable[[Features, Ints, int], Sum]) -> list[Sum]:
        """One pass: for each partition, the sum over batches of `measure(batch, its labels, the partition's place)`."""

        def of_batch(batch: Features, rows: slice) -> list[Sum]:
            viewed = self._view(batch)
            return [
                measure(viewed, partition.labels[rows], position) for position, partition in enumerate(self._partitions)
            ]

        return self._table.total(of_batch)


@cached_function
def _agreements(shared: SharedStatistics, k: int) -> list[float]:
    labellings = [partition.labels for partition in shared.partitions if partition.k == k]
    weights = shared.table.weights
    return [Contingency.of(left, right, weights).adjusted_rand for left, right in combinations(labellings, 2)]
