"""CSV, TSV and their kin. The ends of the file are inspected row by row; Arrow streams all that lies between."""

import csv
import io
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading.cells import Cells, check_width
from rowkin_store.reading.frame import commonest_width, find_bottom, find_top
from rowkin_store.reading.options import ReadLimits, ReadOptions

DELIMITERS = "\t;|,"
HEAD_ROWS = 300
END_BYTES = 1 << 18
BLOCK_BYTES = 1 << 23


def as_utf8(path: Path, options: ReadOptions, notes: list[str]) -> Path:
    """The file itself if it is UTF-8, or else a copy that is."""
    encoding = options.encoding
    if encoding is None:
        with path.open("rb") as file:
            # The file may not fit in memory, and plain ASCII tells nothing.
            blocks = iter(lambda: file.read(END_BYTES), b"")
            telling = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
            telling += b"" if b"\0" in telling else file.readline(END_BYTES)
        match = charset_normalizer.from_bytes(telling, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
        if match is None:
            raise InvalidInput("The file is not text in UTF-8, UTF-16 or cp1252. If it is text, set `encoding`.")
        encoding = match.encoding
    if encoding.replace("_", "-") in ("utf-8", "ascii"):
        return path
    notes.append(f"Read the text as {encoding.replace('_', '-')}.")
    copy = path.with_suffix(".utf8")
    with path.open(encoding=encoding, newline="") as source, copy.open("w", encoding="utf-8", newline="") as target:
        shutil.copyfileobj(source, target)
    return copy


def records(path: Path, delimiter: str, strict: bool = False) -> Iterator[tuple[int, int, list[str]]]:
    """Each row with the line and the byte that it starts on."""
    with path.open(encoding="utf-8", newline="") as file:
        taken = line = start = 0

        def lines() -> Iterator[str]:
            nonlocal taken
            while text := file.readline(BLOCK_BYTES):
                if len(text) == BLOCK_BYTES:
                    raise TooLarge(f"Line {line + 1} is longer than {BLOCK_BYTES:,} characters.")
                first, taken = not taken, taken + len(text.encode())
                yield text.removeprefix("\ufeff") if first else text

        reader = csv.reader(lines(), delimiter=delimiter, strict=strict)
        try:
            for row in reader:
                yield line + 1, start, row
                line, start = reader.line_num, taken
        except csv.Error as error:
            if "field limit" in str(error):
                raise TooLarge(f"A cell from line {line + 1} on is too long. Is a quote left open?") from None
            raise InvalidInput(
                f'The quotes from line {line + 1} on do not pair up. Write a quote in a cell as "".'
            ) from None


def open_delimited(path: Path, options: ReadOptions, limits: ReadLimits, notes: list[str]) -> Cells:
    delimiter = given_delimiter(options) or _sniff(path)
    if delimiter not in ",\x1f" and not options.delimiter:
        notes.append(f"Split the columns at {'tabs' if delimiter == chr(9) else repr(delimiter)}.")
    head = [record for record in islice(records(path, delimiter), HEAD_ROWS) if not _is_hint(record)]
    check_width(max((len(row) for *_, row in head), default=0), limits)
    top = find_top([row for *_, row in head], [line for line, *_ in head], options)
    if top.first_row >= len(head):
        raise InvalidInput("The table has a header and no rows. If that one line is data, set `header_row=0`.")
    start, width = head[top.first_row][1], len(top.names)
    has_quotes = _check_quotes(path, delimiter)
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


def given_delimiter(options: ReadOptions) -> str | None:
    return "\t" if options.delimiter == "tab" else options.delimiter


def _is_hint(record: tuple[int, int, list[str]]) -> bool:
    """Excel's first line `sep=;`."""
    return record[0] == 1 and record[2] == ["sep=", ""]


def _sniff(path: Path) -> str:
    """The delimiter that gives the most rows the same width, of at least two cells."""

    def merit(delimiter: str) -> tuple[float, int]:
        try:
            rows = [row for *_, row in islice(records(path, delimiter), HEAD_ROWS) if any(map(str.strip, row))]
        except InvalidInput:
            return 0, 0
        width = commonest_width(rows) if rows else 0
        if width < 2 or (delimiter == "," and _is_one_column_with_decimal_commas(rows)):
            return 0, 0
        if delimiter == " " and (
            width < 3 or sum(bool(re.fullmatch(r"[-+.\deE]+", cell)) for cell in rows[-1]) < width - 1
        ):
            return 0, 0
        return sum(len(row) == width for row in rows) / len(rows), width * (delimiter != ",")

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS}
    best = max(merits, key=lambda delimiter: merits[delimiter])
    if merits[best][0]:
        return best
    if merit(" ")[0] > 0.9:
        return " "
    # One column: any delimiter that it does not contain will do.
    with path.open("rb") as file:
        text = file.read(END_BYTES)
    return "," if b"," not in text or b'"' in text else "\x1f"


def _is_one_column_with_decimal_commas(rows: list[list[str]]) -> bool:
    return len(rows[0]) == 1 and all(re.fullmatch(r"-?[\d.]+(,\d+)?|[^\d,]*", ",".join(row)) for row in rows[1:])


def _check_quotes(path: Path, delimiter: str) -> bool:
    """Arrow lets an open quote swallow the following rows, so a file that may have one is checked first."""
    quotes = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            if b"\0" in block:
                raise InvalidInput("The file holds NUL bytes, so it is not a text table. If it is one, set `encoding`.")
            quotes += block.count(b'"') if b'"' in block else 0
    if quotes % 2 or (quotes and path.stat().st_size < BLOCK_BYTES):
        try:
            for _ in records(path, delimiter, strict=True):
                pass
        except InvalidInput:
            if any("\n" in cell or "\r" in cell for *_, row in records(path, delimiter) for cell in row):
                raise
    return quotes > 0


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
