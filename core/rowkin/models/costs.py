"""What a row costs at each centre, and how a cluster's counts and sums set that."""

from typing import NamedTuple

import numpy as np

from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, padded
from rowkin.statistics.tallies import Tally

# What a row's level costs at a centre, in a column of weight 1.
MEAN = 0
"""The squared distance from its one-hot vector to the cluster's shares, as in k-means."""
MODE = 1
"""1 unless it is the cluster's commonest level, as in k-modes and k-prototypes."""
HISTOGRAM = 2
"""1 − its share of the cluster, as in k-histograms."""
COSINE = 3
"""Its part in the cosine distance between the row's and the cluster's one-hot blocks, as in Modha-Spangler."""


class CentreRule(NamedTuple):
    """How a cluster's category counts become costs."""

    centre: int
    """`MEAN`, `MODE`, `HISTOGRAM` or `COSINE`."""
    column_weights: Floats
    """(categories,)."""
    first_items: Ints
    """(categories + 1,): where each category's items start, and after them the number of items."""
    coded_columns: int
    """The categories before this place have one level in each row, and the rest are baskets."""

    @classmethod
    def of(cls, encoder: Encoder, centre: int = MEAN, factor: float = 1.0) -> CentreRule:
        """`factor` weighs the categories against the numbers. At 0, only numbers count."""
        return cls(centre, encoder.category_weights * factor, encoder.first_items, len(encoder.coded))


class Costs(NamedTuple):
    """cost(row, c) = Σⱼ (xⱼ − means[j, c])² + Σ items[item, c] over the row's items + offsets[0, c].

    The last axis of each array is the clusters, padded to whole lanes.
    """

    means: Floats
    """(numbers, padded clusters), in Euclidean coordinates."""
    items: Floats
    """(items + numbers, padded clusters).

    A gap in a number reads as 0 and adds one of the extra items, whose cost of −mean² leaves the gap costing nothing.
    """
    offsets: Floats
    """(1, padded clusters). An empty cluster, or one that only pads the lanes, has an infinite offset."""

    @classmethod
    def of_centres(cls, means: Floats, item_costs: Floats, offsets: Floats) -> Costs:
        """Lay out (clusters, numbers) means, (clusters, items) costs and (clusters,) offsets along the lanes."""
        padding = padded(len(offsets), NARROW) - len(offsets)

        def in_lanes(by_cluster: Floats, filler: float) -> Floats:
            return np.ascontiguousarray(np.pad(by_cluster.T, ((0, 0), (0, padding)), constant_values=filler))

        item_and_gap_costs = np.hstack([item_costs, -(means**2)])
        return cls(in_lanes(means, 0), in_lanes(item_and_gap_costs, 0), in_lanes(offsets[:, None], np.inf))


def costs_of(tally: Tally, encoder: Encoder, rule: CentreRule | None = None) -> Costs:
    """The costs at the centres of the tallied clusters. With no `rule`, they are squared distances to the means."""
    lanes = padded(len(tally.sizes), NARROW)
    costs = Costs(
        means=np.zeros((len(encoder.numbers), lanes)),
        items=np.zeros((tally.counts.shape[1], lanes)),
        offsets=np.full((1, lanes), np.inf),
    )
    recentre(tally, rule or CentreRule.of(encoder), costs)
    return costs


@kernel
def recentre(tally: Tally, rule: CentreRule, costs: Costs) -> None:
    """Rewrite `costs` for the centres of the tallied clusters. Each column is read in the rows that have it."""
    for cluster in range(len(tally.sizes)):
        _set_means(tally, rule, costs, cluster)
        offset, squared_length = _set_item_costs(tally, rule, costs, cluster)
        if rule.centre == COSINE and squared_length > 0:
            _normalise_shares(rule, costs, cluster, squared_length)
        costs.offsets[0, cluster] = offset if tally.sizes[cluster] > 0 else np.inf


@step
def _set_means(tally: Tally, rule: CentreRule, costs: Costs, cluster: int) -> None:
    size = tally.sizes[cluster]
    first_gap = rule.first_items[-1]
    for j in range(len(costs.means)):
        present = size - tally.counts[cluster, first_gap + j]
        # Rows that were added and taken away again leave a trace of rounding, which is no row.
        mean = tally.sums[cluster, j] / present if present > 1e-9 * size else 0.0
        costs.means[j, cluster] = mean
        costs.items[first_gap + j, cluster] = -(mean**2)


@step
def _set_item_costs(tally: Tally, rule: CentreRule, costs: Costs, cluster: int) -> tuple[float, float]:
    """Returns the cluster's offset, and the weighted squared length of its shares.

    The squared distance from one-hot items to shares p is Σ p², plus 1 − 2p for each item held. A row has one level of
    a coded column or a gap, so the level carries Σ p². A basket has any number of items, so the offset carries it.
    """
    offset = 0.0
    squared_length = 0.0
    for column in range(len(rule.column_weights)):
        start = rule.first_items[column]
        stop = rule.first_items[column + 1]
        weight = rule.column_weights[column]
        is_basket = column >= rule.coded_columns

        present = 0.0
        squared_counts = 0.0
        mode = start
        for item in range(start, stop):
            count = tally.counts[cluster, item]
            present += count
            squared_counts += count**2
            mode = item if count > tally.counts[cluster, mode] else mode
        rows = tally.sizes[cluster] if is_basket else present
        scale = 1 / max(rows, 1e-150)
        squared_shares = squared_counts * (scale * scale)
        squared_length += weight * squared_shares
        carried_by_level = squared_shares
        if is_basket:
            offset += weight * squared_shares
            carried_by_level = 0.0

        for item in range(start, stop):
            share = tally.counts[cluster, item] * scale
            if rule.centre == MEAN:
                cost = 1 - 2 * share + carried_by_level
            elif rule.centre == MODE:
                cost = 0.0 if item == mode else 1.0
            else:
                cost = 1 - share
            costs.items[item, cluster] = weight * cost
    return offset, squared_length


@step
def _normalise_shares(rule: CentreRule, costs: Costs, cluster: int, squared_length: float) -> None:
    """Stretch the shares to the length of a one-hot row, which turns the costs of 1 − share into a cosine distance."""
    stretch = np.sqrt(rule.column_weights.sum() / squared_length)
    for column in range(len(rule.column_weights)):
        weight = rule.column_weights[column]
        for item in range(rule.first_items[column], rule.first_items[column + 1]):
            weighted_share = weight - costs.items[item, cluster]
            costs.items[item, cluster] = weight - weighted_share * stretch
