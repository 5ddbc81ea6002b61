"""Text whose cells are parted by spaces, or by runs of spaces and tabs. Spaces also part words, so they need proof.

Arrow splits at one character, so a file with runs is read from a copy that has `NO_DELIMITER` in their place.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rowkin.errors import TooLarge
from rowkin_store.reading.columns.gaps import is_gap
from rowkin_store.reading.columns.notations import looks_like_number_or_date
from rowkin_store.reading.formats.grid import SEARCHED_ROWS, Row, are_categories, column_values, commonest_width
from rowkin_store.reading.formats.text import BLOCK_BYTES, NO_DELIMITER, SAMPLE_BYTES

_QUOTED = r'"(?:\\"|""|[^"])*"(?![^ \t\n])'
"""R writes a quote within a cell as a backslash and a quote."""
ANY_RUN = re.compile(rf"{_QUOTED}|[^ \t\n]+|\n")
"""Finds the cells and the line ends, where any run of spaces and tabs parts two cells."""
WIDE_RUN = re.compile(rf"{_QUOTED}|[^ \t\n]+(?: [^ \t\n]+)*|\n")
"""The same, where a single space parts only words."""

_TITLES = re.compile(r"\A(?:(?:.*\n){0,5}[ \t]*\n(?=(?:.+\n){3}))?(?:#.*\n)*")
"""Some first lines that a blank line sets apart, and comments."""
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_SPACED_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}( \d{3})+([.,]\d+)?")
_LEAST_REGULAR_SHARE = 0.9
_FEWEST_PLAIN_COLUMNS = 4
"""Phrases seldom all have so many words."""
_FEWEST_GROUPS_WITH_A_ZERO = 30
_MOST_LINES_IN_CELL = 1000


def sniff_spaces(path: Path, delimiter: str) -> re.Pattern[str] | str | None:
    """What parts the cells better than the sniffed `delimiter`: `ANY_RUN`, `WIDE_RUN`, one space, or else None."""
    sample = _first_lines(path)
    if delimiter == "\t":
        return _runs_in_place_of_tabs(sample)
    sample = _TITLES.sub("", sample)
    if _occurs_between_cells(delimiter, sample):
        return None
    single = _split(sample, " ")
    for run in (ANY_RUN, WIDE_RUN):
        rows = _split_at_runs(sample, run)
        # Two spaces enclose a gap if that makes more rows even.
        if (rows == single or _count_even(single) > _count_even(rows)) and _is_table(single, sample):
            return " "
        if _is_table(rows, sample):
            return run
    return None


def _count_even(rows: Sequence[Row]) -> int:
    return max(Counter(map(len, rows)).values(), default=0)


def has_even_words(path: Path) -> bool:
    """Whether all the first lines have the same number of words, and more than one."""
    widths = {len(row) for row in _split_at_runs(_first_lines(path), ANY_RUN)}
    return len(widths) == 1 and widths != {1}


def without_runs(path: Path, run: re.Pattern[str]) -> Path:
    """A copy of a UTF-8 file, line for line, with `NO_DELIMITER` between its cells."""
    copy = path.with_suffix(".cells")
    with path.open(encoding="utf-8-sig") as source, copy.open("w", encoding="utf-8", newline="") as target:
        while block := source.read(SAMPLE_BYTES):
            target.write(_mark_cells(block + _rest_of_row(block, source), run))
    return copy


def _rest_of_row(block: str, source: io.TextIOBase) -> str:
    """Read on to the end of the line, and further while a quote is open."""
    lines: list[str] = []
    quotes = _count_bare_quotes(block)
    size = 0
    while len(lines) < _MOST_LINES_IN_CELL and size < BLOCK_BYTES:
        line = source.readline(BLOCK_BYTES)
        if len(line) == BLOCK_BYTES:
            raise TooLarge(f"A line is longer than {BLOCK_BYTES:,} characters.")
        lines.append(line)
        size += len(line)
        quotes += _count_bare_quotes(line)
        if quotes % 2 == 0:
            break
    return "".join(lines)


def _count_bare_quotes(text: str) -> int:
    return text.count('"') - text.count('\\"')


def _mark_cells(text: str, run: re.Pattern[str]) -> str:
    cells = run.findall(text)
    if '\\"' in text:
        cells = list(map(_with_doubled_quotes, cells))
    return NO_DELIMITER.join(cells).replace(NO_DELIMITER + "\n", "\n").replace("\n" + NO_DELIMITER, "\n")


def _with_doubled_quotes(cell: str) -> str:
    return cell[:-1].replace('\\"', '""') + '"' if re.fullmatch(_QUOTED, cell) else cell


def _first_lines(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        lines: list[str] = []
        size = 0
        while len(lines) < SEARCHED_ROWS and size < SAMPLE_BYTES and (line := file.readline(BLOCK_BYTES)):
            lines.append(line)
            size += len(line)
    return "".join(lines)


def _split(text: str, delimiter: str) -> list[list[str]]:
    """The rows that are not blank, or none if the text cannot be split so."""
    try:
        return [row for row in csv.reader(io.StringIO(text), delimiter=delimiter) if any(map(str.strip, row))]
    except csv.Error:
        return []


def _split_at_runs(text: str, run: re.Pattern[str]) -> list[list[str]]:
    return _split(_mark_cells(text, run), NO_DELIMITER)


def _occurs_between_cells(delimiter: str, sample: str) -> bool:
    """False if, read as parted by spaces, the text has it only in quotes, or as a decimal comma below a header."""
    if delimiter not in sample:
        return False
    header_end = sample.find("\n")
    for match in ANY_RUN.finditer(sample):
        cell = match.group()
        is_decimal = match.start() > header_end and _NUMBER.fullmatch(cell)
        if delimiter in cell and not is_decimal and not re.fullmatch(_QUOTED, cell):
            return True
    return False


def _runs_in_place_of_tabs(sample: str) -> re.Pattern[str] | None:
    """Two tabs enclose a gap, unless that makes the rows uneven, or leaves several numbers in one cell."""
    by_tabs = _split(sample, "\t")
    tabbed_rows = [place for place, row in enumerate(by_tabs) if len(row) > 1]
    if not tabbed_rows:
        return None
    # Titles and footnotes have no tabs.
    table = slice(tabbed_rows[0], tabbed_rows[-1] + 1)
    is_uneven = len({len(row) for row in by_tabs[table]}) > 1
    if not is_uneven and not all(any(map(_holds_several_cells, row)) for row in by_tabs[table][1:] or by_tabs):
        return None
    for run in (WIDE_RUN, ANY_RUN):
        rows = _split_at_runs(sample, run)[table]
        widths = {len(row) for row in rows}
        if len(widths) == 1 and widths != {1} and (is_uneven or len(rows[0]) > len(by_tabs[table][0])):
            return run
    return None


def _holds_several_cells(text: str) -> bool:
    if " " not in text:
        return False
    numbers = sum(1 for word in text.split() if _NUMBER.fullmatch(word))
    return numbers > 1 and 2 * numbers > len(text.split()) and not _SPACED_THOUSANDS.fullmatch(text.strip())


def _is_table(rows: Sequence[Row], sample: str) -> bool:
    """Whether rows that were split at spaces are a table, and not phrases that happen to be equally long."""
    width = commonest_width(rows[len(rows) // 2 :]) if rows else 0
    if width < 2 or len(rows) < 2:
        return False
    body = [row for row in rows[1:] if len(row) == width]
    if len(body) < _LEAST_REGULAR_SHARE * (len(rows) - 1) or not body:
        return False
    first_row = rows[0]
    if _are_single_values(first_row, body):
        return False
    columns = [column_values(j, body) for j in range(width)]
    number_columns = [j for j, values in enumerate(columns) if _are_mostly_numbers(values)]
    has_one_name = len(first_row) == 1 and first_row[0].isalpha()
    if has_one_name and any(map(_is_fixed, zip(*body, strict=True))):  # As in 20 to 29.
        return False
    if width > 2 and len(number_columns) >= width - 1:
        return True
    if len(first_row) not in (width, width - 1):
        return False
    marked_lines = sum(1 for line in sample.splitlines() if re.search(r'  |\t|^"|" | "', line.strip()))
    if marked_lines >= _LEAST_REGULAR_SHARE * len(body):
        return True
    return _are_columns_of_bare_words(first_row, columns, number_columns)


def _is_fixed(values: Sequence[str]) -> bool:
    return len(values) > 1 and len(set(values)) == 1


def _are_mostly_numbers(values: Sequence[str]) -> bool:
    """The first values may be units, or other rows of the header."""
    return bool(values) and all(map(_NUMBER.fullmatch, values[len(values) // 2 :]))


def _are_single_values(first_row: Row, body: Sequence[Row]) -> bool:
    """Whether each line is one value, such as 3 April 2024, 12 kg or 12 500."""
    if not all(_NUMBER.fullmatch(cell) or is_gap(cell) for cell in body[-1]):
        return all(looks_like_number_or_date(" ".join(row)) and not _has_numbers_after_date(row) for row in body)
    if not all(_SPACED_THOUSANDS.fullmatch(" ".join(row)) for row in body):
        return False
    # In many amounts, some group of thousands would start with a zero.
    has_leading_zero = any(cell.startswith("0") for row in body for cell in row)
    return has_leading_zero or len(first_row) == 1 or len(body) * (len(body[0]) - 1) < _FEWEST_GROUPS_WITH_A_ZERO


def _has_numbers_after_date(row: Row) -> bool:
    starts_with_date = looks_like_number_or_date(row[0]) and not _NUMBER.fullmatch(row[0])
    return starts_with_date and any(map(_NUMBER.fullmatch, row[1:]))


def _are_columns_of_bare_words(first_row: Row, columns: list[list[str]], number_columns: list[int]) -> bool:
    """With no quotes and no runs to go by, the columns must vary, and be many, or numbers, or have a header."""
    width = len(columns)
    word_columns = [values for j, values in enumerate(columns) if j not in number_columns]
    fixed_words = sum(map(_is_fixed, word_columns))
    if len(first_row) < width:
        row_names = columns[0]
        if len(set(row_names)) < len(row_names) or width == 2:
            return False
        has_header = row_names == [str(number) for number in range(1, len(row_names) + 1)]
    else:
        has_header = not any(
            cell in values or _NUMBER.fullmatch(cell) for cell, values in zip(first_row, columns, strict=True)
        )
    is_sentence = first_row[0].istitle() and all(word.isalpha() and word.islower() for word in first_row[1:])
    has_header = has_header and not is_sentence
    if has_header:
        is_template = width - fixed_words < 2 or 2 * fixed_words > width
    else:  # As in Room 12 on floor 3.
        is_template = _FEWEST_PLAIN_COLUMNS * fixed_words >= width and fixed_words >= len(number_columns)
    if is_template:
        return False
    if number_columns:
        return has_header or len(number_columns) > 1 or width >= _FEWEST_PLAIN_COLUMNS
    # The first column may name the rows.
    has_categories = all(map(are_categories, columns[1:]))
    return has_categories and width + has_header >= _FEWEST_PLAIN_COLUMNS
