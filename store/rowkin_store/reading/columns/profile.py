"""A summary of a column's converted values, gathered batch by batch."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput
from rowkin.features.arrow import coded, counts_of, is_float_list, is_list, is_time, vector_signatures
from rowkin.features.columns import Column, Frequency, Holds, Kind
from rowkin_store.reading.columns.notations import EXACT_INTEGER_LIMIT
from rowkin_store.reading.raw_table import Declared

MOST_DISTINCT = 100_000
"""Different values are counted up to here, which bounds the memory that a column takes."""
LARGEST_NUMBER = 1e100
"""Up to here, sums of squares stay finite."""
_MOST_COMMON_VALUES = 10
_LONGEST_SHOWN_VALUE = 200
_MICROSECONDS_A_DAY = 86_400_000_000


@dataclass
class Profile:
    """The running figures of one column. Times count as numbers, in days since 1970."""

    name: str
    levels: list[str] | None = None
    """The categories, lowest first, if the file gives them an order."""
    holds: Holds = "text"
    dimensions: int | None = None
    rows: int = 0
    missing: int = 0
    total: float = 0.0
    minimum: float = np.inf
    maximum: float = -np.inf
    is_whole: bool = True
    rises_by_one: bool = True
    distinct_numbers: np.ndarray = field(default_factory=lambda: np.empty(0))
    counts: Counter[str] = field(default_factory=Counter)
    """How often each text, or each item of the baskets, occurs."""

    @property
    def present(self) -> int:
        return self.rows - self.missing

    @property
    def distinct(self) -> int:
        # A column has either numbers or counts.
        return min(MOST_DISTINCT, len(self.distinct_numbers) + len(self.counts))

    def add(self, values: pa.Array) -> None:
        """Take in the next batch of values, as a `ColumnRule` gives them."""
        self.rows += len(values)
        self.missing += values.null_count
        if pa.types.is_floating(values.type):
            self.holds = "numbers"
            self._add_numbers(values.drop_null().to_numpy(zero_copy_only=False))
        elif is_time(values.type):
            self.holds = "times"
            times = values.drop_null().to_numpy(zero_copy_only=False)
            self._add_numbers(times.astype(np.int64) / _MICROSECONDS_A_DAY)
        elif is_float_list(values.type):
            self.holds = "vectors"
            self._add_vectors(values.drop_null())
        elif is_list(values.type):
            self.holds = "items"
            self._add_text(pc.list_flatten(values))
        else:
            self._add_text(values)

    def as_column(self, kind: Kind, declared: Declared) -> Column:
        """The finished profile, as it is stored and shown."""
        has_numbers = self.holds == "numbers" and self.distinct > 0
        is_whole = self.holds in ("numbers", "times") and self.is_whole and self._magnitude() < EXACT_INTEGER_LIMIT
        return Column(
            name=self.name,
            label=declared.label,
            unit=declared.unit,
            kind=kind,
            holds=self.holds,
            missing=self.missing,
            distinct=self.distinct,
            whole=bool(is_whole),
            duration=declared.is_duration and self.holds == "numbers",
            minimum=self.minimum if has_numbers else None,
            maximum=self.maximum if has_numbers else None,
            mean=self.total / self.present if has_numbers else None,
            most_common=[] if kind in ("identifier", "text") else self._most_common(),
            levels=self.levels if kind == "ordinal" else None,
            dimensions=self.dimensions,
        )

    def _add_text(self, text: pa.Array) -> None:
        if len(self.counts) >= MOST_DISTINCT:
            return
        encoded = coded(text)
        counted = zip(encoded.dictionary.to_pylist(), counts_of(encoded).tolist(), strict=True)
        self.counts.update({value: count for value, count in counted if count})

    def _add_numbers(self, numbers: np.ndarray) -> None:
        if not len(numbers):
            return
        is_first_batch = self.maximum == -np.inf
        continues_count = is_first_batch or numbers[0] == self.maximum + 1
        self.minimum = min(self.minimum, numbers.min())
        self.maximum = max(self.maximum, numbers.max())
        if self._magnitude() > LARGEST_NUMBER:
            raise InvalidInput(f"Column {self.name!r} holds an infinite number, or one beyond 1e100. Make it a gap.")
        self.total += numbers.sum()
        self.is_whole = self.is_whole and bool((numbers == np.floor(numbers)).all())
        self.rises_by_one = self.rises_by_one and continues_count and bool((np.diff(numbers) == 1).all())
        self._add_distinct(numbers)

    def _add_vectors(self, vectors: pa.Array) -> None:
        if len(vectors):
            self.dimensions = len(vectors[0])
            self._add_distinct(vector_signatures(vectors))

    def _add_distinct(self, numbers: np.ndarray) -> None:
        if len(self.distinct_numbers) < MOST_DISTINCT:
            merged = np.sort(np.concatenate([self.distinct_numbers, numbers]))
            is_new = np.append(True, merged[1:] != merged[:-1])
            self.distinct_numbers = merged[is_new]

    def _magnitude(self) -> float:
        """The largest absolute value."""
        return max(-self.minimum, self.maximum)

    def _most_common(self) -> list[Frequency]:
        commonest = sorted(self.counts.items(), key=commonest_first)[:_MOST_COMMON_VALUES]
        return [Frequency(value=value[:_LONGEST_SHOWN_VALUE], count=count) for value, count in commonest]


def commonest_first(entry: tuple[str, int]) -> tuple[int, str]:
    """A sort key for values with their counts. Ties go by spelling, so that the order of the rows does not matter."""
    value, count = entry
    return -count, value
