"""Rows as sparse lists of items: the levels of their categories, and the contents of their baskets."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rowkin.features.cells import GAP, UNSEEN, as_codes
from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel


class Items(NamedTuple):
    """Row i has the items `ids[starts[i]:starts[i + 1]]`, in rising order."""

    starts: Ints
    ids: Ints

    def matrix(self, width: int) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(self.ids)), self.ids, self.starts), shape=(len(self.starts) - 1, width))

    def mark(self, dense: Floats, first: int) -> None:
        """Set each item's cell to 1, where item 0 is in the column `first`."""
        _mark(self.starts, self.ids, dense, first)

    def take(self, rows: Ints) -> "Items":
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        return Items(starts, self.ids[np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])])


def no_items(rows: int) -> Items:
    return Items(np.zeros(rows + 1, np.int64), np.empty(0, np.int32))


def basket_items(encoder: Encoder, batch: pa.RecordBatch) -> Items:
    keys = []
    for category, first in zip(encoder.categories, encoder.first_items, strict=False):
        if category.basket:
            codes = as_codes(pc.list_flatten(batch[category.name]), category.level_array)
            rows = np.repeat(np.arange(batch.num_rows), pc.list_value_length(batch[category.name]).fill_null(0))
            keys.append((rows * encoder.item_count + first + codes)[(codes != GAP) & (codes != UNSEEN)])
    if not keys:
        return no_items(batch.num_rows)
    ordered = np.sort(np.concatenate(keys))
    rows, ids = np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], encoder.item_count)
    return Items(np.searchsorted(rows, np.arange(batch.num_rows + 1)), ids.astype(np.int32))


@kernel
def list_items(codes: Ints, first: Ints, basket_starts: Ints, basket_ids: Ints, values: Floats) -> tuple[Ints, Ints]:
    """Each row's levels, then its basket, then an item for each gap in `values`."""
    starts = np.zeros(len(codes) + 1, np.int64)
    ids = np.empty(codes.size + len(basket_ids) + values.size, np.int32)
    end = 0
    for i in range(len(codes)):
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                ids[end] = first[j] + codes[i, j]
                end += 1
        for place in range(basket_starts[i], basket_starts[i + 1]):
            ids[end] = basket_ids[place]
            end += 1
        for j in range(values.shape[1]):
            if np.isnan(values[i, j]):
                ids[end] = first[-1] + j
                end += 1
        starts[i + 1] = end
    return starts, ids[:end]


@kernel
def _mark(starts: Ints, ids: Ints, dense: Floats, first: int) -> None:
    for row in range(len(dense)):
        for place in range(starts[row], starts[row + 1]):
            dense[row, first + ids[place]] = 1
