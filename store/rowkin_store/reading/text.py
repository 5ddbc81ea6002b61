"""From a text file's bytes to its rows of cells: the encoding, the delimiter and the quotes."""

import csv
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading.frame import commonest_width
from rowkin_store.reading.options import ReadOptions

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


def given_delimiter(options: ReadOptions) -> str | None:
    return "\t" if options.delimiter == "tab" else options.delimiter


def sniff_delimiter(path: Path) -> str:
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


def check_quotes(path: Path, delimiter: str) -> bool:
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
