"""Finds the conventional codes for a gap, such as 99 and -999, that stand far outside their column of numbers."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

_NINES = {10**digits - 1 for digits in range(1, 11)}
_WITH_DECIMALS = {99.9, 999.9, 9999.9, 99999.9, 999.99, 9999.99, -99.99, -999.25}
_LEADING_CODES = {sign * code for code in _NINES | _WITH_DECIMALS for sign in (1, -1) if sign < 0 or code > 0}
"""Those that are used alone."""
_COMPANIONS = {code for nines in _NINES for code in (nines - 1, nines - 2, nines // 9 * 8, nines // 9 * 7)}
"""For further reasons why a value is missing: 98 and 97, or 88 and 77, beside 99."""
CODES = frozenset(_LEADING_CODES | _COMPANIONS | {-code for code in _COMPANIONS} | {-1, -2, -3, 66, -66})
_STORED_AS = {float(np.float32(code)): code for code in CODES if code % 1} | {code: code for code in CODES}
"""Each code by the values that it has in 32 and in 64 bits."""

_OUTER_VALUES = 100
_TAIL_ROWS = 20
_SURPRISE = 5.0
"""A tail leaves so wide a space, counted in `_surprise`, less than once in a hundred times."""
_LONGEST_SCALE = 12
_FEWEST_VALUES = 3
"""Fewer show no range for a code to stand outside of."""
_FEWEST_MEASUREMENTS = 8
"""Fewer different values may be a menu, such as doses or prices, whose steps are wide."""
_MOST_ONE_DIGIT_SHARE = 0.3
_FEWEST_WITNESSES = 2
_TRUE_VALUES = {
    "age": (0, 120),
    "price|cost|amount|fare|charge|fee|spend(ing)?|spent|paid|revenue|sale|total|donation|[$€£]": (0, 999.99),
    "pct|percent(age)?|%|cpu|usage": (0, 100),
    "temp(erature)?|floor|balance|profit|change|corr(elation)?": (-9, 9),
    "count|num(ber)?|quantity|qty|(bed)?room|child(ren)?|kid|household|month|year": (0, 9),
}
"""By a word in a column's name, the range in which its numbers are values, however much they look like codes."""


@dataclass
class Tally:
    """The lowest and highest different numbers of a column, rising, and how often each occurs."""

    values: np.ndarray = field(default_factory=lambda: np.empty(0))
    counts: np.ndarray = field(default_factory=lambda: np.empty(0))
    rows: int = 0

    def add(self, numbers: np.ndarray) -> None:
        """Take in the next batch, which has no gaps."""
        self.rows += len(numbers)
        new_values, new_counts = np.unique(numbers, return_counts=True)
        self.values, places = np.unique(np.append(self.values, new_values), return_inverse=True)
        self.counts = np.bincount(places, np.append(self.counts, new_counts))
        inner = slice(_OUTER_VALUES, -_OUTER_VALUES)
        self.values = np.delete(self.values, inner)
        self.counts = np.delete(self.counts, inner)


class _Split(NamedTuple):
    """Some codes at one end of a column, and the values that are left, rising."""

    codes: list[float]
    """The one next to the values comes first."""
    repeats: float
    """How many cells hold them."""
    values: np.ndarray
    counts: np.ndarray

    @property
    def span(self) -> float:
        return self.values[-1] - self.values[0]

    @property
    def space(self) -> float:
        """Between the values and the nearest code."""
        return max(self.codes[0] - self.values[-1], self.values[0] - self.codes[0])

    @property
    def is_whole(self) -> bool:
        return bool((self.values % 1 == 0).all())

    @property
    def is_scale(self) -> bool:
        """The values are a few small whole numbers in a row, such as 1 to 5."""
        is_unbroken = self.is_whole and self.span == len(self.values) - 1
        return is_unbroken and self.span > 0 and np.abs(self.values).max() <= _LONGEST_SCALE


def code_of(value: float) -> float | None:
    """The conventional code that a stored number is, if any."""
    return _STORED_AS.get(value)


def stored_values(codes: Collection[float]) -> list[float]:
    """What these codes may be stored as."""
    return [float(value) for value, code in _STORED_AS.items() if code in codes]


def find_codes(columns: Mapping[str, Tally]) -> dict[str, list[float]]:
    """The codes of each column that has some, by name. A code that is plain in other columns needs less proof."""
    found = {name: _codes_in(name, tally, known=set()) for name, tally in columns.items()}
    witnesses: dict[float, int] = defaultdict(int)
    for codes in found.values():
        for code in codes:
            witnesses[code] += 1
    known = {code for code, count in witnesses.items() if count >= _FEWEST_WITNESSES}
    if known:
        found = {name: _codes_in(name, tally, known) for name, tally in columns.items()}
    return {name: codes for name, codes in found.items() if codes}


def _codes_in(name: str, tally: Tally, known: set[float]) -> list[float]:
    """Each end is judged without the far codes of the other, which would make any space look small."""
    values = tally.values
    counts = tally.counts
    is_far_code = np.array([value >= 97 and code_of(value) is not None for value in values.tolist()])
    far_above = min(int(np.cumprod(is_far_code[::-1]).sum()), max(0, len(values) - 3))
    inner = len(values) - far_above
    low_splits = _splits(name, values[:inner], counts[:inner], is_top=False)
    below = next((split.codes for split in low_splits if _is_far_below(split, known)), [])
    high_splits = _splits(name, values[len(below) :], counts[len(below) :], is_top=True)
    above = next((split.codes for split in high_splits if _is_far_above(split, tally.rows, known)), [])
    return sorted(below + above)


def _splits(name: str, values: np.ndarray, counts: np.ndarray, is_top: bool) -> Iterator[_Split]:
    """Each way to take positive codes off the top, or negative ones off the bottom, with the most codes first."""
    codes: list[float] = []
    for value in (values[:0:-1] if is_top else values[:-1]).tolist():
        code = code_of(value)
        if code is None or (code > 0) != is_top:
            break
        codes.append(code)
    for taken in range(len(codes), 0, -1):
        left = slice(None, -taken) if is_top else slice(taken, None)
        split = _Split(codes[:taken][::-1], counts.sum() - counts[left].sum(), values[left], counts[left])
        if not _could_be_true(name, split):
            yield split


def _could_be_true(name: str, split: _Split) -> bool:
    """The name does not vouch for 99 above a short scale, as in `age group` or `satisfaction with price`."""
    nearest = split.codes[0]
    if split.is_scale and nearest > 9:
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    ranges = [ends for word, ends in _TRUE_VALUES.items() if re.search(rf"(?<![a-z])({word})s?(?![a-z])", words)]
    return any(low <= nearest <= high for low, high in ranges)


def _is_far_above(split: _Split, rows: int, known: set[float]) -> bool:
    nearest = split.codes[0]
    is_known = known.issuperset(split.codes)
    # On a log scale, the long tail of counts and amounts is no longer than any other.
    origin = split.values[0] - 1
    surprise = _surprise(split.values - origin, split.counts, nearest - origin, np.log)
    if nearest <= 9:
        is_apart = split.space >= (2 if nearest == 9 else 3)
        is_rare = split.repeats <= _MOST_ONE_DIGIT_SHARE * rows
        could_be_code = split.is_scale and 9 in split.codes and is_apart
        return could_be_code and (is_known or (is_rare and split.repeats * surprise >= _SURPRISE))
    if split.is_scale:
        return is_known or split.repeats * surprise >= _SURPRISE
    if len(split.values) < _FEWEST_VALUES or _LEADING_CODES.isdisjoint(split.codes):
        return False
    spans = 2 if len(split.values) >= _FEWEST_MEASUREMENTS else 10
    if split.space < max(spans * split.span, split.values[-1]):
        return False
    # One 99 among whole numbers may be true, as an age is, and is left to be flagged as an outlier.
    could_be_chance = split.repeats == 1 and nearest <= 99 and split.is_whole and split.values[-1] > _LONGEST_SCALE
    return is_known or (surprise >= _SURPRISE and not could_be_chance)


def _is_far_below(split: _Split, known: set[float]) -> bool:
    lowest = split.values[0]
    has_leader = not _LEADING_CODES.isdisjoint(split.codes)
    if not split.span:  # As in a tick box.
        return has_leader and lowest == 1
    if has_leader and lowest >= 0 and split.codes[0] < -9:
        return True
    surprise = _surprise(-split.values[::-1], split.counts[::-1], -split.codes[0], np.positive)
    is_surprising = known.issuperset(split.codes) or split.repeats * surprise >= _SURPRISE
    if lowest < 0:
        return has_leader and split.space >= split.span and is_surprising
    if split.codes == [-1]:  # Beside 1 and 2 alone, it is the other side of a scale.
        is_conventional = split.values[-1] > 2 or len(split.values) >= _FEWEST_MEASUREMENTS
    else:
        is_conventional = has_leader or (split.is_scale and split.codes[0] <= -7)
    is_next_number = split.is_whole and split.space == 1
    return is_conventional and not is_next_number and is_surprising


def _surprise(values: np.ndarray, counts: np.ndarray, code: float, scaled: np.ufunc) -> float:
    """The space from the highest of the rising `values` up to `code`, in mean excesses of their tail.

    In an exponential tail, the space below the m highest cells exceeds s mean excesses with probability exp(-m·s)
    (Rényi, 1953). `scaled` is applied to all values first: with the logarithm, the mean excess is Hill's estimator.
    """
    tail_rows = min(_TAIL_ROWS, counts.sum() / 4)
    size = min(int(np.searchsorted(np.cumsum(counts[::-1]), tail_rows)) + 1, len(values) - 1)
    if not size:
        return np.inf
    threshold = (values[-size] + values[-size - 1]) / 2
    mean_excess = np.average(scaled(values[-size:]) - scaled(threshold), weights=counts[-size:])
    return float((scaled(code) - scaled(values[-1])) / mean_excess) if mean_excess > 0 else np.inf
