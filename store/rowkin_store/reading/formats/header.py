"""Finds a grid's header, if it has one: below any `titles`, and with any `subheaders` under it."""

import string
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from rowkin.errors import InvalidInput
from rowkin_store.reading.columns.gaps import is_gap
from rowkin_store.reading.columns.notations import looks_like_number_or_date
from rowkin_store.reading.formats.grid import (
    Row,
    are_categories,
    are_numbers,
    column_values,
    commonest_width,
    could_name_row,
    count_filled,
    has_years_as_names,
)
from rowkin_store.reading.formats.subheaders import count_subheaders, join_header_rows, may_be_subheader
from rowkin_store.reading.formats.titles import first_row_below_titles
from rowkin_store.reading.options import ReadOptions
from rowkin_store.reading.raw_table import Declared

_NUMBERS_PER_NEW_WORD = 3
"""How many numbers in the first row it takes to outweigh one word that its column never holds."""


@dataclass(frozen=True)
class Header:
    names: list[str]
    """One for each column. All are empty if the table has no header."""
    first_data_row: int
    """Where the data begins among the given rows."""
    notes: list[str]
    declared: dict[int, Declared] = field(default_factory=dict)
    """Labels, units and row names, by the column's position."""


def find_header(rows: Sequence[Row], lines: Sequence[int], options: ReadOptions) -> Header:
    """`rows` are the grid's first rows, and `lines` their numbers as the user sees them."""
    filled_rows = [place for place, row in enumerate(rows) if count_filled(row)]
    if not filled_rows:
        raise InvalidInput("The file holds no table. Upload one with a header and at least one row.")
    if options.header_row == 0 and options.header_rows:
        raise InvalidInput("`header_row=0` says that there is no header, so leave out `header_rows`.")
    if options.header_row:
        if options.header_row not in lines:
            raise InvalidInput(f"`header_row` is {options.header_row}, but no row starts on that line.")
        start = lines.index(options.header_row)
    else:
        start = first_row_below_titles(rows, filled_rows)
    notes = []
    if start > filled_rows[0]:
        notes.append(f"Skipped the title above line {lines[start]}. Set `header_row` if the header is elsewhere.")

    first_row = rows[start]
    body_rows = [place for place in filled_rows if place > start]
    body = [rows[place] for place in body_rows]
    width = commonest_width(body, prefer=len(first_row)) if body else len(first_row)
    if options.header_row == 0:
        return Header([""] * width, start, notes)
    if options.header_row is None and options.header_rows is None and _is_data(first_row, body, width):
        advice = f"Set `header_row={lines[start]}` if the first row is one."
        notes.append(f"Found no header, so the columns are numbered. {advice}")
        return Header([""] * width, start, notes)
    names = _names_for_width(first_row, body, width)
    if not names:
        raise InvalidInput(f"`header_row` is {options.header_row}, but that line is blank. Give the header's line.")

    header = _with_subheaders(Header(names, start + 1, notes), body, body_rows, lines, options)
    data = [rows[place] for place in body_rows if place >= header.first_data_row]
    if _has_row_names(header.names, data):
        return replace(header, declared=header.declared | {0: Declared(kind="identifier")})
    return header


def _with_subheaders(
    header: Header, body: Sequence[Row], body_rows: list[int], lines: Sequence[int], options: ReadOptions
) -> Header:
    """Extend a header of one row. `body` holds the filled rows under it, and `body_rows` their places in the grid."""
    gaps = frozenset(options.missing)
    # A program that saves the file again numbers the rows of its header too.
    first = int(_has_row_names(header.names, body) and all(row[0].strip().isdigit() for row in body))
    own_names = header.names[first:]
    body = [row[first:] for row in body]
    count = options.header_rows - 1 if options.header_rows else count_subheaders(own_names, body, gaps)
    if options.header_rows and count >= max(1, len(body)):
        raise InvalidInput(f"`header_rows` is {options.header_rows}, which leaves no rows of data. Give fewer.")
    notes = list(header.notes)
    if count:
        names, declared = join_header_rows(header.names, [[""] * first + list(row) for row in body[:count]])
        last_row = body_rows[count - 1]
        notes.append(
            f"Read {count + 1} rows, down to line {lines[last_row]}, as the header, with its labels or units. "
            "Set `header_rows=1` if only the first is one."
        )
        header = Header(names, last_row + 1, notes, declared)
    if not options.header_rows and may_be_subheader(own_names, body[count:], gaps):
        notes.append(
            f"Kept line {lines[body_rows[count]]} as data, though it is unlike the rest. "
            f"Set `header_rows={count + 2}` if it belongs to the header."
        )
    return replace(header, notes=notes)


def _names_for_width(header: Row, body: Sequence[Row], width: int) -> list[str]:
    """Add the one blank name that a header may lack, or drop the blank names that it has too many."""
    names = list(header)
    if len(names) == width + 1 and names[0] == "#":  # The header is a comment, as NumPy writes it.
        del names[0]
    if len(names) == width - 1:
        rows_end_with_delimiter = not any(row[-1].strip() for row in body if len(row) == width)
        if rows_end_with_delimiter:
            names.append("")
        else:  # Each row starts with its name, as R writes it.
            names.insert(0, "")
    while len(names) > width and not names[-1].strip():
        names.pop()
    return names


def _has_row_names(names: Row, data: Sequence[Row]) -> bool:
    """Whether only the first column has no name, and its cells are words or whole numbers that all differ."""
    if len(names) < 2 or names[0].strip() or not all(map(str.strip, names[1:-1])):
        return False
    values = column_values(0, data)
    return len(set(values)) == len(data) and all(map(could_name_row, values))


def _is_data(first_row: Row, body: Sequence[Row], width: int) -> bool:
    """Whether the first row is data. A header has words above numbers, and names that do not recur in their columns."""
    if len(first_row) != width or not body:
        return False
    # Copies of the first row may be repeated headers, and so do not show that its cells recur.
    other_rows = [row for row in body if row != first_row] or body
    if has_years_as_names(first_row, other_rows):
        return False
    first_cells = [cell.strip() for cell in first_row]
    numbers = 0
    recurring_words = 0
    new_words = 0
    for j, cell in enumerate(first_cells):
        column = [row[j].strip() for row in other_rows if len(row) == width and not is_gap(row[j].strip())]
        if not column or is_gap(cell):
            continue
        if are_numbers(column):
            if not looks_like_number_or_date(cell):
                return False
            numbers += 1
        elif len(set(column)) > 1 and are_categories(column):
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
