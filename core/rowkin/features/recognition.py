"""Tells cycles, places and prose from a column's name and profile, for uploads and tables in memory alike."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rowkin.features.clock import HOURS_PER_DAY, hours_in
from rowkin.features.columns import Column

MOST_LATITUDE = 90
PROSE_CHARACTERS = 40
PROSE_WORDS = 4
"""Values that have more characters than that on average, or as many words as this, are prose and not labels."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LATITUDE = {"lat", "latitude"}
_LONGITUDE = {"lon", "lng", "long", "longitude"}
_NO_POSITION = {"acc", "accel", "acceleration", "g", "force", "speed", "velocity", "offset", "delta", "diff", "change"}
_NO_POSITION |= {"error", "err", "std", "sd", "accuracy"}
_DEGREE_WORDS = {"n", "e", "deg", "degrees"}

# The patterns read a name as lower-case words with a space between each two. `wage hour` is an amount, and so only
# words that are known to name a moment or a course may come first.
_MOMENT = (
    r"(?:(?:order|start|end|stop|begin|open(?:ing|ed)?|clos(?:e|ing|ed)|pick ?up|drop ?off|arr(?:ival)?|dep(?:arture)?"
    r"|purchase|sale|transaction|txn|invoice|booking|delivery|event|visit|login|sign ?up|session|check ?(?:in|out)|call"
    r"|contact|trip|crash|accident|incident|birth|created|posted|sent|peak|wake(?: up)?|bed|local|utc|calendar|date"
    r"|time|scheduled|sched|first|tpep) ?)*"
)
_COURSE = r"(?:(?:wind|gust|wave|swell|current|sun|solar|compass|gps|travel|vehicle|true|magnetic|mean) ?)*"
_CYCLE_NAMES = {
    24: re.compile(rf"({_MOMENT}hour|(.* )?(hour|time) ?of ?(the )?day)( utc| local)?|hr"),
    7: re.compile(rf"{_MOMENT}(week ?day|dow|wday)|(.* )?day ?of ?(the )?week"),
    12: re.compile(rf"{_MOMENT}(month|mnth)|(.* )?month of (the )?year"),
    360: re.compile(rf"({_COURSE}(direction|bearing|heading|azimuth|hue)|wind dir)( deg(rees)?)?"),
    366: re.compile(rf"{_MOMENT}(doy|yday)|(.* )?day ?of ?(the )?year"),
}
_CLOCK_NAME = re.compile(rf"{_MOMENT}time|{_CYCLE_NAMES[24].pattern}")
_RATE_OR_UNIT = re.compile(r"/|\((hour|month)\)", re.IGNORECASE)
_NEARLY_A_TURN = 0.8


class Place(NamedTuple):
    """The names of a location's two columns."""

    latitude: str
    longitude: str


def with_cycles_and_places(columns: Sequence[Column]) -> list[Column]:
    """The columns, of which the numeric ones are now `cyclic` or `location` where name and range both say so."""
    numeric = [column for column in columns if column.kind == "numeric"]
    clocks = [column for column in columns if column.kind == "cyclic" and column.holds == "text"]
    changes: dict[str, dict[str, object]] = {column.name: {"period": float(HOURS_PER_DAY)} for column in clocks}
    for column in numeric:
        period = _named_period(column)
        if period:
            changes[column.name] = {"kind": "cyclic", "period": float(period)}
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
    name = _phrase(column.name)
    fitting = [period for period in _CYCLE_NAMES if _lies_within(column, period)]
    named = [period for period in fitting if _CYCLE_NAMES[period].fullmatch(name)]
    reaching = [period for period in sorted(fitting) if column.maximum >= _NEARLY_A_TURN * period or column.minimum < 0]
    return next(iter(named + reaching), None)


def has_clock_name(name: str) -> bool:
    return bool(_CLOCK_NAME.fullmatch(_phrase(name)))


def go_round_the_clock(texts: pa.Array) -> bool:
    """Whether all are times of day, over more than half of it. Minutes and seconds, as in a race, hardly do that."""
    return bool(np.ptp(hours_in(texts)) > HOURS_PER_DAY / 2)


def is_prose(values: Collection[str]) -> bool:
    """Whether these distinct values, which hardly repeat in their column, are free text rather than identifiers."""
    characters = sum(map(len, values))
    words = sum(value.count(" ") + 1 for value in values)
    return characters > PROSE_CHARACTERS * len(values) or words >= PROSE_WORDS * len(values)


def _named_period(column: Column) -> float | None:
    """Values that keep to half of a cycle are the same on a line, so they stay plain numbers."""
    span = (column.maximum or 0) - (column.minimum or 0)
    for period, pattern in _CYCLE_NAMES.items():
        if span > period / 2 and _lies_within(column, period) and pattern.fullmatch(_phrase(column.name)):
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
    if not _NO_POSITION.isdisjoint(_words(column.name)):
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
            found.setdefault(tuple(word for word in words if word not in marks | _DEGREE_WORDS), column.name)
    return found


def _phrase(name: str) -> str:
    """The name as the patterns read it. That of a rate, such as `sale/hour`, matches none."""
    return "" if _RATE_OR_UNIT.search(name) else " ".join(_words(name))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
