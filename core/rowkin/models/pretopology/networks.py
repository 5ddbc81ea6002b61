"""Weighted networks over the fitted rows. A row stands for its duplicates, and pulls with their weight."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rowkin.distances.cluster_distances import diameter
from rowkin.distances.graphs import distances_within
from rowkin.distances.neighbours import nearest
from rowkin.distances.space import Metric, Space
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_function


@dataclass(frozen=True, eq=False)
class Lens:
    """The columns that a network compares, and how."""

    name: str
    columns: list[str]
    metric: Metric

    def space(self, features: Features) -> Space:
        return _space(features, self)


@cached_function
def _space(features: Features, lens: Lens) -> Space:
    return lens.metric.space(features.select(lens.columns))


@dataclass(frozen=True, eq=False)
class Prenetwork:
    """Either `radius` or `neighbours` is set."""

    lens: Lens
    threshold: float
    radius: float | None = None
    neighbours: int | None = None

    def weights(self, features: Features, newcomers: Features | None = None) -> sparse.csr_array:
        """(pulled rows, pulling rows), among the fitted `features` or from them to new rows."""
        sources = self.lens.space(features)
        targets = sources if newcomers is None else self.lens.space(newcomers)
        if self.radius is not None:
            graph = distances_within(targets, sources, self.radius)
            graph.data = (1 - graph.data / self.radius) * features.weights[graph.indices]
            graph.eliminate_zeros()
            return graph
        count = self.neighbours or 0
        found = nearest(targets, sources, count)[0] if newcomers else nearest_others(self.lens, features, count)
        # Duplicates make a row heavier, but each row's neighbours still share a total weight of m.
        own = np.zeros(len(found)) if newcomers else np.maximum(features.weights - 1, 0)
        shares = (
            features.weights[found]
            * (found.shape[1] / np.maximum(features.weights[found].sum(axis=1) + own, 1e-300))[:, None]
        )
        starts = np.arange(len(found) + 1) * found.shape[1]
        return sparse.csr_array((shares.ravel(), found.ravel(), starts), shape=(len(found), len(features)))


def nearest_others(lens: Lens, features: Features, count: int) -> Ints:
    """Each row's nearest rows but itself. One search serves every count up to the largest yet asked for."""
    searched: list[Ints] = _searches(features, lens)
    count = min(count, len(features) - 1)
    if not searched or searched[-1].shape[1] < count:
        found = nearest(lens.space(features), lens.space(features), count + 1)[0]
        is_self = found == np.arange(len(found))[:, None]
        is_self[~is_self.any(axis=1), -1] = True
        searched.append(found[~is_self].reshape(len(found), count))
    return np.ascontiguousarray(searched[-1][:, :count])


@cached_function
def _searches(features: Features, lens: Lens) -> list[Ints]:
    """The searches made so far, each for more neighbours than the last."""
    return []


def papers_radius_and_threshold(
    space: Space, weights: Floats, square: float, radius: float, closest: float, power: float
) -> tuple[float, float]:
    """With square length s = `square` · D / √n: r = `radius` · s, and the threshold is (mean of 1/cᵢ)^`power`.

    D is the largest distance, and cᵢ counts the rows within less than `closest` · s of row i.
    """
    length = square * diameter(space) / np.sqrt(weights.sum()) or 1.0
    close = distances_within(space, space, np.nextafter(closest * length, 0))
    close.data = np.ones(len(close.data))
    return radius * length, float(np.average(1 / np.maximum(close @ weights, weights), weights=weights) ** power)
