"""Questions about Arrow's cells that the core and the file readers both ask."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

EXACT_INTEGER_LIMIT = 2.0**53
"""Below this, a float holds every whole number exactly."""


def is_list(kind: pa.DataType) -> bool:
    """Whether such cells can be baskets or vectors."""
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def is_float_list(kind: pa.DataType) -> bool:
    """Whether such cells are vectors, if their lengths are equal."""
    return is_list(kind) and pa.types.is_floating(kind.value_type)


def is_number(kind: pa.DataType) -> bool:
    """Booleans are not: they are categories."""
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_time(kind: pa.DataType) -> bool:
    """A date or a timestamp, but not a duration or a time of day."""
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def coded(cells: pa.Array) -> pa.DictionaryArray:
    """The cells as positions in a dictionary of values. Cells that are already stored so are returned as they are."""
    return cells if pa.types.is_dictionary(cells.type) else pc.dictionary_encode(cells)


def counts_of(cells: pa.DictionaryArray) -> np.ndarray:
    """(values,): how many cells hold each of the dictionary's values."""
    return np.bincount(cells.indices.drop_null().to_numpy(), minlength=len(cells.dictionary))


def vector_signatures(vectors: pa.Array) -> np.ndarray:
    """(vectors,): a weighted sum of each, in which two that differ hardly ever agree. None may be empty."""
    lengths = pc.list_value_length(vectors).to_numpy()
    values = pc.list_flatten(vectors).to_numpy(zero_copy_only=False)
    # Rising factors tell apart vectors that have the same numbers in another order.
    factors = np.resize(np.sqrt(np.arange(2, lengths[0] + 2)), len(values))
    return np.add.reduceat(values * factors, np.cumsum(lengths) - lengths)


def plain_text(cells: pa.Array) -> pa.Array:
    """Text in the plain one of Arrow's layouts, which alone works with every function. Other cells are left alone."""
    if pa.types.is_dictionary(cells.type):
        indices = cells.indices.cast(pa.int32())
        values = cells.dictionary.cast(pa.string())
        return pa.DictionaryArray.from_arrays(indices, values, ordered=cells.type.ordered)
    if pa.types.is_string_view(cells.type):
        return cells.cast(pa.string())
    return cells


def spelled(values: pa.Array) -> pa.Array:
    """The values as text, with whole numbers in full: Arrow would write 10000000000.0 as 1e+10."""
    text = values if values.type == pa.string() else values.cast(pa.string())
    if not pa.types.is_floating(values.type):
        return text
    is_whole = pc.equal(values, pc.floor(values))
    is_exact = pc.less(pc.abs(values), EXACT_INTEGER_LIMIT)
    in_full = values.cast(pa.int64(), safe=False).cast(pa.string())
    return pc.if_else(pc.and_(is_whole, is_exact), in_full, text)
