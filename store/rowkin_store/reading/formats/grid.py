"""Questions about a grid: the rows of a text file or a sheet as they stand, with any titles, totals and notes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, pairwise

from rowkin_store.reading.columns.gaps import is_gap
from rowkin_store.reading.columns.notations import looks_like_number_or_date

Row = Sequence[str]

SEARCHED_ROWS = 300
"""How many rows at an end of a grid are inspected to find the table in it."""
FEWEST_TYPICAL_VALUES = 5
"""Fewer do not show what is usual in a column."""
_IN_THOUSANDS = r"[$€£]000"
"""It is a unit, though it looks like an amount."""
_SAMPLED_ROWS = 30
_NUMERIC_SHARE = 0.8
_NEGLIGIBLE_CHANCE = 0.01


def commonest_width(rows: Sequence[Row], prefer: int = 0) -> int:
    """The commonest number of cells in a row. A tie goes to `prefer`, or else to the greatest."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width == prefer, width))


def count_filled(row: Row) -> int:
    """The number of cells that are not blank."""
    return len(row) - list(map(str.strip, row)).count("")


def occurs_in_column(cell: str, column: int, rows: Sequence[Row]) -> bool:
    return any(column < len(row) and row[column] == cell for row in rows)


def spread_sample(rows: Sequence[Row]) -> Sequence[Row]:
    """Enough of the rows to show what their columns hold, from top to bottom."""
    return rows[:: max(1, len(rows) // _SAMPLED_ROWS)]


def filled_cells(row: Row) -> dict[int, str]:
    """The trimmed cells that are not blank, by their column."""
    return {j: cell.strip() for j, cell in enumerate(row) if cell.strip()}


def column_values(column: int, rows: Sequence[Row]) -> list[str]:
    """The column's trimmed cells, without the gaps."""
    cells = (row[column].strip() for row in rows if column < len(row))
    return [cell for cell in cells if not is_gap(cell)]


def are_numbers(values: Sequence[str]) -> bool:
    """Whether a column's values are numbers or dates, but for a few."""
    allowed_words = len(values) - _NUMERIC_SHARE * len(values)
    for _ in filterfalse(looks_like_number_or_date, values):
        allowed_words -= 1
        if allowed_words <= 0:
            return False
    return bool(values)


def are_categories(values: Sequence[str]) -> bool:
    """Whether a column's values occur twice on average."""
    return 0 < len(set(values)) <= len(values) / 2


def could_name_row(cell: str) -> bool:
    """Whether a trimmed cell is a word or a whole number, and so no measurement or date."""
    return cell.isdigit() or not looks_like_number_or_date(cell)


def is_question(cell: str) -> bool:
    """Whether a trimmed cell asks something, or ends with a colon."""
    return bool(re.match(r"\w.*[?？]|.*:$", cell, re.S))


def is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(18|19|20)\d\d|2100", cell))


def has_years_as_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether all the row's numbers are years in order, above columns of something else."""
    years = {}
    for j, cell in enumerate(map(str.strip, row)):
        if is_year(cell):
            years[j] = int(cell)
        elif looks_like_number_or_date(cell):
            return False
    steps = [later - earlier for earlier, later in pairwise(years.values())]
    values = [value for j in years for value in column_values(j, below)]
    if not steps:  # A lone year stands out only above fractions.
        return len(values) >= FEWEST_TYPICAL_VALUES and are_numbers(values) and not any(map(str.isdigit, values))
    if min(steps) <= 0 <= max(steps):
        return False
    # The more years there are in order, the less likely it is that they are amounts of that size.
    chance_of_a_year = sum(map(is_year, values)) / max(1, len(values))
    return chance_of_a_year ** len(steps) < _NEGLIGIBLE_CHANCE


def is_like_data(cell: str, column: int, below: Sequence[Row]) -> bool:
    """Whether a trimmed cell is a number, perhaps a censored one, or recurs below, other than as a tick box's label."""
    is_number = looks_like_number_or_date(cell.lstrip("<>≤≥= ")) and not re.fullmatch(_IN_THOUSANDS, cell)
    if not is_number and cell not in [row[column].strip() for row in below if column < len(row)]:
        return False
    if any(column < len(row) and row[column].strip() != cell and not is_gap(row[column].strip()) for row in below):
        return True
    return len(column_values(column, below)) == len(below)
