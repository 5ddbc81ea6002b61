"""Pairwise statistics of all partitions, by the cheapest exact route, or from a sample past the budget."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rowkin.distances.cluster_distances import ClusterDistances, cell_order, cluster_distances, cluster_sizes
from rowkin.distances.space import COSINE, GOWER, Metric, Space
from rowkin.features.batch import Features
from rowkin.features.hashing import identities
from rowkin.features.sample import thin
from rowkin.features.table import Table
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints, sum_by
from rowkin.kernels.caches import cached_property
from rowkin.statistics import columnwise
from rowkin.statistics.summaries import Extremes, Means, Targets, extremes_of, means_of

FEWEST_TARGETS, MOST_TARGETS = 500, 5000
SWEEP_COST = 40
"""Of one cell for eight clusters, in comparisons."""
COLUMN_BUDGETS = 3
"""The route by columns is exact, so on a table with no gaps it may overspend."""


class Labelled(Protocol):
    """What these statistics read of a partition."""

    @property
    def labels(self) -> Ints: ...

    @property
    def k(self) -> int: ...


class _Measured(NamedTuple):
    targets: Targets
    places: Ints
    """Each target's place in `reach`."""
    sizes: list[Floats]
    """Each partition's cluster sizes among the rows measured against."""
    reach: ClusterDistances


class Pairs:
    def __init__(
        self, table: Table, partitions: Sequence[Labelled], metric: Metric, budget: float, with_means: bool = True
    ) -> None:
        """`budget` counts cell comparisons. Without means, only the extremes may be read."""
        self._with_means = with_means
        self._table, self._partitions, self._metric, self._budget = table, partitions, metric, budget

    @cached_property
    def _columns(self) -> tuple[Features, columnwise.ColumnSums] | None:
        """The route by columns, where it applies and beats the tiles."""
        can_hold_table = self._table.fits_in_memory or self._budget == np.inf
        if self._metric.distance not in columnwise.DISTANCES or not can_hold_table:
            return None
        rows, partitions = len(self._table), self._partitions
        sweeps = SWEEP_COST * sum(-(-partition.k // 8) for partition in partitions)
        work = sweeps * rows * len(self._table.encoder.names)
        if work > COLUMN_BUDGETS * self._budget:
            return None
        columns = columnwise.ColumnSums(self._table.whole, self._metric)
        is_affordable = columns.pattern_count == 1 or work * columns.pattern_count <= self._budget
        beats_tiles = sweeps * columns.pattern_count <= max(rows, SWEEP_COST * len(partitions))
        return (self._table.whole, columns) if is_affordable and beats_tiles else None

    @cached_property
    def means(self) -> list[Means]:
        if self._columns:
            return self._by_columns(*self._columns)
        targets, places, sizes, found = self._tiled
        return [
            means_of(targets, partition.labels[targets.rows], sizes[p], *(part[p, places] for part in found[:3]))
            for p, partition in enumerate(self._partitions)
        ]

    @cached_property
    def extremes(self) -> list[Extremes]:
        targets, places, sizes, found = self._tiled
        return [
            extremes_of(targets, partition.labels[targets.rows], sizes[p], *(part[p, places] for part in found[3:]))
            for p, partition in enumerate(self._partitions)
        ]

    def _by_columns(self, features: Features, columns: columnwise.ColumnSums) -> list[Means]:
        weights = features.weights
        is_empty = features.gaps.all(axis=1) & (self._metric.distance != "manhattan")
        targets = Targets(slice(None), weights, np.minimum(weights, 1), is_empty.astype(float), None)
        _ = columns.ranked_columns

        def measure(partition: Labelled) -> Means:
            sizes = cluster_sizes(partition.labels, weights, partition.k)
            return means_of(targets, partition.labels, sizes, *columns.reach(partition.labels, partition.k))

        return parallel.each(measure, list(self._partitions))

    @cached_property
    def _tiled(self) -> _Measured:
        """Distinct rows are measured once, in an order that keeps each partition's clusters together."""
        pool, is_exact = self._table.pool, self._is_affordable()
        rows, features, weights = self._sources(is_exact)
        labels = np.array([partition.labels[rows] for partition in self._partitions])
        firsts, places = _merged(labels, identities(features))
        merged, merged_labels, merged_weights = features.take(firsts), labels[:, firsts], sum_by(places, weights)
        sources = self._metric.space(merged)
        # In a sample, a row's weight stands for other rows like it, none of which is at distance 0.
        selves = np.minimum(weights, 1 if is_exact or pool.is_whole else weights.min())
        targets = Targets(rows, weights, selves, _self_distances(sources)[places], None)
        target_space, target_labels = sources, merged_labels
        if not is_exact:
            draws = int(np.clip(self._budget / (len(merged) * self._pair_cost), FEWEST_TARGETS, MOST_TARGETS))
            shuffled = np.searchsorted(rows, pool.rows) if pool.is_whole else np.arange(len(rows))
            kept, drawn = thin(weights[shuffled], min(draws, len(rows)))
            kept = shuffled[kept]
            targets = Targets(rows[kept], drawn, selves[kept], targets.self_distances[kept], len(kept))
            chosen, places = np.unique(places[kept], return_inverse=True)
            target_space, target_labels = self._metric.space(merged.take(chosen)), merged_labels[:, chosen]
        if sources.suits_single_precision():
            target_space, sources = target_space.single(), sources.single()
        ks, with_sums = [partition.k for partition in self._partitions], self._with_means and not self._columns
        sizes = [cluster_sizes(row, weights, k) for row, k in zip(labels, ks, strict=True)]
        found = cluster_distances(target_space, target_labels, sources, merged_labels, merged_weights, ks, with_sums)
        return _Measured(targets, places, sizes, found)

    @cached_property
    def _pair_cost(self) -> float:
        """In comparisons of cells."""
        pool = self._table.pool.features
        return 8 + len(pool.encoder.names) + len(pool.basket_ids) / len(pool) + len(self._partitions) / 2

    def _is_affordable(self) -> bool:
        table, pool = self._table, self._table.pool
        # A pool with few distinct rows shows that the whole table has few.
        distinct = len(pool) if pool.is_whole or len(pool) < len(pool.rows) / 10 else len(table)
        return distinct**2 * self._pair_cost <= self._budget and (table.fits_in_memory or self._budget == np.inf)

    def _sources(self, is_exact: bool) -> tuple[Ints, Features, Floats]:
        """The dataset rows to measure against, their features and their weights."""
        table, pool = self._table, self._table.pool
        if is_exact or pool.is_whole:
            rows = np.flatnonzero(table.weights)
            return rows, table.take(rows), table.weights[rows]
        features = pool.features.take(pool.stands_for)
        return pool.rows, features, features.weights / np.bincount(pool.stands_for)[pool.stands_for]


def _merged(labels: Ints, hashes: Ints) -> tuple[Ints, Ints]:
    """One of each set of rows that are alike in values and labels, in cell order, and every row's place among them."""
    order = cell_order(labels, hashes)
    is_new = np.append(True, (np.diff(hashes[order]) != 0) | np.diff(labels[:, order]).any(axis=0))
    places = np.empty(len(hashes), np.intp)
    places[order] = np.cumsum(is_new) - 1
    return order[is_new], places


def _self_distances(space: Space) -> Floats:
    """A row with no value, or no direction, is at distance 1 from every row, even itself."""
    if space.form == GOWER:
        return np.isnan(space.numbers).all(axis=1).astype(float)
    return ((space.masses == 0) & (space.form == COSINE)).astype(float)
