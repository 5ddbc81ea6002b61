"""CSV, TSV and their kin. The ends of the file are inspected row by row; Arrow streams all that lies between."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from rowkin.errors import InvalidInput
from rowkin_store.reading.formats.basket_hints import check_lines_for_baskets, check_table_for_baskets
from rowkin_store.reading.formats.footer import find_footer
from rowkin_store.reading.formats.header import Header, find_header
from rowkin_store.reading.formats.spaces import ANY_RUN, has_even_words, sniff_spaces, without_runs
from rowkin_store.reading.formats.text import (
    BLOCK_BYTES,
    DELIMITERS,
    NO_DELIMITER,
    SAMPLE_BYTES,
    TextRow,
    check_quotes,
    count_quotes,
    first_rows,
    given_delimiter,
    sniff_delimiter,
    split_rows,
)
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.raw_table import RawTable, check_width

_END_OF_FILE_MARK = "\x1a"
"""DOS programs end a file with it."""


def open_delimited(path: Path, options: ReadOptions, limits: ReadLimits) -> RawTable:
    """Open a UTF-8 file as a table of text, without any title, header and footer."""
    path, delimiter, notes = _find_separator(path, options)
    head = [row for row in first_rows(path, delimiter) if not _is_delimiter_hint(row)]
    check_width(max((len(row.cells) for row in head), default=0), limits)
    rows = [row.cells for row in head]
    header = find_header(rows, [row.line for row in head], options)
    if header.first_data_row >= len(head):
        raise InvalidInput("The table has a header and no rows. If that one line is data, set `header_row=0`.")
    start = head[header.first_data_row].offset
    width = len(header.names)
    layout_notes = _notes_on_layout(path, header, rows, options) if options.layout == "table" else []

    quotes = count_quotes(path)
    check_quotes(path, delimiter, quotes)
    stop, footer_notes = _end_of_data(path, start, delimiter, width, options)
    body = _Body(path, start, stop, delimiter, width, has_quotes=quotes > 0)
    return RawTable(
        header.names,
        body.batches,
        locate=body.locate,
        notes=[*notes, *header.notes, *footer_notes, *layout_notes],
        delimiter=delimiter,
        is_grid=True,
        declared=header.declared,
    )


def _find_separator(path: Path, options: ReadOptions) -> tuple[Path, str, list[str]]:
    """The file to read, which is a copy if it has runs of spaces, the character between its cells, and notes."""
    if options.delimiter == "space":
        return without_runs(path, ANY_RUN), NO_DELIMITER, []
    given = given_delimiter(options)
    if given:
        return path, given, []
    delimiter = sniff_delimiter(path)
    spaces = sniff_spaces(path, delimiter)
    if spaces is None:
        shown = "tabs" if delimiter == "\t" else repr(delimiter)
        return path, delimiter, [] if delimiter in (",", NO_DELIMITER) else [f"Split the columns at {shown}."]
    if isinstance(spaces, str):
        return path, spaces, ["Split the columns at spaces. Set `delimiter=tab` to keep each line whole."]
    note = "Split the columns at runs of spaces and tabs. Set `delimiter=tab` to split at each tab only."
    return without_runs(path, spaces), NO_DELIMITER, [note]


def _notes_on_layout(path: Path, header: Header, rows: list[list[str]], options: ReadOptions) -> list[str]:
    """Other ways to read the first `rows`."""
    if len(header.names) > 1:
        return check_table_for_baskets(header, rows)
    if options.delimiter:
        return []
    if has_even_words(path):
        return ["Read each line as one cell. Set `delimiter=space` if its words are columns."]
    return check_lines_for_baskets(path)


@dataclass(frozen=True)
class _Body:
    """The rows of data, which lie between the bytes `start` and `stop`."""

    path: Path
    start: int
    stop: int
    delimiter: str
    width: int
    has_quotes: bool

    def batches(self) -> Iterator[pa.RecordBatch]:
        names = [str(position) for position in range(self.width)]
        with pa.OSFile(str(self.path)) as file:
            try:
                yield from pyarrow.csv.open_csv(
                    file.get_stream(self.start, self.stop - self.start),
                    pyarrow.csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.delimiter, newlines_in_values=self.has_quotes, invalid_row_handler=_skip_if_blank
                    ),
                    pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
            except pa.ArrowInvalid as error:
                raise InvalidInput(self._explain(error)) from None

    def locate(self, row: int) -> str:
        line, _ = next(islice(self._numbered_rows(), row, None))
        return f"line {line}"

    def _explain(self, error: pa.ArrowInvalid) -> str:
        """Arrow does not say on which line it failed, so look for a line of the wrong width."""
        for line, cells in self._numbered_rows():
            if len(cells) != self.width:
                return (
                    f"On line {line} there are {len(cells)} cells, where the table has {self.width} columns. Mend "
                    "the line, quoting any cell that holds the separator, or set `delimiter` or `header_row`. "
                    "`delimiter=space` splits at runs of spaces and tabs, and `layout=baskets` reads lists of items."
                )
        return f"The file holds no rows that can be read: {error}"

    def _numbered_rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row that Arrow does not skip."""
        for line, offset, cells in split_rows(self.path, self.delimiter):
            if self.start <= offset < self.stop and not _is_skipped_by_arrow(cells, self.width):
                yield line, cells


def _is_delimiter_hint(row: TextRow) -> bool:
    """Excel's first line `sep=;`, once it is split at that delimiter."""
    return row.line == 1 and row.cells == ["sep=", ""]


def _end_of_data(path: Path, start: int, delimiter: str, width: int, options: ReadOptions) -> tuple[int, list[str]]:
    """The byte at which the data that begins at `start` ends, and notes on the footer after it."""
    size = path.stat().st_size
    lines, has_all_rows = _last_lines(path, start, size)
    rows = [_split_line(line, delimiter) for line in lines]
    footer = find_footer(rows, width, options, has_all_rows)
    footer_bytes = sum(map(len, lines[footer.first_row :]))
    return size - footer_bytes, footer.notes


def _last_lines(path: Path, start: int, size: int) -> tuple[list[bytes], bool]:
    """Some last lines that are each a whole row, and whether they reach back to the byte `start`."""
    sample_start = max(start, size - SAMPLE_BYTES)
    with path.open("rb") as file:
        file.seek(sample_start)
        lines = file.read().splitlines(keepends=True)
    # A line with an odd number of quotes is only part of a row.
    partial = [place for place, line in enumerate(lines) if line.count(b'"') % 2]
    if partial:
        return lines[partial[-1] + 1 :], False
    if sample_start > start:  # The sample may begin within a line.
        return lines[1:], False
    return lines, True


def _split_line(line: bytes, delimiter: str) -> list[str]:
    text = io.StringIO(line.decode(errors="replace"), newline="")
    return next(csv.reader(text, delimiter=delimiter), [])


def _skip_if_blank(row: Any) -> str:
    """Tell Arrow what to do with a row of the wrong width."""
    has_content = row.text.strip(DELIMITERS + ' "' + _END_OF_FILE_MARK)
    return "error" if has_content else "skip"


def _is_skipped_by_arrow(cells: list[str], width: int) -> bool:
    if not cells:
        return True
    return len(cells) != width and not any(cell.strip(" \t" + _END_OF_FILE_MARK) for cell in cells)
