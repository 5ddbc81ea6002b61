"""The paper's prenetworks: weighted directed graphs over the fitted rows, each with a threshold."""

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
class ColumnComparison:
    """The columns that a network compares, and how. Networks that share one also share its searches for neighbours."""

    name: str
    """The network's name in the rule."""
    columns: list[str]
    metric: Metric

    def metric_space(self, features: Features) -> Space:
        """The rows, ready to be measured on these columns."""
        return _metric_space(features, self)

    def nearest_others(self, features: Features, count: int) -> Ints:
        """(rows, count): each row's nearest rows but itself, nearest first. A small table has fewer to give.

        The search is kept with `features`, and serves every later call for the same count or a smaller one.
        """
        count = min(count, len(features) - 1)
        searches = _searches(features, self)
        search = searches[-1] if searches else None
        if search is None or search.shape[1] < count:
            search = _search_others(self.metric_space(features), count)
            searches.append(search)
        return np.ascontiguousarray(search[:, :count])


@cached_function
def _metric_space(features: Features, comparison: ColumnComparison) -> Space:
    return comparison.metric.space(features.select(comparison.columns))


@cached_function
def _searches(features: Features, comparison: ColumnComparison) -> list[Ints]:
    """The searches made so far, each for more neighbours than the last. The caller adds to the list."""
    return []


def _search_others(space: Space, count: int) -> Ints:
    found, _ = nearest(space, space, count + 1)
    is_surplus = found == np.arange(len(found))[:, None]
    # Ties at distance 0 can keep a row out of its own list, and then its last neighbour is the one too many.
    is_surplus[~is_surplus.any(axis=1), -1] = True
    return found[~is_surplus].reshape(len(found), count)


@dataclass(frozen=True, eq=False)
class Prenetwork:
    """One sense in which rows are similar. Either `radius` or `neighbours` is set."""

    comparison: ColumnComparison
    threshold: float
    """The network holds for a row and a set when the row's weights to the set's members add up to this."""
    radius: float | None = None
    """A row has the weight 1 − d / radius to each row at a distance d of less than this."""
    neighbours: int | None = None
    """A row has the weight 1 to each of this many nearest rows."""

    @property
    def name(self) -> str:
        return self.comparison.name

    def weights(self, fitted: Features, new_rows: Features | None = None) -> sparse.csr_array:
        """(rows, fitted rows): the edges to the fitted rows, from `new_rows` or else from the fitted rows themselves.

        An edge to a row stands for the edges to all its copies.
        """
        if self.radius is not None:
            return self._weights_within(self.radius, fitted, new_rows)
        assert self.neighbours is not None
        return self._weights_to_nearest(self.neighbours, fitted, new_rows)

    def _weights_within(self, radius: float, fitted: Features, new_rows: Features | None) -> sparse.csr_array:
        sources = self.comparison.metric_space(fitted)
        targets = sources if new_rows is None else self.comparison.metric_space(new_rows)
        graph = distances_within(targets, sources, radius)
        graph.data = (1 - graph.data / radius) * fitted.weights[graph.indices]
        graph.eliminate_zeros()
        return graph

    def _weights_to_nearest(self, neighbours: int, fitted: Features, new_rows: Features | None) -> sparse.csr_array:
        comparison = self.comparison
        if new_rows is None:
            found = comparison.nearest_others(fitted, neighbours)
            own_copies = np.maximum(fitted.weights - 1, 0)
        else:
            found, _ = nearest(comparison.metric_space(new_rows), comparison.metric_space(fitted), neighbours)
            own_copies = np.zeros(len(found))
        rows, count = found.shape
        # The neighbours and the row's own copies share a total weight of `count`, however many copies there are.
        weights = fitted.weights[found]
        totals = weights.sum(axis=1) + own_copies
        weights = weights * (count / np.maximum(totals, 1e-300))[:, None]
        starts = np.arange(rows + 1) * count
        return sparse.csr_array((weights.ravel(), found.ravel(), starts), shape=(rows, len(fitted)))


def papers_radius_and_threshold(
    space: Space,
    row_weights: Floats,
    square_length_coeff: float,
    radius_coeff: float,
    closest_coeff: float,
    threshold_power: float,
) -> tuple[float, float]:
    """A network's radius and threshold by the formulas of the PretopoMD paper.

    For n rows with the largest distance D, the square length is s = `square_length_coeff` · D / √n, and the radius is
    `radius_coeff` · s. The threshold is (the mean of 1/cᵢ)^`threshold_power`, where cᵢ counts the rows at less than
    `closest_coeff` · s from row i, itself included.
    """
    square_length = square_length_coeff * diameter(space) / np.sqrt(row_weights.sum())
    if square_length == 0:  # All rows are alike, so any length will do.
        square_length = 1.0
    close = distances_within(space, space, np.nextafter(closest_coeff * square_length, 0))
    close.data = np.ones(len(close.data))
    close_counts = np.maximum(close @ row_weights, row_weights)
    threshold = np.average(1 / close_counts, weights=row_weights) ** threshold_power
    return radius_coeff * square_length, float(threshold)
