"""The model of every centre-based method: a row goes to the centre that costs it least."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.features.batch import Features, Points
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, bits, lowest_bit, narrow, smallest
from rowkin.models.base import Model, Placement
from rowkin.models.costs import Costs

LEAST_COST_PER_CANCELLED = 1e-8
"""A cost that is a smaller share of the terms that cancelled in it has lost half its digits."""


@dataclass(frozen=True, eq=False)
class Centres(Model):
    """The first three fields are those of `Costs`, so `Centres(*costs)` makes one."""

    means: Floats
    item_costs: Floats
    offsets: Floats
    bins_numbers: bool = False
    """The centres were fitted on `features.binned`, as those of k-modes are."""

    @property
    def costs(self) -> Costs:
        return Costs(self.means, self.item_costs, self.offsets)

    def cheapest(self, features: Features) -> tuple[Ints, Floats]:
        """Each row's cheapest centre, and its cost there. Both are (rows,)."""
        seen = features.binned if self.bins_numbers else features
        labels = np.empty(len(features), LABEL)
        least_costs = np.empty(len(features))
        cheapest(seen.points, self.costs, labels, least_costs)
        return labels, least_costs

    def place(self, features: Features) -> Placement:
        """With numbers the cost is a squared distance. On categories alone it is the distance itself."""
        labels, distances = self.cheapest(features)
        if len(self.means):
            np.sqrt(distances, out=distances)
        return Placement(labels, distances)


@kernel
def cheapest(points: Points, costs: Costs, labels: Ints, least_costs: Floats) -> None:
    """Fill the (rows,) `labels` and `least_costs` with each row's cheapest centre, the lowest on ties, and its cost."""
    for start in range(0, len(labels), 4):
        rows = four_rows(start, len(labels))
        for first in range(0, costs.offsets.shape[1], NARROW):
            a, b, c, d = four_costs(points, rows, costs, first)
            _keep_cheapest(a, first, rows[0], labels, least_costs)
            _keep_cheapest(b, first, rows[1], labels, least_costs)
            _keep_cheapest(c, first, rows[2], labels, least_costs)
            _keep_cheapest(d, first, rows[3], labels, least_costs)
    for row in range(len(least_costs)):
        if not least_costs[row] < np.inf:  # After an overflow no lane may match, and callers index by the label.
            labels[row] = 0
        least_costs[row] = max(least_costs[row], 0.0)  # Rounding can leave a cost just below 0.
    if len(costs.means) and len(points.ids):
        _mend_cancelled_gaps(points, costs, labels, least_costs)


@step
def _mend_cancelled_gaps(points: Points, costs: Costs, labels: Ints, least_costs: Floats) -> None:
    """A gap adds mean² and takes it away again. At a far centre that wipes out the rest, so the row is done anew."""
    first_gap = len(costs.items) - len(costs.means)
    for row in range(len(labels)):
        stop = points.starts[row + 1]
        gaps_start = stop
        cancelled = 0.0
        while gaps_start > points.starts[row] and points.ids[gaps_start - 1] >= first_gap:
            gaps_start -= 1
            cancelled -= costs.items[points.ids[gaps_start], labels[row]]
        if cancelled and least_costs[row] < LEAST_COST_PER_CANCELLED * cancelled:
            least_costs[row] = max(_cost_around_gaps(points, row, gaps_start, costs, labels[row]), 0.0)
            for centre in range(costs.offsets.shape[1]):
                cost = max(_cost_around_gaps(points, row, gaps_start, costs, centre), 0.0)
                if cost < least_costs[row]:
                    labels[row] = centre
                    least_costs[row] = cost


@step
def _cost_around_gaps(points: Points, row: int, gaps_start: int, costs: Costs, centre: int) -> float:
    """The row's items are its own up to the place `gaps_start`, and from there on its gaps, in rising order."""
    first_gap = len(costs.items) - len(costs.means)
    cost = costs.offsets[0, centre]
    for place in range(points.starts[row], gaps_start):
        cost += costs.items[points.ids[place], centre]
    next_gap = gaps_start
    for j in range(len(costs.means)):
        if next_gap < points.starts[row + 1] and points.ids[next_gap] == first_gap + j:
            next_gap += 1
        else:
            cost += (points.numbers[row, j] - costs.means[j, centre]) ** 2
    return cost


@step
def four_rows(start: int, count: int) -> tuple[Any, Any, Any, Any]:
    """The four rows from `start` on, with the last of the `count` rows repeated where they run out.

    They are unsigned, which spares numba's check for negative indices.
    """
    last = count - 1
    return (
        np.uint64(start),
        np.uint64(min(start + 1, last)),
        np.uint64(min(start + 2, last)),
        np.uint64(min(start + 3, last)),
    )


@step
def four_costs(points: Points, rows: tuple[int, int, int, int], costs: Costs, first: int) -> Any:
    """For each of four rows, the lanes of its costs at the eight centres from `first` on.

    With one row at a time, the processor would wait for each addition before it could begin the next.
    """
    a = _item_costs(points, rows[0], costs, first)
    b = _item_costs(points, rows[1], costs, first)
    c = _item_costs(points, rows[2], costs, first)
    d = _item_costs(points, rows[3], costs, first)
    for j in range(len(costs.means)):
        means = narrow(costs.means, (j, first))
        a = _plus_square(a, means - points.numbers[rows[0], j])
        b = _plus_square(b, means - points.numbers[rows[1], j])
        c = _plus_square(c, means - points.numbers[rows[2], j])
        d = _plus_square(d, means - points.numbers[rows[3], j])
    return a, b, c, d


@step
def _item_costs(points: Points, row: int, costs: Costs, first: int) -> Any:
    summed = narrow(costs.offsets, (0, first))
    for place in range(points.starts[row], points.starts[row + 1]):
        item = np.uint32(points.ids[np.uint64(place)])
        summed += narrow(costs.items, (item, first))
    return summed


@step
def _plus_square(summed: Any, difference: Any) -> Any:
    return summed + difference * difference


@step
def _keep_cheapest(lanes: Any, first: int, row: int, labels: Ints, least_costs: Floats) -> None:
    least = smallest(lanes)
    is_better = (first == 0) | (least < least_costs[row])
    label = first + lowest_bit(bits(lanes == least))
    # Which centre wins is too hard to predict for a branch, so arithmetic chooses.
    before = labels[row]
    least_cost = least if is_better else least_costs[row]
    labels[row] = before + is_better * (label - before)
    least_costs[row] = least_cost
