"""The spellings of a gap, which is a cell with no value."""

from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

GAPS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NULL", "null", "Null", "<NA>", "\\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#NAME?", "(null)", "(blank)", "NaT"}
)
"""These are gaps in any column."""

_MARKS_FOR_NONE = (".", "..", "...", "-", "--", "---", "–", "—")
_WORDS_FOR_NONE = ("na", "none", "nil", "missing", "unknown", "n.d.", "k.a.")
GAPS_AMONG_NUMBERS = GAPS.union(
    _MARKS_FOR_NONE, _WORDS_FOR_NONE, map(str.upper, _WORDS_FOR_NONE), map(str.title, _WORDS_FOR_NONE)
)
"""Among words the added ones may be values: no airbag is "None", and a rejected application is "-"."""


def is_gap(cell: str) -> bool:
    """Whether a trimmed cell would be a gap among numbers or times."""
    return cell in GAPS_AMONG_NUMBERS


def without_gaps(text: pa.Array, gaps: frozenset[str]) -> pa.Array:
    """The text trimmed, with null for each of the `gaps`."""
    trimmed = pc.utf8_trim_whitespace(text)
    matches = pc.is_in(trimmed, options=_lookup(gaps))
    if not matches.true_count:
        return trimmed
    return pc.if_else(matches, pa.scalar(None, pa.string()), trimmed)


@lru_cache(64)
def _lookup(gaps: frozenset[str]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(list(gaps), pa.string()))
