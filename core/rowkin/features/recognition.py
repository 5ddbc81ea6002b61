"""Tells cycles, places and prose from a column's name and profile, for uploads and tables in memory alike."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rowkin.features.columns import Column

MOST_LATITUDE = 90
PROSE_CHARACTERS = 40
PROSE_WORDS = 4
"""Values that have more characters than that on average, or as many words as this, are prose and not labels."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LATITUDE = {"lat", "latitude"}
_LONGITUDE = {"lon", "lng", "long", "longitude"}
# The patterns read a name as lower-case words with a space between each two.
_NO_AMOUNT = r"(?!.*\b(per|a|by|each|last|next|this|total|avg|mean|tenure|age|duration|kilowatt|kw|credit|man)\b)"
_CYCLE_NAMES = {
    24: re.compile(rf"{_NO_AMOUNT}(.* )?(hour|hour of (the )?day|time of day)( utc| local)?|hr"),
    7: re.compile(rf"{_NO_AMOUNT}(.* )?(week ?day|day ?of ?(the )?week|dow|wday)"),
    12: re.compile(rf"{_NO_AMOUNT}(.* )?(month|mnth|month of (the )?year)"),
    360: re.compile(r"(.* )?(direction|wind dir|bearing|heading|azimuth|hue)( deg(rees)?)?"),
    366: re.compile(r"(.* )?(day ?of ?(the )?year|doy|yday)"),
}


class Place(NamedTuple):
    """The names of a location's two columns."""

    latitude: str
    longitude: str


def with_cycles_and_places(columns: Sequence[Column]) -> list[Column]:
    """The columns, of which the numeric ones are now `cyclic` or `location` where name and range both say so."""
    numeric = [column for column in columns if column.kind == "numeric"]
    changes: dict[str, dict[str, object]] = {}
    for column in numeric:
        period = _named_period(column)
        if period:
            changes[column.name] = {"kind": "cyclic", "period": period}
    for place in named_places([column for column in numeric if _could_be_degrees(column)]):
        changes |= {name: {"kind": "location"} for name in place}
    return [column.model_copy(update=changes[column.name]) if column.name in changes else column for column in columns]


def named_places(columns: Sequence[Column]) -> list[Place]:
    """The pairs whose names are the same but for a word such as `lat` or `lon`."""
    latitudes = _by_other_words(columns, _LATITUDE)
    longitudes = _by_other_words(columns, _LONGITUDE) if latitudes else {}
    return [Place(name, longitudes[rest]) for rest, name in latitudes.items() if longitudes.get(rest, name) != name]


def names_longitude(name: str) -> bool:
    return not _LONGITUDE.isdisjoint(_words(name))


def plain_period(column: Column) -> float | None:
    """The period of a column that is known to be cyclic, if its name and range, or its range alone, leave no doubt."""
    if column.minimum is None or column.maximum is None:
        return None
    name = " ".join(_words(column.name))
    fitting = [period for period in _CYCLE_NAMES if _lies_within(column, period)]
    named = [period for period in fitting if _CYCLE_NAMES[period].fullmatch(name)]
    reaching = [period for period in sorted(fitting) if column.maximum > period / 2 or column.minimum < 0]
    return next(iter(named + reaching), None)


def is_prose(values: Collection[str]) -> bool:
    """Whether these distinct values, which hardly repeat in their column, are free text rather than identifiers."""
    characters = sum(map(len, values))
    words = sum(value.count(" ") + 1 for value in values)
    return characters > PROSE_CHARACTERS * len(values) or words >= PROSE_WORDS * len(values)


def _named_period(column: Column) -> float | None:
    """Values that keep to half of a cycle are the same on a line, so they stay plain numbers."""
    span = (column.maximum or 0) - (column.minimum or 0)
    for period, pattern in _CYCLE_NAMES.items():
        if span > period / 2 and _lies_within(column, period) and pattern.fullmatch(" ".join(_words(column.name))):
            return period
    return None


def _lies_within(column: Column, period: int) -> bool:
    """In one turn from 0 or 1. Degrees may also run from -180, and weekdays and months are counted."""
    low = column.minimum
    high = column.maximum
    if low is None or high is None:
        return False
    if period == 360 and low < 0:
        return low >= -180 and high <= 180 and high - low > 180
    if period in (7, 12) and not (float(low).is_integer() and float(high).is_integer() and high - low < period):
        return False
    return low >= 0 and high <= period


def _could_be_degrees(column: Column) -> bool:
    if column.minimum is None or column.maximum is None:
        return False
    if names_longitude(column.name):
        return column.minimum >= -180 and column.maximum <= 360
    return column.minimum >= -MOST_LATITUDE and column.maximum <= MOST_LATITUDE


def _by_other_words(columns: Sequence[Column], marks: set[str]) -> dict[tuple[str, ...], str]:
    """The names that hold one of the `marks`, by their other words."""
    found: dict[tuple[str, ...], str] = {}
    for column in columns:
        words = _words(column.name)
        if not marks.isdisjoint(words):
            found.setdefault(tuple(word for word in words if word not in marks), column.name)
    return found


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
