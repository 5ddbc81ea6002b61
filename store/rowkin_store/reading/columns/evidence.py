"""What a column's raw cells show about how to convert them, gathered batch by batch over the whole column."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.features.arrow import coded, counts_of, is_list, is_number, is_time
from rowkin_store.reading.columns.gaps import GAPS_AMONG_NUMBERS, without_gaps
from rowkin_store.reading.columns.notations import (
    EXACT_INTEGER_LIMIT,
    NUMBER_NOTATIONS,
    TIME_NOTATIONS,
    UNIT,
    Notation,
    could_have_decimal_comma,
    is_word,
    parse,
    parse_plain_numbers,
)
from rowkin_store.reading.columns.profile import MOST_DISTINCT
from rowkin_store.reading.columns.rule import ColumnRule
from rowkin_store.reading.columns.vectors import VectorTrial

MOST_EXAMPLES = 30
"""How many different cells a trial keeps of those that it cannot parse."""
_FEW_CELLS = 100
"""So few cells are judged sooner one by one than by Arrow's regular expressions."""
_HOPELESS_FAILURES = 500
"""With more failures in one batch, a notation can be ruled out even though no other does better."""


class Example(NamedTuple):
    """A cell to show to the user, and the first row that holds it."""

    cell: str
    row: int


class _DistinctCells(NamedTuple):
    """The different cells of a batch, with how often each occurs, and in which row of the column first."""

    cells: pa.Array
    counts: np.ndarray
    first_rows: np.ndarray

    def example(self, place: int) -> Example:
        return Example(self.cells[place].as_py(), int(self.first_rows[place]))


@dataclass
class NotationTrial:
    """How one notation has done on a column."""

    failures: int = 0
    """The number of cells that it cannot parse."""
    failed_cells: dict[str, int] = field(default_factory=dict)
    """Some of those cells, with the first row of each."""
    is_ruled_out: bool = False
    """It failed on most of a batch that another notation got through, or that plainly held words."""

    def first_failure(self) -> Example:
        """An empty cell in the first row stands in if none was kept."""
        for cell, row in self.failed_cells.items():
            return Example(cell, row)
        return Example("", 0)


@dataclass
class Evidence:
    """All that the choice of one column's rule rests on."""

    gaps: frozenset[str]
    """The cells that are gaps if the column holds numbers or times."""
    source: Literal["text", "typed", "categories", "numbers"]
    """What the file gives: bare `text`, `typed` cells, or text that it declares to be `categories` or `numbers`."""
    trials: dict[Notation, NotationTrial] = field(default_factory=dict)
    """Empty for typed cells and categories, which are not parsed."""
    vectors: VectorTrial | None = None
    """If the first cells look like vectors."""
    rows: int = 0
    present: int = 0
    """The number of cells, gaps aside, that the notations were tried on."""
    gaps_seen: set[str] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    """How often each trimmed cell occurs. They are counted only while the column is being read as text."""
    units: set[str] = field(default_factory=set)
    """The units beside the numbers other than zero, with "" for a bare number."""
    ambiguous: Example | None = None
    """A cell that the two notations of numbers, or of times, both accept and disagree on."""
    lossy_integer: str | None = None
    """A whole number that would not survive as a float, such as 01067 or one of twenty digits."""
    has_fractions: bool = False

    @classmethod
    def from_preview(cls, cells: pa.Array, gaps: frozenset[str], is_number_column: bool) -> Self:
        """The evidence of a column's first cells. `is_number_column` says that the file stores the text as numbers."""
        if is_number(cells.type) or is_time(cells.type) or is_list(cells.type):
            evidence = cls(gaps, "typed")
        elif pa.types.is_dictionary(cells.type):
            evidence = cls(gaps, "categories")
        else:
            trials = {notation: NotationTrial() for notation in (*NUMBER_NOTATIONS, *TIME_NOTATIONS)}
            trials["comma"].is_ruled_out = is_number_column
            evidence = cls(gaps, "numbers" if is_number_column else "text", trials)
        evidence.vectors = VectorTrial.suggested_by(cells)
        if evidence.vectors:
            evidence.trials.clear()
            return evidence
        evidence._add(cells)
        if evidence.source != "typed" and not evidence.has_fractions:
            evidence._count(coded(cells))
        return evidence

    def restarted(self) -> Evidence:
        """Evidence to gather from the first row again, in which the notations that are ruled out stay so."""
        trials = {notation: trial if trial.is_ruled_out else NotationTrial() for notation, trial in self.trials.items()}
        return Evidence(self.gaps, self.source, trials, VectorTrial() if self.vectors else None)

    def add_and_convert(self, cells: pa.Array, rule: ColumnRule) -> pa.Array:
        """Take in the next batch, and return its values under `rule`. Doing both at once saves parsing it twice."""
        parsed = self._add(cells)
        if self.vectors:
            parsed["vector"] = self.vectors.add_and_convert(cells)
        if rule.reading == "text" and self.source != "typed":
            cells = coded(cells)
            self._count(cells)
        values = parsed[rule.reading] if rule.reading in parsed else rule.convert(cells)
        values, sentinels_seen = rule.without_sentinels(values, cells.type)
        self.gaps_seen |= sentinels_seen
        return values

    def best_notations(self) -> list[Notation]:
        """The notations that fail on the fewest cells, if those are under half."""
        failures = {notation: trial.failures for notation, trial in self.trials.items() if not trial.is_ruled_out}
        fewest = min(failures.values(), default=0)
        if 2 * fewest >= self.present:
            return []
        return [notation for notation, count in failures.items() if count == fewest]

    def _add(self, cells: pa.Array) -> dict[str, pa.Array]:
        """Take in a batch, and return its values in each notation that it was parsed in."""
        parsed = {}
        notations = [notation for notation, trial in self.trials.items() if not trial.is_ruled_out]
        if self.source == "typed":
            self._inspect_integers(cells)
        elif notations:
            parsed = self._try_notations(cells.cast(pa.string()), notations)
        self.rows += len(cells)
        return parsed

    def _count(self, cells: pa.DictionaryArray) -> None:
        if len(self.counts) > MOST_DISTINCT:
            return
        for cell, count in zip(cells.dictionary.to_pylist(), counts_of(cells).tolist(), strict=True):
            if count and cell is not None:
                self.counts[cell.strip()] += count

    def _try_notations(self, raw: pa.Array, notations: list[Notation]) -> dict[str, pa.Array]:
        """Most batches hold plain numbers, which one cast parses. Only the others need regular expressions."""
        number_notations = [notation for notation in notations if notation in NUMBER_NOTATIONS]
        text = raw
        numbers = None
        # A gap that the uploader added, such as -999, might pass for a number. Any other makes the cast fail.
        if number_notations and self.gaps <= GAPS_AMONG_NUMBERS and not self.gaps_seen:
            numbers = parse_plain_numbers(raw, number_notations[0])
        if numbers is None:
            text = self._remove_gaps(raw)
            if number_notations:
                numbers = parse_plain_numbers(text, number_notations[0])
        self.present += len(text) - text.null_count
        if text.null_count == len(text):
            return {}
        if numbers is None:
            return self._try_on_distinct_cells(text, notations)
        return self._add_plain_numbers(text, numbers, number_notations)

    def _remove_gaps(self, raw: pa.Array) -> pa.Array:
        """The text trimmed, with null for gaps, whose spellings are recorded."""
        text = without_gaps(raw, self.gaps)
        if text.null_count > raw.null_count:
            removed = raw.filter(pc.and_(pc.is_null(text), pc.is_valid(raw)))
            self.gaps_seen.update(gap.strip() for gap in pc.unique(removed).to_pylist())
        return text

    def _add_plain_numbers(self, text: pa.Array, numbers: pa.Array, notations: list[Notation]) -> dict[str, pa.Array]:
        """`numbers` is `text` in the first of `notations`. Where no cell has a mark, it is that in the second too."""
        self._inspect_numbers(text, numbers)
        for notation in TIME_NOTATIONS:
            self.trials[notation].is_ruled_out = True
        if len(notations) > 1:
            proof = _proof_of_decimal_points(text)
            if proof:
                self.trials["comma"] = NotationTrial(
                    failed_cells={proof.cell: self.rows + proof.row}, is_ruled_out=True
                )
                notations = ["point"]
            elif pc.match_substring(text, ".").true_count:
                return self._try_on_distinct_cells(text, notations)
        if "" not in self.units and pc.not_equal(numbers, 0).true_count:
            self.units.add("")
        return dict.fromkeys(notations, numbers)

    def _try_on_distinct_cells(self, text: pa.Array, notations: list[Notation]) -> dict[str, pa.Array]:
        encoded = pc.dictionary_encode(text)
        distinct = _DistinctCells(encoded.dictionary, counts_of(encoded), self.rows + _first_rows(encoded))
        if len(distinct.cells) <= _FEW_CELLS and all(map(is_word, distinct.cells.to_pylist())):
            self._record_failures(distinct, dict.fromkeys(notations, np.ones(len(distinct.cells), bool)))
            return {}
        parsed = {notation: parse(distinct.cells, notation) for notation in notations}
        failed = {notation: values.is_null().to_numpy(zero_copy_only=False) for notation, values in parsed.items()}
        self._record_failures(distinct, failed)
        if self.ambiguous is None:
            self.ambiguous = _ambiguous_cell(distinct, parsed)
        number_notations = [notation for notation in notations if notation in NUMBER_NOTATIONS]
        if number_notations:
            best = min(number_notations, key=lambda notation: failed[notation].sum())
            self._inspect_numbers(distinct.cells, parsed[best])
            self._record_units(distinct.cells, parsed[best])
        return {notation: values.take(encoded.indices) for notation, values in parsed.items()}

    def _record_failures(self, distinct: _DistinctCells, failed: dict[Notation, np.ndarray]) -> None:
        """`failed` marks, for each notation, the distinct cells that it cannot parse."""
        failures = {notation: int(distinct.counts[mask].sum()) for notation, mask in failed.items()}
        fewest = min(failures.values())
        for notation, count in failures.items():
            trial = self.trials[notation]
            trial.failures += count
            fails_on_most = count > distinct.counts.sum() / 2
            trial.is_ruled_out = fails_on_most and (count > fewest or count > _HOPELESS_FAILURES)
            room = MOST_EXAMPLES - len(trial.failed_cells)
            for place in np.flatnonzero(failed[notation])[:room].tolist():
                cell, row = distinct.example(place)
                trial.failed_cells.setdefault(cell, row)

    def _record_units(self, text: pa.Array, numbers: pa.Array) -> None:
        nonzero_cells = text.filter(pc.not_equal(numbers, 0))  # A zero is the same in any unit, and often has none.
        units = pc.extract_regex(nonzero_cells, f"(?P<unit>{UNIT})").field("unit")
        self.units.update(units.fill_null("").unique().to_pylist())

    def _inspect_integers(self, cells: pa.Array) -> None:
        """Look for a `lossy_integer` among typed cells."""
        if self.lossy_integer or not pa.types.is_integer(cells.type) or cells.null_count == len(cells):
            return
        for extreme in pc.min_max(cells).as_py().values():
            if abs(extreme) >= EXACT_INTEGER_LIMIT and str(extreme) not in self.gaps:
                self.lossy_integer = str(extreme)
                return

    def _inspect_numbers(self, text: pa.Array, numbers: pa.Array) -> None:
        """Look for fractions and, while there are none, for a `lossy_integer`. `numbers` is `text` parsed."""
        if not self.has_fractions:
            self.has_fractions = pc.not_equal(numbers, pc.floor(numbers)).true_count > 0
        if self.has_fractions or self.lossy_integer:
            return
        has_leading_zero = pc.and_(pc.starts_with(text, "0"), pc.greater(numbers, 0))
        is_too_large = pc.greater_equal(pc.abs(numbers), float(EXACT_INTEGER_LIMIT))
        suspects = text.filter(pc.or_(has_leading_zero, is_too_large))
        lossy = suspects.filter(pc.ascii_is_decimal(suspects))
        if len(lossy):
            self.lossy_integer = lossy[0].as_py()


def _first_rows(encoded: pa.DictionaryArray) -> np.ndarray:
    """Where each value of the dictionary first occurs. Arrow numbers the values in that order."""
    highest_code_so_far = np.maximum.accumulate(encoded.indices.fill_null(-1).to_numpy())
    return np.searchsorted(highest_code_so_far, np.arange(len(encoded.dictionary)))


def _ambiguous_cell(distinct: _DistinctCells, parsed: dict[Notation, pa.Array]) -> Example | None:
    for one, other in (NUMBER_NOTATIONS, TIME_NOTATIONS):
        if one in parsed and other in parsed:
            place = pc.index(pc.not_equal(parsed[one], parsed[other]), True).as_py()
            if place >= 0:
                return distinct.example(place)
    return None


def _proof_of_decimal_points(text: pa.Array) -> Example | None:
    """If most of the first numbers cannot have a decimal comma, one of them, with its row in the batch."""
    cells = text[:_FEW_CELLS].to_pylist()
    rows = [row for row, cell in enumerate(cells) if cell is not None]
    rows_with_points = [row for row in rows if not could_have_decimal_comma(cells[row])]
    if 2 * len(rows_with_points) <= len(rows):
        return None
    first = rows_with_points[0]
    return Example(cells[first], first)
