"""Notices baskets in a file that was uploaded as a table."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

from rowkin_store.reading.columns.notations import looks_like_number_or_date
from rowkin_store.reading.formats.grid import Row, commonest_width, could_name_row, filled_cells

BASKETS_ADVICE = "If each line lists the items of a basket, set `layout=baskets`, and `header_row` if one is a header."

_TRANSACTION_NAME = re.compile(r"(?i)order|trans|basket|invoice|receipt|cart|^tid$")
_FEWEST_BASKETS = 3
_ENOUGH_KINDS_OF_BASKET = 20
_MOST_EVEN_SHARE = 0.8
"""In a damaged table, more of the rows than this still have one width."""
_MOST_REPEATED_SHARE = 0.1
"""Of the items, those that their basket holds already."""


def are_uneven(rows: Sequence[Row]) -> bool:
    """Whether the rows that are not empty differ too much in length to be a table with a few broken lines."""
    filled_rows = [row for row in rows if row]
    if len(filled_rows) < _FEWEST_BASKETS:
        return False
    width = commonest_width(filled_rows)
    return sum(len(row) == width for row in filled_rows) <= _MOST_EVEN_SHARE * len(filled_rows)


def could_be_baskets(rows: Sequence[Row]) -> bool:
    """Whether the rows are varied lists of any length, whose items recur in other rows."""
    baskets = []
    for row in rows:
        items = filled_cells(row)
        if items and max(items) >= len(items):  # A list has no holes.
            return False
        baskets.append(tuple(items.values()))
    if not are_uneven(baskets) or _repeat_items(baskets):
        return False
    counts = Counter(item for basket in set(baskets) for item in basket)
    recurring = sum(count for count in counts.values() if count > 1)
    return 2 * recurring > counts.total() and 2 * len(set(baskets)) > min(len(baskets), _ENOUGH_KINDS_OF_BASKET)


def look_like_baskets(rows: Sequence[Row]) -> bool:
    """Whether, moreover, most items occur in several places, as a table's values and a phrase's words seldom do."""
    if all(row and row[-1].strip() for row in rows) and not are_uneven(rows):
        return False
    if not could_be_baskets(rows):
        return False
    items = [(item, place) for row in rows for place, item in filled_cells(row).items()]
    places = Counter(item for item, _ in set(items))
    return 2 * sum(places[item] > 1 for item, _ in items) > len(items)


def notes_on_pairs(names: Row, rows: Sequence[Row]) -> list[str]:
    """A note if the table's first `rows` look like pairs of a transaction and an item."""
    pairs = [(row[0].strip(), row[1].strip()) for row in rows if len(row) == len(names) == 2]
    baskets = defaultdict(list)
    for transaction, item in pairs:
        baskets[transaction].append(item)
    items = {item for _, item in pairs}
    both_recur = _FEWEST_BASKETS <= len(baskets) < len(pairs) and 2 < len(items) < len(pairs)
    if not both_recur or not all(map(could_name_row, baskets)) or _repeat_items(list(baskets.values())):
        return []
    are_grouped = sum(1 for _ in groupby(transaction for transaction, _ in pairs)) == len(baskets)
    are_words = not any(map(looks_like_number_or_date, items))
    are_codes = all(item.isdigit() for item in items)
    if (are_grouped and are_words) or (_TRANSACTION_NAME.search(names[0]) and (are_words or are_codes)):
        return ["If each row is a transaction and one of its items, set `layout=pairs` to read baskets."]
    return []


def _repeat_items(baskets: Sequence[Row]) -> bool:
    repeats = sum(len(basket) - len(set(basket)) for basket in baskets)
    return repeats > _MOST_REPEATED_SHARE * sum(map(len, baskets))
