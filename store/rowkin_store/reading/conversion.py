"""One pass over a table's rows: convert the cells under the rules so far, write Parquet, and gather the evidence."""

import contextlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rowkin.errors import InvalidInput, TooLarge
from rowkin.features.arrow import is_float_list, is_list
from rowkin.kernels import parallel
from rowkin_store.reading.columns.evidence import Evidence
from rowkin_store.reading.columns.gaps import GAPS_AMONG_NUMBERS
from rowkin_store.reading.columns.inference import infer_rules
from rowkin_store.reading.columns.profile import Profile
from rowkin_store.reading.columns.rule import ColumnRule
from rowkin_store.reading.columns.vectors import VectorTrial
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.raw_table import RawTable, rows_per_group

_PREVIEW_ROWS = 2000
_FEWEST_THREADED_ROWS = 5000
"""With fewer, threads spend their time waiting for each other."""


@dataclass
class ColumnConversion:
    """The rule that a pass applies to one column, the evidence from its raw cells, and the profile of its values."""

    rule: ColumnRule
    evidence: Evidence
    profile: Profile


@dataclass
class Conversion:
    """What one pass found."""

    columns: list[ColumnConversion] = field(default_factory=list)
    rows: int = 0
    skipped_rows: list[int] = field(default_factory=list)
    """The blank rows and repeated headers, by their number in the raw table, in rising order."""

    def raw_row(self, converted_row: int) -> int:
        """The number that a converted row has in the raw table, where the skipped rows count too."""
        row = converted_row
        for skipped in self.skipped_rows:
            if skipped <= row:
                row += 1
        return row


def convert(
    table: RawTable,
    header: list[str],
    rules: list[ColumnRule] | None,
    target: Path,
    options: ReadOptions,
    limits: ReadLimits,
    keeps_blank_rows: bool,
) -> Conversion:
    """Write `table` to `target` under `rules`, one for each column. With no rules, the first rows suggest them.

    `header` holds the names as the file spells them, by which a repeated header is recognised.
    """
    conversion = Conversion()
    width = len(header)

    def convert_cells(column: ColumnConversion, cells: pa.Array) -> pa.Array:
        _check_text(column.profile.name, cells, limits)
        values = column.evidence.add_and_convert(cells, column.rule)
        column.profile.add(values)
        return values

    # The extra thread writes one row group while the others convert the next.
    with contextlib.ExitStack() as closing, ThreadPoolExecutor(parallel.thread_count() + 1) as pool:
        writer: pq.ParquetWriter | None = None
        last_write: Future[None] | None = None
        data_batches = _data_batches(table, header, keeps_blank_rows, conversion.skipped_rows)
        for batch in _regrouped(data_batches):
            if not conversion.columns:
                conversion.columns = _start_columns(batch, table, rules, options)
                width = sum(map(_cells_in_one, batch.columns))
            conversion.rows += len(batch)
            if conversion.rows * width > limits.max_cells:
                raise TooLarge(f"The table has more than {limits.max_cells:,} cells. Upload fewer rows or columns.")
            map_columns = pool.map if len(batch) >= _FEWEST_THREADED_ROWS else map
            group = pa.table(list(map_columns(convert_cells, conversion.columns, batch.columns)), names=table.names)
            if writer is None:
                writer = closing.enter_context(_parquet_writer(target, group.schema))
            if last_write is not None:
                last_write.result()
            last_write = pool.submit(writer.write_table, group)
        if last_write is None:
            raise InvalidInput("The table has no rows.")
        last_write.result()
    return conversion


def _start_columns(
    batch: pa.RecordBatch, table: RawTable, rules: list[ColumnRule] | None, options: ReadOptions
) -> list[ColumnConversion]:
    """Preview the first rows, to rule out early the notations that plainly fail, and to guess any missing rules."""
    gaps = [_gaps_among_numbers(tuple(own.missing), tuple(own.keep)) for own in options.by_column(table.names)]
    previews = [
        Evidence.from_preview(cells[:_PREVIEW_ROWS], gaps[j], is_number_column=j in table.number_columns)
        for j, cells in enumerate(batch.columns)
    ]
    if rules is None:
        rules = [decision.rule for decision in infer_rules(previews, table, options)]
    return [
        ColumnConversion(rule, preview.restarted(), Profile(name, levels=_ordered_levels(cells, rule)))
        for name, cells, rule, preview in zip(table.names, batch.columns, rules, previews, strict=True)
    ]


@lru_cache(64)
def _gaps_among_numbers(missing: tuple[str, ...], keep: tuple[str, ...]) -> frozenset[str]:
    """Columns with the same options share one set."""
    return GAPS_AMONG_NUMBERS.union(missing).difference(keep)


def _ordered_levels(cells: pa.Array, rule: ColumnRule) -> list[str] | None:
    if pa.types.is_dictionary(cells.type) and cells.type.ordered:
        return [level for level in map(str.strip, cells.dictionary.to_pylist()) if level not in rule.gaps]
    return None


def _parquet_writer(target: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Floats hardly compress, and are read far faster when left alone. All other columns are compressed."""
    compressed = [column.name for column in schema if not pa.types.is_floating(column.type)]
    baskets = [column for column in schema if is_list(column.type) and not is_float_list(column.type)]
    compressed += [f"{column.name}.list.element" for column in baskets]
    codecs = dict.fromkeys(schema.names, "none") | dict.fromkeys(compressed, "snappy")
    return pq.ParquetWriter(target, schema, use_dictionary=compressed, compression=codecs, write_statistics=False)


def _data_batches(
    table: RawTable, header: list[str], keeps_blank_rows: bool, skipped_rows: list[int]
) -> Iterator[pa.RecordBatch]:
    """The table's batches without blank rows and repeated headers, whose numbers are added to `skipped_rows`."""
    if not table.is_grid or len(header) < 2:  # In a table of one column, a blank row is a gap.
        yield from table.batches()
        return
    start = 0
    for batch in table.batches():
        skipped = _rows_to_skip(batch, header, keeps_blank_rows)
        if len(skipped):
            skipped_rows.extend((start + skipped).tolist())
            yield batch.take(np.setdiff1d(np.arange(len(batch)), skipped))
        else:
            yield batch
        start += len(batch)


def _rows_to_skip(batch: pa.RecordBatch, header: list[str], keeps_blank_rows: bool) -> np.ndarray:
    rows = _rows_equal_to(batch, header)
    if len(rows) and all(map(_is_box_named, batch.columns, header, strict=True)):  # Someone ticked every box.
        rows = rows[:0]
    if not keeps_blank_rows:
        rows = np.union1d(rows, _rows_equal_to(batch, [""] * len(header)))
    # What fills over a quarter of the rows is data, even though it equals the header.
    is_data = len(rows) > len(batch) / 4 and any(batch.column(0).take(rows).to_pylist())
    return np.empty(0, int) if is_data else rows


def _is_box_named(cells: pa.Array, name: str) -> bool:
    return {name.strip(), "", None}.issuperset(pc.unique(pc.ascii_trim_whitespace(cells)).to_pylist())


def _rows_equal_to(batch: pa.RecordBatch, wanted_row: list[str]) -> np.ndarray:
    rows = np.arange(len(batch))
    for column, wanted in zip(batch.columns, wanted_row, strict=True):
        candidates = column if len(rows) == len(batch) else column.take(rows)
        matches = pc.equal(pc.ascii_trim_whitespace(candidates), wanted.strip())
        rows = rows[matches.to_numpy(zero_copy_only=False)]
        if not len(rows):
            break
    return rows


def _regrouped(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Batches of one size, so that the stored row groups do not depend on the file's format."""
    waiting: list[pa.RecordBatch] = []
    rows = 0
    for batch in filter(len, batches):
        rows = rows or rows_per_group(batch.num_columns, sum(map(_cells_in_one, batch.columns)))
        waiting.append(batch)
        while sum(map(len, waiting)) >= rows:
            joined = pa.concat_batches(waiting) if len(waiting) > 1 else waiting[0]
            yield joined[:rows]
            waiting = [joined[rows:]]
    if sum(map(len, waiting)):
        yield pa.concat_batches(waiting)


def _cells_in_one(cells: pa.Array) -> int:
    """How many cells one value of the column counts as."""
    trial = VectorTrial.suggested_by(cells)
    return max(trial.lengths) if trial else 1


def _check_text(name: str, cells: pa.Array, limits: ReadLimits) -> None:
    """Refuse a text that is too long or holds a NUL. Arrow's buffers show both sooner than its functions do."""
    if pa.types.is_dictionary(cells.type):
        text = cells.dictionary
    elif is_list(cells.type):
        text = pc.list_flatten(cells)
    else:
        text = cells
    if not pa.types.is_string(text.type) or not len(text):
        return
    _, offset_buffer, byte_buffer = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, count=len(text) + 1, offset=4 * text.offset)
    if np.diff(offsets).max() > limits.max_cell_bytes:
        raise TooLarge(f"Column {name!r} has a cell of over {limits.max_cell_bytes:,} bytes. Shorten or drop it.")
    has_zero_bytes = byte_buffer and not np.frombuffer(byte_buffer, np.uint8)[offsets[0] : offsets[-1]].all()
    if has_zero_bytes and pc.match_substring(text, "\0").true_count:  # A null cell's bytes may be anything.
        raise InvalidInput(f"Column {name!r} holds a NUL character. Remove it.")
