"""Pairwise statistics of all partitions, by the cheapest exact route, or from a sample past the budget.

The route by tiles visits pairs of rows, and gives both means and extremes under any distance. The route by columns
visits none, but gives only means, and only under the distances in `columnwise.DISTANCES`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rowkin.distances.cluster_distances import ClusterDistances, cluster_distances, run_order
from rowkin.distances.space import COSINE, GOWER, Metric, Space
from rowkin.distances.tiles import PAIR_OVERHEAD
from rowkin.features.batch import Features
from rowkin.features.hashing import identities
from rowkin.features.sample import thin
from rowkin.features.table import Table
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints, sum_by
from rowkin.kernels.caches import cached_property
from rowkin.kernels.labels import sum_by_cluster
from rowkin.kernels.lanes import NARROW
from rowkin.statistics import columnwise
from rowkin.statistics.summaries import PairExtremes, PairMeans, Targets, extremes_of, means_of

# The size of a sample of targets, however small or large the budget.
FEWEST_TARGETS = 500
MOST_TARGETS = 5000

COLUMN_CELL_COST = 40
"""In comparisons: what the route by columns spends on one cell, for each group of `NARROW` clusters."""
COLUMN_BUDGETS = 3
"""The route by columns is exact, so on a table with no gaps it may spend this many times the budget."""
PARTITION_COST = 0.5
"""In comparisons: what each partition adds to the cost of a pair, on the route by tiles."""
MANY_REPEATS = 10
"""A pool that has each of its distinct rows more often than this has nearly all those of the whole table."""


class Labelled(Protocol):
    """What these statistics read of a partition."""

    @property
    def labels(self) -> Ints: ...

    @property
    def k(self) -> int: ...


class _Sources(NamedTuple):
    """The rows that distances are measured to. Those that are alike in values and in all labels are merged into one."""

    rows: Ints
    weights: Floats
    """(rows,): the weight in the table that each stands for."""
    sizes: list[Floats]
    """For each partition, its clusters' summed `weights`."""
    places: Ints
    """(rows,): each one's place among the merged rows."""
    merged: Features
    """In `run_order`."""
    merged_labels: Ints
    """(partitions, merged rows)."""
    merged_weights: Floats


class _Measurement(NamedTuple):
    """What the route by tiles gives."""

    targets: Targets
    places: Ints
    """(targets,): each one's place in `distances`, which has the merged rows."""
    sizes: list[Floats]
    """For each partition, its clusters' weights among the sources."""
    distances: ClusterDistances


class Pairs:
    """The `means` and `extremes` of each of a table's partitions, which are computed for all when first read."""

    def __init__(
        self, table: Table, partitions: Sequence[Labelled], metric: Metric, budget: float, with_means: bool = True
    ) -> None:
        """`budget` counts comparisons of cells, and may be infinite. Without means, only the extremes may be read."""
        self._table = table
        self._partitions = partitions
        self._metric = metric
        self._budget = budget
        self._with_means = with_means

    @cached_property
    def means(self) -> list[PairMeans]:
        if self._column_sums is not None:
            return self._means_by_columns(self._column_sums)
        targets, places, sizes, distances = self._by_tiles
        return [
            means_of(targets, partition.labels[targets.rows], sizes[p], distances.sums(p, places))
            for p, partition in enumerate(self._partitions)
        ]

    @cached_property
    def extremes(self) -> list[PairExtremes]:
        targets, places, sizes, distances = self._by_tiles
        return [
            extremes_of(targets, partition.labels[targets.rows], sizes[p], distances.extremes(p, places))
            for p, partition in enumerate(self._partitions)
        ]

    @property
    def _may_hold_table(self) -> bool:
        return self._table.fits_in_memory or self._budget == math.inf

    @cached_property
    def _column_sums(self) -> columnwise.ColumnSums | None:
        """The route by columns, if it applies, is within the budget and beats the tiles."""
        if self._metric.distance not in columnwise.DISTANCES or not self._may_hold_table:
            return None
        rows = len(self._table)
        cell_cost = COLUMN_CELL_COST * sum(math.ceil(partition.k / NARROW) for partition in self._partitions)
        pattern_cost = cell_cost * rows * len(self._table.encoder.names)
        if pattern_cost > COLUMN_BUDGETS * self._budget:
            return None
        column_sums = columnwise.ColumnSums(self._table.whole, self._metric)
        patterns = column_sums.pattern_count
        if patterns > 1 and pattern_cost * patterns > self._budget:
            return None
        # Tiles compare each cell once with every row. The cheapest case by columns is taken however few the rows.
        least_cell_cost = COLUMN_CELL_COST * len(self._partitions)
        if cell_cost * patterns > max(rows, least_cell_cost):
            return None
        return column_sums

    def _means_by_columns(self, column_sums: columnwise.ColumnSums) -> list[PairMeans]:
        weights = self._table.whole.weights
        targets = Targets(
            rows=slice(None),
            weights=weights,
            self_weights=_one_copy(weights),
            self_distances=column_sums.self_distances(),
            sample_rows=None,
        )

        def measure(partition: Labelled) -> PairMeans:
            sizes = sum_by_cluster(partition.labels, weights, partition.k)
            return means_of(targets, partition.labels, sizes, column_sums.to_clusters(partition.labels, sizes))

        column_sums.prepare_ranks()
        return parallel.each(measure, list(self._partitions))

    @cached_property
    def _by_tiles(self) -> _Measurement:
        if self._may_hold_table and self._distinct_rows**2 * self._pair_cost <= self._budget:
            return self._exact()
        return self._sampled()

    @property
    def _distinct_rows(self) -> int:
        """An estimate for the whole table, from its pool."""
        pool = self._table.pool
        if pool.is_whole or len(pool) < len(pool.rows) / MANY_REPEATS:
            return len(pool)
        return len(self._table)

    @property
    def _pair_cost(self) -> float:
        """In comparisons of cells."""
        features = self._table.pool.features
        basket_length = len(features.basket_ids) / len(features)
        return PAIR_OVERHEAD + len(features.encoder.names) + basket_length + PARTITION_COST * len(self._partitions)

    def _exact(self) -> _Measurement:
        """Measure every row against every other."""
        sources = _all_rows(self._table, self._partitions)
        space = self._metric.space(sources.merged)
        targets = Targets(
            rows=sources.rows,
            weights=sources.weights,
            self_weights=_one_copy(sources.weights),
            self_distances=_self_distances(space)[sources.places],
            sample_rows=None,
        )
        if space.suits_single_precision():
            space = space.single()
        distances = self._measure(space, sources.merged_labels, space, sources)
        return _Measurement(targets, sources.places, sources.sizes, distances)

    def _sampled(self) -> _Measurement:
        """Measure as many rows as the budget allows against all the pool's. They are drawn in the pool's order."""
        pool = self._table.pool
        if pool.is_whole:
            sources = _all_rows(self._table, self._partitions)
            pool_order = np.searchsorted(sources.rows, pool.rows)
            self_weights = _one_copy(sources.weights)
        else:
            sources = _pooled_rows(self._table, self._partitions)
            pool_order = np.arange(len(sources.rows))
            # A drawn row's weight stands for other rows like it, none of which is at distance 0, so all of it is left
            # out. Only a row that was drawn more than once has true copies.
            self_weights = np.full(len(sources.rows), sources.weights.min())
        source_space = self._metric.space(sources.merged)

        affordable = self._budget / (len(sources.merged) * self._pair_cost)
        draws = min(int(np.clip(affordable, FEWEST_TARGETS, MOST_TARGETS)), len(sources.rows))
        places_in_pool, drawn_weights = thin(sources.weights[pool_order], draws)
        drawn = pool_order[places_in_pool]
        targets = Targets(
            rows=sources.rows[drawn],
            weights=drawn_weights,
            self_weights=self_weights[drawn],
            self_distances=_self_distances(source_space)[sources.places[drawn]],
            sample_rows=len(drawn),
        )

        merged_rows, places = np.unique(sources.places[drawn], return_inverse=True)
        target_space = self._metric.space(sources.merged.take(merged_rows))
        if source_space.suits_single_precision():
            source_space = source_space.single()
            target_space = target_space.single()
        distances = self._measure(target_space, sources.merged_labels[:, merged_rows], source_space, sources)
        return _Measurement(targets, places, sources.sizes, distances)

    def _measure(
        self, target_space: Space, target_labels: Ints, source_space: Space, sources: _Sources
    ) -> ClusterDistances:
        return cluster_distances(
            target_space,
            target_labels,
            source_space,
            sources.merged_labels,
            sources.merged_weights,
            ks=[partition.k for partition in self._partitions],
            with_sums=self._with_means and self._column_sums is None,
        )


def _all_rows(table: Table, partitions: Sequence[Labelled]) -> _Sources:
    rows = np.flatnonzero(table.weights)
    return _merge_alike(rows, table.take(rows), table.weights[rows], partitions)


def _pooled_rows(table: Table, partitions: Sequence[Labelled]) -> _Sources:
    """The pool's duplicates are taken apart again, with equal shares of their weight, since their labels may differ."""
    pool = table.pool
    features = pool.features.take(pool.merged_into)
    duplicates = np.bincount(pool.merged_into)[pool.merged_into]
    return _merge_alike(pool.rows, features, features.weights / duplicates, partitions)


def _merge_alike(rows: Ints, features: Features, weights: Floats, partitions: Sequence[Labelled]) -> _Sources:
    labels = np.array([partition.labels[rows] for partition in partitions])
    hashes = identities(features)
    order = run_order(labels, hashes)
    differs_from_previous = (np.diff(hashes[order]) != 0) | np.diff(labels[:, order]).any(axis=0)
    is_first = np.append(True, differs_from_previous)
    firsts = order[is_first]
    places = np.empty(len(rows), np.intp)
    places[order] = np.cumsum(is_first) - 1
    return _Sources(
        rows=rows,
        weights=weights,
        sizes=[sum_by_cluster(own, weights, partition.k) for own, partition in zip(labels, partitions, strict=True)],
        places=places,
        merged=features.take(firsts),
        merged_labels=labels[:, firsts],
        merged_weights=sum_by(places, weights),
    )


def _one_copy(weights: Floats) -> Floats:
    """A row of weight w counts as w duplicates, of which only one is the row itself."""
    return np.minimum(weights, 1)


def _self_distances(space: Space) -> Floats:
    """A row with no value, or no direction, is at distance 1 from every row, even itself."""
    if space.form == GOWER:
        return np.isnan(space.numbers).all(axis=1).astype(float)
    if space.form == COSINE:
        return (space.masses == 0).astype(float)
    return np.zeros(space.rows)
