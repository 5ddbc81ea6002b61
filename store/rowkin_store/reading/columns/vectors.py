"""Reads lists of floats as vectors, whether a file stores them as lists or spells them as text, such as [0.1, 0.2]."""

import re
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.features.arrow import is_float_list, is_list
from rowkin_store.reading.columns.gaps import GAPS_AMONG_NUMBERS, without_gaps

_PROBED_CELLS = 200
_FRACTION = r"[-+]?(\d*\.\d*([eE][-+]?\d+)?|\d+[eE]-\d+)"
_BRACKETED_NUMBERS = re.compile(r"\s*[\[{][-+.,\deE\s]+[\]}]\s*")


@dataclass
class VectorTrial:
    """How a column has done when it is read as vectors."""

    lengths: set[int] = field(default_factory=set)
    """Of the lists that are not gaps."""
    has_failed: bool = False
    """Some cell is no list of numbers."""

    @classmethod
    def suggested_by(cls, cells: pa.Array) -> Self | None:
        """A trial of the first cells, if they look like vectors. Lists of whole numbers are baskets of ids."""
        if not is_list(cells.type) and not pa.types.is_string(cells.type):
            return None
        probed = cells[:_PROBED_CELLS]
        if not is_float_list(cells.type) and not _spell_fractions(probed):
            return None
        trial = cls()
        trial.add_and_convert(probed)
        return trial if max(trial.lengths, default=0) > 1 else None

    @property
    def dimensions(self) -> int | None:
        """None unless all cells are vectors of one length."""
        return min(self.lengths) if len(self.lengths) == 1 and not self.has_failed else None

    def add_and_convert(self, cells: pa.Array) -> pa.Array:
        vectors = as_vectors(cells)
        if vectors is None:
            self.has_failed = True
            return pa.nulls(len(cells), pa.list_(pa.float64()))
        self.lengths.update(pc.unique(pc.list_value_length(vectors).drop_null()).to_pylist())
        return vectors


def as_vectors(cells: pa.Array) -> pa.Array | None:
    """Lists of floats, or None if some cell is no list of numbers.

    An empty list is a gap, and so is one that holds a gap or an infinity, since it points nowhere.
    """
    lists = cells if is_list(cells.type) else _split(cells.cast(pa.string()))
    if not is_float_list(lists.type):
        try:
            lists = lists.cast(pa.list_(pa.float64()))
        except pa.ArrowInvalid:
            return None
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    values = pc.list_flatten(lists)
    is_gap = lengths == 0
    is_finite = np.isfinite(values.to_numpy(zero_copy_only=False))
    if not is_finite.all():
        is_gap[np.repeat(np.arange(len(lists)), lengths)[~is_finite]] = True
        values = values.filter(np.repeat(~is_gap, lengths))
    offsets = np.append(0, np.cumsum(np.where(is_gap, 0, lengths))).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values, mask=pa.array(is_gap))


def _split(text: pa.Array) -> pa.Array:
    """As JSON, Python, numpy and Postgres write a list: in brackets, with commas or spaces between its numbers."""
    spaced = pc.replace_substring(without_gaps(text, GAPS_AMONG_NUMBERS), ",", " ")
    bare = pc.ascii_trim(spaced, "[]{} \t\r\n")
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(bare, ""), None, bare))


def _has_bracket(text: pa.Array) -> bool:
    """Every column is asked this, and its bytes tell far sooner than Arrow's functions do."""
    _, _, characters = pa.concat_arrays([text]).buffers()
    content = characters.to_pybytes() if characters else b""
    return b"[" in content or b"{" in content


def _spell_fractions(cells: pa.Array) -> bool:
    """Whether these cells of text, or lists of text, are lists in which some number has a fraction."""
    if not is_list(cells.type):
        if not _has_bracket(cells):
            return False
        bracketed = cells.filter(pc.or_(pc.starts_with(cells, "["), pc.starts_with(cells, "{")))
        if not len(bracketed) or not _BRACKETED_NUMBERS.fullmatch(max(bracketed.to_pylist(), key=len)):
            return False
        cells = _split(bracketed)
    return bool(pc.match_substring_regex(pc.list_flatten(cells), f"^{_FRACTION}$").true_count)
