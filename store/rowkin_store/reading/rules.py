"""How one column's cells become stored values. The rule is kept, so that new rows are read the same way."""

from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from rowkin.arrow import coded, is_list, is_time, spelled
from rowkin_store.reading.readings import (
    GAPS_AMONG_NUMBERS,
    NUMBER_READINGS,
    TIME_READINGS,
    Reading,
    plain_numbers,
    read,
)

CATEGORY = pa.dictionary(pa.int32(), pa.string())


class Rule(BaseModel):
    reading: Reading | Literal["text", "typed"]
    """`typed` cells come with a type from their file."""
    gaps: list[str] = []
    spellings: dict[str, str] = {}

    def apply(self, cells: pa.Array) -> pa.Array:
        return self.without_sentinels(self.read(cells), cells.type)[0]

    def read(self, cells: pa.Array) -> pa.Array:
        if self.reading == "typed":
            return stored_type(cells)
        if self.reading == "text":
            return self._categories(coded(cells))
        text = without_gaps(cells.cast(pa.string()), GAPS_AMONG_NUMBERS.union(self.gaps))
        plain = plain_numbers(text, self.reading) if self.reading in NUMBER_READINGS else None
        return read(text, self.reading) if plain is None else plain

    def without_sentinels(self, values: pa.Array, source: pa.DataType) -> tuple[pa.Array, set[str]]:
        """A gap such as -999 or 9999-12-31 is one however a cell spells or stores it. Also returns the gaps found."""
        if not self.gaps or not (pa.types.is_floating(values.type) or is_time(values.type)):
            return values, set()
        given, readings = pa.array(self.gaps), TIME_READINGS if is_time(values.type) else NUMBER_READINGS
        own_first = sorted(readings, key=lambda reading: reading != self.reading)
        sentinels = pc.coalesce(*(read(given, reading) for reading in own_first))
        if pa.types.is_floating(source):
            sentinels = sentinels.cast(source, safe=False).cast(values.type)
        found = set[str]()
        for gap, sentinel in zip(self.gaps, sentinels, strict=True):
            if (matches := pc.equal(values, sentinel)).true_count:
                values, found = pc.if_else(matches, None, values), found | {gap}
        return values, found

    def _categories(self, cells: pa.DictionaryArray) -> pa.Array:
        values = without_gaps(spelled(cells.dictionary), frozenset(["", *self.gaps]))
        if self.spellings:
            found = pc.index_in(values, value_set=pa.array(self.spellings.keys()))
            values = pc.coalesce(pa.array(self.spellings.values()).take(found), values)
        merged = pc.dictionary_encode(values)
        codes = cells.indices if len(merged.dictionary) == len(values) else merged.indices.take(cells.indices)
        return pa.DictionaryArray.from_arrays(codes, merged.dictionary, safe=False)


def without_gaps(text: pa.Array, gaps: frozenset[str]) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(text)
    is_gap = pc.is_in(trimmed, options=_lookup(gaps))
    return pc.if_else(is_gap, pa.scalar(None, pa.string()), trimmed) if is_gap.true_count else trimmed


def stored_type(cells: pa.Array) -> pa.Array:
    """Typed cells as floats, timestamps or lists of text."""
    if is_list(cells.type):
        return _without_null_items(cells.cast(pa.list_(pa.string())))
    if is_time(cells.type):
        return cells.cast(pa.timestamp("us"), safe=False)
    exact = cells.cast(pa.string()) if pa.types.is_decimal(cells.type) else cells  # A direct cast misses the last bit.
    numbers = exact.cast(pa.float64(), safe=False)
    gaps = pc.is_nan(numbers)
    return pc.if_else(gaps, None, numbers) if gaps.true_count else numbers


def _without_null_items(baskets: pa.ListArray) -> pa.ListArray:
    if not baskets.values.null_count:
        return baskets
    starts = np.append(0, np.cumsum(baskets.values.is_valid()))[baskets.offsets].astype(np.int32)
    return pa.ListArray.from_arrays(starts, baskets.values.drop_null(), mask=baskets.is_null())


@lru_cache(64)
def _lookup(values: frozenset[str]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(list(values), pa.string()))
