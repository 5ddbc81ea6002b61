"""Encoders, and the writer and reader that let a file's records share them."""

from collections.abc import Callable, Hashable
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from rowkin.features.directions import Direction
from rowkin.features.encoder import Category, Encoder, Number
from rowkin.models.format.arrays import (
    ArrayName,
    ArrayReader,
    ArrayWriter,
    FormatRecord,
    NotNegative,
    Positive,
    require,
)

EncoderPlace = int
"""In the file's list of encoders."""


class DirectionRecord(FormatRecord):
    kind: Literal["vector", "cyclic", "location"]
    columns: list[str]
    axes: int = Field(ge=2)
    period: Positive
    start: float
    is_time: bool
    is_bounded: bool

    def load(self) -> Direction:
        shapes = {"vector": (1, self.axes), "cyclic": (1, 2), "location": (2, 3)}
        require((len(self.columns), self.axes) == shapes[self.kind], f"a {self.kind} has the wrong columns or axes")
        return Direction(**self.model_dump())


class NumberRecord(FormatRecord):
    name: str
    weight: Positive
    levels: list[str]
    is_time: bool
    mean: float
    deviation: NotNegative
    minimum: float
    maximum: float
    centre: float
    scale: Positive
    spread: Positive
    bin_edges: list[float]

    @classmethod
    def of(cls, number: Number) -> Self:
        return cls(
            name=number.name,
            weight=number.weight,
            levels=number.levels,
            is_time=number.is_time,
            mean=number.mean,
            deviation=number.deviation,
            minimum=number.low,
            maximum=number.high,
            centre=number.centre,
            scale=number.scale,
            spread=number.spread,
            bin_edges=number.edges,
        )

    def load(self, direction: Direction | None = None) -> Number:
        if self.levels:
            require(len(self.levels) == len(self.bin_edges) + 1, "an ordinal does not have one bin for each level")
        return Number(
            name=self.name,
            weight=self.weight,
            levels=self.levels,
            is_time=self.is_time,
            mean=self.mean,
            deviation=self.deviation,
            low=self.minimum,
            high=self.maximum,
            centre=self.centre,
            scale=self.scale,
            spread=self.spread,
            edges=self.bin_edges,
            direction=direction,
        )


class CategoryRecord(FormatRecord):
    name: str
    weight: Positive
    levels: list[str] = Field(min_length=1)

    @classmethod
    def of(cls, category: Category) -> Self:
        return cls(name=category.name, weight=category.weight, levels=category.levels)

    def load(self, is_basket: bool) -> Category:
        return Category(name=self.name, weight=self.weight, levels=self.levels, basket=is_basket)


class EncoderRecord(FormatRecord):
    numbers: list[NumberRecord]
    directions: list[DirectionRecord]
    """Their axes are the last of the numbers, in this order."""
    categories: list[CategoryRecord]
    baskets: list[CategoryRecord]
    drops_gaps: bool
    weight_column: str | None
    weight_factor: Positive
    table_order: list[str]

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        return cls(
            numbers=[NumberRecord.of(number) for number in encoder.numbers],
            directions=[DirectionRecord(**direction.model_dump()) for direction in encoder.directions],
            categories=[CategoryRecord.of(category) for category in encoder.coded],
            baskets=[CategoryRecord.of(category) for category in encoder.categories if category.basket],
            drops_gaps=encoder.drop_gaps,
            weight_column=encoder.row_weights,
            weight_factor=encoder.row_weight_factor,
            table_order=encoder.table_order,
        )

    def load(self) -> Encoder:
        categories = [category.load(is_basket=False) for category in self.categories]
        baskets = [basket.load(is_basket=True) for basket in self.baskets]
        encoder = Encoder(
            numbers=self._load_numbers(),
            categories=categories + baskets,
            drop_gaps=self.drops_gaps,
            row_weights=self.weight_column,
            row_weight_factor=self.weight_factor,
            table_order=self.table_order,
        )
        require(encoder.names, "an encoder has no feature")
        require(len(set(encoder.names)) == len(encoder.names), "an encoder has two features of one name")
        columns = encoder.replacing(table_order=[]).columns
        require(sorted(encoder.columns) == sorted(columns), "an encoder's table order is not of its features")
        return encoder

    def _load_numbers(self) -> list[Number]:
        plain_count = len(self.numbers) - sum(record.axes for record in self.directions)
        require(plain_count >= 0, "an encoder has too few numbers for its directions")
        require(not any(axis.levels for axis in self.numbers[plain_count:]), "a direction's axis has levels")
        owners: list[Direction | None] = [None] * plain_count
        for record in self.directions:
            owners += [record.load()] * record.axes
        return [number.load(owner) for number, owner in zip(self.numbers, owners, strict=True)]


class Writer(ArrayWriter):
    """Gathers the arrays and the encoders that a file's records refer to."""

    def __init__(self) -> None:
        super().__init__()
        self.encoders: list[Encoder] = []
        self._records: dict[int, Any] = {}

    def once[Made](self, part: object, describe: Callable[[], Made]) -> Made:
        """For what a job's predictors share, so that the arrays that are cut from it are stored once too."""
        if id(part) not in self._records:
            self._records[id(part)] = describe()
        return self._records[id(part)]

    def encoder(self, encoder: Encoder) -> EncoderPlace:
        for place, known in enumerate(self.encoders):
            if known is encoder:
                return place
        self.encoders.append(encoder)
        return len(self.encoders) - 1


class Reader(ArrayReader):
    """Gives a file's records the arrays and the encoders that they refer to."""

    def __init__(self, arrays: dict[ArrayName, np.ndarray], encoders: list[EncoderRecord]) -> None:
        super().__init__(arrays)
        self._encoders = encoders
        self._loaded: dict[Hashable, Any] = {}

    def encoder(self, place: EncoderPlace) -> Encoder:
        require(0 <= place < len(self._encoders), f"it has no encoder {place}")
        return self.once(place, self._encoders[place].load)

    def once[Made](self, key: Hashable, load: Callable[[], Made]) -> Made:
        """For what a job's predictors share, so that they also share what is derived from it."""
        if key not in self._loaded:
            self._loaded.setdefault(key, load())
        return self._loaded[key]
