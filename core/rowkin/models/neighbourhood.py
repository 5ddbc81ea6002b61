"""ROCK's labelling rule (Guha et al.): a row joins the cluster with the most neighbours / (size + 1)^f."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rowkin.distances.graphs import as_bits, shared_bits, within
from rowkin.distances.space import Space
from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.caches import cached_function, cached_property
from rowkin.kernels.compilation import kernel
from rowkin.models.base import Model, Placement
from rowkin.models.exemplars import NO_MATCH, Exemplars
from rowkin.results import OUTLIER
from rowkin.statistics.tallies import Centroids

# Added to the radius, so that rounding does not part two rows whose similarity is exactly θ.
DOUBLE_PRECISION_SLACK = 1e-12
SINGLE_PRECISION_SLACK = 2e-7


@dataclass(frozen=True, eq=False)
class Neighbourhood(Model):
    """A row that is identical to a fitted one takes its label, whatever the rule would say."""

    exemplars: Exemplars
    """Binned, with duplicates repeated, under the Jaccard distance."""
    labels: Ints
    """(exemplars,)."""
    theta: float
    """Rows are neighbours at this similarity and above."""
    f: float
    """ROCK's f(θ): a member of a cluster of n rows is expected to have n^f neighbours in it."""
    places_isolated_rows: bool
    """A row with no neighbour in any cluster goes to the most similar one. If not set, it is an outlier."""

    def place(self, features: Features) -> Placement:
        """There are distances only if isolated rows are placed. They are 1 − the similarity to the cluster."""
        labels = self._by_neighbours(features)
        if not self.places_isolated_rows:
            return Placement(self._with_matches(features, labels))
        view = self.exemplars.metric.view(features)
        to_clusters = similarities(*item_overlaps(view, self._centroids))
        labels = np.where(labels == OUTLIER, to_clusters.argmax(axis=1), labels)
        labels = self._with_matches(features, labels)
        return Placement(labels, distances=1 - to_clusters[np.arange(len(labels)), labels])

    def _by_neighbours(self, features: Features) -> Ints:
        graph = _cached_neighbours(features, self.exemplars, self.theta)
        sizes = self._centroids.sizes
        members = as_bits(self.labels, len(sizes), graph.shape[1])
        return _most_neighbours(graph, members, (sizes + 1) ** -self.f)

    def _with_matches(self, features: Features, labels: Ints) -> Ints:
        matches = _cached_matches(features, self.exemplars)
        return np.where(matches == NO_MATCH, labels, self.labels[matches]).astype(LABEL)

    @cached_property
    def _centroids(self) -> Centroids:
        view = self.exemplars.metric.view(self.exemplars.features)
        return Centroids.of(view, self.labels, int(self.labels.max()) + 1)


def neighbours(targets: Space, sources: Space, theta: float) -> Ints:
    """(targets, words): bit j of row i says that target i and source j have a Jaccard similarity of at least θ."""
    if (sources.item_weights % 0.25).any():
        return within(targets, sources, 1 - theta + DOUBLE_PRECISION_SLACK)
    # Sums of quarters are exact in the faster float32, and their ratio is nearly so.
    single_sources = sources.single()
    single_targets = single_sources if targets is sources else targets.single()
    return within(single_targets, single_sources, 1 - theta + SINGLE_PRECISION_SLACK)


class ItemOverlaps(NamedTuple):
    """Weighted counts of items, for rows against clusters."""

    shared: Floats
    """(rows, clusters): the items that the row shares with a member, on average."""
    of_rows: Floats
    """(rows,): the items that the row has."""
    of_clusters: Floats
    """(clusters,): the items that a member has, on average."""


def item_overlaps(features: Features, centroids: Centroids) -> ItemOverlaps:
    """The arguments of `similarities`. They follow from the clusters' supports, with no comparison of pairs."""
    weights = features.encoder.item_weights
    items = _item_matrix(features)
    return ItemOverlaps(items @ (centroids.supports * weights).T, items @ weights, centroids.supports @ weights)


def similarities(shared: Floats, left: Floats, right: Floats) -> Floats:
    """(m, n) Jaccard similarities, from (m, n) counts of shared items, and the (m,) and (n,) counts of each side."""
    return shared / np.maximum(left[:, None] + right - shared, 1e-300)


# These three are kept with a batch, so that the models of every k share them.
@cached_function
def _item_matrix(features: Features) -> sparse.csr_array:
    return features.items.matrix(features.encoder.item_count)


@cached_function
def _cached_neighbours(features: Features, exemplars: Exemplars, theta: float) -> Ints:
    return neighbours(exemplars.metric.space(features), exemplars.space, theta)


@cached_function
def _cached_matches(features: Features, exemplars: Exemplars) -> Ints:
    return exemplars.matches(features.binned)


@kernel
def _most_neighbours(graph: Ints, members: Ints, factors: Floats) -> Ints:
    labels = np.full(len(graph), OUTLIER)
    for row in range(len(graph)):
        most = 0.0
        for cluster in range(len(members)):
            scaled_count = shared_bits(graph, row, members, cluster) * factors[cluster]
            if scaled_count > most:
                most = scaled_count
                labels[row] = cluster
    return labels
