"""A stored column's profile, and from that its kind."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.arrow import coded, counts_of, is_list, is_time
from rowkin.columns import Column, Frequency, Kind
from rowkin.errors import InvalidInput
from rowkin_store.reading.evidence import MOST_VALUES

_ID_NAME = re.compile(
    r"(?i:(^|[ _.-])(id|uuid|key)$"
    r"|^(id[ _.-].*|idx|index|row ?(names?|num(ber)?)?|no\.?|nr\.?|#|unnamed: \d+|__index_level_\d+__)$)|[a-z]I[dD]$"
)
_POSTCODE_NAME = re.compile(r"(?i)^(zip|(zip|post(al)?)[ _.-]?code|plz)$")
_DATE_NAME = re.compile(r"(?i:(^|[ _.-])(date|day|datum)([ _.-]|$)|_(at|on)$)|[a-z]Date$")
_SERIAL_DAYS = (25_569, 54_789)
"""1970 and 2050, as a spreadsheet counts days."""
_PROSE_BYTES = 40
_MICROSECONDS_A_DAY = 86_400_000_000


@dataclass
class Profile:
    name: str
    holds: Any = "text"
    rows: int = 0
    missing: int = 0
    total: float = 0.0
    low: float = np.inf
    high: float = -np.inf
    is_whole: bool = True
    rises_by_one: bool = True
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0))
    counts: Counter[str] = field(default_factory=Counter)
    levels: list[str] | None = None

    def add(self, cells: pa.Array) -> None:
        self.rows, self.missing = self.rows + len(cells), self.missing + cells.null_count
        if pa.types.is_floating(cells.type) or is_time(cells.type):
            self.holds = "times" if is_time(cells.type) else "numbers"
            values = cells.drop_null().to_numpy(zero_copy_only=False)
            self._add_numbers(values.astype(np.int64) / _MICROSECONDS_A_DAY if is_time(cells.type) else values)
            return
        if is_list(cells.type):
            self.holds, cells = "items", pc.list_flatten(cells)
        if len(self.counts) < MOST_VALUES:
            cells = coded(cells)
            counted = zip(cells.dictionary.to_pylist(), counts_of(cells).tolist(), strict=True)
            self.counts.update({value: count for value, count in counted if count})

    def _add_numbers(self, values: np.ndarray) -> None:
        if not len(values):
            return
        follows = self.high == -np.inf or values[0] == self.high + 1
        self.low, self.high = min(self.low, values.min()), max(self.high, values.max())
        if max(-self.low, self.high) > 1e100:
            raise InvalidInput(f"Column {self.name!r} holds an infinite number, or one beyond 1e100. Make it a gap.")
        self.total += values.sum()
        self.is_whole = self.is_whole and bool((values == np.floor(values)).all())
        self.rises_by_one = self.rises_by_one and follows and bool((np.diff(values) == 1).all())
        if len(self.numbers) < MOST_VALUES:
            merged = np.sort(np.concatenate([self.numbers, values]))
            self.numbers = merged[np.append(True, merged[1:] != merged[:-1])]

    def column(self, position: int, width: int, is_unnamed: bool, is_dates: bool) -> Column:
        distinct = min(MOST_VALUES, len(self.numbers) or len(self.counts))
        kind = "datetime" if is_dates and distinct > 1 else self._kind(distinct, position, width, is_unnamed)
        known: dict[str, Any] = {"levels": self.levels if kind == "ordinal" else None}
        known["whole"] = self.holds in ("numbers", "times") and self.is_whole and max(-self.low, self.high) < 2**53
        if self.holds == "numbers" and distinct:
            known |= {"minimum": self.low, "maximum": self.high, "mean": self.total / (self.rows - self.missing)}
        if kind not in ("identifier", "text"):
            common = sorted(self.counts.items(), key=lambda entry: (-entry[1], entry[0]))[:10]
            known["most_common"] = [Frequency(value=value[:200], count=count) for value, count in common]
        return Column(name=self.name, kind=kind, holds=self.holds, missing=self.missing, distinct=distinct, **known)

    def _kind(self, distinct: int, position: int, width: int, is_unnamed: bool) -> Kind:
        present = self.rows - self.missing
        is_unique, named_id = distinct == min(present, MOST_VALUES), bool(_ID_NAME.search(self.name)) and width > 1
        if self.holds == "items":
            return "basket"
        if distinct < 2:
            return "constant"
        if self.holds == "times":
            return "datetime"
        if self.holds == "numbers":
            counts_rows = self.rises_by_one and self.is_whole and position == 0 and self.low in (0, 1)
            if counts_rows and width > 1 and (is_unnamed or (present >= 30 and width > 2)):
                return "identifier"
            if _DATE_NAME.search(self.name) and _SERIAL_DAYS[0] <= self.low <= self.high <= _SERIAL_DAYS[1]:
                return "datetime"
            if not self.is_whole or not (named_id or _POSTCODE_NAME.match(self.name)):
                return "numeric"
        if self.levels:
            return "ordinal"
        if named_id and (is_unique or distinct > 50):
            return "identifier"
        if (
            distinct < MOST_VALUES
            and (width == 1 or not (is_unique and present >= 8))
            and distinct <= max(30, present / 2)
        ):
            return "categorical"
        return "text" if sum(map(len, self.counts)) > _PROSE_BYTES * len(self.counts) else "identifier"
