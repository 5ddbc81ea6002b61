"""Tells tick boxes, whose cells hold one label or nothing, from other columns that have one value and some gaps."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from rowkin.features.cells import fold
from rowkin.features.recognition import is_prose
from rowkin_store.reading.columns.wording import plain

TICKS = frozenset({"1", "x", "y", "yes", "true", "checked", "selected", "ticked", "on", "✓", "✔", "☑", "☒", "✅", "*"})
BLANKS = frozenset({"0", "n", "no", "false", "unchecked", "not selected", "off", "☐"})
"""Folded, as the ticks are."""
_FEW_GAPS = 0.1
"""A column with no more than this share of empty cells may well be a constant."""
_FEW_REMARKS = 0.05
_FEWEST_CELLS = 3
_CHOICE_DIGITS = 2


class OneLabel(NamedTuple):
    """A column that holds `label` in some rows, and nothing in the others."""

    heading: str
    """Its name, and its question if the file has one."""
    label: str
    ticked: int
    empty: int

    @property
    def is_marked(self) -> bool:
        """The label is a tick, or the choice that the heading names."""
        if fold(self.label) in TICKS:
            return True
        return not self.is_number and f" {plain(self.label)} " in f" {plain(self.heading)} "

    @property
    def is_number(self) -> bool:
        return not any(map(str.isalpha, self.label))

    @property
    def has_many_empty(self) -> bool:
        return self.empty > max(1, _FEW_GAPS * (self.ticked + self.empty))


def only_label(counts: Mapping[str, int]) -> str | None:
    """The one value that a column holds, if any. Ticks such as x and X are the same."""
    if len(counts) == 1 or (0 < len(counts) <= _FEWEST_CELLS and TICKS.issuperset(map(fold, counts))):
        labels = {fold(label) for label in counts}
        return min(counts) if len(labels) == 1 else None
    return None


def are_tick_boxes(columns: Sequence[OneLabel | None]) -> list[bool]:
    """For each column of a table, in which those of another sort are None. Beside a plain box, others need less."""
    verdicts = []
    for _, neighbours in groupby(columns, lambda column: column is None):
        run = list(neighbours)
        has_plain_box = any(column and _is_plain_box(column) for column in run)
        verdicts += [bool(has_plain_box and column and _could_be_box(column)) for column in run]
    return verdicts


def _is_plain_box(column: OneLabel) -> bool:
    if not _could_be_box(column) or not column.has_many_empty:
        return False
    if column.is_marked:
        return column.ticked > 1
    fewest_ticks = max(_FEWEST_CELLS, _FEW_REMARKS * (column.ticked + column.empty))
    return column.ticked >= fewest_ticks and column.empty >= _FEWEST_CELLS and not column.is_number


def _could_be_box(column: OneLabel) -> bool:
    if not column.empty:
        return False
    if column.is_marked:
        return True
    if not column.has_many_empty or fold(column.label) in BLANKS:
        return False
    if column.is_number:  # Some exports write the number of the choice.
        return column.label.isdecimal() and len(column.label) <= _CHOICE_DIGITS
    return column.ticked > _FEWEST_CELLS if is_prose([column.label]) else column.ticked > 1
