"""What a column's cells show about how to read them, gathered over the whole column."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.arrow import coded, counts_of, is_list, is_number, is_time
from rowkin_store.reading.readings import (
    GAPS_AMONG_NUMBERS,
    NUMBER_READINGS,
    SIGNS,
    TIME_READINGS,
    Reading,
    could_have_decimal_comma,
    is_word,
    plain_numbers,
    read,
)
from rowkin_store.reading.rules import Rule, without_gaps

MOST_VALUES = 100_000
MOST_STRAYS = 30
EXACT_INTEGERS = 2**53
GLANCE = 100
"""So few cells are judged sooner one by one than by Arrow's regular expressions."""


@dataclass
class Trial:
    """One reading, tried on the cells."""

    misses: int = 0
    strays: dict[str, int] = field(default_factory=dict)
    """Some cells that it cannot read, with the first row of each."""
    is_refuted: bool = False
    """It failed on most of a batch that another reading got through, or that plainly held words."""


@dataclass
class Evidence:
    """`source` is `text`, `typed`, or for text that its file declares to be so, `categories` or `numbers`."""

    gaps: frozenset[str]
    source: str = "text"
    rows: int = 0
    present: int = 0
    trials: dict[Reading, Trial] = field(default_factory=dict)
    gaps_seen: set[str] = field(default_factory=set)
    values: Counter[str] = field(default_factory=Counter)
    """Counted only while the column is being read as text."""
    signs: Counter[str] = field(default_factory=Counter)
    ambiguous: tuple[str, int] | None = None
    """A cell, and its row, that the two readings of numbers or of times both accept and disagree on."""
    code: str | None = None
    """A whole number that would not survive as one, such as 01067."""
    has_fractions: bool = False

    @classmethod
    def of(cls, kind: pa.DataType, gaps: frozenset[str], has_true_numbers: bool) -> "Evidence":
        if is_number(kind) or is_time(kind) or is_list(kind):
            return cls(gaps, "typed")
        if pa.types.is_dictionary(kind):
            return cls(gaps, "categories")
        trials = {reading: Trial() for reading in (*NUMBER_READINGS, *TIME_READINGS)}
        trials["comma"].is_refuted = has_true_numbers
        return cls(gaps, "numbers" if has_true_numbers else "text", trials=trials)

    def add(self, cells: pa.Array, rule: Rule | None) -> pa.Array | None:
        """Take in a batch, and return its values under `rule`."""
        parsed: dict[str, pa.Array] = {}
        if self.source == "typed":
            self._look_at_integers(cells)
        else:
            if open_readings := [reading for reading, trial in self.trials.items() if not trial.is_refuted]:
                parsed = self._try(cells.cast(pa.string()), open_readings)
            may_be_text = rule.reading == "text" if rule else not self.has_fractions
            if may_be_text:
                self._count(cells := coded(cells))
        self.rows += len(cells)
        if rule is None:
            return None
        values = parsed[rule.reading] if rule.reading in parsed else rule.read(cells)
        values, found = rule.without_sentinels(values, cells.type)
        self.gaps_seen |= found
        return values

    def _count(self, cells: pa.DictionaryArray) -> None:
        if len(self.values) <= MOST_VALUES:
            for value, count in zip(cells.dictionary.to_pylist(), counts_of(cells).tolist(), strict=True):
                if count and value is not None:
                    self.values[value.strip()] += count

    def _try(self, raw: pa.Array, readings: list[Reading]) -> dict[str, pa.Array]:
        numeric = [reading for reading in readings if reading in NUMBER_READINGS]
        text, plain = raw, None
        if numeric and self.gaps <= GAPS_AMONG_NUMBERS and not self.gaps_seen:
            plain = plain_numbers(raw, numeric[0])
        if plain is None:
            text = without_gaps(raw, self.gaps)
            if text.null_count > raw.null_count:
                emptied = raw.filter(pc.and_(pc.is_null(text), pc.is_valid(raw)))
                self.gaps_seen.update(gap.strip() for gap in pc.unique(emptied).to_pylist())
            plain = plain_numbers(text, numeric[0]) if numeric else None
        self.present += len(text) - text.null_count
        if text.null_count == len(text):
            return {}
        if plain is None:
            return self._try_slowly(text, readings)
        self._look_at_numbers(text, plain)
        for reading in TIME_READINGS:
            self.trials[reading].is_refuted = True
        if len(numeric) > 1 and (pointed := _with_decimal_points(text)):
            self.trials[numeric.pop()] = Trial(strays={pointed[0]: self.rows + pointed[1]}, is_refuted=True)
        if len(numeric) > 1 and pc.match_substring(text, ".").true_count:
            return self._try_slowly(text, numeric)
        if not self.signs[""]:
            self.signs[""] += bool(pc.not_equal(plain, 0).true_count)
        return dict.fromkeys(numeric, plain)

    def _try_slowly(self, text: pa.Array, readings: list[Reading]) -> dict[str, pa.Array]:
        cells = pc.dictionary_encode(text)
        distinct, counts = cells.dictionary, counts_of(cells)
        # Values are coded in the order that they first appear.
        reached = np.maximum.accumulate(cells.indices.fill_null(-1).to_numpy())
        first_rows = self.rows + np.searchsorted(reached, np.arange(len(distinct)))
        are_words = len(distinct) <= GLANCE and all(map(is_word, distinct.to_pylist()))
        parsed = {} if are_words else {reading: read(distinct, reading) for reading in readings}
        missed = dict.fromkeys(readings, np.ones(len(distinct), bool))
        missed |= {reading: values.is_null().to_numpy(zero_copy_only=False) for reading, values in parsed.items()}
        fewest = min(counts[mask].sum() for mask in missed.values())
        for reading, mask in missed.items():
            trial, misses = self.trials[reading], int(counts[mask].sum())
            trial.misses += misses
            trial.is_refuted = misses > counts.sum() / 2 and (misses > fewest or misses > 500)
            for place in np.flatnonzero(mask)[: MOST_STRAYS - len(trial.strays)].tolist():
                trial.strays.setdefault(distinct[place].as_py(), int(first_rows[place]))
        for one, other in (NUMBER_READINGS, TIME_READINGS):
            if not self.ambiguous and one in parsed and other in parsed:
                place = pc.index(pc.not_equal(parsed[one], parsed[other]), True).as_py()
                self.ambiguous = (distinct[place].as_py(), int(first_rows[place])) if place >= 0 else None
        if numeric := [reading for reading in parsed if reading in NUMBER_READINGS]:
            numbers = parsed[min(numeric, key=lambda reading: missed[reading].sum())]
            self._look_at_numbers(distinct, numbers)
            signs = pc.extract_regex(distinct.filter(pc.not_equal(numbers, 0)), f"(?P<sign>{SIGNS})")
            self.signs.update(signs.field("sign").fill_null("").unique().to_pylist())
        return {reading: values.take(cells.indices) for reading, values in parsed.items()}

    def _look_at_integers(self, cells: pa.Array) -> None:
        if pa.types.is_integer(cells.type) and cells.null_count < len(cells):
            ends = pc.min_max(cells).as_py().values()
            self.code = self.code or next(
                (str(end) for end in ends if abs(end) >= EXACT_INTEGERS and str(end) not in self.gaps), None
            )

    def _look_at_numbers(self, text: pa.Array, numbers: pa.Array) -> None:
        self.has_fractions = self.has_fractions or bool(pc.not_equal(numbers, pc.floor(numbers)).true_count)
        if self.has_fractions or self.code:
            return
        padded = pc.and_(pc.starts_with(text, "0"), pc.greater(numbers, 0))
        suspects = text.filter(pc.or_(padded, pc.greater_equal(pc.abs(numbers), float(EXACT_INTEGERS))))
        codes = suspects.filter(pc.ascii_is_decimal(suspects))
        self.code = codes[0].as_py() if len(codes) else None


def _with_decimal_points(numbers: pa.Array) -> tuple[str, int] | None:
    """If most of the first cells cannot have a decimal comma, one of them and its row."""
    first = [(cell, row) for row, cell in enumerate(numbers[:GLANCE].to_pylist()) if cell is not None]
    pointed = [(cell, row) for cell, row in first if not could_have_decimal_comma(cell)]
    return pointed[0] if 2 * len(pointed) > len(first) else None
