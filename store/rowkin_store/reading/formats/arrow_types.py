"""Turns a column of any Arrow type into cells that a table can hold: numbers, times, text, categories or lists."""

import uuid
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from rowkin.features.arrow import is_float_list, is_list, is_number, is_time, plain_text
from rowkin.features.durations import in_seconds

Cast = Callable[[pa.Array], pa.Array]
"""Raises one of `CAST_ERRORS` for cells that it does not suit."""
CAST_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError)
_CONTROL_CHARACTER = r"[\x00-\x08\x0e-\x1f]"
_EXACT_DIGITS = 15
"""A float holds every number of so many digits."""


def flat_columns(names: Iterable[str], columns: Iterable[pa.Array]) -> Iterator[tuple[str, pa.Array]]:
    """Each column without its wrapping. As in JSON, the field `b` of the struct `a` becomes the column `a.b`."""
    for name, wrapped in zip(names, columns, strict=True):
        cells = _unwrapped(wrapped)
        if pa.types.is_struct(cells.type):
            yield from flat_columns([f"{name}.{field.name}" for field in cells.type], cells.flatten())
        else:
            yield name, cells


def casts_for(cell_type: pa.DataType) -> list[Cast]:
    """The ways to read a flat column of this type, best first. There may be none."""
    if isinstance(cell_type, pa.UuidType):
        return [_as_uuid_text]
    if pa.types.is_decimal(cell_type) and cell_type.precision > _EXACT_DIGITS:
        return [_as_integers, _as_digits, _unchanged]
    if is_number(cell_type) or is_time(cell_type):
        return [_unchanged]
    if pa.types.is_duration(cell_type):
        return [in_seconds]
    if pa.types.is_dictionary(cell_type):
        return [plain_text]
    if is_float_list(cell_type):
        return [_as_float_lists]
    if is_list(cell_type):
        return [_as_text_lists]
    if pa.types.is_fixed_size_binary(cell_type):
        return [_as_decoded_text, _as_hexadecimal]
    if _is_binary(cell_type):
        return [_as_decoded_text]
    return [_as_text]


def depends_on_cells(cell_type: pa.DataType) -> bool:
    """Whether only the cells can tell which cast suits. Bytes may be text, and decimals may be long ids."""
    if is_list(cell_type) or pa.types.is_dictionary(cell_type):
        return _is_binary(cell_type.value_type)
    return _is_binary(cell_type) or len(casts_for(cell_type)) > 1


def gives_identifiers(cast: Cast) -> bool:
    return cast in (_as_uuid_text, _as_hexadecimal)


def _unwrapped(cells: pa.Array) -> pa.Array:
    if isinstance(cells.type, pa.BaseExtensionType) and not isinstance(cells.type, pa.UuidType):
        return _unwrapped(cells.storage)
    if pa.types.is_run_end_encoded(cells.type):
        return _unwrapped(pc.run_end_decode(cells))
    if pa.types.is_list_view(cells.type) or pa.types.is_large_list_view(cells.type):
        return _with_items(cells.flatten(), cells)
    return cells


def _is_binary(cell_type: pa.DataType) -> bool:
    is_variable = cell_type in (pa.binary(), pa.large_binary(), pa.binary_view())
    return is_variable or pa.types.is_fixed_size_binary(cell_type)


def _unchanged(cells: pa.Array) -> pa.Array:
    return cells


def _as_integers(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.int64())


def _as_digits(cells: pa.Array) -> pa.Array:
    """Whole numbers beyond 64 bits. As categories, they are not parsed again."""
    return cells.cast(pa.decimal256(76, 0)).cast(pa.string()).dictionary_encode()


def _as_text(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.string())


def _as_decoded_text(cells: pa.Array) -> pa.Array:
    """Some programs store their text as bytes."""
    text = cells.cast(pa.string())
    if pc.match_substring_regex(text, _CONTROL_CHARACTER).true_count:
        raise pa.ArrowInvalid("The bytes are no text.")
    return text


def _as_hexadecimal(cells: pa.Array) -> pa.Array:
    return _spelled_bytes(cells, bytes.hex)


def _as_uuid_text(cells: pa.Array) -> pa.Array:
    return _spelled_bytes(cells.storage, lambda cell: str(uuid.UUID(bytes=cell)))


def _spelled_bytes(cells: pa.Array, spell: Callable[[bytes], str]) -> pa.Array:
    text = [None if cell is None else spell(cell) for cell in cells.to_pylist()]
    return pa.array(text, pa.string()).dictionary_encode()


def _as_float_lists(cells: pa.Array) -> pa.Array:
    float_type = pa.float64() if cells.type.value_type == pa.float64() else pa.float32()
    return _with_items(cells.flatten().cast(float_type), cells)


def _as_text_lists(cells: pa.Array) -> pa.Array:
    if isinstance(cells.type.value_type, pa.UuidType):
        return _with_items(_as_uuid_text(cells.flatten()).dictionary_decode(), cells)
    return _with_items(plain_text(cells.flatten()).cast(pa.string()), cells)


def _with_items(items: pa.Array, lists: pa.Array) -> pa.Array:
    """Plain lists as long as `lists`, of `items`. A cast of sliced lists would convert the items beyond the slice."""
    ends = pc.cumulative_sum(pc.list_value_length(lists).fill_null(0).cast(pa.int32()))
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    return pa.ListArray.from_arrays(offsets, items, mask=lists.is_null())
