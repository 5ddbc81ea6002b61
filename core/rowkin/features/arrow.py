"""Questions about Arrow's cells that the core and the file readers both ask."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_time(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def coded(cells: pa.Array) -> pa.DictionaryArray:
    return cells if pa.types.is_dictionary(cells.type) else pc.dictionary_encode(cells)


def counts_of(cells: pa.DictionaryArray) -> np.ndarray:
    """How many cells hold each of the dictionary's values."""
    return np.bincount(cells.indices.drop_null().to_numpy(), minlength=len(cells.dictionary))


def plain_text(cells: pa.Array) -> pa.Array:
    """Arrow has several layouts of text, and only the plain one works with every function."""
    if pa.types.is_dictionary(cells.type):
        indices, values = cells.indices.cast(pa.int32()), cells.dictionary.cast(pa.string())
        return pa.DictionaryArray.from_arrays(indices, values, ordered=cells.type.ordered)
    return cells.cast(pa.string()) if pa.types.is_string_view(cells.type) else cells


def spelled(values: pa.Array) -> pa.Array:
    """As text, with whole numbers in full: Arrow would write 10000000000.0 as 1e+10."""
    text = values if values.type == pa.string() else values.cast(pa.string())
    if not pa.types.is_floating(values.type):
        return text
    is_whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**53))
    return pc.if_else(is_whole, values.cast(pa.int64(), safe=False).cast(pa.string()), text)
