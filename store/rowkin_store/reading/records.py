"""JSON: an array of records, or one record a line. Values are read as the text they were written as."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading.cells import Cells, check_width
from rowkin_store.reading.options import ReadLimits

BLOCK_BYTES = 1 << 23


class _Fraction(str):
    """A JSON number, as it was written."""


_decode = json.JSONDecoder(parse_float=_Fraction, parse_int=str, parse_constant=str).decode


def open_records(path: Path, limits: ReadLimits, notes: list[str]) -> Cells:
    """The records are parsed once, into Arrow files beside the upload, because a late record may bring a new column."""
    kinds: dict[str, pa.DataType] = {}
    parts: list[Path] = []
    fractional: set[str] = set()
    for records in _blocks(path, limits):
        table = _table(records, limits, fractional)
        for field in table.schema:
            if kinds.setdefault(field.name, field.type) != field.type and not pa.types.is_null(field.type):
                if not pa.types.is_null(kinds[field.name]):
                    raise InvalidInput(f"The field {field.name!r} is a list in some records and not in others.")
                kinds[field.name] = field.type
        check_width(len(kinds), limits)
        parts.append(path.with_suffix(f".part{len(parts)}"))
        with pa.ipc.new_file(parts[-1], table.schema) as writer:
            writer.write(table)
    schema = pa.schema({name: pa.string() if pa.types.is_null(kind) else kind for name, kind in kinds.items()})

    def batches() -> Iterator[pa.RecordBatch]:
        for part in parts:
            with pa.OSFile(str(part)) as file:
                table = pa.ipc.open_file(file).read_all()
            yield from pa.concat_tables([schema.empty_table(), table], promote_options="default").to_batches()

    true_numbers = frozenset(j for j, name in enumerate(kinds) if name in fractional)
    return Cells(list(kinds), batches, lambda row: f"record {row + 1}", notes, true_numbers=true_numbers)


def _blocks(path: Path, limits: ReadLimits) -> Iterator[list[Any]]:
    with path.open(encoding="utf-8-sig") as file:
        head = [line.strip() for line in islice(filter(str.strip, iter(lambda: file.readline(BLOCK_BYTES), "")), 2)]
        file.seek(0)
        if len(head) == 2 and head[0][0] == head[1][0] == "{" and head[0][-1] == "}":
            first = 1
            while lines := file.readlines(BLOCK_BYTES):
                yield [_parse(line, number) for number, line in enumerate(lines, first) if line.strip()]
                first += len(lines)
            return
        if path.stat().st_size > limits.max_json_array_bytes:
            raise TooLarge(f"A JSON array can be at most {limits.max_json_array_bytes:,} bytes. Use JSON Lines.")
        document = _parse(file.read(), 1)
    if isinstance(document, dict):  # Such as {"data": [...]}.
        lists = [
            value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        is_record = not any(isinstance(value, list | dict) for value in document.values())
        document = lists[0] if len(lists) == 1 else [document if is_record else None]
    yield from (document[start : start + 50_000] for start in range(0, len(document), 50_000))


def _parse(text: str, line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.colno}"
        raise InvalidInput(f"The JSON is broken on line {line + error.lineno - 1}: {cause}.") from None
    except RecursionError:
        raise TooLarge(f"The JSON from line {line} on is nested too deeply.") from None


def _table(records: list[Any], limits: ReadLimits, fractional: set[str]) -> pa.Table:
    """Adds the fields that hold a `_Fraction` to `fractional`."""
    if not all(isinstance(record, dict) for record in records):
        raise InvalidInput('Give the JSON as records, such as [{"column": "value"}, …], or as one record a line.')
    if any(dict in map(type, record.values()) for record in records):
        records = [dict(_flat(record, "", 0)) for record in records]
    names = dict.fromkeys(name for record in records for name in record)
    check_width(len(names), limits)
    columns = {}
    for name in names:
        columns[name] = text_array(name, values := [record.get(name) for record in records])
        fractional |= {name} if _Fraction in map(type, values) else set()
    return pa.table(columns)


def _flat(record: dict[str, Any], prefix: str, depth: int) -> Iterable[tuple[str, Any]]:
    if depth > 8:
        raise TooLarge(f"The field {prefix[:60]!r} is nested too deeply for a table.")
    for name, value in record.items():
        yield from _flat(value, f"{prefix}{name}.", depth + 1) if isinstance(value, dict) else [(prefix + name, value)]


def text_array(name: str, values: list[Any]) -> pa.Array:
    """Text, or lists of text."""
    if bool in map(type, values):
        values = [json.dumps(value) if isinstance(value, bool) else value for value in values]
    try:
        cells = pa.array(values)
        return cells.cast(pa.list_(pa.string())) if pa.types.is_list(cells.type) else cells
    except (pa.ArrowException, UnicodeError):
        raise InvalidInput(f"The field {name!r} must hold single values throughout, or lists of them.") from None
