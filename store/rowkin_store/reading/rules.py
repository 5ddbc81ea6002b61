"""How one column's cells become stored values. The rule is kept, so that new rows are read the same way."""

from functools import lru_cache
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from rowkin.arrow import coded, is_list, is_time
from rowkin_store.reading.readings import GAPS_AMONG_NUMBERS, NUMBER_READINGS, Reading, plain_numbers, read

CATEGORY = pa.dictionary(pa.int32(), pa.string())


class Rule(BaseModel):
    reading: Reading | Literal["text", "typed"]
    """`typed` cells come with a type from their file."""
    gaps: list[str] = []
    spellings: dict[str, str] = {}

    def apply(self, cells: pa.Array) -> pa.Array:
        if self.reading == "typed":
            return self.without_sentinels(stored_type(cells))
        if self.reading == "text":
            return self._categories(coded(cells))
        text = without_gaps(cells.cast(pa.string()), GAPS_AMONG_NUMBERS.union(self.gaps))
        plain = plain_numbers(text, self.reading) if self.reading in NUMBER_READINGS else None
        return self.without_sentinels(read(text, self.reading) if plain is None else plain)

    def without_sentinels(self, values: pa.Array) -> pa.Array:
        """A gap that is given as a number, such as -999, is one however a cell spells or stores it."""
        if not self.gaps or not pa.types.is_floating(values.type):
            return values
        return pc.if_else(pc.is_in(values, value_set=self._sentinels), None, values)

    @property
    def _sentinels(self) -> pa.Array:
        return read(pa.array(self.gaps), "comma" if self.reading == "comma" else "point").drop_null()

    def _categories(self, cells: pa.DictionaryArray) -> pa.Array:
        values = without_gaps(cells.dictionary.cast(pa.string()), frozenset(["", *self.gaps]))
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
        return cells.cast(pa.list_(pa.string()))
    if is_time(cells.type):
        return cells.cast(pa.timestamp("us"), safe=False)
    numbers = cells.cast(pa.float64(), safe=False)
    gaps = pc.is_nan(numbers)
    return pc.if_else(gaps, None, numbers) if gaps.true_count else numbers


@lru_cache(64)
def _lookup(values: frozenset[str]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(list(values), pa.string()))
