"""Parses text as numbers or times, in each of the notations that files use for them."""

import contextlib
import itertools
import re
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

Notation = Literal["point", "comma", "day_first", "month_first"]
"""For numbers, the decimal mark. For times, the order of a date such as 3/4/2024."""
NUMBER_NOTATIONS: tuple[Notation, ...] = ("point", "comma")
TIME_NOTATIONS: tuple[Notation, ...] = ("day_first", "month_first")
TIME = pa.timestamp("us")
EXACT_INTEGER_LIMIT = 2**53
"""From here on, a float cannot tell every integer from the next."""

_PHYSICAL_UNIT = r"(?:[mck]?m|[mk]?g|m[lL]|lbs?|oz|ft|°[CF]|kWh|km/h|mph)$"
UNIT = rf"[$€£¥₹₽₩%]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD)\b|{_PHYSICAL_UNIT}"
"""A pattern for what may stand beside a number: a currency, a percent sign or a physical unit."""
_SPACES = " \u00a0\u202f\u2009"

_CLOCK_FORMATS = ("", " %H:%M:%S", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %I:%M %p")
_UNAMBIGUOUS_DATES = ("%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%b %d %Y", "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d")
_DATE_FORMATS = {
    "day_first": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y", "%d.%m.%Y", *_UNAMBIGUOUS_DATES),
    "month_first": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y", "%d.%m.%y", "%d.%m.%Y", *_UNAMBIGUOUS_DATES),
}
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_DATE_SHAPE = (
    r"(?i)^(?:"
    r"\d{4}[-/.]\d\d?[-/.]\d\d?"  # 2024-04-03
    r"|\d\d?/\d\d?/\d\d(?:\d\d)?"  # 3/4/24
    r"|\d\d?-\d\d?-\d{4}"  # 3-4-2024
    r"|\d\d?\.\d\d?\.\d{4}"  # 3.4.2024
    r"|\d\d\.\d\d\.\d\d"  # 03.04.24
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}"  # 3 April 2024
    rf"|{_MONTH} \d\d?,? \d{{4}}"  # April 3, 2024
    r")(?:[ T]\d.*)?$"  # A time of day may follow.
)
_NUMBER_SHAPE = re.compile(rf"\(?[-+−]?(?:{UNIT})?\s?[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][+-]?\d+)?\s?(?:{UNIT})?\)?")
_LONGEST_NUMBER_OR_DATE = 59


def looks_like_number_or_date(cell: str) -> bool:
    """Judges by the shape of a trimmed cell alone, in whichever notation."""
    if len(cell) > _LONGEST_NUMBER_OR_DATE:
        return False
    return bool(_NUMBER_SHAPE.fullmatch(cell) or re.match(_DATE_SHAPE, cell))


def is_word(cell: str) -> bool:
    """Whether no notation could make a number or a date of it."""
    if not re.search(r"\d", cell):
        return True
    without_units = re.sub(UNIT, "", cell)
    has_letters = re.search(r"[^\W\d_eE]", without_units)  # An e may mark an exponent.
    return bool(has_letters) and not re.match(_DATE_SHAPE, cell)


def could_have_decimal_comma(cell: str) -> bool:
    """False for a plain number such as 3.14, and true for 314 and 3.140, whose point may separate thousands."""
    _, point, decimals = cell.rpartition(".")
    return not point or len(decimals) == 3


def parse(text: pa.Array, notation: Notation) -> pa.Array:
    """Floats or timestamps, with null for each cell that does not fit. `text` is trimmed, with null for gaps."""
    if notation in NUMBER_NOTATIONS:
        return _parse_numbers(text, notation)
    return _parse_times(text, notation)


def parse_plain_numbers(text: pa.Array, notation: Notation) -> pa.Array | None:
    """The quick way to `parse`. It gives None unless all cells are finite numbers with no unit and no separator."""
    if notation == "comma":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    first_cell = text[0].as_py() if len(text) else None
    try:
        if first_cell:
            float(first_cell)  # A cast that fails is slow, so try a cell first.
        numbers = text.cast(pa.float64())
    except ValueError:
        return None
    return None if pc.is_finite(numbers).false_count else numbers


def _parse_numbers(text: pa.Array, notation: Notation) -> pa.Array:
    decimal_mark = "." if notation == "point" else ","
    other_mark = "," if notation == "point" else "."
    separator = f"[{other_mark}'’{_SPACES}]"
    bare = pc.replace_substring_regex(text, rf"[{_SPACES}]*(?:{UNIT})[{_SPACES}]*", "", max_replacements=1)
    bare = pc.replace_substring(bare, "−", "-")
    bare = pc.replace_substring_regex(bare, r"^\((.*)\)$", r"-\1")  # Accountants put negative amounts in brackets.
    is_number = pc.match_substring_regex(bare, _number_pattern(decimal_mark, separator))
    digits = pc.replace_substring_regex(pc.if_else(is_number, bare, None), separator, "")
    numbers = pc.replace_substring(digits, decimal_mark, ".").cast(pa.float64())
    return pc.if_else(pc.is_finite(numbers), numbers, None)


def _number_pattern(decimal_mark: str, separator: str) -> str:
    """`separator` is a pattern for what separates thousands. Inner groups may have two digits, as in 12,34,567."""
    grouped = rf"[1-9]\d{{0,2}}(?:{separator}\d{{2,3}})*{separator}\d{{3}}"
    with_whole_part = rf"(?:\d+|{grouped})(?:[{decimal_mark}]\d*)?"
    only_decimals = rf"[{decimal_mark}]\d+"
    return rf"^[+-]?(?:{with_whole_part}|{only_decimals})(?:[eE][+-]?\d+)?$"


def _parse_times(text: pa.Array, notation: Notation) -> pa.Array:
    text = pc.if_else(pc.match_substring_regex(text, _DATE_SHAPE), text, None)
    if text.null_count == len(text):
        return pa.nulls(len(text), TIME)
    iso_times = _parse_iso_times(text)
    if iso_times is not None:
        return iso_times
    encoded = pc.dictionary_encode(text)
    times = None
    for clock_format, date_format in itertools.product(_CLOCK_FORMATS, _DATE_FORMATS[notation]):
        parsed = pc.strptime(encoded.dictionary, date_format + clock_format, "us", error_is_null=True)
        times = parsed if times is None else pc.coalesce(times, parsed)
        if not times.null_count:
            break
    return pc.take(times, encoded.indices)


def _parse_iso_times(text: pa.Array) -> pa.Array | None:
    """None unless all cells are in ISO 8601, and either all or none of them have a zone."""
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            text[:16].cast(pa.timestamp("ns", zone))  # A cast that fails is slow, so try a few cells first.
            return text.cast(pa.timestamp("ns", zone)).cast(TIME, safe=False)
    return None
