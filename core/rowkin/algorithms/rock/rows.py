"""What ROCK and QROCK share: their rows, the choice of θ, and the making of k real clusters from crumbs."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rowkin.algorithms.base import Context, Fit, KnownLabels
from rowkin.algorithms.hierarchical import agglomerate
from rowkin.distances.cluster_distances import silhouettes
from rowkin.distances.components import components
from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.caches import cached_property
from rowkin.kernels.lanes import WIDE, padded
from rowkin.models.exemplars import Exemplars
from rowkin.models.neighbourhood import Neighbourhood, item_overlaps, neighbours, similarities
from rowkin.results import OUTLIER
from rowkin.specs.rock import MOST_ROWS, Neighbours
from rowkin.statistics.tallies import Centroids

MOST_SEARCHED_ROWS, SAMPLE_ROWS = 10_000, 8000
LEAST_SHARES = (0.02, 0.1)
"""The minimum sizes to try, as shares of n / k."""


class Settled(NamedTuple):
    cores: Ints
    """-1 for the leftovers."""
    labels: Ints
    silhouette: float


@dataclass(frozen=True, eq=False)
class Rows:
    """Duplicates are neighbours that count one by one, so here they are repeated, not merged."""

    sample: Sample
    copies: Ints
    """For each row, its place in the sample."""
    exemplars: Exemplars

    def __len__(self) -> int:
        return len(self.copies)

    @classmethod
    def of(cls, context: Context, spec: Neighbours, limit: int | None = None) -> "Rows":
        """All rows where that is affordable, and else a sample."""
        pool, most, sampled = context.table.pool.binned, MOST_ROWS, SAMPLE_ROWS
        if spec.theta == "auto":  # It may cluster the rows once for each k.
            most, sampled = context.searchable(MOST_SEARCHED_ROWS), context.searchable(SAMPLE_ROWS)
        limit = limit or spec.sample_rows or (most if pool.features.weights.sum() <= most else sampled)
        sample, copies = pool.unmerged(limit)
        features = sample.features.take(copies, np.ones(len(copies)))
        return cls(sample, copies, Exemplars(features, Metric("jaccard", gaps_match=spec.missing == "category")))

    @cached_property
    def view(self) -> Features:
        return self.exemplars.metric.view(self.exemplars.features)

    @property
    def are_the_tables(self) -> bool:
        """Each stands for one dataset row."""
        return np.array_equal(self.copies, self.sample.stands_for)

    def graph(self, theta: float, self_neighbour: bool = True) -> Ints:
        graph, rows = neighbours(self.exemplars.space, self.exemplars.space, theta), np.arange(len(self))
        if not self_neighbour:
            graph[rows, rows >> 6] &= ~(1 << (rows & 63))
        return graph

    def thetas(self, densities: tuple[float, ...]) -> list[float]:
        """The similarities that make those shares of pairs neighbours, among those strictly between 0 and 1."""
        some = self.exemplars.features.take(np.arange(0, len(self), -(-len(self) // 1000)))
        alike = 1 - distance_matrix(self.exemplars.metric.space(some))[:, : len(some)]
        alike = alike[(alike > 1e-9) & (alike < 1 - 1e-9)]
        return as_thetas(np.quantile(alike, 1 - np.array(densities), method="lower")) if len(alike) else [0.5]

    def settle(self, clusters: Ints, k: int, least: int) -> Settled | None:
        """Keep the clusters of at least that size, join them into k by average linkage, and place the other rows."""
        is_core = np.bincount(clusters) >= least
        if (count := int(is_core.sum())) < k:
            return None
        cores: Ints = np.where(is_core, np.cumsum(is_core) - 1, OUTLIER).astype(LABEL)[clusters]
        if count > k:
            cores = np.append(_joined(Centroids.of(self.view, cores, count), k), LABEL(OUTLIER))[cores]
        labels = cores
        if (cores == OUTLIER).any():
            nearest = similarities(*item_overlaps(self.view, Centroids.of(self.view, cores, k))).argmax(axis=1)
            labels = np.where(cores == OUTLIER, nearest.astype(LABEL), cores)
        first_copies = np.searchsorted(self.copies, self.copies)
        cores, labels = cores[first_copies], labels[first_copies]
        return Settled(cores, labels, self._silhouette(labels, k)) if np.bincount(labels, minlength=k).all() else None

    def fit(self, k: int | None, labels: Ints, theta: float, f: float, leftovers: str, **fields: Any) -> Fit:
        model = Neighbourhood(self.exemplars, labels, theta, f, places_isolated_rows=leftovers == "assign")
        own = labels if self.are_the_tables else labels[np.searchsorted(self.copies, self.sample.stands_for)]
        return Fit(k, model, known=KnownLabels(self.sample.rows, own), **fields)

    def _silhouette(self, labels: Ints, k: int) -> float:
        """On mismatches, or for baskets on the Jaccard distance of mean counts."""
        centroids, rows = Centroids.of(self.view, labels, k), np.arange(len(labels))
        shared, held, typical = item_overlaps(self.view, centroids)
        sizes = centroids.sizes[labels]
        shared[rows, labels] = (shared[rows, labels] * sizes - held) / np.maximum(sizes - 1, 1)
        apart = (
            1 - similarities(shared, held, typical)
            if self.view.encoder.has_baskets
            else held[:, None] + typical - 2 * shared
        )
        own = apart[rows, labels]
        apart[rows, labels] = np.inf
        return float(np.mean(silhouettes(own, apart.min(axis=1)) * (sizes > 1)))


def as_thetas(similarities: Floats) -> list[float]:
    """Rounded down to what a user could type, so that pairs at those similarities stay neighbours."""
    return np.unique(np.floor(similarities * 1e6 + 1e-3) / 1e6).tolist()


def least_sizes(rows: int, k: int) -> list[int]:
    return sorted({math.ceil(share * rows / k) for share in LEAST_SHARES})


def _joined(centroids: Centroids, k: int) -> Ints:
    weights, supports, count = centroids.encoder.item_weights, centroids.supports, len(centroids.sizes)
    matrix: Floats = np.zeros((count, padded(count, WIDE)))
    matrix[:, :count] = 1 - similarities((supports * weights) @ supports.T, supports @ weights, supports @ weights)
    return components(count, agglomerate(matrix, centroids.sizes, "average")[0][: count - k])
