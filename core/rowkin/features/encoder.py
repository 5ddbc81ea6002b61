"""The stored encoder: all that is needed to read any row as the fit read its table."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_property


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, ignored_types=(cached_property,))


class Feature(_Frozen):
    name: str
    weight: float = 1.0
    levels: list[str] = []

    @cached_property
    def level_array(self) -> pa.Array:
        return pa.array(self.levels, pa.string())


class Category(Feature):
    basket: bool = False


class Number(Feature):
    """A numeric column. One with `levels` is ordinal, and its values are ranks."""

    mean: float = 0.0
    deviation: float = 1.0
    low: float = 0.0
    high: float = 0.0
    centre: float = 0.0
    scale: float = 1.0
    spread: float = 1.0
    """Like the deviation, but not inflated by outliers."""
    edges: list[float] = []
    """Between bins. A value on an edge belongs to the bin above."""
    is_time: bool = False

    def binned(self) -> Category:
        bounds = [self.low, *self.edges, self.high]
        names = self.levels or [f"{low:.6g} to {high:.6g}" for low, high in pairwise(bounds)]
        return Category(name=self.name, weight=self.weight, levels=names)


class Encoder(_Frozen):
    """An item is one level of one category. Items are numbered through `categories`, where baskets come last."""

    numbers: list[Number] = []
    categories: list[Category] = []
    drop_gaps: bool = False
    row_weights: str | None = None
    row_weight_factor: float = 1.0

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in (*self.numbers, *self.categories)]

    @property
    def kinds(self) -> dict[str, str]:
        numbers = {one.name: "ordinal" if one.levels else "numeric" for one in self.numbers}
        return numbers | {one.name: "basket" if one.basket else "categorical" for one in self.categories}

    @cached_property
    def ordinals(self) -> list[str]:
        return [number.name for number in self.numbers if number.levels]

    @cached_property
    def coded(self) -> list[Category]:
        """The categories that have one value in each row."""
        return [category for category in self.categories if not category.basket]

    @cached_property
    def has_baskets(self) -> bool:
        return len(self.coded) < len(self.categories)

    @cached_property
    def first_items(self) -> Ints:
        """Where each category's items start, and after them the number of items."""
        return np.cumsum([0, *(len(category.levels) for category in self.categories)])

    @cached_property
    def item_count(self) -> int:
        return int(self.first_items[-1])

    @cached_property
    def item_columns(self) -> Ints:
        return np.repeat(np.arange(len(self.categories)), np.diff(self.first_items))

    @cached_property
    def item_weights(self) -> Floats:
        return self.category_weights[self.item_columns]

    @cached_property
    def in_basket(self) -> Mask:
        return self.item_columns >= len(self.coded)

    @cached_property
    def category_weights(self) -> Floats:
        return np.array([category.weight for category in self.categories], float)

    @cached_property
    def number_weights(self) -> Floats:
        return self.of_numbers("weight")

    @property
    def scaled_deviations(self) -> Floats:
        """In the Euclidean view."""
        return self.of_numbers("deviation") / self.of_numbers("scale") * np.sqrt(self.number_weights)

    @cached_property
    def binned(self) -> "Encoder":
        return Encoder(categories=[*(number.binned() for number in self.numbers), *self.categories])

    @cached_property
    def with_gap_levels(self) -> "Encoder":
        coded = [Category(name=one.name, weight=one.weight, levels=[*one.levels, "(gap)"]) for one in self.coded]
        return Encoder(numbers=self.numbers, categories=[*coded, *self.categories[len(coded) :]])

    def select(self, names: Collection[str]) -> "Encoder":
        """Only the named features, in their present order."""
        wanted = set(names)
        numbers = [number for number in self.numbers if number.name in wanted]
        categories = [category for category in self.categories if category.name in wanted]
        return Encoder(numbers=numbers, categories=categories)

    def binning(self, names: Collection[str]) -> "Encoder":
        """With the named numbers as categories, which come before the others."""
        numbers = [number for number in self.numbers if number.name not in names]
        kept = {number.name for number in numbers}
        categories = [category for category in self.binned.categories if category.name not in kept]
        return Encoder(numbers=numbers, categories=categories)

    def of_numbers(self, field: str) -> Floats:
        return np.array([getattr(number, field) for number in self.numbers], float)

    def item(self, item: int) -> tuple[str, str]:
        """An item's column and value."""
        column = self.item_columns[item]
        return self.categories[column].name, self.categories[column].levels[item - self.first_items[column]]

    def by_column(self, per_item: Floats) -> Floats:
        """Sum the last axis over each category's items. Every category has at least one."""
        if not self.categories:
            return per_item
        return np.add.reduceat(per_item, self.first_items[:-1], axis=-1)
