"""ROCK's labelling rule: a row joins the cluster with the most neighbours / (size + 1)^f."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rowkin.distances.graphs import as_bits, shared_bits, within
from rowkin.distances.space import Space
from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.caches import cached_function, cached_property
from rowkin.kernels.compilation import kernel
from rowkin.models.base import Model, Placement
from rowkin.models.exemplars import Exemplars
from rowkin.results import OUTLIER
from rowkin.statistics.tallies import Centroids


def neighbours(targets: Space, sources: Space, theta: float) -> Ints:
    """Rows of bits for Jaccard similarity ≥ θ. Counts of items are exact in float32, and their ratio nearly so."""
    if (sources.item_weights % 0.25).any():
        return within(targets, sources, 1 - theta + 1e-12)
    single = sources.single()
    return within(single if targets is sources else targets.single(), single, 1 - theta + 2e-7)


def similarities(shared: Floats, left: Floats, right: Floats) -> Floats:
    """Jaccard similarity from mean counts: the items shared, and those held on each side."""
    return shared / np.maximum(left[:, None] + right - shared, 1e-300)


def likeness(features: Features, centroids: Centroids) -> tuple[Floats, Floats, Floats]:
    """The arguments of `similarities` for rows against clusters. It needs no pairs."""
    weights = features.encoder.item_weights
    items = _item_matrix(features)
    return items @ (centroids.supports * weights).T, items @ weights, centroids.supports @ weights


@dataclass(frozen=True, eq=False)
class Neighbourhood(Model):
    exemplars: Exemplars
    """Binned, with duplicates repeated."""
    labels: Ints
    theta: float
    f: float
    places_strangers: bool
    """A row with no neighbour goes to the most similar cluster, and is otherwise an outlier."""

    @cached_property
    def _centroids(self) -> Centroids:
        view = self.exemplars.metric.view(self.exemplars.features)
        return Centroids.of(view, self.labels, int(self.labels.max()) + 1)

    def place(self, features: Features) -> Placement:
        exemplars, view = self.exemplars, self.exemplars.metric.view(features)
        graph = _neighbours_among(features, exemplars, self.theta)
        sizes = self._centroids.sizes
        labels = _most_neighbours(graph, as_bits(self.labels, len(sizes), graph.shape[1]), (sizes + 1) ** -self.f)
        alike = similarities(*likeness(view, self._centroids)) if self.places_strangers else None
        if alike is not None:
            labels = np.where(labels == OUTLIER, alike.argmax(axis=1), labels)
        matches = _matches(features, exemplars)
        labels = np.where(matches < 0, labels, self.labels[matches]).astype(LABEL)
        return Placement(labels, None if alike is None else 1 - alike[np.arange(len(labels)), labels])


@cached_function
def _item_matrix(features: Features) -> sparse.csr_array:
    return features.items.matrix(features.encoder.item_count)


@cached_function
def _neighbours_among(features: Features, exemplars: Exemplars, theta: float) -> Ints:
    return neighbours(exemplars.metric.space(features), exemplars.space, theta)


@cached_function
def _matches(features: Features, exemplars: Exemplars) -> Ints:
    return exemplars.matches(features.binned)


@kernel
def _most_neighbours(graph: Ints, members: Ints, factors: Floats) -> Ints:
    labels = np.full(len(graph), OUTLIER)
    for row in range(len(graph)):
        best = 0.0
        for cluster in range(len(members)):
            pull = shared_bits(graph, row, members, cluster) * factors[cluster]
            if pull > best:
                best, labels[row] = pull, cluster
    return labels
