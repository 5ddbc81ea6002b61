"""CSV, TSV and their kin. The ends of the file are inspected row by row; Arrow streams all that lies between."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from rowkin.errors import InvalidInput
from rowkin_store.reading.cells import Cells, check_width
from rowkin_store.reading.frame import find_bottom, find_top
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.text import (
    BLOCK_BYTES,
    DELIMITERS,
    END_BYTES,
    HEAD_ROWS,
    check_quotes,
    given_delimiter,
    records,
    sniff_delimiter,
)


def open_delimited(path: Path, options: ReadOptions, limits: ReadLimits, notes: list[str]) -> Cells:
    delimiter = given_delimiter(options) or sniff_delimiter(path)
    if delimiter not in ",\x1f" and not options.delimiter:
        notes.append(f"Split the columns at {'tabs' if delimiter == chr(9) else repr(delimiter)}.")
    head = [record for record in islice(records(path, delimiter), HEAD_ROWS) if not _is_hint(record)]
    check_width(max((len(row) for *_, row in head), default=0), limits)
    top = find_top([row for *_, row in head], [line for line, *_ in head], options)
    if top.first_row >= len(head):
        raise InvalidInput("The table has a header and no rows. If that one line is data, set `header_row=0`.")
    start, width = head[top.first_row][1], len(top.names)
    has_quotes = check_quotes(path, delimiter)
    stop, footer_notes = _end_of_data(path, start, delimiter, width, options)

    def body() -> Iterator[tuple[int, list[str]]]:
        rows = records(path, delimiter)
        return ((line, row) for line, at, row in rows if start <= at < stop and not _is_skipped(row, width))

    def batches() -> Iterator[pa.RecordBatch]:
        names = [str(position) for position in range(width)]
        with pa.OSFile(str(path)) as file:
            try:
                yield from pyarrow.csv.open_csv(
                    file.get_stream(start, stop - start),
                    pyarrow.csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES),
                    pyarrow.csv.ParseOptions(
                        delimiter=delimiter, newlines_in_values=has_quotes, invalid_row_handler=_skip_blank
                    ),
                    pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
            except pa.ArrowInvalid as error:
                for line, row in body():
                    if len(row) != width:
                        raise InvalidInput(
                            f"On line {line} there are {len(row)} cells, where the table has {width} columns. Mend "
                            "the line, quoting any cell that holds the separator, or set `delimiter` or `header_row`."
                        ) from None
                raise InvalidInput(f"The file holds no rows that can be read: {error}") from None

    def locate(row: int) -> str:
        return f"line {next(islice(body(), row, None))[0]}"

    return Cells(top.names, batches, locate, [*notes, *top.notes, *footer_notes], delimiter, is_grid=True)


def _is_hint(record: tuple[int, int, list[str]]) -> bool:
    """Excel's first line `sep=;`."""
    return record[0] == 1 and record[2] == ["sep=", ""]


def _end_of_data(path: Path, start: int, delimiter: str, width: int, options: ReadOptions) -> tuple[int, list[str]]:
    size = path.stat().st_size
    with path.open("rb") as file:
        is_whole = file.seek(max(start, size - END_BYTES)) == start
        lines = file.read().splitlines(keepends=True)[not is_whole :]
    broken = [place for place, line in enumerate(lines) if line.count(b'"') % 2]
    lines = lines[broken[-1] + 1 :] if broken else lines
    rows = [next(csv.reader(io.StringIO(line.decode(errors="replace"), ""), delimiter=delimiter), []) for line in lines]
    kept, notes = find_bottom(rows, width, options, is_whole and not broken)
    return size - sum(map(len, lines[kept:])), notes


def _is_skipped(row: list[str], width: int) -> bool:
    return not row or (len(row) != width and not any(cell.strip(" \t\x1a") for cell in row))


def _skip_blank(row: Any) -> str:
    return "error" if row.text.strip(DELIMITERS + ' "\x1a') else "skip"
