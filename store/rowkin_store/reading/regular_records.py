"""JSON whose records all have the same flat fields, which Arrow parses many times faster than Python does."""

import io
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from rowkin_store.reading.cells import Cells, check_width
from rowkin_store.reading.columnar import open_arrow
from rowkin_store.reading.evidence import EXACT_INTEGERS
from rowkin_store.reading.options import ReadLimits

PREVIEW_BYTES = 1 << 17
_BLOCKS = pyarrow.json.ReadOptions(block_size=1 << 22)
_BETWEEN_RECORDS = re.compile(rb"\}\s*,\s*\{")


def open_regular_records(path: Path, limits: ReadLimits, notes: list[str]) -> Cells | None:
    """None for any other JSON, a broken file included."""
    parsed = path.with_suffix(".records")
    try:
        lines = _as_lines(path, limits)
        with lines.open("rb") as file:  # Few, because Arrow holds every field for every record.
            first = [file.readline(_BLOCKS.block_size)]
            first += [line for line in file.read(PREVIEW_BYTES).splitlines(keepends=True)[:500] if line.endswith(b"\n")]
        kinds = {
            field.name: _stored_as(field.type) for field in pyarrow.json.read_json(io.BytesIO(b"".join(first))).schema
        }
        if not kinds or None in kinds.values():
            return None
        check_width(len(kinds), limits)
        exactly = pyarrow.json.ParseOptions(pa.schema(kinds), unexpected_field_behavior="error")
        with (
            pyarrow.json.open_json(lines, _BLOCKS, exactly) as reader,
            pa.ipc.new_file(parsed, reader.schema) as writer,
        ):
            for batch in reader:
                if any(map(_may_have_lost_digits, batch.columns)):
                    return None
                batch.validate(full=True)
                writer.write(batch)
    except (pa.ArrowException, UnicodeError):
        return None
    cells = open_arrow(parsed, is_stream=False, notes=notes)
    cells.locate = lambda row: f"record {row + 1}"
    return cells


def _as_lines(path: Path, limits: ReadLimits) -> Path:
    """An array with one record a line. A break that lands inside a string is no JSON, so Arrow refuses it."""
    with path.open("rb") as file:
        is_array = file.read(256).lstrip().startswith(b"[")
    if not is_array or path.stat().st_size > limits.max_json_array_bytes:
        return path
    array = path.read_bytes().strip().replace(b"\n", b" ").replace(b"\r", b" ")
    (lines := path.with_suffix(".lines")).write_bytes(_BETWEEN_RECORDS.sub(b"}\n{", array[1:-1]))
    return lines if array.endswith(b"]") else path


def _stored_as(kind: pa.DataType) -> pa.DataType | None:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return pa.float64()
    if pa.types.is_boolean(kind):
        return kind
    return None if pa.types.is_nested(kind) else pa.string()


def _may_have_lost_digits(cells: pa.Array) -> bool:
    return pa.types.is_floating(cells.type) and (pc.max(pc.abs(cells)).as_py() or 0) >= EXACT_INTEGERS
