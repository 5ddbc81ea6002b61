"""The rows of a header below its first: question texts, options under a merged cell, units, or a program's tags.

Such a row has nothing in common with the rows of data, and its cells give enough points of evidence.
"""

import re
from collections import Counter
from collections.abc import Sequence

from rowkin_store.reading.columns.gaps import is_gap
from rowkin_store.reading.columns.notations import looks_like_number_or_date
from rowkin_store.reading.columns.wording import families_of, letters, plain, position_in
from rowkin_store.reading.formats.grid import (
    FEWEST_TYPICAL_VALUES,
    Row,
    are_categories,
    are_numbers,
    column_values,
    could_name_row,
    filled_cells,
    is_like_data,
    is_question,
    is_year,
    spread_sample,
)
from rowkin_store.reading.formats.units import are_units, is_unit, without_brackets
from rowkin_store.reading.raw_table import Declared

_MOST_SUBHEADERS = 3
_WORDS_PER_EXCEPTION = 2
"""For so many words, one cell may be like data, as the unit 1 is. The first cell, which is often an id, may not."""

_ENOUGH_POINTS = 3
_CERTAIN = 3
_LIKELY = 2
_POSSIBLE = 1
_MOST_RARE_ANSWERS = 4
"""A row of data may consist of so many categories that no other row has."""
_FEWEST_IDENTIFIERS = 3
_FEWEST_WORDS_IN_STATEMENT = 3

_TAG = re.compile(r"\{.*:.*\}", re.S)
_CODE_NAME = re.compile(r"[A-Za-z]{1,3}\d\w*(\.\w+)?")
"""A name such as Q2_1 needs an explanation."""
_PLACEHOLDER = re.compile(r"(?i)(open.ended )?(response|answer)")
"""It stands under a question that has no parts."""
_NO_NAME = re.compile(r"(Unnamed: \d+)?")
_LONGEST_HEADING = 100
"""In a name, so that the option after it is not cut off."""


def count_subheaders(names: Row, body: Sequence[Row], gaps: frozenset[str]) -> int:
    """How many of the first rows of `body` belong to the header `names`. `gaps` are the user's spellings of a gap."""
    count = 0
    for place, row in enumerate(body[:_MOST_SUBHEADERS]):
        below = body[place + 1 :]
        words, exceptions = _words_unlike_data(names, row, below, gaps)
        if not words or _repeats_options(words, body[:place]):
            break
        # With no rows to differ from, only tags below a subheader tell.
        is_judged = bool(below) or (place > 0 and all(map(_TAG.fullmatch, words.values())))
        if is_judged and _points(names, words, exceptions, spread_sample(below)) >= _ENOUGH_POINTS:
            count = place + 1
    return count


def may_be_subheader(names: Row, body: Sequence[Row], gaps: frozenset[str]) -> bool:
    """Whether the first row of `body` falls just short of the evidence for a subheader."""
    if len(body) <= FEWEST_TYPICAL_VALUES:
        return False
    row, *below = body
    words, exceptions = _words_unlike_data(names, row, below, gaps)
    return bool(words) and _points(names, words, exceptions, spread_sample(below)) >= _ENOUGH_POINTS - 1


def reads_like_subheader(row: Row) -> bool:
    """Whether a row, by its words alone, holds units, tags or questions."""
    cells = filled_cells(row).values()
    return are_units(row) or any(_TAG.fullmatch(cell) or is_question(cell) for cell in cells)


def _repeats_options(words: dict[int, str], above: Sequence[Row]) -> bool:
    """Whether a row has a word that stands above it too, as the label of a box that is ticked does."""
    return any(filled_cells(row).items() & words.items() for row in above)


def _words_unlike_data(names: Row, row: Row, below: Sequence[Row], gaps: frozenset[str]) -> tuple[dict[int, str], int]:
    """The row's trimmed cells that are neither gaps nor like data, by column, and the number that are like data.

    There are no words if the row as a whole is like those below.
    """
    if row == names or any(map(str.strip, row[len(names) :])):
        return {}, 0
    words = {j: cell for j, cell in enumerate(map(str.strip, row)) if not is_gap(cell) and cell not in gaps}
    grouped = _shared_headings(names, row)
    exceptions = 0
    for j, word in list(words.items()):
        if is_like_data(word, j, below) and not (j in grouped and _is_option(word, column_values(j, below))):
            exceptions += 1
            del words[j]
            if j == 0 or exceptions * _WORDS_PER_EXCEPTION > len(words):
                return {}, exceptions
    return words, exceptions


def _is_option(word: str, values: Sequence[str]) -> bool:
    """Whether a cell under a shared heading is the label of a tick box, a number above words, or a lone year."""
    if word.isdigit() and not any(map(looks_like_number_or_date, values)):
        return True
    return set(values) <= {word} or (is_year(word) and not any(map(is_year, values)))


def _points(names: Row, words: dict[int, str], exceptions: int, below: Sequence[Row]) -> int:
    """The evidence that `words` describe their columns: from where they stand, and from how they read."""
    columns = [column_values(j, below) for j in range(len(names))]
    all_values = {value for values in columns for value in values}
    grouped = _shared_headings(names, [words.get(j, "") for j in range(len(names))])
    novelty = Counter[str]()  # A word counts once, as `refused` may fill a row of data.
    wording = Counter[int]()
    for j, word in words.items():
        points = _POSSIBLE if j in grouped else 0
        if j in grouped and _is_option(word, columns[j]):
            points = _LIKELY if columns[j] else _POSSIBLE  # Above nothing, it may be a remark.
        elif word not in all_values and not _is_usual_answer(word):
            points = max(points, _points_for_novelty(columns[j]))
            wording[j] = _points_for_wording(word, names[j], columns[j])
        novelty[word] = max(points, novelty[word])
    total = novelty.total() + wording.total() - _CERTAIN * exceptions
    has_only_rare_answers = not grouped and not wording.total() and _LIKELY not in novelty.values()
    if has_only_rare_answers and total <= _MOST_RARE_ANSWERS:
        total = min(total, _ENOUGH_POINTS - 1)

    identifiers = [j for j, values in enumerate(columns) if _are_identifiers(values, len(below))]
    if any(j in words and not wording[j] and not _points_for_novelty(columns[j]) for j in identifiers):
        return total - _LIKELY  # The row has a name of its own.
    if total > 0 and 0 in identifiers and 0 not in words:
        return total + _LIKELY
    return total


def _is_usual_answer(word: str) -> bool:
    """As `Not at all` is, even where nobody else gave it."""
    answer = plain(word)
    return bool(answer) and any(position_in(family, answer) is not None for family in families_of([]))


def _are_identifiers(values: Sequence[str], rows: int) -> bool:
    return len(set(values)) == rows >= _FEWEST_IDENTIFIERS and all(map(could_name_row, values))


def _points_for_novelty(values: Sequence[str]) -> int:
    """For a word that is not among its column's `values`. The more of them occur once, the likelier is a new one."""
    if are_numbers(values):
        return _LIKELY
    singles = sum(count == 1 for count in Counter(values).values())
    return _POSSIBLE if len(values) >= FEWEST_TYPICAL_VALUES * max(1, singles) else 0


def _points_for_wording(word: str, name: str, values: Sequence[str]) -> int:
    """For a cell that reads like a description of its column, as none of the column's `values` does."""
    if _PLACEHOLDER.fullmatch(word) or (are_numbers(values) and is_unit(word)):
        return _CERTAIN
    if _TAG.fullmatch(word):
        return 0 if any(map(_TAG.fullmatch, values)) else _CERTAIN
    if letters(word) == letters(name) != "":
        return _LIKELY
    is_code = bool(_CODE_NAME.fullmatch(name.strip()))
    is_free_text = len(values) >= FEWEST_TYPICAL_VALUES and not are_categories(values) and not are_numbers(values)
    if is_question(word):
        if 2 * sum(map(is_question, values)) > len(values):
            return 0
        return _POSSIBLE if is_free_text and not is_code else _LIKELY
    length = len(word.split())
    if length < _FEWEST_WORDS_IN_STATEMENT or is_free_text:
        return 0
    if is_code:
        return _LIKELY
    return _POSSIBLE if all(len(value.split()) < length for value in values) else 0


def _shared_headings(names: Row, row: Row) -> dict[int, str]:
    """The heading of each column that shares one, as under a merged cell, and has its own cell in the lower `row`."""
    groups: list[tuple[str, list[int]]] = []
    for j, (name, cell) in enumerate(zip(map(str.strip, names), row, strict=False)):
        heading = "" if _NO_NAME.fullmatch(name) else name
        if not groups or heading not in ("", groups[-1][0]):
            groups.append((heading, []))
        if cell.strip():
            groups[-1][1].append(j)
    return {
        j: heading
        for heading, members in groups
        for j in members
        if len(members) > 1 or names[j].strip() != heading or not heading
    }


def join_header_rows(header: Row, subheaders: Sequence[Row]) -> tuple[list[str], dict[int, Declared]]:
    """The columns' names, and their labels and units by position. Tags, which are for programs, are dropped."""
    names = list(header)
    labels: dict[int, str] = {}
    units: dict[int, str] = {}
    for row in subheaders:
        cells = {j: " ".join(cell.split()) for j, cell in enumerate(row[: len(names)])}
        headings = _shared_headings(names, row)
        holds_units = are_units(row)
        for j, cell in cells.items():
            if (is_gap(cell) and j not in headings) or _TAG.fullmatch(cell):
                continue
            is_symbol = is_unit(cell) and not cell.isalpha()
            if j in headings:
                heading = " ".join(headings[j].split())
                names[j] = _joined(_shortened(heading), cell)
                labels[j] = _joined(heading, cell)
            elif (holds_units or is_symbol) and j not in units:
                units[j] = without_brackets(cell)
            elif not _PLACEHOLDER.fullmatch(cell):
                labels.setdefault(j, _joined(names[j], cell) if is_question(names[j]) else cell)
    declared = {j: Declared(label=labels.get(j), unit=units.get(j) or None) for j in labels.keys() | units.keys()}
    return names, declared


def _joined(heading: str, option: str) -> str:
    return f"{heading} - {option}" if heading else option


def _shortened(heading: str) -> str:
    return heading if len(heading) <= _LONGEST_HEADING else heading[: _LONGEST_HEADING - 1] + "…"
