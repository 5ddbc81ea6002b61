"""Notices baskets in a file that was uploaded as a table."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from rowkin.errors import InvalidInput
from rowkin_store.reading.columns.notations import looks_like_number_or_date
from rowkin_store.reading.formats.baskets import sniff_item_delimiter
from rowkin_store.reading.formats.grid import (
    FEWEST_TYPICAL_VALUES,
    Row,
    commonest_width,
    could_name_row,
    count_filled,
    filled_cells,
)
from rowkin_store.reading.formats.header import Header
from rowkin_store.reading.formats.text import first_rows

_BASKETS_ADVICE = "If each line lists the items of a basket, set `layout=baskets`, and `header_row` if one is a header."

_TRANSACTION_NAME = re.compile(r"(?i)order|trans|basket|invoice|receipt|cart|^tid$")
_FEWEST_BASKETS = 3
_ENOUGH_KINDS_OF_BASKET = 20
_MOST_EVEN_SHARE = 0.8
"""In a damaged table, more of the rows than this still have one width."""
_MOST_REPEATED_SHARE = 0.1
"""Of the items, those that their basket holds already."""


def check_table_for_baskets(header: Header, rows: Sequence[Row]) -> list[str]:
    """Notes on the first `rows` of a text file of several columns. Baskets that make no table are refused."""
    data = [row for row in rows[header.first_data_row :] if count_filled(row)]
    if not _look_like_baskets(rows):
        return _notes_on_pairs(header.names, data)
    is_mostly_title = header.first_data_row > len(data)
    if _are_uneven(rows if is_mostly_title else data):
        raise InvalidInput(f"The lines have different numbers of cells, so they are no table. {_BASKETS_ADVICE}")
    return [_BASKETS_ADVICE]


def check_sheet_for_baskets(header: Header, rows: Sequence[Row]) -> list[str]:
    """Notes on the first `rows` of a sheet."""
    if _look_like_baskets(rows):
        return [f"Baskets are read from CSV, so save the sheet as that if it holds them. {_BASKETS_ADVICE}"]
    return _notes_on_pairs(header.names, rows[header.first_data_row :])


def check_lines_for_baskets(path: Path) -> list[str]:
    """Notes on a text file that was read as one column. Lists of codes, which would pass for numbers, are refused."""
    delimiter = sniff_item_delimiter(path)
    baskets = [row.cells for row in first_rows(path, delimiter)]
    if _are_split_numbers(baskets[1:], delimiter):
        return []
    are_baskets = _look_like_baskets(baskets) if delimiter == " " else _could_be_baskets(baskets)
    if not are_baskets:
        return [_BASKETS_ADVICE] if delimiter != " " and _are_bare_lists(baskets) else []
    if all(item.strip().isdigit() for basket in baskets[1:] for item in basket if item.strip()):
        raise InvalidInput(
            f"The lines hold different numbers of codes. {_BASKETS_ADVICE} Set `delimiter=tab` to keep each line whole."
        )
    return [_BASKETS_ADVICE]


def _are_split_numbers(rows: Sequence[Row], delimiter: str) -> bool:
    """As 38,5 and 1 700 are. Codes that all have three digits only look so."""
    lengths = {len(cell.strip()) for row in rows for cell in row}
    return len(lengths) > 1 and all(looks_like_number_or_date(delimiter.join(row).strip()) for row in rows if row)


def _are_bare_lists(rows: Sequence[Row]) -> bool:
    """Whether most rows have three cells or more, with no space before any, as there would be in a sentence."""
    lists = [row for row in rows if len(row) > 2 and not any(cell.startswith(" ") for cell in row)]
    return _are_uneven(rows) and 2 * len(lists) > len(rows)


def _are_uneven(rows: Sequence[Row]) -> bool:
    """Whether the rows that are not empty differ too much in length to be a table with a few broken lines."""
    filled_rows = [row for row in rows if row]
    if len(filled_rows) < _FEWEST_BASKETS:
        return False
    width = commonest_width(filled_rows)
    return sum(len(row) == width for row in filled_rows) <= _MOST_EVEN_SHARE * len(filled_rows)


def _could_be_baskets(rows: Sequence[Row]) -> bool:
    """Whether the rows are varied lists of any length, whose items recur in other rows."""
    baskets = []
    for row in rows:
        items = filled_cells(row)
        if items and max(items) >= len(items):  # A list has no holes.
            return False
        baskets.append(tuple(items.values()))
    if not _are_uneven(baskets) or _repeat_items(baskets):
        return False
    counts = Counter(item for basket in set(baskets) for item in basket)
    recurring = sum(count for count in counts.values() if count > 1)
    return 2 * recurring > counts.total() and 2 * len(set(baskets)) > min(len(baskets), _ENOUGH_KINDS_OF_BASKET)


def _look_like_baskets(rows: Sequence[Row]) -> bool:
    """Whether, moreover, most items occur in several places, as a table's values and a phrase's words seldom do."""
    if all(row and row[-1].strip() for row in rows) and not _are_uneven(rows):
        return False
    sizes = list(filter(None, map(count_filled, rows)))
    is_nearly_full = len(set(map(len, rows))) == 1 and 2 * min(sizes) > max(sizes)
    if is_nearly_full or not _could_be_baskets(rows):
        return False
    items = [(item, place) for row in rows for place, item in filled_cells(row).items()]
    places = Counter(item for item, _ in set(items))
    return 2 * sum(places[item] > 1 for item, _ in items) > len(items)


def _notes_on_pairs(names: Row, rows: Sequence[Row]) -> list[str]:
    """A note if the table's first `rows` look like pairs of a transaction and an item."""
    pairs = [(row[0].strip(), row[1].strip()) for row in rows if len(row) == len(names) == 2]
    baskets = defaultdict(list)
    for transaction, item in pairs:
        baskets[transaction].append(item)
    items = {item for _, item in pairs}
    both_recur = _FEWEST_BASKETS <= len(baskets) < len(pairs) and 2 < len(items) < len(pairs)
    if not both_recur or not all(map(could_name_row, baskets)) or _repeat_items(list(baskets.values())):
        return []
    runs = sum(1 for _ in groupby(transaction for transaction, _ in pairs))
    are_grouped = runs == len(baskets) >= FEWEST_TYPICAL_VALUES
    are_words = not any(map(looks_like_number_or_date, items))
    are_codes = all(item.isdigit() for item in items)
    if (are_grouped and are_words) or (_TRANSACTION_NAME.search(names[0]) and (are_words or are_codes)):
        return ["If each row is a transaction and one of its items, set `layout=pairs` to read baskets."]
    return []


def _repeat_items(baskets: Sequence[Row]) -> bool:
    repeats = sum(len(basket) - len(set(basket)) for basket in baskets)
    return repeats > _MOST_REPEATED_SHARE * sum(map(len, baskets))
