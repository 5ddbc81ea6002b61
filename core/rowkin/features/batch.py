"""Encoded rows, and the forms of them that methods ask for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from rowkin.features.cells import GAP, as_codes, as_numbers
from rowkin.features.encoder import Encoder, Number
from rowkin.features.items import Items, basket_items, list_items, no_items
from rowkin.features.magnitudes import FARTHEST, SMALLEST_SCALE
from rowkin.features.moments import Moments
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_property
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import NARROW, padded

# A sparse matrix multiplies faster than a dense one once its width passes a fixed cost and a cost for each item that a
# row has. Both are counted in dense columns.
SPARSE_FIXED_COST = 32
SPARSE_ITEM_COST = 12

GRID_BITS = 38
"""Rescaled numbers are rounded to a grid this many bits finer than their column's spread."""
GRID_OFFSET = 1.2345
"""A rescaled spread is often exactly 1, where noise would decide between two grids. This factor moves it away."""

TRANSPOSE_BLOCK_ROWS = 64
"""So few rows stay in the processor's cache while all their columns are written."""


class Points(NamedTuple):
    """Euclidean coordinates, for kernels: each row is its scaled numbers followed by its one-hot items.

    A gap in number j reads as 0, the column's centre, and adds the extra item `item_count + j`.
    """

    numbers: Floats
    """(rows, width): (x - centre) / scale · √weight, padded with zeros to a multiple of `NARROW` columns."""
    starts: Ints
    """(rows + 1,). Row i has the items `ids[starts[i]:starts[i + 1]]`."""
    ids: Ints


@dataclass(frozen=True, eq=False)
class Features:
    """Some rows under an encoder: one batch of a table, or the rows of a sample.

    The other forms of the rows, such as `points` and `binned`, are made on first use and then kept.
    """

    encoder: Encoder
    values: Floats
    """(rows, numbers), in the columns' own units, with NaN for gaps."""
    codes: Ints
    """(rows, coded categories): positions among each category's levels, or the negative `GAP` or `UNSEEN`."""
    weights: Floats
    """(rows,). A dropped row has weight 0."""
    basket_starts: Ints
    """(rows + 1,). The baskets of row i hold the items `basket_ids[basket_starts[i]:basket_starts[i + 1]]`."""
    basket_ids: Ints

    def __len__(self) -> int:
        return len(self.weights)

    @classmethod
    def encode(cls, encoder: Encoder, batch: pa.RecordBatch) -> Self:
        """Columns are matched by name. The batch must have every feature; if it has no row weights, they are 1."""
        values = _encode_numbers(encoder, batch)
        codes = _encode_categories(encoder, batch)
        weights = _encode_weights(encoder, batch)
        baskets = basket_items(encoder, batch)
        features = cls(encoder, values, codes, weights, baskets.starts, baskets.ids)
        weights[features.dropped] = 0
        return features

    @classmethod
    def of_numbers(cls, numbers: Floats, weights: Floats, encoder: Encoder | None = None) -> Self:
        """(rows, axes) coordinates, such as an embedding's, as features that are neither centred nor scaled.

        Unless they have an `encoder`, one is made with their ranges and deviations.
        """
        if encoder is None:
            encoder = _axes_encoder(numbers)
        values = np.ascontiguousarray(numbers, float)
        codes = np.empty((len(numbers), 0), np.int32)
        baskets = no_items(len(numbers))
        return cls(encoder, values, codes, weights, baskets.starts, baskets.ids)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more parts that share an encoder, end to end."""
        if len(parts) == 1:
            return parts[0]
        basket_sizes = [np.diff(part.basket_starts) for part in parts]
        return cls(
            encoder=parts[0].encoder,
            values=np.concatenate([part.values for part in parts]),
            codes=np.concatenate([part.codes for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            basket_starts=np.cumsum(np.concatenate([[0], *basket_sizes])),
            basket_ids=np.concatenate([part.basket_ids for part in parts]),
        )

    def without_caches(self) -> Features:
        """The same rows and arrays, with none of what has been derived from them, so that its memory can be freed."""
        return replace(self)

    def take(self, rows: Ints, weights: Floats | None = None) -> Features:
        """The rows at the given positions, which may repeat. `weights`, one for each position, replace their own."""
        baskets = self._baskets.take(rows) if len(self.basket_ids) else no_items(len(rows))
        return Features(
            encoder=self.encoder,
            values=self.values.take(rows, axis=0),
            codes=self.codes.take(rows, axis=0),
            weights=self.weights[rows] if weights is None else weights,
            basket_starts=baskets.starts,
            basket_ids=baskets.ids,
        )

    @property
    def _baskets(self) -> Items:
        return Items(self.basket_starts, self.basket_ids)

    @cached_property
    def gaps(self) -> Mask:
        """(rows, numbers + coded categories): the cells that have no value, or an unseen one."""
        return np.hstack([np.isnan(self.values), self.codes < 0])

    @cached_property
    def dropped(self) -> Mask:
        """(rows,): the rows that have a gap, if the encoder drops those. An unseen category drops no row."""
        if not self.encoder.drop_gaps:
            return np.zeros(len(self), bool)
        return np.isnan(self.values).any(axis=1) | (self.codes == GAP).any(axis=1)

    # The same rows as arrays of other forms.

    @cached_property
    def items(self) -> Items:
        """Each row's levels, and the contents of its baskets. A gap or an unseen value gives no item."""
        no_numbers = np.empty((len(self), 0))
        return self._items_with_gaps_of(no_numbers)

    @cached_property
    def points(self) -> Points:
        """The rows in Euclidean coordinates."""
        encoder = self.encoder
        numbers, gap_count = self._rescaled(encoder.scales, np.sqrt(encoder.number_weights), gap=0.0, pad_to=NARROW)
        items = self._items_with_gaps_of(self.values) if gap_count else self.items
        return Points(numbers, items.starts, items.ids)

    def prepare_points(self) -> None:
        """Make `points` now, before several threads would each make it."""
        _ = self.points

    @property
    def scaled(self) -> Floats:
        """(rows, numbers): the numbers in Euclidean coordinates, without their padding."""
        return self.points.numbers[:, : self.values.shape[1]]

    @cached_property
    def ranged(self) -> Floats:
        """(rows, numbers): (x - centre) / range, for Gower's distance. It is unweighted, with NaN for gaps."""
        ranges = self.encoder.ranges
        numbers, _ = self._rescaled(ranges, np.ones(len(ranges)), gap=np.nan, pad_to=1)
        return numbers

    def design(self, blocks: Sequence[Floats], items: Items | None = None, width: int | None = None) -> Any:
        """A design matrix: the (rows, any) `blocks` side by side, and then `width` columns of one-hot `items`.

        By default these are the rows' own items. The result is an array, or a CSR one where that multiplies faster.
        """
        if items is None:
            items = self.items
        if width is None:
            width = self.encoder.item_count
        sparse_cost = SPARSE_FIXED_COST + SPARSE_ITEM_COST * len(items.ids) / max(1, len(self))
        if width > sparse_cost:
            return sparse.hstack([sparse.csr_array(np.hstack(blocks)), items.matrix(width)], format="csr")
        block_width = sum(block.shape[1] for block in blocks)
        dense = np.zeros((len(self), block_width + width))
        np.concatenate(blocks, axis=1, out=dense[:, :block_width])
        items.mark(dense, block_width)
        return dense

    def _items_with_gaps_of(self, values: Floats) -> Items:
        starts, ids = list_items(self.codes, self.encoder.first_items, self.basket_starts, self.basket_ids, values)
        return Items(starts, ids)

    def _rescaled(self, scales: Floats, factors: Floats, gap: float, pad_to: int) -> tuple[Floats, int]:
        """(x - centre) / scale · factor, with the value `gap` for each gap, and the number of gaps.

        Whatever the cells hold, the others are finite: none is more than `FARTHEST` scales from its centre.
        """
        # Other units leave noise in the last bits, enough to break ties another way. A fine grid removes it.
        spreads = self.encoder.spreads_in(scales)
        grid = 2.0 ** (np.floor(np.log2(GRID_OFFSET * spreads)) - GRID_BITS)
        rescaled = np.zeros((len(self), padded(len(scales), pad_to)))
        per_scale = 1 / np.maximum(scales, SMALLEST_SCALE)
        gap_count = _rescale(self.values, self.encoder.centres, per_scale, 1 / grid, factors * grid, gap, rescaled)
        return rescaled, gap_count

    # The same rows under other encoders.

    @cached_property
    def binned(self) -> Features:
        """With every number as a category of its bins. These come before the other categories."""
        numbers = self.encoder.numbers
        if not numbers:
            return self
        most_edges = max(len(number.edges) for number in numbers)
        edges = np.full((len(numbers), most_edges + 1), np.nan)
        for j, number in enumerate(numbers):
            edges[j, : len(number.edges)] = number.edges
        codes = np.hstack([_bin(self.values, edges), self.codes])
        no_numbers = np.empty((len(self), 0))
        return self.recoded(self.encoder.binned, no_numbers, codes)

    def binning(self, names: Collection[str]) -> Features:
        """Like `binned`, for only the named numbers."""
        encoder = self.encoder.binning(names)
        numbers = self.select([number.name for number in encoder.numbers])
        categories = self.binned.select([category.name for category in encoder.categories])
        return replace(categories, encoder=encoder, values=numbers.values)

    @cached_property
    def gaps_as_levels(self) -> Features:
        """With the gaps of each coded category as one more level of it."""
        encoder = self.encoder.with_gap_levels
        gap_codes = (encoder.level_counts[: len(encoder.coded)] - 1).astype(np.int32)
        return self.recoded(encoder, self.values, np.where(self.codes == GAP, gap_codes, self.codes))

    def select(self, names: Collection[str]) -> Features:
        """Only the named features, in their present order."""
        encoder = self.encoder
        wanted = set(names)
        if wanted >= set(encoder.names):
            return self
        keeps_number = np.array([number.name in wanted for number in encoder.numbers], bool)
        keeps_category = np.array([category.name in wanted for category in encoder.categories], bool)
        baskets = self._baskets.select(keeps_category[encoder.item_columns])
        return Features(
            encoder=encoder.select(wanted),
            values=self.values.compress(keeps_number, axis=1),
            codes=self.codes.compress(keeps_category[: len(encoder.coded)], axis=1),
            weights=self.weights,
            basket_starts=baskets.starts,
            basket_ids=baskets.ids,
        )

    def recoded(self, encoder: Encoder, values: Floats, codes: Ints) -> Features:
        """With new `values` and `codes`, under an encoder that has the same baskets."""
        # The baskets' items come last, so their ids move with the number of items before them.
        shift = np.int32(encoder.item_count - self.encoder.item_count)
        return replace(self, encoder=encoder, values=values, codes=codes, basket_ids=self.basket_ids + shift)


def _axes_encoder(numbers: Floats) -> Encoder:
    moments = Moments.of(numbers.T, np.ones(len(numbers)))
    statistics = zip(moments.lows, moments.highs, moments.deviations, strict=True)
    axes = [
        Number(name=f"axis {j + 1}", low=low, high=high, deviation=deviation, spread=deviation or 1.0)
        for j, (low, high, deviation) in enumerate(statistics)
    ]
    return Encoder(numbers=axes)


def _encode_numbers(encoder: Encoder, batch: pa.RecordBatch) -> Floats:
    columns = np.empty((len(encoder.plain_numbers), batch.num_rows))
    for j, number in enumerate(encoder.plain_numbers):
        columns[j] = _number_cells(number, batch[number.name])
    # This is made outside the kernel because numpy asks for huge pages, which are far cheaper to touch.
    values = np.empty((batch.num_rows, len(encoder.numbers)))
    _transpose(columns, values)
    for direction, axes in encoder.directions.items():
        values[:, axes] = direction.encode(batch)
    return values


def _number_cells(number: Number, cells: pa.Array) -> Floats:
    if not number.levels:
        return as_numbers(number.name, cells)
    ranks = as_codes(cells, number.level_array)
    return np.where(ranks < 0, np.nan, ranks)


def _encode_categories(encoder: Encoder, batch: pa.RecordBatch) -> Ints:
    codes = np.empty((batch.num_rows, len(encoder.coded)), np.int32)
    for j, category in enumerate(encoder.coded):
        codes[:, j] = as_codes(batch[category.name], category.level_array)
    return codes


def _encode_weights(encoder: Encoder, batch: pa.RecordBatch) -> Floats:
    weights = np.ones(batch.num_rows)
    if encoder.row_weights in batch.schema.names:
        weights *= as_numbers("row_weights", batch[encoder.row_weights]) * encoder.row_weight_factor
    return weights


@kernel
def _transpose(columns: Floats, rows: Floats) -> None:
    for start in range(0, len(rows), TRANSPOSE_BLOCK_ROWS):
        for j in range(len(columns)):
            for i in range(start, min(len(rows), start + TRANSPOSE_BLOCK_ROWS)):
                rows[i, j] = columns[j, i]


@kernel
def _rescale(
    values: Floats, centres: Floats, per_scale: Floats, to_grid: Floats, from_grid: Floats, gap: float, out: Floats
) -> int:
    gap_count = 0
    for i in range(len(values)):
        for j in range(values.shape[1]):
            is_gap = np.isnan(values[i, j])
            scaled = (values[i, j] - centres[j]) * per_scale[j]
            scaled = scaled if scaled < FARTHEST else FARTHEST
            scaled = scaled if scaled > -FARTHEST else -FARTHEST
            out[i, j] = gap if is_gap else np.rint(scaled * to_grid[j]) * from_grid[j]
            gap_count += is_gap
    return gap_count


@kernel
def _bin(values: Floats, edges: Floats) -> Ints:
    """`edges` is (numbers, any), padded with NaN, which not even infinity reaches. Counting all has no branch."""
    codes = np.empty(values.shape, np.int32)
    for i in range(len(values)):
        for j in range(values.shape[1]):
            code = 0
            for edge in range(edges.shape[1]):
                code += values[i, j] >= edges[j, edge]
            codes[i, j] = GAP if np.isnan(values[i, j]) else code
    return codes
