"""The stored encoder: all that is needed to read any row as the fit read its table."""

import math
from collections.abc import Collection, Iterable
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from rowkin.features.directions import Direction
from rowkin.features.magnitudes import FARTHEST, SMALLEST_SCALE, common_unit
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_property
from rowkin.specs.features import FeatureKinds

GAP_LEVEL = "(gap)"


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, ignored_types=(cached_property,))


class Feature(_Frozen):
    name: str
    weight: float = 1.0
    """A feature of weight 2 counts as if it stood in the table twice."""
    levels: list[str] = []
    """The values of a category or an ordinal, as text. A value's code or rank is its position here."""

    @cached_property
    def level_array(self) -> pa.Array:
        return pa.array(self.levels, pa.string())


class Category(Feature):
    """A categorical column, with one level in each row, or a column of baskets, with any number of them."""

    basket: bool = False


class Number(Feature):
    """A numeric column. One with `levels` is ordinal, and its values are ranks from 0.

    The statistics are weighted by row, leave gaps out, and are in the column's own units.
    """

    mean: float = 0.0
    deviation: float = 1.0
    low: float = 0.0
    high: float = 0.0
    centre: float = 0.0
    """The mean, or the median under a robust scale and where a few cells lie very far out.

    The scaled value of x is (x - centre) / scale · √weight.
    """
    scale: float = 1.0
    """What the spec's `features.scale` asks for, within the limits in magnitudes.py. It is never 0."""
    spread: float = 1.0
    """The deviation, or the interquartile range if that is smaller, as it is with outliers. It is never 0."""
    edges: list[float] = []
    """Between bins. A value on an edge belongs to the bin above."""
    is_time: bool = False
    """The values are days since 1970."""
    direction: Direction | None = None
    """If the number is one of its axes. They all have the direction's deviation, scale and spread."""

    @property
    def column_names(self) -> tuple[str, ...]:
        """Of the table's columns that it is read from."""
        return self.direction.columns if self.direction else (self.name,)

    @property
    def summed_weight(self) -> float:
        """Where columns are summed, and not their squares. A direction's axes then share its weight."""
        return self.weight / self.direction.axes if self.direction else self.weight

    def binned(self) -> Category:
        """A category with a level for each bin. An ordinal keeps its own levels."""
        bounds = [self.low, *self.edges, self.high]
        names = self.levels or [f"{low:.6g} to {high:.6g}" for low, high in pairwise(bounds)]
        return Category(name=self.name, weight=self.summed_weight, levels=names)


class Encoder(_Frozen):
    """What a job learned about its features. `Features.encode` applies it to a batch of rows.

    An item is one level of one category. Items are numbered through `categories`, where baskets come last.

    The features are in an order of their own (ordering.py). Whatever lists them for the user takes `columns`.

    An encoder that is derived from another, as by `select`, describes rows that are already encoded. It has neither
    the table's order nor the settings for gaps and row weights.
    """

    numbers: list[Number] = []
    categories: list[Category] = []
    drop_gaps: bool = False
    """A row with a gap gets weight 0 and no cluster."""
    row_weights: str | None = None
    """The name of the column of row weights."""
    row_weight_factor: float = 1.0
    """Brings the mean of the row weights to 1, unless they are whole numbers, which count copies."""
    table_order: list[str] = []
    """The names of the features' columns, as the table had them. If it is empty, they are in the features' order."""

    def replacing(self, **changes: Any) -> Encoder:
        """A copy with other fields. `model_copy` would also copy the cached properties, which the old ones gave."""
        fields = {name: getattr(self, name) for name in Encoder.model_fields}
        return Encoder(**fields | changes)

    @cached_property
    def names(self) -> list[str]:
        """Of the numbers, and then of the categories."""
        return [feature.name for feature in (*self.numbers, *self.categories)]

    @cached_property
    def columns(self) -> list[str]:
        """The names of the table's columns that the features are read from, in its order."""
        return self.table_order or list(self._kinds_by_column)

    def names_of(self, columns: Collection[str]) -> list[str]:
        """Of the features that are read from these columns: their own, or those of a direction's axes."""
        wanted = set(columns)
        numbers = [number.name for number in self.numbers if not wanted.isdisjoint(number.column_names)]
        return numbers + [category.name for category in self.categories if category.name in wanted]

    @cached_property
    def subjects(self) -> list[str]:
        """(features,): what the user knows each of `names` as. The axes of a direction all have its name."""
        numbers = [number.direction.name if number.direction else number.name for number in self.numbers]
        return numbers + [category.name for category in self.categories]

    def in_table_order(self, names: Iterable[str]) -> list[str]:
        """The columns that the named features are read from, sorted as the table has them."""
        wanted = set(names)
        for direction, axes in self.directions.items():
            if self.numbers[axes.start].name in wanted:
                wanted.update(direction.columns)
        return [name for name in self.columns if name in wanted]

    @property
    def kinds(self) -> FeatureKinds:
        """In the table's order."""
        return {name: self._kinds_by_column[name] for name in self.columns}

    @cached_property
    def _kinds_by_column(self) -> FeatureKinds:
        kinds: FeatureKinds = {}
        for number in self.numbers:
            if number.direction:
                kinds |= dict.fromkeys(number.direction.columns, number.direction.kind)
            else:
                kinds[number.name] = "ordinal" if number.levels else "numeric"
        for category in self.categories:
            kinds[category.name] = "basket" if category.basket else "categorical"
        return kinds

    @cached_property
    def directions(self) -> dict[Direction, slice]:
        """Each with the positions of its axes among the numbers. They come after all `plain_numbers`."""
        directions = {}
        start = len(self.plain_numbers)
        while start < len(self.numbers):
            direction = self.numbers[start].direction
            assert direction
            directions[direction] = slice(start, start + direction.axes)
            start += direction.axes
        return directions

    @cached_property
    def plain_numbers(self) -> list[Number]:
        """Those that are no axis of a direction."""
        return [number for number in self.numbers if not number.direction]

    # The numbers. Each array is (numbers,), and `Number` says what its entries mean.

    @cached_property
    def ordinals(self) -> list[str]:
        """The names of the ordinal numbers."""
        return [number.name for number in self.numbers if number.levels]

    @cached_property
    def number_weights(self) -> Floats:
        return np.array([number.weight for number in self.numbers], float)

    @cached_property
    def summed_weights(self) -> Floats:
        return np.array([number.summed_weight for number in self.numbers], float)

    @property
    def centres(self) -> Floats:
        return np.array([number.centre for number in self.numbers], float)

    @property
    def scales(self) -> Floats:
        return np.array([number.scale for number in self.numbers], float)

    @property
    def deviations(self) -> Floats:
        return np.array([number.deviation for number in self.numbers], float)

    @property
    def spreads(self) -> Floats:
        return np.array([number.spread for number in self.numbers], float)

    @property
    def lows(self) -> Floats:
        return np.array([number.low for number in self.numbers], float)

    @property
    def ranges(self) -> Floats:
        """(numbers,): high - low, or 1 for a constant, so that it can be divided by."""
        lengths = self._lengths
        return np.where(lengths > 0, np.maximum(lengths, SMALLEST_SCALE), 1.0)

    @property
    def common_unit(self) -> float | None:
        """If the numbers are not scaled, the one unit that they are read in. It is 1 unless they are extreme."""
        unit = common_unit(self._lengths)
        return unit if (self.scales == unit).all() else None

    @property
    def _lengths(self) -> Floats:
        return np.array([number.high - number.low for number in self.numbers], float)

    @property
    def scaled_deviations(self) -> Floats:
        """(numbers,): the standard deviations in Euclidean coordinates."""
        return self.deviations / self.scales * np.sqrt(self.number_weights)

    def spreads_in(self, units: Floats) -> Floats:
        """(numbers,): the spreads in those units, but never so small or large that their squares are lost."""
        with np.errstate(over="ignore"):
            return (self.spreads / units).clip(1 / FARTHEST, FARTHEST)

    # The categories and their items.

    @cached_property
    def coded(self) -> list[Category]:
        """The categories that have one value in each row: all but the baskets."""
        return [category for category in self.categories if not category.basket]

    @cached_property
    def has_baskets(self) -> bool:
        return len(self.coded) < len(self.categories)

    @cached_property
    def category_weights(self) -> Floats:
        """(categories,)."""
        return np.array([category.weight for category in self.categories], float)

    @cached_property
    def first_items(self) -> Ints:
        """(categories + 1,): the id of each category's first item, and after them the number of items."""
        return np.cumsum([0, *(len(category.levels) for category in self.categories)])

    @property
    def level_counts(self) -> Ints:
        """(categories,)."""
        return np.diff(self.first_items)

    @cached_property
    def item_count(self) -> int:
        return int(self.first_items[-1])

    @cached_property
    def item_columns(self) -> Ints:
        """(items,): the position of each item's category in `categories`."""
        return np.repeat(np.arange(len(self.categories)), self.level_counts)

    @cached_property
    def item_weights(self) -> Floats:
        """(items,): the weight of each item's category."""
        return self.category_weights[self.item_columns]

    @cached_property
    def in_basket(self) -> Mask:
        """(items,): whether each item's category is a basket."""
        return self.item_columns >= len(self.coded)

    def item(self, item: int) -> tuple[str, str]:
        """The name of an item's column, and its level."""
        column = self.item_columns[item]
        category = self.categories[column]
        return category.name, category.levels[item - self.first_items[column]]

    def by_column(self, per_item: Floats) -> Floats:
        """Sum (..., items) over each category's items, to give (..., categories)."""
        if not self.categories:
            return per_item
        # `reduceat` would be wrong for an empty group, but every category has at least one item.
        return np.add.reduceat(per_item, self.first_items[:-1], axis=-1)

    # Derived encoders. `Features` has a method for each, which converts the rows as well.

    @cached_property
    def binned(self) -> Encoder:
        """With every number as a category. These come before the other categories."""
        return Encoder(categories=[*(number.binned() for number in self.numbers), *self.categories])

    def binning(self, names: Collection[str]) -> Encoder:
        """Like `binned`, for only the named numbers."""
        numbers = [number for number in self.numbers if number.name not in names]
        still_numbers = {number.name for number in numbers}
        categories = [category for category in self.binned.categories if category.name not in still_numbers]
        return Encoder(numbers=numbers, categories=categories)

    @cached_property
    def with_gap_levels(self) -> Encoder:
        """With one more level, for gaps, at the end of each coded category."""
        coded = [
            Category(name=category.name, weight=category.weight, levels=[*category.levels, GAP_LEVEL])
            for category in self.coded
        ]
        baskets = self.categories[len(coded) :]
        return Encoder(numbers=self.numbers, categories=[*coded, *baskets])

    def select(self, names: Collection[str]) -> Encoder:
        """Only the named features, in their present order."""
        wanted = set(names)
        numbers = [number for number in self.numbers if number.name in wanted]
        categories = [category for category in self.categories if category.name in wanted]
        return Encoder(numbers=numbers, categories=categories)


def with_common_scales(numbers: list[Number], is_scaled: bool = True) -> list[Number]:
    """The axes of each direction are scaled alike, which keeps its shape, and so that together they count as one."""
    common = []
    for direction, group in groupby(numbers, lambda number: number.direction):
        axes = list(group)
        varying = [axis for axis in axes if axis.high > axis.low]
        if direction and varying:
            update = {
                "deviation": math.hypot(*(axis.deviation for axis in varying)),
                "scale": math.hypot(*(axis.scale for axis in varying)) if is_scaled else axes[0].scale,
                "spread": math.hypot(*(axis.spread for axis in varying)) / math.sqrt(len(axes)),
            }
            axes = [axis.model_copy(update=update) for axis in axes]
        common += axes
    return common
