"""Encoded rows, and the views of them that methods ask for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from rowkin.features.cells import GAP, as_codes, as_numbers
from rowkin.features.encoder import Encoder, Number
from rowkin.features.items import Items, basket_items, list_items, no_items
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_property
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import NARROW, padded


class Points(NamedTuple):
    """The Euclidean view for kernels: scaled, weighted numbers padded with zeros, and the items.

    A gap in number j reads as 0, the column's centre, and adds the extra item `item_count + j`.
    """

    numbers: Floats
    starts: Ints
    ids: Ints


@dataclass(frozen=True, eq=False)
class Features:
    encoder: Encoder
    values: Floats
    """(rows, numbers) in the columns' own units, with NaN for gaps."""
    codes: Ints
    """(rows, coded categories); negative for a gap or an unseen value."""
    weights: Floats
    """Zero for a dropped row."""
    basket_starts: Ints
    basket_ids: Ints

    def __len__(self) -> int:
        return len(self.weights)

    @classmethod
    def encode(cls, encoder: Encoder, batch: pa.RecordBatch) -> Self:
        """Columns are matched by name."""
        columns = np.empty((len(encoder.numbers), batch.num_rows))
        for j, number in enumerate(encoder.numbers):
            columns[j] = _number_cells(number, batch[number.name])
        codes = np.empty((batch.num_rows, len(encoder.coded)), np.int32)
        for j, category in enumerate(encoder.coded):
            codes[:, j] = as_codes(batch[category.name], category.level_array)
        weights = np.ones(batch.num_rows)
        if encoder.row_weights in batch.schema.names:
            weights *= as_numbers("row_weights", batch[encoder.row_weights]) * encoder.row_weight_factor
        values = np.empty(columns.shape[::-1])  # numpy asks for huge pages, which are far cheaper to touch.
        _transpose(columns, values)
        features = cls(encoder, values, codes, weights, *basket_items(encoder, batch))
        weights[features.dropped] = 0
        return features

    @classmethod
    def of_numbers(cls, numbers: Floats, weights: Floats) -> Self:
        """Coordinates, such as an embedding's, to be used as they are."""
        ends = zip(numbers.min(axis=0), numbers.max(axis=0), numbers.std(axis=0), strict=True)
        columns = [
            Number(name=f"axis {j + 1}", low=low, high=high, deviation=deviation, spread=deviation or 1.0)
            for j, (low, high, deviation) in enumerate(ends)
        ]
        codes, values = np.empty((len(numbers), 0), np.int32), np.ascontiguousarray(numbers, float)
        return cls(Encoder(numbers=columns), values, codes, weights, *no_items(len(numbers)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        values, codes, weights, ids = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("values", "codes", "weights", "basket_ids")
        )
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.basket_starts) for part in parts)]))
        return cls(parts[0].encoder, values, codes, weights, starts, ids)

    def without_caches(self) -> "Features":
        """The same rows and arrays, with none of what has been derived from them, so that its memory can be freed."""
        return replace(self)

    def take(self, rows: Ints, weights: Floats | None = None) -> "Features":
        baskets = Items(self.basket_starts, self.basket_ids).take(rows) if len(self.basket_ids) else None
        return Features(
            self.encoder,
            self.values.take(rows, axis=0),
            self.codes.take(rows, axis=0),
            self.weights[rows] if weights is None else weights,
            *(baskets or no_items(len(rows))),
        )

    @cached_property
    def gaps(self) -> Mask:
        """(rows, numbers and then coded categories)."""
        return np.hstack([np.isnan(self.values), self.codes < 0])

    @cached_property
    def dropped(self) -> Mask:
        if not self.encoder.drop_gaps:
            return np.zeros(len(self), bool)
        return np.isnan(self.values).any(axis=1) | (self.codes == GAP).any(axis=1)

    @cached_property
    def items(self) -> Items:
        return self._items_with(np.empty((len(self), 0)))

    @cached_property
    def points(self) -> Points:
        encoder = self.encoder
        numbers, gaps = self._rescaled(encoder.of_numbers("scale"), np.sqrt(encoder.number_weights), 0.0, NARROW)
        return Points(numbers, *(self._items_with(self.values) if gaps else self.items))

    def prepare_points(self) -> None:
        """Make `points` now, before several threads would each make it."""
        _ = self.points

    @property
    def scaled(self) -> Floats:
        """The numbers of the Euclidean view."""
        return self.points.numbers[:, : self.values.shape[1]]

    @cached_property
    def ranged(self) -> Floats:
        """Numbers over their range, as Gower reads them, with NaN for gaps."""
        ranges = self.encoder.of_numbers("high") - self.encoder.of_numbers("low")
        return self._rescaled(np.where(ranges > 0, ranges, 1.0), np.ones(len(ranges)), np.nan, 1)[0]

    @cached_property
    def binned(self) -> "Features":
        """The same rows with every number as a category."""
        numbers = self.encoder.numbers
        if not numbers:
            return self
        edges = np.full((len(numbers), max(len(number.edges) for number in numbers) + 1), np.inf)
        for j, number in enumerate(numbers):
            edges[j, : len(number.edges)] = number.edges
        return self.recoded(
            self.encoder.binned, np.empty((len(self), 0)), np.hstack([_bin(self.values, edges), self.codes])
        )

    @cached_property
    def gaps_as_levels(self) -> "Features":
        encoder = self.encoder.with_gap_levels
        last_levels = (np.diff(encoder.first_items)[: len(encoder.coded)] - 1).astype(np.int32)
        return self.recoded(encoder, self.values, np.where(self.codes == GAP, last_levels, self.codes))

    def binning(self, names: Collection[str]) -> "Features":
        """With the named numbers as categories."""
        encoder = self.encoder.binning(names)
        measured = self.select([number.name for number in encoder.numbers])
        coded = self.binned.select([category.name for category in encoder.categories])
        return replace(coded, encoder=encoder, values=measured.values)

    def select(self, names: Collection[str]) -> "Features":
        """Only the named columns."""
        old, wanted = self.encoder, set(names)
        if wanted >= set(old.names):
            return self
        numbers, categories = (
            np.array([one.name in wanted for one in group], bool) for group in (old.numbers, old.categories)
        )
        encoder = old.select(wanted)
        kept_items = categories[old.item_columns]
        kept = kept_items[self.basket_ids]
        starts = np.append(0, np.cumsum(kept))[self.basket_starts]
        ids = (np.cumsum(kept_items) - 1)[self.basket_ids[kept]]
        values, codes = self.values.compress(numbers, axis=1), self.codes.compress(categories[: len(old.coded)], axis=1)
        return Features(encoder, values, codes, self.weights, starts, ids.astype(np.int32))

    def recoded(self, encoder: Encoder, values: Floats, codes: Ints) -> "Features":
        """Under an encoder with other coded categories, whose number of items moves the baskets' ids."""
        ids = self.basket_ids + np.int32(encoder.item_count - self.encoder.item_count)
        return replace(self, encoder=encoder, values=values, codes=codes, basket_ids=ids)

    def design(self, blocks: Sequence[Floats], items: Items | None = None, width: int | None = None) -> Any:
        """The blocks of numbers beside the one-hot items: an array, or a sparse one where that multiplies faster."""
        items = self.items if items is None else items
        width, count = self.encoder.item_count if width is None else width, sum(block.shape[1] for block in blocks)
        if width > 32 + 12 * len(items.ids) / max(1, len(self)):
            return sparse.hstack([sparse.csr_array(np.hstack(blocks)), items.matrix(width)], format="csr")
        dense = np.zeros((len(self), count + width))
        np.concatenate(blocks, axis=1, out=dense[:, :count])
        items.mark(dense, count)
        return dense

    def _items_with(self, values: Floats) -> Items:
        return Items(*list_items(self.codes, self.encoder.first_items, self.basket_starts, self.basket_ids, values))

    def _rescaled(self, scales: Floats, factors: Floats, gap: float, width: int) -> tuple[Floats, int]:
        # Other units leave noise in the last bits, enough to break ties another way. A fine grid removes it.
        grid = 2.0 ** (np.floor(np.log2(1.2345 * self.encoder.of_numbers("spread") / scales)) - 38)
        out = np.zeros((len(self), padded(len(scales), width)))
        gaps = _rescale(self.values, self.encoder.of_numbers("centre"), 1 / (scales * grid), factors * grid, gap, out)
        return out, gaps


def _number_cells(number: Number, cells: pa.Array) -> Floats:
    if not number.levels:
        return as_numbers(number.name, cells)
    ranks = as_codes(cells, number.level_array)
    return np.where(ranks < 0, np.nan, ranks)


@kernel
def _transpose(columns: Floats, rows: Floats) -> None:
    for start in range(0, len(rows), 64):
        for j in range(len(columns)):
            for i in range(start, min(len(rows), start + 64)):
                rows[i, j] = columns[j, i]


@kernel
def _rescale(values: Floats, centres: Floats, to_grid: Floats, from_grid: Floats, gap: float, out: Floats) -> int:
    gaps = 0
    for i in range(len(values)):
        for j in range(values.shape[1]):
            missing = np.isnan(values[i, j])
            out[i, j] = gap if missing else np.rint((values[i, j] - centres[j]) * to_grid[j]) * from_grid[j]
            gaps += missing
    return gaps


@kernel
def _bin(values: Floats, edges: Floats) -> Ints:
    codes = np.empty(values.shape, np.int32)
    for i in range(len(values)):
        for j in range(values.shape[1]):
            code = 0
            for edge in range(edges.shape[1]):
                code += values[i, j] >= edges[j, edge]
            codes[i, j] = GAP if np.isnan(values[i, j]) else code
    return codes
