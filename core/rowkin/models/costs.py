"""What a row costs at each centre, and how a cluster's counts and sums set that."""

from typing import NamedTuple

import numpy as np

from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import NARROW, padded
from rowkin.statistics.tallies import Tally

MEAN, MODE, HISTOGRAM, COSINE = range(4)


class CentreRule(NamedTuple):
    """How a cluster's category counts become costs."""

    centre: int
    column_weights: Floats
    first_items: Ints
    coded_columns: int

    @classmethod
    def of(cls, encoder: Encoder, centre: int = MEAN, factor: float = 1.0) -> "CentreRule":
        return cls(centre, encoder.category_weights * factor, encoder.first_items, len(encoder.coded))


class Costs(NamedTuple):
    """cost(row, c) = Σⱼ (xⱼ − means[j, c])² + Σ items[item, c] over the row's items + offsets[0, c].

    Clusters lie along the lanes; those that only pad them have an infinite offset. The item that marks a gap
    cancels its number's term, so gaps cost nothing.
    """

    means: Floats
    items: Floats
    offsets: Floats

    @classmethod
    def of_centres(cls, means: Floats, item_costs: Floats, offsets: Floats) -> "Costs":
        """Lay out (clusters, numbers) means, (clusters, items) costs and (clusters,) offsets along the lanes."""
        padding = padded(len(offsets), NARROW) - len(offsets)

        def in_lanes(by_cluster: Floats, filler: float) -> Floats:
            return np.ascontiguousarray(np.pad(by_cluster.T, ((0, 0), (0, padding)), constant_values=filler))

        item_and_gap_costs = np.hstack([item_costs, -(means**2)])
        return cls(in_lanes(means, 0), in_lanes(item_and_gap_costs, 0), in_lanes(offsets[:, None], np.inf))


def costs_of(tally: Tally, encoder: Encoder, rule: CentreRule | None = None) -> Costs:
    """By default, squared distances to the clusters' means."""
    lanes = padded(len(tally.sizes), NARROW)
    means, items = np.zeros((len(encoder.numbers), lanes)), np.zeros((tally.counts.shape[1], lanes))
    costs = Costs(means, items, np.full((1, lanes), np.inf))
    recentre(tally, rule or CentreRule.of(encoder), costs)
    return costs


@kernel
def recentre(tally: Tally, rule: CentreRule, costs: Costs) -> None:
    """Move each centre to the middle of its rows, reading each column where it is present."""
    gaps = rule.first_items[-1]
    for c in range(len(tally.sizes)):
        size, offset, length = tally.sizes[c], 0.0, 0.0
        for j in range(len(costs.means)):
            present = size - tally.counts[c, gaps + j]
            costs.means[j, c] = tally.sums[c, j] / present if present > 1e-9 * size else 0.0
            costs.items[gaps + j, c] = -(costs.means[j, c] ** 2)
        for column in range(len(rule.column_weights)):
            start, stop, weight = rule.first_items[column], rule.first_items[column + 1], rule.column_weights[column]
            present, squares, mode = 0.0, 0.0, start
            for item in range(start, stop):
                present += tally.counts[c, item]
                squares += tally.counts[c, item] ** 2
                mode = item if tally.counts[c, item] > tally.counts[c, mode] else mode
            is_basket = column >= rule.coded_columns
            scale = 1 / max(size if is_basket else present, 1e-150)
            squares *= scale * scale
            length += weight * squares
            offset += weight * squares if is_basket else 0.0
            for item in range(start, stop):
                share = tally.counts[c, item] * scale
                if rule.centre == MEAN:
                    costs.items[item, c] = weight * (1 - 2 * share + (0.0 if is_basket else squares))
                else:
                    costs.items[item, c] = weight * ((item != mode) if rule.centre == MODE else 1 - share)
        if rule.centre == COSINE and length > 0:
            stretch = np.sqrt(rule.column_weights.sum() / length)
            for column in range(len(rule.column_weights)):
                weight = rule.column_weights[column]
                for item in range(rule.first_items[column], rule.first_items[column + 1]):
                    costs.items[item, c] = weight - (weight - costs.items[item, c]) * stretch
        costs.offsets[0, c] = offset if size > 0 else np.inf
