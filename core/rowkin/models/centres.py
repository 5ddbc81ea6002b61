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


@step
def _item_costs(points: Points, row: int, costs: Costs, first: int) -> Any:
    summed = narrow(costs.offsets, (0, first))
    for place in range(points.starts[row], points.starts[row + 1]):
        summed += narrow(costs.items, (np.uint32(points.ids[np.uint64(place)]), first))
    return summed


@step
def four_costs(points: Points, rows: tuple[int, int, int, int], costs: Costs, first: int) -> Any:
    """Four rows' costs for the eight clusters from `first` on. One row alone would wait on its own additions."""
    a, b = _item_costs(points, rows[0], costs, first), _item_costs(points, rows[1], costs, first)
    c, d = _item_costs(points, rows[2], costs, first), _item_costs(points, rows[3], costs, first)
    for j in range(len(costs.means)):
        means = narrow(costs.means, (j, first))
        a = _plus_square(a, means - points.numbers[rows[0], j])
        b = _plus_square(b, means - points.numbers[rows[1], j])
        c = _plus_square(c, means - points.numbers[rows[2], j])
        d = _plus_square(d, means - points.numbers[rows[3], j])
    return a, b, c, d


@step
def _plus_square(summed: Any, apart: Any) -> Any:
    return summed + apart * apart


@step
def four_rows(start: int, count: int) -> tuple[Any, Any, Any, Any]:
    """At the end of the rows, the last is repeated."""
    last = count - 1
    return (
        np.uint64(start),
        np.uint64(min(start + 1, last)),
        np.uint64(min(start + 2, last)),
        np.uint64(min(start + 3, last)),
    )


@step
def _offer(lanes: Any, first: int, row: int, labels: Ints, paid: Floats) -> None:
    least = smallest(lanes)
    is_better, label, before = (first == 0) | (least < paid[row]), first + lowest_bit(bits(lanes == least)), labels[row]
    labels[row], paid[row] = before + is_better * (label - before), least if is_better else paid[row]


@kernel
def cheapest(points: Points, costs: Costs, labels: Ints, paid: Floats) -> None:
    for start in range(0, len(labels), 4):
        rows = four_rows(start, len(labels))
        for first in range(0, costs.offsets.shape[1], NARROW):
            a, b, c, d = four_costs(points, rows, costs, first)
            _offer(a, first, rows[0], labels, paid)
            _offer(b, first, rows[1], labels, paid)
            _offer(c, first, rows[2], labels, paid)
            _offer(d, first, rows[3], labels, paid)
    for row in range(len(paid)):
        paid[row] = max(paid[row], 0.0)


@dataclass(frozen=True, eq=False)
class Centres(Model):
    means: Floats
    items: Floats
    offsets: Floats
    binned: bool = False

    @property
    def costs(self) -> Costs:
        return Costs(self.means, self.items, self.offsets)

    def cheapest(self, features: Features) -> tuple[Ints, Floats]:
        labels, paid = np.empty(len(features), LABEL), np.empty(len(features))
        cheapest((features.binned if self.binned else features).points, self.costs, labels, paid)
        return labels, paid

    def place(self, features: Features) -> Placement:
        """The distance is the cost on categories alone, and else its root."""
        labels, paid = self.cheapest(features)
        return Placement(labels, distances=np.sqrt(paid, out=paid) if len(self.means) else paid)
