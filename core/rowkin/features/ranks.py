"""Numbers as ranks, which are the same in any units. The pool is ordered by them, and quantiles are read from them."""

from typing import NamedTuple

import numpy as np

from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints

CELLS_PER_GROUP = 200_000
"""Short columns are ranked in groups of about this size, so that each is worth handing to a thread."""


class Ranking(NamedTuple):
    ranks: Ints
    """(rows, numbers): each value's position in its column's `distinct`."""
    distinct: list[Floats]
    """Each column's distinct values, rising. If it has gaps, one NaN comes last."""


def rank_columns(values: Floats) -> Ranking:
    """Rank each column of the (rows, numbers) `values`, which must have at least one row."""
    rows, columns = values.shape

    def rank(group: slice) -> list[tuple[Floats, Ints]]:
        return [np.unique(column, return_inverse=True) for column in values[:, group].T]

    groups = parallel.slices(columns, max(1, CELLS_PER_GROUP // rows))
    ranked = [column for group in parallel.stream(rank, groups) for column in group]
    by_column = np.array([ranks for _, ranks in ranked], np.int64).reshape(columns, rows)
    return Ranking(np.ascontiguousarray(by_column.T), [distinct for distinct, _ in ranked])
