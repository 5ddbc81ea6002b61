"""Arrow cells as numbers, text and codes. A code is a position in a list of levels, or `GAP` or `UNSEEN`."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput
from rowkin.features.arrow import coded, is_time, spelled
from rowkin.kernels.arrays import Floats, Ints, Mask

GAP = -1
"""The code of a cell with no value."""
UNSEEN = -2
"""The code of a value that is not among the levels."""

MILLISECONDS_PER_DAY = 86_400_000
SHORT_SPELLING = 3
"""In so few characters, a final full stop is taken to be part of the value."""


def as_numbers(name: str, cells: pa.Array) -> Floats:
    """(cells,) floats, with NaN for gaps. Times become days since 1970. `name` is the column's, for the error."""
    if is_time(cells.type):
        milliseconds = cells.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
        return as_numbers(name, milliseconds) / MILLISECONDS_PER_DAY
    try:
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InvalidInput(f"Column {name!r} cannot be used as numeric. {error}") from None


def as_text(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct values as text, and the (cells,) position of each cell among them, or `GAP`."""
    if pa.types.is_floating(cells.type):
        # NaN is a gap, and adding 0 turns -0.0 into 0.0.
        cells = pc.if_else(pc.is_nan(cells), None, pc.add(cells, 0.0))
    cells = coded(cells)
    positions = cells.indices
    if positions.type != pa.int32():
        positions = positions.cast(pa.int32())
    if cells.null_count:
        positions = positions.fill_null(GAP)
    return spelled(cells.dictionary), positions.to_numpy()


def as_codes(cells: pa.Array, levels: pa.Array) -> Ints:
    """(cells,) codes among the text `levels`. Another spelling of just one level, as `fold` judges, is that level."""
    values, positions = as_text(cells)
    if values.equals(levels):  # As with pandas' categories, which are sorted too.
        return positions
    matches = pc.index_in(values, value_set=levels)
    has_unmatched = matches.null_count > 0
    if has_unmatched:
        matches = matches.fill_null(UNSEEN)
    # A gap's position is -1, so it reads the entry that is appended here.
    value_codes = np.append(matches.to_numpy(), np.int32(GAP))
    if has_unmatched:
        unmatched = np.flatnonzero(value_codes == UNSEEN)
        value_codes[unmatched] = _codes_by_folded_spelling(values.take(unmatched), levels)
    return value_codes.take(positions)


def _codes_by_folded_spelling(values: pa.Array, levels: pa.Array) -> list[int]:
    codes: dict[str, int] = {}
    for code, level in enumerate(levels.to_pylist()):
        folded = fold(level)
        is_ambiguous = folded in codes
        codes[folded] = UNSEEN if is_ambiguous else code
    return [GAP if value is None else codes.get(fold(value), UNSEEN) for value in values.to_pylist()]


def repeat_per_entry(per_row: np.ndarray, baskets: pa.Array) -> np.ndarray:
    """(entries,): each row's value, once for each entry of its basket. It lines up with `pc.list_flatten(baskets)`."""
    return np.repeat(per_row, pc.list_value_length(baskets).fill_null(0))


def has_unseen_items(baskets: pa.Array, levels: pa.Array) -> Mask:
    """(rows,): whether each basket holds a value that is not among `levels`."""
    rows = repeat_per_entry(np.arange(len(baskets)), baskets)
    is_unseen = as_codes(pc.list_flatten(baskets), levels) == UNSEEN
    return np.bincount(rows[is_unseen], minlength=len(baskets)) > 0


def fold(value: str) -> str:
    """What is left of a spelling without its case, extra spaces, final full stop and Unicode form."""
    words = unicodedata.normalize("NFKC", value).casefold().split()
    plain = " ".join(words)
    return plain.removesuffix(".") if len(plain) > SHORT_SPELLING else plain


def level_name(level: str | int | float) -> str:
    """A level from a request, spelled as `as_text` spells cells."""
    if isinstance(level, str):
        return level
    return spelled(pa.array([float(level)]))[0].as_py()
