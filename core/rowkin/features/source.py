"""A table that can be read again and again, in batches."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput, unknown
from rowkin.features.arrow import is_float_list, is_list, is_number, is_time, plain_text, vector_signatures
from rowkin.features.columns import Column
from rowkin.features.durations import in_arrows_units, in_seconds
from rowkin.features.recognition import go_round_the_clock, has_clock_name, is_prose, with_cycles_and_places
from rowkin.kernels.caches import cached_property

BATCH_CELLS = 640_000
LEAST_BATCH_ROWS = 4096

# A column with more than `MANY_DISTINCT` values in its first `HEAD_ROWS` rows is not counted to its end.
HEAD_ROWS = 8192
MANY_DISTINCT = 1024
FEWEST_TEXTS = 30
"""So few values are categories, even if none repeats."""


@dataclass(frozen=True)
class Source:
    """What a job reads: a table in memory, from `Source.of`, or a stored dataset."""

    columns: Sequence[Column]
    rows: int
    batches: Callable[..., Iterable[pa.RecordBatch]]
    """`batches(names)` yields those columns, with the rows in the same order on each call.

    `batches(names, rows)` yields only that slice of the rows.
    """

    @classmethod
    def of(cls, data: Any) -> Self:
        """Wrap a 2-D array, a dict of columns, or a pandas, Polars or Arrow table. Kinds follow the types."""
        table = as_table(data)
        if len(set(table.column_names)) < table.num_columns:
            raise InvalidInput("Two columns have the same name. Rename one.")
        table = pa.table([_readable(in_seconds(cells)) for cells in table.columns], table.column_names)

        columns = with_cycles_and_places([_profile(name, table[name]) for name in table.column_names])

        def batches(names: list[str], rows: slice = slice(None)) -> Iterable[pa.RecordBatch]:
            return table.select(names)[rows].to_batches(batch_rows(width_of(columns, names)))

        return cls(columns, table.num_rows, batches)

    @cached_property
    def cells(self) -> int:
        """Each number of a vector counts."""
        return self.rows * sum(column.width for column in self.columns)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str) -> Column:
        """Raises `InvalidInput` if there is none of that name."""
        if name not in self._by_name:
            raise unknown("column", name, self._by_name)
        return self._by_name[name]


def width_of(columns: Sequence[Column], names: Collection[str]) -> int:
    """The cells in one row of the named columns."""
    wanted = set(names)
    return sum(column.width for column in columns if column.name in wanted)


def batch_rows(width: int) -> int:
    """Enough rows to hide the cost of a call for each column, and few enough to stay in the processor's cache."""
    return max(LEAST_BATCH_ROWS, BATCH_CELLS // max(1, width))


def as_table(data: Any) -> pa.Table:
    """Whatever `Source.of` takes, as Arrow, with NaN as a gap. An array's columns are named x0, x1, …"""
    if isinstance(data, np.ndarray):
        columns = data.reshape(len(data), math.prod(data.shape[1:])).T
        return as_table({f"x{j}": column for j, column in enumerate(columns)})
    table = _as_arrow(data)
    return pa.table([_with_nan_as_gap(cells) for cells in table.columns], table.column_names)


def _as_arrow(data: Any) -> pa.Table:
    if isinstance(data, dict):
        return pa.table({name: pa.array(in_arrows_units(cells), from_pandas=True) for name, cells in data.items()})
    is_pandas = hasattr(data, "iloc")
    if is_pandas:
        return pa.Table.from_pandas(data, preserve_index=False)
    table = pa.table(data)
    return pa.table([_with_plain_text(cells) for cells in table.columns], table.column_names)


def _readable(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells of an unusual type, such as UUIDs, records or pandas' intervals, become the text that Python gives them."""
    kind = cells.type
    inner = kind.value_type if is_list(kind) or pa.types.is_dictionary(kind) else kind
    if not pa.types.is_nested(inner) and not pa.types.is_binary(inner) and not isinstance(inner, pa.BaseExtensionType):
        return cells
    return pa.chunked_array([[None if cell is None else str(cell) for cell in cells.to_pylist()]], pa.string())


def _with_nan_as_gap(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_floating(cells.type):
        return cells
    is_nan = pc.is_nan(cells)
    return pc.if_else(is_nan, None, cells) if pc.any(is_nan).as_py() else cells


def _with_plain_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not cells.chunks:
        return cells
    return pa.chunked_array(map(plain_text, cells.chunks))


def _profile(name: str, cells: pa.ChunkedArray) -> Column:
    """Only what a job's checks need. An uploaded dataset gets a fuller profile."""
    if is_float_list(cells.type):
        vectors = _profile_of_vectors(name, cells)
        if vectors:
            return vectors
    distinct = _count_distinct(pc.list_flatten(cells) if is_list(cells.type) else cells)
    column = partial(Column, name=name, missing=cells.null_count, distinct=distinct)
    is_constant = distinct < 2
    if is_list(cells.type):
        return column(kind="text" if _has_fractions(cells) else "basket", holds="items")
    if is_number(cells.type):
        low, high = _extremes(cells) if distinct else (None, None)
        return column(kind="constant" if is_constant else "numeric", holds="numbers", minimum=low, maximum=high)
    if is_time(cells.type):
        return column(kind="datetime", holds="times")
    if is_constant:
        return column(kind="constant", holds="text")
    if has_clock_name(name) and go_round_the_clock(pc.unique(cells.drop_null().cast(pa.string()))):
        return column(kind="cyclic", holds="text")
    if pa.types.is_dictionary(cells.type) and cells.type.ordered:
        levels = cells.unify_dictionaries().chunk(0).dictionary
        return column(kind="ordinal", holds="text", levels=levels.cast(pa.string()).to_pylist())
    return column(kind="text" if _is_free_text(cells, distinct) else "categorical", holds="text")


def _profile_of_vectors(name: str, cells: pa.ChunkedArray) -> Column | None:
    """None unless the lists that are not empty have one length, of at least 2."""
    lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
    dimensions = int(lengths.max(initial=0))
    missing = int(np.count_nonzero(lengths == 0))
    if dimensions < 2 or missing + np.count_nonzero(lengths == dimensions) < len(cells):
        return None
    first = cells.take(np.flatnonzero(lengths)[:MANY_DISTINCT]).combine_chunks()
    distinct = len(np.unique(vector_signatures(first)))
    return Column(name=name, kind="vector", holds="vectors", missing=missing, distinct=distinct, dimensions=dimensions)


def _has_fractions(lists: pa.ChunkedArray) -> bool:
    """Such lists are meant as vectors, though their lengths differ. As items, their numbers would never repeat."""
    if not is_float_list(lists.type):
        return False
    numbers = pc.list_flatten(lists[:HEAD_ROWS]).cast(pa.float64())
    return bool(pc.any(pc.not_equal(numbers, pc.floor(numbers))).as_py()) and 2 * len(pc.unique(numbers)) > len(numbers)


def _is_free_text(cells: pa.ChunkedArray, distinct: int) -> bool:
    head = cells[:HEAD_ROWS]
    if distinct <= max(FEWEST_TEXTS, (len(head) - head.null_count) / 2):
        return False
    return is_prose(pc.unique(head.drop_null()[:MANY_DISTINCT].cast(pa.string())).to_pylist())


def _extremes(cells: pa.ChunkedArray) -> tuple[float, float]:
    """The lowest and highest number. Gaps become NaN, which `fmin` and `fmax` pass over."""
    numbers = cells.cast(pa.float64(), safe=False)
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in numbers.chunks if len(chunk)]
    low = np.fmin.reduce([np.fmin.reduce(chunk) for chunk in chunks])
    high = np.fmax.reduce([np.fmax.reduce(chunk) for chunk in chunks])
    return low, high


def _count_distinct(cells: pa.ChunkedArray) -> int:
    """Exact up to `MANY_DISTINCT`, and past that a lower bound."""
    if pa.types.is_null(cells.type):
        return 0
    values = pc.unique(cells[:HEAD_ROWS])
    if len(values) <= MANY_DISTINCT and len(cells) > HEAD_ROWS:
        values = pc.unique(cells)
    return len(values) - values.null_count
