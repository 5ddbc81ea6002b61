"""How one column's cells become stored values. The rule is kept, so that new rows are read the same way."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from rowkin.features.arrow import coded, is_list, is_time, spelled
from rowkin.features.columns import Kind
from rowkin_store.reading.columns.gaps import GAPS_AMONG_NUMBERS, without_gaps
from rowkin_store.reading.columns.meaning import Meaning
from rowkin_store.reading.columns.notations import (
    NUMBER_NOTATIONS,
    TIME,
    TIME_NOTATIONS,
    Notation,
    parse,
    parse_plain_numbers,
)
from rowkin_store.reading.columns.vectors import as_vectors

CATEGORY = pa.dictionary(pa.int32(), pa.string())
"""The Arrow type in which text is stored."""


class Stated(BaseModel):
    """What the uploader and the file said of a column. It still holds when the dataset is joined to others."""

    keep: list[str] = []
    is_text: bool = False
    kind: Kind | None = None
    levels: list[str] | None = None


class ColumnRule(BaseModel):
    """How to convert one column. The database holds this as JSON, so the fields' names and values must stay."""

    reading: Notation | Literal["text", "typed", "vector"]
    """The notation of numbers or times; `text`; `vector`; or `typed`, for cells that have a type in their file."""
    gaps: list[str] = []
    """For text, every spelling of a gap. For numbers and times, those that the uploader added to the usual ones."""
    spellings: dict[str, str] = {}
    """For text, the usual spelling that replaces each rarer one."""
    meaning: Meaning | None = Field(default=None, exclude_if=lambda meaning: meaning is None)
    stated: Stated = Field(default_factory=Stated, exclude_if=lambda stated: stated == Stated())

    def interpret(self, values: pa.Array) -> pa.Array:
        """The values that `apply` gave, as they are meant."""
        return self.meaning.apply(values) if self.meaning else values

    def adopt(self, values: pa.Array) -> pa.Array:
        """Values that another dataset stores, as this rule would have read and interpreted them."""
        if self.reading == "text" and pa.types.is_dictionary(values.type):
            return self.interpret(self._as_categories(values))
        values, _ = self.without_sentinels(values, values.type)
        return self.interpret(values)

    def apply(self, cells: pa.Array) -> pa.Array:
        """One value for each cell: a float, a timestamp, a `CATEGORY`, or a list of text or of floats.

        A gap becomes null, and so does a cell that does not fit the notation.
        """
        values, _ = self.without_sentinels(self.convert(cells), cells.type)
        return values

    def convert(self, cells: pa.Array) -> pa.Array:
        """The first half of `apply`, after which sentinels may remain."""
        if self.reading == "typed":
            return _as_stored_type(cells)
        if self.reading == "vector":
            return as_vectors(cells) or pa.nulls(len(cells), pa.list_(pa.float64()))
        if self.reading == "text":
            return self._as_categories(coded(cells))
        text = without_gaps(cells.cast(pa.string()), GAPS_AMONG_NUMBERS.union(self.gaps))
        if self.reading in NUMBER_NOTATIONS:
            numbers = parse_plain_numbers(text, self.reading)
            if numbers is not None:
                return numbers
        return parse(text, self.reading)

    def without_sentinels(self, values: pa.Array, raw_type: pa.DataType) -> tuple[pa.Array, set[str]]:
        """The values with null for each sentinel, and those of the `gaps` that were found so.

        A sentinel is a gap that is also a number or a time, such as -999 or 9999-12-31. It is matched by value, however
        a cell spells or stores it. `raw_type` is the type that the cells had before they were converted.
        """
        if not self.gaps or not (pa.types.is_floating(values.type) or is_time(values.type)):
            return values, set()
        found = set()
        for gap, sentinel in zip(self.gaps, self._sentinels(values.type, raw_type), strict=True):
            matches = pc.equal(values, sentinel)
            if matches.true_count:
                values = pc.if_else(matches, None, values)
                found.add(gap)
        return values, found

    def _sentinels(self, value_type: pa.DataType, raw_type: pa.DataType) -> pa.Array:
        """Each gap's value in the column's own notation, or else in the other, or else null."""
        notations = TIME_NOTATIONS if is_time(value_type) else NUMBER_NOTATIONS
        own_first = sorted(notations, key=lambda notation: notation != self.reading)
        gaps = pa.array(self.gaps)
        sentinels = pc.coalesce(*(parse(gaps, notation) for notation in own_first))
        if pa.types.is_floating(raw_type):  # Round as the file did: -99.9 is another number in 32 bits.
            return sentinels.cast(raw_type, safe=False).cast(value_type)
        return sentinels

    def _as_categories(self, cells: pa.DictionaryArray) -> pa.Array:
        levels = without_gaps(spelled(cells.dictionary), frozenset(["", *self.gaps]))
        if self.spellings:
            places = pc.index_in(levels, value_set=pa.array(self.spellings.keys()))
            replacements = pa.array(self.spellings.values()).take(places)
            levels = pc.coalesce(replacements, levels)
        merged = pc.dictionary_encode(levels)
        has_same_codes = len(merged.dictionary) == len(levels)
        codes = cells.indices if has_same_codes else merged.indices.take(cells.indices)
        return pa.DictionaryArray.from_arrays(codes, merged.dictionary, safe=False)


def _as_stored_type(cells: pa.Array) -> pa.Array:
    """Typed cells as floats, timestamps or lists of text."""
    if is_list(cells.type):
        return _without_null_items(cells.cast(pa.list_(pa.string())))
    if is_time(cells.type):
        return cells.cast(TIME, safe=False)
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())  # A direct cast to floats misses the last bit.
    numbers = cells.cast(pa.float64(), safe=False)
    is_nan = pc.is_nan(numbers)
    return pc.if_else(is_nan, None, numbers) if is_nan.true_count else numbers


def _without_null_items(baskets: pa.ListArray) -> pa.ListArray:
    items = baskets.values
    if not items.null_count:
        return baskets
    valid_items_before = np.append(0, np.cumsum(items.is_valid()))
    offsets = valid_items_before[baskets.offsets].astype(np.int32)
    return pa.ListArray.from_arrays(offsets, items.drop_null(), mask=baskets.is_null())
