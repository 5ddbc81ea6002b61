"""Tells a column's kind from its profile, its name and its place in the table."""

import re

import pyarrow as pa

from rowkin.features.columns import Kind
from rowkin.features.recognition import go_round_the_clock, has_clock_name, is_prose
from rowkin_store.reading.columns.profile import MOST_DISTINCT, Profile

_ID_NAME = re.compile(
    r"(?i:(^|[ _.-])((case|resp|respondent|user|customer|person|subject|record)?id|uuid|key)$"
    r"|^(id[ _.-].*|idx|index|row ?(names?|num(ber)?)?|no\.?|nr\.?|#|unnamed: \d+|__index_level_\d+__)$)|[a-z]I[dD]$"
)
_POSTCODE_NAME = re.compile(r"(?i)^(zip|(zip|post(al)?)[ _.-]?code|plz)$")
_DATE_NAME = re.compile(r"(?i:(^|[ _.-])(date|day|datum)([ _.-]|$)|_(at|on)$)|[a-z]Date$")
_SPREADSHEET_DAY_1970 = 25_569
_SPREADSHEET_DAY_2050 = 54_789
_FEWEST_COUNTED_ROWS = 30
"""In fewer rows, a named column that counts up may be data."""
_FEWEST_UNIQUE_VALUES = 8
"""Fewer values may all differ by chance."""
_MOST_ID_CATEGORIES = 50
"""A column such as `region_id` is a category up to so many values, and an identifier beyond."""
_MOST_UNREPEATED_CATEGORIES = 30
"""More values are categories only if each occurs twice on average."""


def infer_kind(profile: Profile, *, given: Kind | None, position: int, width: int, is_unnamed: bool) -> Kind:
    """The kind of the column at `position`, from 0, in a table of `width` columns.

    `given` is the kind that the file declares, or that the column's rule implies. `is_unnamed` says that the table
    has a header, which is blank above this column.
    """
    if profile.holds == "items" and profile.distinct:
        return given or "basket"
    if profile.distinct < 2:
        return "constant"
    if given:
        return given
    if profile.holds == "vectors":
        return "vector"
    if profile.holds == "times":
        return "datetime"
    if profile.holds == "text" and has_clock_name(profile.name) and go_round_the_clock(pa.array(profile.counts.keys())):
        return "cyclic"
    is_named_id = width > 1 and has_id_name(profile.name)
    if profile.holds == "numbers":
        if position == 0 and _counts_rows(profile, width, is_unnamed):
            return "identifier"
        if _holds_spreadsheet_dates(profile):
            return "datetime"
        are_labels = profile.is_whole and (is_named_id or _POSTCODE_NAME.match(profile.name))
        if not are_labels:
            return "numeric"
    return _kind_of_labels(profile, width, is_named_id)


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def _counts_rows(profile: Profile, width: int, is_unnamed: bool) -> bool:
    counts_up = profile.rises_by_one and profile.is_whole and profile.minimum in (0, 1)
    if not counts_up or width == 1:
        return False
    return is_unnamed or (profile.present >= _FEWEST_COUNTED_ROWS and width > 2)


def _holds_spreadsheet_dates(profile: Profile) -> bool:
    is_in_range = _SPREADSHEET_DAY_1970 <= profile.minimum <= profile.maximum <= _SPREADSHEET_DAY_2050
    return is_in_range and bool(_DATE_NAME.search(profile.name))


def _kind_of_labels(profile: Profile, width: int, is_named_id: bool) -> Kind:
    """The kind of text, or of whole numbers that only name things."""
    if profile.levels:
        return "ordinal"
    is_unique = profile.distinct == min(profile.present, MOST_DISTINCT)
    if is_named_id and (is_unique or profile.distinct > _MOST_ID_CATEGORIES):
        return "identifier"
    names_each_row = is_unique and profile.present >= _FEWEST_UNIQUE_VALUES and width > 1
    most_categories = max(_MOST_UNREPEATED_CATEGORIES, profile.present / 2)
    if not names_each_row and profile.distinct <= most_categories and profile.distinct < MOST_DISTINCT:
        return "categorical"
    return "text" if is_prose(profile.counts) else "identifier"
