"""Finds where the table ends in a grid: above any totals and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rowkin_store.reading.columns.gaps import is_gap
from rowkin_store.reading.columns.notations import looks_like_number_or_date
from rowkin_store.reading.formats.grid import Row, count_filled, occurs_in_column
from rowkin_store.reading.options import ReadOptions

_TOTAL_LABEL = re.compile(
    r"(grand |sub-?)?totals?( général| general)?:?|(gesamt)?summe:?|gesamt:?|sum:?|totaal:?", re.I
)
_FOOTNOTE_START = re.compile(r"\*|#|©|(source|notes?|quelle)\b.{0,3}:", re.I)
_MOST_FOOTER_ROWS = 20
# With fewer rows or terms, a number may be the sum of those above it by chance.
_FEWEST_SUMMED_ROWS = 6
_FEWEST_NONZERO_TERMS = 5
_SUM_TOLERANCE = 1e-4
"""Relative to the total, which may have been rounded."""


@dataclass(frozen=True)
class Footer:
    first_row: int
    """Where the footer begins among the given rows, and so how many of them are data."""
    notes: list[str]


def find_footer(rows: Sequence[Row], width: int, options: ReadOptions, has_all_rows: bool) -> Footer:
    """`rows` are the grid's last rows. `has_all_rows` says that they include all data, so that sums can be checked."""
    notes = []
    end = len(rows)
    earliest_end = max(1, len(rows) - _MOST_FOOTER_ROWS)
    while end > earliest_end:
        row = rows[end - 1]
        above = rows[: end - 1]
        label = next((cell.strip() for cell in row if cell.strip()), "")
        if label in options.keep:
            break
        if label:
            if _is_footnote(row, above, width):
                notes.append(f"Skipped the note {label[:60]!r} below the table.")
            elif _is_labelled_total(row, above) or (has_all_rows and _is_sum(row, above)):
                notes.append(f"Skipped the totals row {label[:60]!r}. Set `keep` to that text if it is data.")
            else:
                break
        end -= 1
    if not notes:  # Blank rows alone are no footer: in a table of one column, an empty cell is a gap.
        return Footer(len(rows), notes)
    return Footer(end, notes)


def _is_footnote(row: Row, above: Sequence[Row], width: int) -> bool:
    """A phrase alone in the first cell, unlike those above it."""
    text = row[0].strip()
    is_lone_phrase = width > 1 and count_filled(row) == 1 and " " in text
    if not is_lone_phrase or occurs_in_column(row[0], 0, above):
        return False
    follows_blank_row = not count_filled(above[-1])
    return len(row) == 1 or follows_blank_row or bool(_FOOTNOTE_START.match(text))


def _is_labelled_total(row: Row, above: Sequence[Row]) -> bool:
    """The row's only word is one such as Total, and it is new to its column."""
    word_columns = [
        j for j, cell in enumerate(row) if not is_gap(cell.strip()) and not looks_like_number_or_date(cell.strip())
    ]
    if len(word_columns) != 1:
        return False
    (j,) = word_columns
    return bool(_TOTAL_LABEL.fullmatch(row[j].strip())) and not occurs_in_column(row[j], j, above)


def _is_sum(row: Row, above: Sequence[Row]) -> bool:
    """The row starts with a blank or a label, and each number in it is its column's sum."""
    label = row[0].strip()
    summed_rows = [other for other in above if len(other) == len(row) and count_filled(other)]
    if len(summed_rows) < _FEWEST_SUMMED_ROWS or looks_like_number_or_date(label):
        return False
    convincing_sums = 0
    for j, cell in enumerate(row):
        try:
            total = float(cell)
            terms = [float(other[j]) for other in summed_rows if not is_gap(other[j].strip())]
        except ValueError:
            continue
        if abs(sum(terms) - total) > _SUM_TOLERANCE * abs(total):
            return False
        nonzero_terms = len(terms) - terms.count(0)
        if nonzero_terms >= _FEWEST_NONZERO_TERMS and total > max(terms):
            convincing_sums += 1
    # A row with a label looks more like data, so it takes a second sum.
    return convincing_sums >= (2 if label else 1)
