"""The spellings of a gap, which is a cell with no value."""

from collections.abc import Iterable
from functools import lru_cache
from string import capwords

import pyarrow as pa
import pyarrow.compute as pc

GAPS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NULL", "null", "Null", "<NA>", "\\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#NAME?", "(null)", "(blank)", "NaT"}
)
"""These are gaps in any column."""

_MARKS_FOR_NONE = (".", "..", "...", "-", "--", "---", "–", "—")
_WORDS_FOR_NONE = ("na", "none", "nil", "missing", "unknown", "n.d.", "k.a.")
NON_ANSWERS = (
    *("don't know", "do not know", "dk", "not sure", "unsure", "can't say", "cannot say", "can't choose", "no opinion"),
    *("prefer not to say", "prefer not to answer", "prefer not to respond", "rather not say", "decline to answer"),
    *("refused", "refusal", "declined", "no answer", "no response", "not answered", "not asked", "not stated"),
    *("skipped", "not applicable", "does not apply", "doesn't apply", "inapplicable"),
)
"""What respondents choose in place of an answer."""


def _as_typed(words: Iterable[str]) -> set[str]:
    """In each usual letter case, and with each apostrophe."""
    cased = {case(word) for word in words for case in (str.lower, str.upper, str.capitalize, str.title, capwords)}
    return {word.replace("'", apostrophe) for word in cased for apostrophe in ("'", "’", "")}


GAPS_AMONG_NUMBERS = GAPS.union(_MARKS_FOR_NONE, _as_typed(_WORDS_FOR_NONE), _as_typed(NON_ANSWERS))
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
