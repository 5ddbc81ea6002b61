"""Arrow cells as numbers, text and codes."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput
from rowkin.features.arrow import coded, is_time, spelled
from rowkin.kernels.arrays import Floats, Ints, Mask

GAP = -1
UNSEEN = -2


def as_numbers(name: str, cells: pa.Array) -> Floats:
    """With NaN for gaps. Times become days since 1970."""
    if is_time(cells.type):
        return as_numbers(name, cells.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())) / 86_400_000
    try:
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InvalidInput(f"Column {name!r} cannot be used as numeric. {error}") from None


def as_text(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct values as text, and each cell's position among them or `GAP`."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, pc.add(cells, 0.0))
    cells = coded(cells)
    positions = cells.indices if cells.indices.type == pa.int32() else cells.indices.cast(pa.int32())
    values = spelled(cells.dictionary)
    return values, (positions.fill_null(GAP) if cells.null_count else positions).to_numpy()


def as_codes(cells: pa.Array, levels: pa.Array) -> Ints:
    """Each cell's position in `levels`, `GAP` or `UNSEEN`. Another spelling of just one level is that level."""
    values, positions = as_text(cells)
    found = pc.index_in(values, value_set=levels)
    codes = np.append(found.fill_null(UNSEEN).to_numpy() if found.null_count else found.to_numpy(), np.int32(GAP))
    if found.null_count:
        folded: dict[str, int] = {}
        for code, level in enumerate(levels.to_pylist()):
            folded[fold(level)] = UNSEEN if fold(level) in folded else code
        unknown = np.flatnonzero(codes == UNSEEN)
        codes[unknown] = [GAP if v is None else folded.get(fold(v), UNSEEN) for v in values.take(unknown).to_pylist()]
    return codes.take(positions)


def has_unseen_items(baskets: pa.Array, levels: pa.Array) -> Mask:
    rows = np.repeat(np.arange(len(baskets)), pc.list_value_length(baskets).fill_null(0))
    return np.bincount(rows[as_codes(pc.list_flatten(baskets), levels) == UNSEEN], minlength=len(baskets)) > 0


def fold(value: str) -> str:
    """What is left of a spelling without its case, extra spaces, full stop and Unicode form."""
    plain = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    return plain.removesuffix(".") if len(plain) > 3 else plain


def level_name(level: str | int | float) -> str:
    """A level from a request, spelled as `as_text` spells cells."""
    return level if isinstance(level, str) else spelled(pa.array([float(level)]))[0].as_py()
