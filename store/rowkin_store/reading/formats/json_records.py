"""Any JSON: an array of records, or one record a line. Values are read as the text they were written as."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from types import NoneType
from typing import Any, TextIO

import pyarrow as pa

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.json_outline import depth_of
from rowkin_store.reading.formats.listing import notes_on_unusable
from rowkin_store.reading.formats.text import BLOCK_BYTES
from rowkin_store.reading.options import ReadLimits
from rowkin_store.reading.raw_table import RawTable, check_width

_BLOCK_RECORDS = 50_000
_DEEPEST_NESTING = 8
_MOST_OPEN_BRACKETS = 100


class _FloatText(str):
    """A JSON number with a point or an exponent, as it was written."""


_decode = json.JSONDecoder(parse_float=_FloatText, parse_int=str, parse_constant=str).decode


def open_json_records(path: Path, limits: ReadLimits) -> RawTable:
    """Open a UTF-8 file as a table of text and lists of text. A nested field becomes a column such as `a.b`.

    A late record may bring a new column, so all records are parsed at once, into Arrow files beside `path`.
    """
    types: dict[str, pa.DataType] = {}
    float_fields: set[str] = set()
    unusable: set[str] = set()
    parts: list[Path] = []
    for records in _blocks_of_records(path, limits):
        table, block_float_fields, block_unusable = _as_table(records, limits)
        float_fields |= block_float_fields
        unusable |= block_unusable
        unusable |= _merge_types(types, table.schema)
        check_width(len(types), limits)
        part = path.with_suffix(f".part{len(parts)}")
        with pa.ipc.new_file(part, table.schema) as writer:
            writer.write(table)
        parts.append(part)
    notes = notes_on_unusable([name for name in types if name in unusable], len(types))
    types = {name: known for name, known in types.items() if name not in unusable}
    schema = pa.schema({name: pa.string() if pa.types.is_null(known) else known for name, known in types.items()})

    def batches() -> Iterator[pa.RecordBatch]:
        for part in parts:
            with pa.OSFile(str(part)) as file:
                table = pa.ipc.open_file(file).read_all()
            usable = table.select([name for name in table.column_names if name in types])
            with_all_columns = pa.concat_tables([schema.empty_table(), usable], promote_options="default")
            yield from with_all_columns.to_batches()

    number_columns = frozenset(j for j, name in enumerate(types) if name in float_fields)
    return RawTable(list(types), batches, locate=locate_record, notes=notes, number_columns=number_columns)


def locate_record(row: int) -> str:
    return f"record {row + 1}"


def text_array(name: str, values: list[Any]) -> pa.Array:
    """The values of the field `name`, whose numbers are text already, as an array of text or of lists of text."""
    cells = _as_cells(values)
    if cells is None:
        raise InvalidInput(f"The field {name!r} must hold single values throughout, or lists of them.")
    return cells


def _as_cells(values: list[Any]) -> pa.Array | None:
    """None unless the values are single throughout, or lists of single ones."""
    value_types = set(map(type, values)) - {NoneType}
    if value_types == {list}:
        is_flat = {list, dict}.isdisjoint(map(type, chain.from_iterable(filter(None, values))))
    else:
        is_flat = value_types.isdisjoint({list, dict})
    if not is_flat:
        return None
    if bool in value_types:
        values = [json.dumps(value) if isinstance(value, bool) else value for value in values]
    try:
        cells = pa.array(values)
        return cells.cast(pa.list_(pa.string())) if pa.types.is_list(cells.type) else cells
    except pa.ArrowException, UnicodeError:
        return None


def _merge_types(types: dict[str, pa.DataType], schema: pa.Schema) -> set[str]:
    """Add a block's fields to `types`, and return those that had another type. Nulls go with any type."""
    conflicting = set()
    for field in schema:
        known = types.get(field.name, pa.null())
        if pa.types.is_null(known):
            types[field.name] = field.type
        elif field.type != known and not pa.types.is_null(field.type):
            conflicting.add(field.name)
    return conflicting


def _blocks_of_records(path: Path, limits: ReadLimits) -> Iterator[list[Any]]:
    with path.open(encoding="utf-8-sig") as file:
        if _is_json_lines(file):
            yield from _blocks_of_lines(file)
            return
        if path.stat().st_size > limits.max_json_array_bytes:
            raise TooLarge(f"A JSON array can be at most {limits.max_json_array_bytes:,} bytes. Use JSON Lines.")
        records = _records_in(_parse(file.read(), first_line=1))
    for start in range(0, len(records), _BLOCK_RECORDS):
        yield records[start : start + _BLOCK_RECORDS]


def _is_json_lines(file: TextIO) -> bool:
    """Whether the first line is a whole object, and the second starts another. The file is rewound."""
    lines = iter(lambda: file.readline(BLOCK_BYTES), "")
    head = list(islice(filter(None, map(str.strip, lines)), 2))
    file.seek(0)
    if len(head) < 2:
        return False
    first, second = head
    return first.startswith("{") and first.endswith("}") and second.startswith("{")


def _blocks_of_lines(file: TextIO) -> Iterator[list[Any]]:
    first_line = 1
    while lines := file.readlines(BLOCK_BYTES):
        yield [_parse(line, number) for number, line in enumerate(lines, first_line) if line.strip()]
        first_line += len(lines)


def _records_in(document: Any) -> list[Any]:
    """A document is an array of records, an object around one such array, as in {"data": [...]}, or one flat record."""
    if not isinstance(document, dict):
        return document
    arrays = [value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(arrays) == 1:
        return arrays[0]
    if any(isinstance(value, list | dict) for value in document.values()):
        raise _not_records()
    return [document]


def _not_records() -> InvalidInput:
    return InvalidInput('Give the JSON as records, such as [{"column": "value"}, …], or as one record a line.')


def _parse(text: str, first_line: int) -> Any:
    # Python's own limit is that of the stack, and Arrow takes gigabytes for a value that is still within it.
    could_be_deep = text.count("[") + text.count("{") > _MOST_OPEN_BRACKETS
    if could_be_deep and depth_of(text.encode()) > _MOST_OPEN_BRACKETS:
        raise TooLarge(f"The JSON from line {first_line} on is nested too deeply.")
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.colno}"
        raise InvalidInput(f"The JSON is broken on line {first_line + error.lineno - 1}: {cause}.") from None


def _as_table(records: list[Any], limits: ReadLimits) -> tuple[pa.Table, set[str], set[str]]:
    """The records as a table, the fields that hold a `_FloatText`, and the unusable fields, which are left null."""
    if not all(isinstance(record, dict) for record in records):
        raise _not_records()
    if any(dict in map(type, record.values()) for record in records):
        records = [dict(_flat_fields(record)) for record in records]
    names = dict.fromkeys(name for record in records for name in record)
    check_width(len(names), limits)
    columns = {}
    float_fields = set()
    unusable = set()
    for name in names:
        values = [record.get(name) for record in records]
        columns[name] = _as_cells(values)
        if columns[name] is None:
            columns[name] = pa.nulls(len(records))
            unusable.add(name)
        if _FloatText in map(type, values):
            float_fields.add(name)
    return pa.table(columns), float_fields, unusable


def _flat_fields(record: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST_NESTING:
            yield from _flat_fields(value, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, value
