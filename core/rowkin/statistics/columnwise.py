"""Each row's summed Gower, Hamming or Manhattan distance to each cluster, exactly, without visiting pairs.

These distances are sums over columns. A number is ranked once and swept with running sums for each cluster; a category
needs only a table of counts. Gower divides by the columns that two rows share, so rows are grouped by their gaps.

Clusters are taken `NARROW` at a time, one to a lane. `lanes` labels each row by its cluster's lane, and as an outlier
if its cluster has none at present.
"""

from typing import NamedTuple

import numpy as np

from rowkin.distances.cluster_distances import DistanceSums
from rowkin.distances.space import Metric
from rowkin.features.batch import Features, Points
from rowkin.features.items import Items
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints, Mask
from rowkin.kernels.caches import cached_property
from rowkin.kernels.compilation import kernel
from rowkin.kernels.labels import sum_by_cluster
from rowkin.kernels.lanes import NARROW, filled, narrow, store, where
from rowkin.results import OUTLIER
from rowkin.statistics.tallies import CANCELLATION_NOISE, Tally, add_rows

DISTANCES = ("gower", "hamming", "manhattan")

_PARALLEL_ROWS = 20_000
"""A shorter column is ranked in less time than it takes to hand it to a thread."""
_INTEGER_KEY_BYTES = 7
"""The most that an int64 holds beside its sign."""


class _Patterns(NamedTuple):
    """Rows grouped by which of their cells are gaps."""

    has_value: Mask
    """(patterns, numbers and then coded categories)."""
    of_row: Ints
    """(rows,): each row's pattern."""


class _RankedColumn(NamedTuple):
    values: Floats
    """The distinct values, in rising order."""
    ranks: Ints
    """(rows,): each row's place in `values`. A gap's is one past the last."""


class ColumnSums:
    """A table's rows, ready to be measured against the clusters of any partition under one of `DISTANCES`."""

    def __init__(self, features: Features, metric: Metric) -> None:
        self._features = metric.view(features)
        # Hamming is Gower on binned numbers. Manhattan reads a gap as the column's centre, and so needs no patterns.
        self._is_gower = metric.distance != "manhattan"
        gaps = self._features.gaps
        if self._is_gower and gaps.any():
            self._patterns = _patterns_of(gaps)
        else:
            self._patterns = _Patterns(np.ones((1, gaps.shape[1]), bool), np.zeros(len(gaps), np.intp))

    @property
    def pattern_count(self) -> int:
        """The number of patterns of gaps, each of which costs one sweep over the table."""
        return len(self._patterns.has_value)

    def self_distances(self) -> Floats:
        """(rows,): under Gower, a row with no value is at distance 1 from every row, even itself."""
        if self._is_gower:
            return self._features.gaps.all(axis=1).astype(float)
        return np.zeros(len(self._features))

    def prepare_ranks(self) -> None:
        """Rank the numbers now, before several threads would each rank them."""
        _ = self._ranked_columns

    def to_clusters(self, labels: Ints, sizes: Floats) -> DistanceSums:
        """Every row's distances to the clusters of the (rows,) `labels`, whose weights are the (k,) `sizes`."""
        rows = len(labels)
        out = DistanceSums(own=np.zeros(rows), others=np.zeros(rows), next_cluster=np.full(rows, np.inf))
        most_values = max((len(column.values) for column in self._ranked_columns), default=0)
        scratch = np.empty((2, most_values + 1, NARROW))
        for first in range(0, len(sizes), NARROW):
            stop = first + NARROW
            lanes = np.where((labels >= first) & (labels < stop), labels - first, OUTLIER).astype(LABEL)
            sums = np.zeros((rows, NARROW))
            for pattern in range(self.pattern_count):
                self._add_pattern(pattern, lanes, scratch, sums)
            _fold(sums, lanes, sizes[first:stop], out.own, out.others, out.next_cluster)
        return out

    @cached_property
    def _ranked_columns(self) -> list[_RankedColumn]:
        numbers = self._features.ranged if self._is_gower else self._features.scaled
        if len(numbers) > _PARALLEL_ROWS:
            return parallel.each(_ranked, list(numbers.T))
        return [_ranked(column) for column in numbers.T]

    def _add_pattern(self, pattern: int, lanes: Ints, scratch: Floats, sums: Floats) -> None:
        """Fill in the (rows, NARROW) `sums` of the rows that have this pattern of gaps."""
        encoder = self._features.encoder
        is_target = self._patterns.of_row == pattern
        if self._is_gower:
            factors = encoder.summed_weights
            weights, incomparable = self._gower_weights(pattern, lanes)
            item_table = self._gower_item_table(lanes, weights, incomparable)
        else:
            factors = np.sqrt(encoder.summed_weights)  # Scaled numbers already carry the other square root.
            weights = self._features.weights
            item_table = self._manhattan_item_table(lanes, weights)
        for j, column in enumerate(self._ranked_columns):
            if self._patterns.has_value[pattern, j]:
                _add_number(column.values, column.ranks, factors[j], lanes, weights, is_target, scratch, sums)
        _add_items(self._features.items, item_table, is_target, sums)

    def _gower_weights(self, pattern: int, lanes: Ints) -> tuple[Floats, Floats]:
        """Each row's weight divided by that of the columns which it shares with the pattern, or 0 if it shares none.

        Also each lane's weight of those that share none, which are at distance 1.
        """
        encoder = self._features.encoder
        weights = self._features.weights
        column_weights = np.concatenate([encoder.summed_weights, encoder.category_weights])
        in_both = self._patterns.has_value & self._patterns.has_value[pattern]
        shared = (in_both @ column_weights)[self._patterns.of_row]
        incomparable: Floats = np.zeros(NARROW)
        if not shared.all():
            incomparable = sum_by_cluster(lanes, np.where(shared == 0, weights, 0), NARROW)
        return weights / np.where(shared > 0, shared, np.inf), incomparable

    def _gower_item_table(self, lanes: Ints, weights: Floats, incomparable: Floats) -> Floats:
        """A level differs from the rows that have another level of its column."""
        encoder = self._features.encoder
        counts = self._tally_items(lanes, weights).counts
        column_counts = encoder.by_column(counts)[:, encoder.item_columns]
        return _item_table((column_counts - counts) * encoder.item_weights, incomparable)

    def _manhattan_item_table(self, lanes: Ints, weights: Floats) -> Floats:
        """A row with no items differs from a cluster by all of the cluster's.

        Each item that it does have takes away the rows that have it too, and adds those that lack it.
        """
        item_weights = self._features.encoder.item_weights
        tally = self._tally_items(lanes, weights)
        changes = tally.sizes[:, None] - 2 * tally.counts
        return _item_table(changes * item_weights, tally.counts @ item_weights)

    def _tally_items(self, lanes: Ints, weights: Floats) -> Tally:
        items = self._features.items
        item_count = self._features.encoder.item_count
        tally = Tally(sizes=np.zeros(NARROW), sums=np.zeros((NARROW, 0)), counts=np.zeros((NARROW, item_count)))
        no_numbers = np.empty((len(lanes), 0))
        add_rows(tally, Points(no_numbers, items.starts, items.ids), lanes, weights)
        return tally


def _patterns_of(gaps: Mask) -> _Patterns:
    packed = np.packbits(gaps, axis=1)
    width = packed.shape[1]
    # Integers sort much faster than bytes.
    keys = packed @ 256 ** np.arange(width) if width <= _INTEGER_KEY_BYTES else packed.view(f"V{width}").ravel()
    _, first_rows, of_row = np.unique(keys, return_index=True, return_inverse=True)
    return _Patterns(~gaps[first_rows], of_row)


def _ranked(column: Floats) -> _RankedColumn:
    values, ranks = np.unique(column, return_inverse=True)
    return _RankedColumn(values[~np.isnan(values)], ranks.astype(np.uint32))


def _item_table(per_item: Floats, per_row: Floats) -> Floats:
    """(items + 1, NARROW): what each item adds to a row's sums, and in the last line what every row adds."""
    return np.ascontiguousarray(np.vstack([per_item.T, per_row]))


@kernel
def _add_number(
    values: Floats,
    ranks: Ints,
    factor: float,
    lanes: Ints,
    weights: Floats,
    is_target: Mask,
    scratch: Floats,
    sums: Floats,
) -> None:
    """Add `factor` times Σ w·|x − y| to each target's sums, where x is its value and y runs over a cluster's rows.

    One sweep gives the part from the rows below each distinct x, and one back the part from those above. Each only
    adds steps between neighbours, so no far value cancels the near ones' digits, and identical rows give exactly 0.
    """
    table = scratch[0]  # First the weight at each distinct x, and then the answer for it.
    from_below = scratch[1]
    zero = filled(narrow(table, (0, 0)), 0)
    for rank in range(len(values) + 1):
        store(table, (rank, 0), zero)
    for row in range(len(ranks)):
        # A row with no lane adds 0 to the first, since a branch here would be hard to predict.
        table[ranks[row], np.uint8(max(lanes[row], 0))] += weights[row] * (lanes[row] >= 0)
    last = len(values) - 1
    passed = zero
    summed = zero
    for rank in range(len(values)):
        store(from_below, (rank, 0), summed)
        passed += narrow(table, (rank, 0))
        summed += passed * (values[min(rank + 1, last)] - values[rank])
    passed = zero
    summed = zero
    for rank in range(last, -1, -1):
        passed += narrow(table, (rank, 0))
        store(table, (rank, 0), (narrow(from_below, (rank, 0)) + summed) * factor)
        summed += passed * (values[rank] - values[max(rank - 1, 0)])
    for row in range(len(ranks)):
        if is_target[row]:
            store(sums, (row, 0), narrow(sums, (row, 0)) + narrow(table, (ranks[row], 0)))


@kernel
def _add_items(items: Items, table: Floats, is_target: Mask, sums: Floats) -> None:
    """To each target's sums, add the last line of an `_item_table`, and its line for each of the target's items."""
    of_every_row = narrow(table, (len(table) - 1, 0))
    noise = of_every_row * CANCELLATION_NOISE
    for row in range(len(sums)):
        if is_target[row]:
            summed = of_every_row
            for place in range(items.starts[row], items.starts[row + 1]):
                summed += narrow(table, (items.ids[place], 0))
            store(sums, (row, 0), narrow(sums, (row, 0)) + where(summed > noise, summed, 0))


@kernel
def _fold(sums: Floats, lanes: Ints, sizes: Floats, own: Floats, others: Floats, next_cluster: Floats) -> None:
    """Take one group of clusters' sums into the three fields of `DistanceSums`."""
    for row in range(len(sums)):
        for lane in range(len(sizes)):
            summed = sums[row, lane]
            # Choosing values, and not statements, spares a branch that would be hard to predict.
            is_own = lane == lanes[row]
            own[row] += summed if is_own else 0.0
            others[row] += 0.0 if is_own else summed
            mean = np.inf if is_own or not sizes[lane] else summed / sizes[lane]
            next_cluster[row] = min(next_cluster[row], mean)
