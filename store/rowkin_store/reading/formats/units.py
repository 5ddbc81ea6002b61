"""Recognises the cells of a row of units."""

import re

from rowkin_store.reading.columns.gaps import is_gap
from rowkin_store.reading.columns.notations import UNIT
from rowkin_store.reading.formats.grid import Row

_METRIC = r"[pnµμumcdhkMG]?(?:m|g|s|[lL]|mol|Pa|bar|Hz|Wh|eV|cal|Ω|ohm)|[nµμumkMG](?:[AVWJNBS])"
_OTHER = (
    r"°[CFK]?|‰|deg ?[CF]?|rad|ppm|ppb|psi|rpm|bpm|mmHg|dB|ha|in|mi|yd|gal|hp|mpg|px|IU|pcs|h|d|t|[$€£']000s?"
    r"|(?i:(?:sec|second|min|minute|hr|hour|day|week|month|yr|year|degree|count|unit|point|dollar|euro|pound|mile"
    r"|tonne|(?:kilo|centi|milli)?(?:gram|metre|meter|litre|liter))s?|percent|inch(?:es)?|feet|celsius|kelvin)"
)
_FACTOR = rf"(?:{_METRIC}|{_OTHER}|{UNIT})(?:\^?-?[1-4]|⁻?[¹²³])?"
_KNOWN_UNIT = re.compile(rf"(?:\w+ ?/ ?)?{_FACTOR}(?:(?: per |[/·* ]){_FACTOR}){{0,3}}")
_BRACKETED = re.compile(r"\[([^\[\],]*)\]|\(([^()]*)\)")
_LETTER_UNITS = frozenset("ACFJKNVW")


def is_unit(cell: str) -> bool:
    """Whether a trimmed cell is in brackets, or is a common unit such as `$`, `years` or `kg/m2`."""
    return bool(_BRACKETED.fullmatch(cell) or _KNOWN_UNIT.fullmatch(cell))


def are_units(row: Row) -> bool:
    """Whether at least half of a row's words are units. A capital alone counts here, where it has company."""
    words = [cell for cell in map(str.strip, row) if not is_gap(cell)]
    units = sum(is_unit(word) or word in _LETTER_UNITS for word in words)
    return units > 0 and 2 * units >= len(words)


def without_brackets(unit: str) -> str:
    return unit[1:-1].strip() if _BRACKETED.fullmatch(unit) else unit
