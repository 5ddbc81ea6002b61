"""A table that can be read again and again, in batches."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput, unknown
from rowkin.features.arrow import is_list, is_number, is_time, plain_text
from rowkin.features.columns import Column
from rowkin.kernels.caches import cached_property

BATCH_CELLS = 640_000


@dataclass(frozen=True)
class Source:
    """`batches(names)` yields those columns in the same order on each call; `batches(names, rows)` a slice of them."""

    columns: Sequence[Column]
    rows: int
    batches: Callable[..., Iterable[pa.RecordBatch]]

    @classmethod
    def of(cls, data: Any) -> Self:
        """Wrap a 2-D array, a dict of columns, or a pandas, Polars or Arrow table. Kinds follow the types."""
        table = as_table(data)
        if len(set(table.column_names)) < table.num_columns:
            raise InvalidInput("Two columns have the same name. Rename one.")

        def batches(names: list[str], rows: slice = slice(None)) -> Iterable[pa.RecordBatch]:
            return table.select(names)[rows].to_batches(batch_rows(len(names)))

        return cls([_profile(name, table[name]) for name in table.column_names], table.num_rows, batches)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str) -> Column:
        if name not in self._by_name:
            raise unknown("column", name, self._by_name)
        return self._by_name[name]


def batch_rows(columns: int) -> int:
    """Enough rows to hide the cost of a call for each column, and few enough to stay in the processor's cache."""
    return max(4096, BATCH_CELLS // max(1, columns))


def as_table(data: Any) -> pa.Table:
    """The data as Arrow, with NaN as a gap. An array's columns are named x0, x1, …"""
    if isinstance(data, np.ndarray):
        data = {f"x{j}": column for j, column in enumerate(data.reshape(len(data), -1).T)}
    if isinstance(data, dict):
        return pa.table({name: pa.array(cells, from_pandas=True) for name, cells in data.items()})
    if hasattr(data, "iloc"):  # A pandas index is not a column.
        return pa.Table.from_pandas(data, preserve_index=False)
    table = pa.table(data)
    return pa.table(
        [pa.chunked_array(map(plain_text, cells.chunks)) if cells.chunks else cells for cells in table.columns],
        table.column_names,
    )


def _profile(name: str, cells: pa.ChunkedArray) -> Column:
    known: dict[str, Any] = {"name": name, "missing": cells.null_count}
    if is_list(cells.type):
        return Column(**known, kind="basket", holds="items", distinct=_distinct(pc.list_flatten(cells)))
    known["distinct"] = _distinct(cells)
    constant = known["distinct"] < 2
    if is_number(cells.type):
        low, high = _ends(cells) if known["distinct"] else (None, None)
        return Column(**known, kind="constant" if constant else "numeric", holds="numbers", minimum=low, maximum=high)
    if is_time(cells.type):
        return Column(**known, kind="datetime", holds="times")
    if pa.types.is_dictionary(cells.type) and cells.type.ordered and not constant:
        levels = cells.unify_dictionaries().chunk(0).dictionary.cast(pa.string()).to_pylist()
        return Column(**known, kind="ordinal", holds="text", levels=levels)
    return Column(**known, kind="constant" if constant else "categorical", holds="text")


def _ends(cells: pa.ChunkedArray) -> tuple[float, float]:
    chunks = [
        chunk.to_numpy(zero_copy_only=False) for chunk in cells.cast(pa.float64(), safe=False).chunks if len(chunk)
    ]
    return np.fmin.reduce(list(map(np.fmin.reduce, chunks))), np.fmax.reduce(list(map(np.fmax.reduce, chunks)))


def _distinct(cells: pa.ChunkedArray) -> int:
    """Exact while it is small; a column whose first rows already vary widely is not hashed to its end."""
    if pa.types.is_null(cells.type):
        return 0
    found = pc.unique(cells[:8192])
    found = found if len(found) > 1024 or len(cells) <= 8192 else pc.unique(cells)
    return len(found) - found.null_count
