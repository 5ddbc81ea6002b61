"""The ways to read a column of text as numbers or times. Each gives null for a cell that it cannot read."""

import contextlib
import re
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

Reading = Literal["point", "comma", "day_first", "month_first"]
NUMBER_READINGS: tuple[Reading, ...] = ("point", "comma")
TIME_READINGS: tuple[Reading, ...] = ("day_first", "month_first")
TIME = pa.timestamp("us")

GAPS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NULL", "null", "Null", "<NA>", "\\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#NAME?", "(null)", "(blank)", "NaT"}
)
# Among words these may be values: no airbag is "None", and a rejected application is "-".
_WORDS_FOR_NONE = ("na", "none", "nil", "missing", "unknown", "n.d.", "k.a.")
GAPS_AMONG_NUMBERS = GAPS.union(
    (".", "..", "...", "-", "--", "---", "–", "—"), *((word, word.upper(), word.title()) for word in _WORDS_FOR_NONE)
)
_UNITS = r"(?:[mck]?m|[mk]?g|m[lL]|lbs?|oz|ft|°[CF]|kWh|km/h|mph)$"
SIGNS = rf"[$€£¥₹₽₩%]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD)\b|{_UNITS}"
_SPACES = " \u00a0\u202f\u2009"
_GROUPED = (
    r"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}'’{spaces}]\d{{2,3}})*[{group}'’{spaces}]\d{{3}})(?:[{mark}]\d*)?"
    r"|[{mark}]\d+)(?:[eE][+-]?\d+)?$"
)
_MARKS = {"point": (".", ","), "comma": (",", ".")}

_CLOCKS = ("", " %H:%M:%S", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %I:%M %p")
_UNAMBIGUOUS = ("%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%b %d %Y", "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d")
_DAYS = {
    "day_first": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y", "%d.%m.%Y"),
    "month_first": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y", "%d.%m.%y", "%d.%m.%Y"),
}
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
DATE_SHAPE = (
    rf"(?i)^(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?/\d\d?/\d\d(?:\d\d)?|\d\d?-\d\d?-\d{{4}}"
    rf"|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T]\d.*)?$"
)
_MEASURED = re.compile(rf"\(?[-+−]?(?:{SIGNS})?\s?[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][+-]?\d+)?\s?(?:{SIGNS})?\)?")


def is_gap(cell: str) -> bool:
    return cell in GAPS_AMONG_NUMBERS


def looks_measured(cell: str) -> bool:
    """Whether a cell has the shape of a number or a date."""
    return len(cell) < 60 and bool(_MEASURED.fullmatch(cell) or re.match(DATE_SHAPE, cell))


def is_word(cell: str) -> bool:
    """Whether no reading could make a number or a date of it."""
    has_letters = re.search(r"[^\W\d_eE]", re.sub(SIGNS, "", cell))
    return not re.search(r"\d", cell) or bool(has_letters and not re.match(DATE_SHAPE, cell))


def could_have_decimal_comma(cell: str) -> bool:
    """False for a plain number such as 3.14, and true for 314 and 3.140."""
    return "." not in cell or len(cell.rpartition(".")[2]) == 3


def read(text: pa.Array, reading: Reading) -> pa.Array:
    """`text` is trimmed, with null for gaps."""
    return _numbers(text, reading) if reading in NUMBER_READINGS else _times(text, reading)


def plain_numbers(text: pa.Array, reading: Reading) -> pa.Array | None:
    """The quick way, for when every cell is a bare number."""
    if reading == "comma":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        float(text[0].as_py() or 0 if len(text) else 0)  # A cast that fails is slow, so try a cell first.
        numbers = text.cast(pa.float64())
    except ValueError:
        return None
    return None if pc.is_finite(numbers).false_count else numbers


def _numbers(text: pa.Array, reading: Reading) -> pa.Array:
    mark, group = _MARKS[reading]
    bare = pc.replace_substring_regex(text, rf"[{_SPACES}]*(?:{SIGNS})[{_SPACES}]*", "", max_replacements=1)
    bare = pc.replace_substring_regex(pc.replace_substring(bare, "−", "-"), r"^\((.*)\)$", r"-\1")
    valid = pc.match_substring_regex(bare, _GROUPED.format(mark=mark, group=group, spaces=_SPACES))
    digits = pc.replace_substring_regex(pc.if_else(valid, bare, None), f"[{group}'’{_SPACES}]", "")
    numbers = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    return pc.if_else(pc.is_finite(numbers), numbers, None)


def _times(text: pa.Array, reading: Reading) -> pa.Array:
    text = pc.if_else(pc.match_substring_regex(text, DATE_SHAPE), text, None)
    if text.null_count == len(text):
        return pa.nulls(len(text), TIME)
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            text[:16].cast(pa.timestamp("ns", zone))
            return text.cast(pa.timestamp("ns", zone)).cast(TIME, safe=False)
    coded, times = pc.dictionary_encode(text), None
    for pattern in (day + clock for clock in _CLOCKS for day in (*_DAYS[reading], *_UNAMBIGUOUS)):
        parsed = pc.strptime(coded.dictionary, pattern, "us", error_is_null=True)
        times = parsed if times is None else pc.coalesce(times, parsed)
        if not times.null_count:
            break
    return pc.take(times, coded.indices)
