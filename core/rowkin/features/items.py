"""Rows as sparse lists of items: the levels of their categories, and the contents of their baskets."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rowkin.features.cells import as_codes, repeat_per_entry
from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.compilation import kernel


class Items(NamedTuple):
    """A one-hot matrix in CSR form. Row i has the items `ids[starts[i]:starts[i + 1]]`, in rising order."""

    starts: Ints
    """(rows + 1,)."""
    ids: Ints
    """(entries,), numbered as `Encoder` numbers items."""

    def matrix(self, width: int) -> sparse.csr_array:
        """(rows, width), with a 1 for each item of each row."""
        ones = np.ones(len(self.ids))
        return sparse.csr_array((ones, self.ids, self.starts), shape=(len(self.starts) - 1, width))

    def mark(self, dense: Floats, first: int) -> None:
        """Set each item's cell of the (rows, any) `dense` to 1, where item 0 is in the column `first`."""
        _mark(self.starts, self.ids, dense, first)

    def take(self, rows: Ints) -> Items:
        """The rows at the given positions, which may repeat."""
        old_starts = self.starts[rows]
        lengths = self.starts[rows + 1] - old_starts
        starts = np.concatenate([[0], np.cumsum(lengths)])
        old_entries = np.repeat(old_starts - starts[:-1], lengths) + np.arange(starts[-1])
        return Items(starts, self.ids[old_entries])

    def select(self, keeps_item: Mask) -> Items:
        """Every row, with only the items that the (items,) mask keeps. They are numbered again from 0."""
        keeps_entry = keeps_item[self.ids]
        kept_before = np.append(0, np.cumsum(keeps_entry))
        new_ids = np.cumsum(keeps_item) - 1
        return Items(kept_before[self.starts], new_ids[self.ids[keeps_entry]].astype(np.int32))


def no_items(rows: int) -> Items:
    return Items(np.zeros(rows + 1, np.int64), np.empty(0, np.int32))


def basket_items(encoder: Encoder, batch: pa.RecordBatch) -> Items:
    """The items in all the baskets of each row, once each. Unseen values are left out."""
    if not encoder.has_baskets:
        return no_items(batch.num_rows)
    owners = []
    items = []
    for category, first_item in zip(encoder.categories, encoder.first_items[:-1], strict=True):
        if category.basket:
            baskets = batch[category.name]
            codes = as_codes(pc.list_flatten(baskets), category.level_array)
            is_seen = codes >= 0
            owners.append(repeat_per_entry(np.arange(batch.num_rows), baskets)[is_seen])
            items.append(first_item + codes[is_seen])
    return distinct_items(np.concatenate(owners), np.concatenate(items), batch.num_rows, encoder.item_count)


def distinct_items(owners: Ints, items: Ints, rows: int, item_count: int) -> Items:
    """From (entries,) items in any order, each beside the row that owns it. A row gets each item only once."""
    # With row · item_count + item as an entry's key, one sort orders the entries by row and then by item.
    sorted_keys = np.sort(owners * item_count + items)
    is_first = np.diff(sorted_keys, prepend=-1) > 0
    sorted_owners, ids = np.divmod(sorted_keys[is_first], item_count)
    starts = np.searchsorted(sorted_owners, np.arange(rows + 1))
    return Items(starts, ids.astype(np.int32))


@kernel
def list_items(
    codes: Ints, first_items: Ints, basket_starts: Ints, basket_ids: Ints, values: Floats
) -> tuple[Ints, Ints]:
    """The fields of `Items`: each row's levels, its baskets' items, and an extra item for each NaN in `values`."""
    starts = np.zeros(len(codes) + 1, np.int64)
    ids = np.empty(codes.size + len(basket_ids) + values.size, np.int32)
    end = 0
    for i in range(len(codes)):
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                ids[end] = first_items[j] + codes[i, j]
                end += 1
        for entry in range(basket_starts[i], basket_starts[i + 1]):
            ids[end] = basket_ids[entry]
            end += 1
        for j in range(values.shape[1]):
            if np.isnan(values[i, j]):
                ids[end] = first_items[-1] + j
                end += 1
        starts[i + 1] = end
    return starts, ids[:end]


@kernel
def _mark(starts: Ints, ids: Ints, dense: Floats, first: int) -> None:
    for row in range(len(dense)):
        for entry in range(starts[row], starts[row + 1]):
            dense[row, first + ids[entry]] = 1
