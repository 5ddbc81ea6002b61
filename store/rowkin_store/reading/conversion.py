"""One pass over a file's cells: convert them under the rules so far, write Parquet, and gather the evidence."""

import contextlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rowkin import parallel
from rowkin.arrow import is_list
from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading.cells import Cells, group_rows
from rowkin_store.reading.decisions import decide
from rowkin_store.reading.evidence import Evidence
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.profile import Profile
from rowkin_store.reading.readings import GAPS_AMONG_NUMBERS
from rowkin_store.reading.rules import Rule

PREVIEW_ROWS = 2000
THREADED_ROWS = 5000
"""With fewer, threads spend their time waiting for each other."""


@dataclass
class Converted:
    evidence: list[Evidence] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)
    """Blank rows and repeated headers, by their place in the file."""


def convert(
    cells: Cells, header: list[str], rules: list[Rule], target: Path, options: ReadOptions, limits: ReadLimits
) -> Converted:
    """With no `rules`, the first rows suggest them."""
    done = Converted(profiles=[Profile(name) for name in cells.names], rules=rules)

    def one_column(j: int, column: pa.Array) -> pa.Array:
        _check_cells(cells.names[j], column, limits)
        done.profiles[j].add(converted := done.evidence[j].add(column, done.rules[j]))
        return converted

    with contextlib.ExitStack() as closing, ThreadPoolExecutor(parallel.thread_count() + 1) as pool:
        writer: pq.ParquetWriter | None = None
        writing: Future[None] | None = None
        for batch in _regrouped(_data_rows(cells, header, done.skipped), group_rows(len(header))):
            if not done.evidence:
                _begin(done, batch, cells, options)
            if (done.profiles[0].rows + len(batch)) * len(header) > limits.max_cells:
                raise TooLarge(f"The table has more than {limits.max_cells:,} cells. Upload fewer rows or columns.")
            each = pool.map if len(batch) >= THREADED_ROWS else map
            table = pa.table(list(each(one_column, range(len(header)), batch.columns)), names=cells.names)
            writer = writer or closing.enter_context(_writer(target, table))
            if writing:
                writing.result()
            writing = pool.submit(writer.write_table, table)  # While the next rows are converted.
        if writing is None:
            raise InvalidInput("The table has no rows.")
        writing.result()
    return done


def _begin(done: Converted, batch: pa.RecordBatch, cells: Cells, options: ReadOptions) -> None:
    """Guess the rules from the first rows, and rule out early the readings that plainly fail."""
    gaps = GAPS_AMONG_NUMBERS.union(options.missing).difference(options.keep)

    def blank() -> list[Evidence]:
        return [Evidence.of(column.type, gaps, j in cells.true_numbers) for j, column in enumerate(batch.columns)]

    previews, done.evidence = blank(), blank()
    for preview, column in zip(previews, batch.columns, strict=True):
        preview.add(column[:PREVIEW_ROWS], None)
    done.rules = done.rules or [decision.rule for decision in decide(previews, cells, options)]
    for evidence, preview, profile, column in zip(done.evidence, previews, done.profiles, batch.columns, strict=True):
        evidence.trials |= {reading: trial for reading, trial in preview.trials.items() if trial.is_refuted}
        if pa.types.is_dictionary(column.type) and column.type.ordered:
            profile.levels = [level.strip() for level in column.dictionary.to_pylist()]


def _writer(target: Path, table: pa.Table) -> pq.ParquetWriter:
    """Floats hardly compress, and are read far faster when left alone."""
    text = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    lists = [f"{field.name}.list.element" for field in table.schema if is_list(field.type)]
    compression = dict.fromkeys(table.column_names, "none") | dict.fromkeys(text + lists, "snappy")
    return pq.ParquetWriter(
        target, table.schema, use_dictionary=text + lists, compression=compression, write_statistics=False
    )


def _data_rows(cells: Cells, header: list[str], skipped: list[int]) -> Iterator[pa.RecordBatch]:
    start = 0
    for batch in cells.batches():
        kept = batch
        if cells.is_grid and len(header) > 1:
            strays = np.union1d(_rows_equal_to(batch, [""] * len(header)), _rows_equal_to(batch, header))
            if len(strays) and not (len(strays) > len(batch) / 4 and any(batch.column(0).take(strays).to_pylist())):
                skipped.extend((start + strays).tolist())
                kept = batch.take(np.setdiff1d(np.arange(len(batch)), strays))
        start += len(batch)
        yield kept


def _rows_equal_to(batch: pa.RecordBatch, cells: list[str]) -> np.ndarray:
    rows = np.arange(len(batch))
    for column, cell in zip(batch.columns, cells, strict=True):
        some = column if len(rows) == len(batch) else column.take(rows)
        rows = rows[pc.equal(pc.ascii_trim_whitespace(some), cell.strip()).to_numpy(zero_copy_only=False)]
        if not len(rows):
            break
    return rows


def _regrouped(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    """Batches of exactly that many rows, so that the stored row groups do not depend on the file's format."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        while sum(map(len, waiting)) >= rows:
            joined = pa.concat_batches(waiting) if len(waiting) > 1 else waiting[0]
            yield joined[:rows]
            waiting = [joined[rows:]]
    if sum(map(len, waiting)):
        yield pa.concat_batches(waiting)


def _check_cells(name: str, column: pa.Array, limits: ReadLimits) -> None:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary
    elif is_list(column.type):
        column = pc.list_flatten(column)
    if not pa.types.is_string(column.type) or not len(column):
        return
    _, offsets, data = column.buffers()
    ends = np.frombuffer(offsets, np.int32, len(column) + 1, 4 * column.offset)
    if np.diff(ends).max() > limits.max_cell_bytes:
        raise TooLarge(f"Column {name!r} has a cell of over {limits.max_cell_bytes:,} bytes. Shorten or drop it.")
    has_zeros = data and not np.frombuffer(data, np.uint8)[ends[0] : ends[-1]].all()
    if has_zeros and pc.match_substring(column, "\0").true_count:  # A null cell's bytes may be anything.
        raise InvalidInput(f"Column {name!r} holds a NUL character. Remove it.")
