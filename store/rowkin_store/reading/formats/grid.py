"""Questions about a grid: the rows of a text file or a sheet as they stand, with any titles, totals and notes."""

from collections import Counter
from collections.abc import Sequence

Row = Sequence[str]

SEARCHED_ROWS = 300
"""How many rows at an end of a grid are inspected to find the table in it."""


def commonest_width(rows: Sequence[Row], prefer: int = 0) -> int:
    """The commonest number of cells in a row. A tie goes to `prefer`, or else to the greatest."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width == prefer, width))


def count_filled(row: Row) -> int:
    """The number of cells that are not blank."""
    return sum(1 for cell in row if cell.strip())


def occurs_in_column(cell: str, column: int, rows: Sequence[Row]) -> bool:
    return any(column < len(row) and row[column] == cell for row in rows)
