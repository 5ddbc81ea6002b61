"""JSON whose records all have the same flat fields, which Arrow parses many times faster than Python does."""

import io
import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from rowkin_store.json_outline import depth_of
from rowkin_store.reading.columns.notations import EXACT_INTEGER_LIMIT
from rowkin_store.reading.formats.columnar import open_arrow
from rowkin_store.reading.formats.json_records import locate_record
from rowkin_store.reading.options import ReadLimits
from rowkin_store.reading.raw_table import RawTable, check_width

# The preview is short, because Arrow holds every field for every record, and each record may bring new fields.
_PREVIEW_BYTES = 1 << 17
_PREVIEW_RECORDS = 500
_READ_OPTIONS = pyarrow.json.ReadOptions(block_size=1 << 22)
_BETWEEN_RECORDS = re.compile(rb"\}\s*,\s*\{")


def open_flat_json(path: Path, limits: ReadLimits) -> RawTable | None:
    """Open a UTF-8 file by way of an Arrow file beside it. Gives None for any other JSON, a broken file included."""
    arrow_file = path.with_suffix(".records")
    try:
        json_lines = _as_json_lines(path, limits)
        schema = _flat_schema(json_lines)
        if schema is None:
            return None
        check_width(len(schema), limits)
        is_exact = _copy_to_arrow(json_lines, schema, arrow_file)
    except pa.ArrowException, UnicodeError:
        return None
    if not is_exact:
        return None
    return replace(open_arrow(arrow_file, is_stream=False), locate=locate_record)


def _as_json_lines(path: Path, limits: ReadLimits) -> Path:
    """For an array, a copy with one record a line. A break that lands in a string is no JSON, so Arrow refuses it."""
    with path.open("rb") as file:
        is_array = file.read(256).lstrip().startswith(b"[")
    if not is_array or path.stat().st_size > limits.max_json_array_bytes:
        return path
    array = path.read_bytes().strip().replace(b"\n", b" ").replace(b"\r", b" ")
    if not array.endswith(b"]"):
        return path
    copy = path.with_suffix(".lines")
    copy.write_bytes(_BETWEEN_RECORDS.sub(b"}\n{", array[1:-1]))
    return copy


def _flat_schema(json_lines: Path) -> pa.Schema | None:
    """The fields of the first records, with the types to parse them as. None if there are none, or one is nested."""
    with json_lines.open("rb") as file:
        first_line = file.readline(_READ_OPTIONS.block_size)
        next_lines = file.read(_PREVIEW_BYTES).splitlines(keepends=True)[:_PREVIEW_RECORDS]
    preview = first_line + b"".join(line for line in next_lines if line.endswith(b"\n"))
    if depth_of(preview) > 1:  # Arrow would take gigabytes to infer the type of a deep field.
        return None
    inferred = pyarrow.json.read_json(io.BytesIO(preview)).schema
    if len(inferred) == 0:
        return None
    return pa.schema({field.name: _type_to_parse_as(field.type) for field in inferred})


def _type_to_parse_as(inferred: pa.DataType) -> pa.DataType:
    """Integers may be followed by fractions, and times are left as text for the column's rule to parse."""
    if pa.types.is_integer(inferred) or pa.types.is_floating(inferred):
        return pa.float64()
    if pa.types.is_boolean(inferred):
        return inferred
    return pa.string()


def _copy_to_arrow(json_lines: Path, schema: pa.Schema, target: Path) -> bool:
    """Returns whether every number kept its digits. Arrow raises if a record does not fit the schema."""
    parse_options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error")
    with (
        pyarrow.json.open_json(json_lines, _READ_OPTIONS, parse_options) as reader,
        pa.ipc.new_file(target, reader.schema) as writer,
    ):
        for batch in reader:
            if any(map(_may_have_lost_digits, batch.columns)):
                return False
            batch.validate(full=True)
            writer.write(batch)
    return True


def _may_have_lost_digits(cells: pa.Array) -> bool:
    if not pa.types.is_floating(cells.type):
        return False
    largest = pc.max(pc.abs(cells)).as_py()
    return largest is not None and largest >= EXACT_INTEGER_LIMIT
