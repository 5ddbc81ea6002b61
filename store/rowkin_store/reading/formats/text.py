"""From a text file's bytes to its rows of cells: the encoding, the delimiter and the quotes."""

import csv
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading.formats.grid import SEARCHED_ROWS, commonest_width
from rowkin_store.reading.options import ReadOptions

DELIMITERS = "\t;|,"
NO_DELIMITER = "\x1f"
"""For a file of one column. It is ASCII's unit separator, which text does not contain."""
SAMPLE_BYTES = 1 << 18
"""How much of a file is inspected to guess at the rest."""
BLOCK_BYTES = 1 << 23
"""How much of a file is parsed at a time, and so the limit on a line."""


class TextRow(NamedTuple):
    line: int
    """The line that the row starts on, from 1."""
    offset: int
    """The byte that it starts on, from 0."""
    cells: list[str]


class _DelimiterScore(NamedTuple):
    """The greater score marks the likelier delimiter."""

    regular_share: float = 0
    """The share of the rows that have the commonest width."""
    tie_breaker: int = 0


def as_utf8(path: Path, options: ReadOptions, notes: list[str]) -> Path:
    """The file itself if it is UTF-8, or else a copy that is, for which a note is added."""
    encoding = options.encoding or _detect_encoding(path)
    shown_name = encoding.replace("_", "-")
    if shown_name in ("utf-8", "ascii"):
        return path
    notes.append(f"Read the text as {shown_name}.")
    copy = path.with_suffix(".utf8")
    with path.open(encoding=encoding, newline="") as source, copy.open("w", encoding="utf-8", newline="") as target:
        shutil.copyfileobj(source, target)
    return copy


def _detect_encoding(path: Path) -> str:
    sample = _first_block_beyond_ascii(path)
    match = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise InvalidInput("The file is not text in UTF-8, UTF-16 or cp1252. If it is text, set `encoding`.")
    return match.encoding


def _first_block_beyond_ascii(path: Path) -> bytes:
    """The file may not fit in memory, and plain ASCII tells nothing about its encoding."""
    with path.open("rb") as file:
        while block := file.read(SAMPLE_BYTES):
            if b"\0" in block:
                return block
            if not block.isascii():
                return block + file.readline(SAMPLE_BYTES)  # The block may end within a character.
    return b""


def split_rows(path: Path, delimiter: str, strict: bool = False) -> Iterator[tuple[int, int, list[str]]]:
    """The fields of a `TextRow` for each row, as a plain tuple for speed. `strict` refuses quotes that do not pair."""
    bytes_read = 0
    row_line = 1
    row_offset = 0

    with path.open(encoding="utf-8", newline="") as file:

        def lines() -> Iterator[str]:
            nonlocal bytes_read
            while text := file.readline(BLOCK_BYTES):
                if len(text) == BLOCK_BYTES:
                    raise TooLarge(f"Line {row_line} is longer than {BLOCK_BYTES:,} characters.")
                is_first = bytes_read == 0
                bytes_read += len(text.encode())
                yield text.removeprefix("\ufeff") if is_first else text

        reader = csv.reader(lines(), delimiter=delimiter, strict=strict)
        try:
            for cells in reader:
                yield row_line, row_offset, cells
                row_line = reader.line_num + 1
                row_offset = bytes_read
        except csv.Error as error:
            if "field limit" in str(error):
                raise TooLarge(f"A cell from line {row_line} on is too long. Is a quote left open?") from None
            raise InvalidInput(
                f'The quotes from line {row_line} on do not pair up. Write a quote in a cell as "".'
            ) from None


def first_rows(path: Path, delimiter: str) -> list[TextRow]:
    return [TextRow(*row) for row in islice(split_rows(path, delimiter), SEARCHED_ROWS)]


def given_delimiter(options: ReadOptions) -> str | None:
    return {"tab": "\t", "space": " "}.get(options.delimiter or "", options.delimiter)


def sniff_delimiter(path: Path) -> str:
    """The delimiter that gives the most rows the same width, of at least two cells."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
    scores = {delimiter: _score_delimiter(path, delimiter) for delimiter in DELIMITERS if delimiter.encode() in sample}
    if any(score.regular_share for score in scores.values()):
        return max(scores, key=lambda delimiter: scores[delimiter])
    # There is one column, so any delimiter that it does not contain outside quotes will do.
    has_bare_commas = b"," in sample and b'"' not in sample
    return NO_DELIMITER if has_bare_commas else ","


def _score_delimiter(path: Path, delimiter: str) -> _DelimiterScore:
    try:
        rows = [row for _, _, row in islice(split_rows(path, delimiter), SEARCHED_ROWS) if any(map(str.strip, row))]
    except InvalidInput:
        return _DelimiterScore()
    width = commonest_width(rows) if rows else 0
    if width < 2:
        return _DelimiterScore()
    if delimiter == "," and _is_one_column_with_decimal_commas(rows):
        return _DelimiterScore()
    regular_share = sum(len(row) == width for row in rows) / len(rows)
    # The wider table wins a tie. A comma loses every tie, because it also occurs within numbers and text.
    return _DelimiterScore(regular_share, tie_breaker=0 if delimiter == "," else width)


def _is_one_column_with_decimal_commas(rows: list[list[str]]) -> bool:
    header, *body = rows
    return len(header) == 1 and all(re.fullmatch(r"-?[\d.]+(,\d+)?|[^\d,]*", ",".join(row)) for row in body)


def count_quotes(path: Path) -> int:
    """Count the file's quotes, and in the same pass refuse it if it holds NUL bytes."""
    quotes = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            if b"\0" in block:
                raise InvalidInput("The file holds NUL bytes, so it is not a text table. If it is one, set `encoding`.")
            if b'"' in block:  # Searching is faster than counting.
                quotes += block.count(b'"')
    return quotes


def check_quotes(path: Path, delimiter: str, quotes: int) -> None:
    """Arrow lets an open quote swallow the following rows, so refuse a file in which one does.

    The check is slow, so a large file gets it only if its number of `quotes` is odd.
    """
    is_large = path.stat().st_size >= BLOCK_BYTES
    if quotes == 0 or (is_large and quotes % 2 == 0):
        return
    try:
        for _ in split_rows(path, delimiter, strict=True):
            pass
    except InvalidInput:
        # A stray quote does no harm while every cell stays on its own line.
        if any("\n" in cell or "\r" in cell for _, _, row in split_rows(path, delimiter) for cell in row):
            raise
