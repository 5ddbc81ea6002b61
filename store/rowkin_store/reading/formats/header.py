"""Finds where the table begins in a grid: below any titles, with or without a header."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from rowkin.errors import InvalidInput
from rowkin_store.reading.columns.gaps import is_gap
from rowkin_store.reading.columns.notations import looks_like_number_or_date
from rowkin_store.reading.formats.grid import Row, commonest_width, count_filled, occurs_in_column
from rowkin_store.reading.options import ReadOptions

_LATEST_START = 40
"""The table begins within so many rows that are not blank."""
_HEADER_LOOKAHEAD_ROWS = 12
_FEWEST_ROWS_BELOW_TITLE = 5
"""In a file of one column, a blank line after the first says little unless so many follow with none among them."""
_NUMERIC_SHARE = 0.8
"""A column is one of numbers or dates if more than this share of its cells look so."""
_NUMBERS_PER_NEW_WORD = 3
"""How many numbers in the first row it takes to outweigh one word that its column never holds."""


@dataclass(frozen=True)
class Header:
    names: list[str]
    """One for each column. All are empty if the table has no header."""
    first_data_row: int
    """Where the data begins among the given rows."""
    notes: list[str]


def find_header(rows: Sequence[Row], lines: Sequence[int], options: ReadOptions) -> Header:
    """`rows` are the grid's first rows, and `lines` their numbers as the user sees them."""
    filled_rows = [place for place, row in enumerate(rows) if count_filled(row)]
    if not filled_rows:
        raise InvalidInput("The file holds no table. Upload one with a header and at least one row.")
    if options.header_row:
        if options.header_row not in lines:
            raise InvalidInput(f"`header_row` is {options.header_row}, but no row starts on that line.")
        start = lines.index(options.header_row)
    else:
        start = _first_row_below_titles(rows, filled_rows)
    notes = []
    if start > filled_rows[0]:
        notes.append(f"Skipped the title above line {lines[start]}.")

    first_row = rows[start]
    body = [rows[place] for place in filled_rows if place > start]
    width = commonest_width(body, prefer=len(first_row)) if body else len(first_row)
    if options.header_row == 0:
        return Header([""] * width, start, notes)
    if options.header_row is None and _is_data(first_row, body, width):
        notes.append("Found no header, so the columns are numbered. Set `header_row=1` if the first row is one.")
        return Header([""] * width, start, notes)
    names = _names_for_width(first_row, body, width)
    if not names:
        raise InvalidInput(f"`header_row` is {options.header_row}, but that line is blank. Give the header's line.")
    return Header(names, start + 1, notes)


def _names_for_width(header: Row, body: Sequence[Row], width: int) -> list[str]:
    """Add the one blank name that a header may lack, or drop the blank names that it has too many."""
    names = list(header)
    if len(names) == width - 1:
        rows_end_with_delimiter = not any(row[-1].strip() for row in body if len(row) == width)
        if rows_end_with_delimiter:
            names.append("")
        else:  # Each row starts with its name, as R writes it.
            names.insert(0, "")
    while len(names) > width and not names[-1].strip():
        names.pop()
    return names


def _first_row_below_titles(rows: Sequence[Row], filled_rows: list[int]) -> int:
    """`filled_rows` are the places of the rows that are not blank."""
    lower_half = filled_rows[len(filled_rows) // 2 :]
    width = commonest_width([rows[place] for place in lower_half])
    used_columns = {j for place in filled_rows for j, cell in enumerate(rows[place][:width]) if cell.strip()}
    candidates = filled_rows[:_LATEST_START]
    for place, following in pairwise(candidates):
        if len(used_columns) == 1:
            is_title = len(rows[place]) > width or (place == filled_rows[0] and _is_set_apart(rows, filled_rows))
        else:
            is_title = _is_title(rows[place], rows[following:], width, len(used_columns))
        if not is_title:
            return place
    return candidates[-1]


def _is_set_apart(rows: Sequence[Row], filled_rows: list[int]) -> bool:
    """Whether the first row of a single column is followed by a blank row, and then by a word and unbroken rows."""
    first, *others = filled_rows
    if others[0] == first + 1 or looks_like_number_or_date(rows[others[0]][0].strip()):
        return False
    is_unbroken = others[-1] - others[0] + 1 == len(others)
    return is_unbroken and len(others) >= _FEWEST_ROWS_BELOW_TITLE


def _is_title(row: Row, below: Sequence[Row], width: int, used_width: int) -> bool:
    """A title has words, and fills few cells. `below` starts at the next row that is not blank.

    `used_width` is the number of the grid's `width` columns that hold anything.
    """
    has_words = any(cell.strip() and not looks_like_number_or_date(cell.strip()) for cell in row)
    if not has_words:
        return False
    filled = count_filled(row)
    starts_blank = not row[0].strip()
    heads_index_and_one_column = starts_blank and len(row) == 2 and used_width == 2
    if len(row) < width - 1 or (filled == 1 and not heads_index_and_one_column):
        return True
    is_sparse = 2 * filled <= used_width and filled < count_filled(below[0])
    return is_sparse and not starts_blank and _has_header_soon(below)


def _has_header_soon(rows: Sequence[Row]) -> bool:
    """Whether the first well-filled row holds only words that do not recur below it."""
    for place, row in enumerate(rows[:_HEADER_LOOKAHEAD_ROWS]):
        cells = {j: cell.strip() for j, cell in enumerate(row) if cell.strip()}
        if 2 * len(cells) > len(row):
            below = rows[place + 1 :]
            return not any(
                looks_like_number_or_date(cell) or occurs_in_column(cell, j, below) for j, cell in cells.items()
            )
    return False


def _is_data(first_row: Row, body: Sequence[Row], width: int) -> bool:
    """Whether the first row is data. A header has words above numbers, and names that do not recur in their columns."""
    if len(first_row) != width or not body:
        return False
    # Copies of the first row may be repeated headers, and so do not show that its cells recur.
    other_rows = [row for row in body if row != first_row] or body
    first_cells = [cell.strip() for cell in first_row]
    numbers = 0
    recurring_words = 0
    new_words = 0
    for j, cell in enumerate(first_cells):
        column = [row[j].strip() for row in other_rows if len(row) == width and not is_gap(row[j].strip())]
        if not column or is_gap(cell):
            continue
        if sum(map(looks_like_number_or_date, column)) > _NUMERIC_SHARE * len(column):
            if not looks_like_number_or_date(cell):
                return False
            numbers += 1
        elif 1 < len(set(column)) <= len(column) / 2:  # The column holds categories.
            if cell in column:
                recurring_words += 1
            else:
                new_words += 1
    if _counts_up(first_cells) and not any(_counts_up([cell.strip() for cell in row]) for row in other_rows[:3]):
        return False
    if recurring_words:
        return numbers + recurring_words > new_words
    return numbers > _NUMBERS_PER_NEW_WORD * new_words


def _counts_up(cells: Row) -> bool:
    """Whether the cells are names such as 0, 1, 2 or 2019, 2020, 2021 or a, b, c. Two others may join the numbers."""
    numbers = [int(cell) for cell in cells if cell.isascii() and cell.isdigit() and len(cell) <= 4]
    if len(numbers) >= max(2, len(cells) - 2):
        are_years = 1900 < numbers[0] < 2100
        are_positions = numbers[0] in (0, 1) and len(numbers) > 2
        if are_years or are_positions:
            return all(later == earlier + 1 for earlier, later in pairwise(numbers))
    return len(cells) > 1 and "".join(cells).lower() == string.ascii_lowercase[: len(cells)]
