"""Each row's summed Gower, Hamming or Manhattan distance to each cluster, exactly, without visiting pairs.

These distances are sums over columns. A number is ranked once and swept with running sums for each cluster; a category
needs only a table of counts. Gower divides by the columns that two rows share, so rows are grouped by their gaps.
"""

import numpy as np

from rowkin.distances.cluster_distances import cluster_sizes
from rowkin.distances.space import Metric
from rowkin.features.batch import Features, Points
from rowkin.features.items import Items
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.caches import cached_property
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import NARROW, filled, narrow, store
from rowkin.statistics.tallies import Tally, add_rows

DISTANCES = ("gower", "hamming", "manhattan")


class ColumnSums:
    def __init__(self, features: Features, metric: Metric) -> None:
        self._features = features = metric.view(features)
        encoder = features.encoder
        self._is_mean = metric.distance != "manhattan"
        self._number_weights = encoder.number_weights if self._is_mean else np.sqrt(encoder.number_weights)
        self._patterns, self._pattern_of = np.ones((1, features.gaps.shape[1]), bool), np.zeros(len(features), np.intp)
        if self._is_mean and features.gaps.any():
            packed = np.packbits(features.gaps, axis=1)
            width = packed.shape[1]  # Integers sort much faster than bytes.
            keys = packed.view(f"V{width}").ravel() if width > 7 else packed @ 256 ** np.arange(width)
            _, firsts, self._pattern_of = np.unique(keys, return_index=True, return_inverse=True)
            self._patterns = ~features.gaps[firsts]

    @property
    def pattern_count(self) -> int:
        return len(self._patterns)

    @cached_property
    def ranked_columns(self) -> list[tuple[Floats, Ints]]:
        """For each number, its distinct values in rising order and each row's rank. Gaps rank past the last value."""

        def rank(column: Floats) -> tuple[Floats, Ints]:
            values, ranks = np.unique(column, return_inverse=True)
            return values[~np.isnan(values)], ranks.astype(np.uint32)

        columns = list((self._features.ranged if self._is_mean else self._features.scaled).T)
        return parallel.each(rank, columns) if len(self._features) > 20_000 else list(map(rank, columns))

    def reach(self, labels: Ints, k: int) -> tuple[Floats, Floats, Floats]:
        """For each row: summed distance to its own cluster and to the others, and the least mean to another."""
        weights = self._features.weights
        sizes = cluster_sizes(labels, weights, k)
        own, others, next_cluster = np.zeros(len(labels)), np.zeros(len(labels)), np.full(len(labels), np.inf)
        scratch = np.empty((max((len(values) for values, _ in self.ranked_columns), default=0) + 1, NARROW))
        for first in range(0, k, NARROW):
            lanes = np.where((labels >= first) & (labels < first + NARROW), labels - first, -1).astype(LABEL)
            sums = np.zeros((len(labels), NARROW))
            for pattern in range(len(self._patterns)):
                self._add_pattern(pattern, lanes, scratch, sums)
            _fold(sums, lanes, sizes[first : first + NARROW], own, others, next_cluster)
        return own, others, next_cluster

    def _add_pattern(self, pattern: int, lanes: Ints, scratch: Floats, sums: Floats) -> None:
        """Fill in the sums of the rows that have this pattern of gaps."""
        features, encoder = self._features, self._features.encoder
        weights, is_target = features.weights, self._pattern_of == pattern
        constant: Floats = np.zeros(NARROW)
        if self._is_mean:
            column_weights = np.concatenate([encoder.number_weights, encoder.category_weights])
            shared = ((self._patterns & self._patterns[pattern]) @ column_weights)[self._pattern_of]
            if not shared.all():
                constant = cluster_sizes(lanes, weights * (shared == 0), NARROW)
            weights = weights / np.where(shared > 0, shared, np.inf)
        for j, (values, ranks) in enumerate(self.ranked_columns):
            if self._patterns[pattern, j]:
                _add_number(values, ranks, self._number_weights[j], lanes, weights, is_target, scratch, sums)
        tally = Tally(np.zeros(NARROW), np.zeros((NARROW, 0)), np.zeros((NARROW, encoder.item_count)))
        add_rows(tally, Points(np.empty((len(lanes), 0)), *features.items), lanes, weights)
        if self._is_mean:
            differing = encoder.by_column(tally.counts)[:, encoder.item_columns] - tally.counts
        else:
            differing, constant = tally.sizes[:, None] - 2 * tally.counts, tally.counts @ encoder.item_weights
        table = np.ascontiguousarray(np.vstack([(differing * encoder.item_weights).T, constant]))
        _add_items(features.items, table, is_target, sums)


@kernel
def _add_number(
    values: Floats,
    ranks: Ints,
    factor: float,
    lanes: Ints,
    weights: Floats,
    is_target: Ints,
    table: Floats,
    sums: Floats,
) -> None:
    """Σ w·|x − y| = x·(weight below − weight above) − (sum below − sum above), tabled for each distinct x."""
    balance = moment = zero = filled(narrow(table, (0, 0)), 0)
    for rank in range(len(values) + 1):
        store(table, (rank, 0), zero)
    for row in range(len(ranks)):
        table[ranks[row], np.uint8(max(lanes[row], 0))] += weights[row] * (lanes[row] >= 0)
    for rank in range(len(values)):
        balance -= narrow(table, (rank, 0))
        moment -= narrow(table, (rank, 0)) * values[rank]
    for rank in range(len(values)):
        passed = narrow(table, (rank, 0)) * 2
        store(table, (rank, 0), (balance * values[rank] - moment) * factor)
        balance += passed
        moment += passed * values[rank]
    for row in range(len(ranks)):
        if is_target[row]:
            store(sums, (row, 0), narrow(sums, (row, 0)) + narrow(table, (ranks[row], 0)))


@kernel
def _add_items(items: Items, table: Floats, is_target: Ints, sums: Floats) -> None:
    """Add the table's line for each of a row's items, and its last line."""
    for row in range(len(sums)):
        if is_target[row]:
            summed = narrow(sums, (row, 0)) + narrow(table, (len(table) - 1, 0))
            for place in range(items.starts[row], items.starts[row + 1]):
                summed += narrow(table, (items.ids[place], 0))
            store(sums, (row, 0), summed)


@kernel
def _fold(sums: Floats, lanes: Ints, sizes: Floats, own: Floats, others: Floats, next_cluster: Floats) -> None:
    for row in range(len(sums)):
        for lane in range(len(sizes)):
            summed = max(sums[row, lane], 0.0)
            inside = lane == lanes[row]
            own[row] += summed if inside else 0.0
            others[row] += 0.0 if inside else summed
            next_cluster[row] = min(next_cluster[row], np.inf if inside or not sizes[lane] else summed / sizes[lane])
