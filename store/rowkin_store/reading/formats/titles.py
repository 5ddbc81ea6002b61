"""Finds where the table begins in a grid: below any titles and notes."""

from collections.abc import Sequence
from itertools import pairwise

from rowkin_store.reading.columns.notations import looks_like_number_or_date
from rowkin_store.reading.formats.grid import (
    Row,
    are_numbers,
    column_values,
    commonest_width,
    count_filled,
    filled_cells,
    has_years_as_names,
    is_like_data,
    is_question,
    spread_sample,
)
from rowkin_store.reading.formats.subheaders import reads_like_subheader
from rowkin_store.reading.formats.units import are_units, is_unit

_LATEST_START = 40
"""The table begins within so many rows that are not blank."""
_FEWEST_ROWS_BELOW_TITLE = 5
"""In a file of one column, a blank line after the first says little unless so many follow with none among them."""
_MOST_WIDE_NOTES = 5
"""More rows that fill most of the table's width, and do not start with a label, are a table themselves."""


def first_row_below_titles(rows: Sequence[Row], filled_rows: list[int]) -> int:
    """The place of the table's first row. `filled_rows` are the places of the rows that are not blank."""
    if _spans_options(rows[filled_rows[0] :]):
        return filled_rows[0]
    header_below_notes = _header_below_notes(rows, filled_rows)
    if header_below_notes is not None:
        return header_below_notes
    lower_half = filled_rows[len(filled_rows) // 2 :]
    width = commonest_width([rows[place] for place in lower_half])
    used_columns = {j for place in filled_rows for j, cell in enumerate(rows[place][:width]) if cell.strip()}
    candidates = filled_rows[:_LATEST_START]
    for place in candidates[:-1]:
        if len(used_columns) == 1:
            is_title = len(rows[place]) > width or (place == filled_rows[0] and _is_set_apart(rows, filled_rows))
        else:
            is_title = _is_title(rows[place], rows[place + 1 :], width, len(used_columns))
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
    """A title has words, and too few cells. `used_width` of the grid's `width` columns hold anything."""
    has_words = any(cell.strip() and not looks_like_number_or_date(cell.strip()) for cell in row)
    if not has_words:
        return False
    # The last comment may be the header, with a cell more for its mark.
    precedes_comment = len(below[0]) > width and below[0][0] == "#"
    is_comment = row[0].startswith("#") and (len(row) > width + 1 or precedes_comment)
    if len(row) < width - 1 or is_comment:
        return True
    if count_filled(row) == 1:
        return not (used_width == 2 and _heads_column_beside_row_names(row, below))
    return count_filled(row) == 2 < used_width and _starts_with_label(row)


def _heads_column_beside_row_names(row: Row, below: Sequence[Row]) -> bool:
    if len(row) == 2:
        return not row[0].strip()
    row_numbers = [str(number) for number in range(1, len(below) + 1)]
    return len(row) == 1 and column_values(0, below) == row_numbers


def _header_below_notes(rows: Sequence[Row], filled_rows: list[int]) -> int | None:
    """Notes may fill several cells, so they show only by the header that follows them. This is its place, if any."""
    lower_half = [rows[place] for place in filled_rows[len(filled_rows) // 2 :]]
    table_width = max(map(count_filled, spread_sample(lower_half)))
    found = None
    wide_rows = 0
    for previous, place in pairwise(filled_rows[:-1][:_LATEST_START]):
        if 2 * count_filled(rows[previous]) > table_width and not _starts_with_label(rows[previous]):
            wide_rows += 1
        if wide_rows > _MOST_WIDE_NOTES:
            break
        below = [rows[other] for other in filled_rows if other > place]
        if 2 * count_filled(rows[place]) <= table_width or not _could_name_columns(rows[place], below):
            continue
        is_lower_row = previous == place - 1 and (
            _completes(rows[previous], rows[place]) or _spans_options(rows[previous:])
        )
        top = previous if is_lower_row else place
        if _are_notes(rows[filled_rows[0] : top], rows[place], rows[place + 1 :]):
            found = top
        if is_lower_row:
            break
    return found


def _could_name_columns(row: Row, below: Sequence[Row]) -> bool:
    if has_years_as_names(row, below):
        return True
    return not any(is_like_data(cell, j, below) for j, cell in filled_cells(row).items())


def _completes(upper: Row, lower: Row) -> bool:
    """Whether the `upper` row has names that the `lower` lacks, tells its repeated names apart, or has its units."""
    headings = filled_cells(upper)
    names = filled_cells(lower)
    if len(headings) < 2 or len(upper) != len(lower) or _starts_with_label(upper):
        return False
    if are_units(lower) and all(j in headings for j, name in names.items() if is_unit(name)):
        return True
    return not headings.keys() <= names.keys() or len(set(names.values())) < len(names)


def _spans_options(rows: Sequence[Row]) -> bool:
    """Whether the first row, however sparse, holds merged cells over the options in the second. It takes two signs."""
    if len(rows) < 3 or len(rows[0]) != len(rows[1]) or _starts_with_label(rows[0]):
        return False
    headings = filled_cells(rows[0])
    options = filled_cells(rows[1])
    if not headings.keys() < options.keys():
        return False
    are_spread = any(later - earlier > 1 for earlier, later in pairwise(headings))
    are_questions = all(map(is_question, headings.values()))
    has_tick_boxes = any(set(column_values(j, rows[2:])) == {option} for j, option in options.items())
    return sum([are_spread, are_questions, has_tick_boxes]) >= 2


def _are_notes(above: Sequence[Row], header: Row, below: Sequence[Row]) -> bool:
    """Whether the rows `above` a possible header, with any blank ones, show at least two signs of being notes."""
    notes = [row for row in above if count_filled(row)]
    if not notes or header in notes or _are_table(notes):
        return False
    columns = {j: column_values(j, spread_sample(below)) for j in filled_cells(header)}
    # A remark beside a row of data names no column.
    names = {j: name for j, name in filled_cells(header).items() if columns[j]}
    if len(names) < 2:
        return False
    are_misfits = all(len(note) > len(header) or _stops_short(note, names) for note in notes)
    are_sparse = all(2 * count_filled(note) <= len(names) for note in notes)
    wider_notes = [note for note in notes if count_filled(note) > 1]
    are_labelled = bool(wider_notes) and all(map(_starts_with_label, wider_notes))
    signs_in_shape = sum([are_misfits, are_sparse, are_labelled])
    if not signs_in_shape and reads_like_subheader(header):
        return False
    are_set_apart = not count_filled(above[-1]) and count_filled(below[0]) > 0
    heads_numbers = any(map(are_numbers, columns.values()))
    # Rows with holes could be a header's upper rows, but those follow no lone title and precede no blank row.
    are_framed = are_set_apart or (len(notes) > 1 and count_filled(notes[0]) == 1)
    are_loose = are_framed and not are_sparse and all(count_filled(note) < len(names) for note in notes)
    return signs_in_shape + are_set_apart + heads_numbers + are_loose >= 2


def _stops_short(note: Row, names: dict[int, str]) -> bool:
    cells = filled_cells(note)
    return max(cells) < max(names) and len(cells) < len(names)


def _are_table(rows: Sequence[Row]) -> bool:
    """Whether some of the rows are data, with several numbers."""
    return any(sum(map(looks_like_number_or_date, filled_cells(row).values())) > 1 for row in rows[1:])


def _starts_with_label(row: Row) -> bool:
    """As in `Source: | the census`. In a header, the second cell would end with a colon too."""
    first, *others = filled_cells(row).values()
    return first.endswith(":") and not (others and others[0].endswith(":"))
