"""The files of SPSS, Stata and SAS, which pyreadstat parses. `variables` decides what their codes mean."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from rowkin.errors import InvalidInput
from rowkin_store.reading.formats.spool import spooled
from rowkin_store.reading.formats.statistics_times import time_format
from rowkin_store.reading.formats.variables import Variable, decode
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.raw_table import RawTable, check_width, rows_per_group

_Read = Callable[..., tuple[dict[str, list[Any]], Any]]
"""One of pyreadstat's readers, bound to a file. It returns the columns and the metadata."""

_ARROW_TYPES = {"string": pa.string(), "float": pa.float32()}
_PYTHON_CELL_BYTES = 64
_CHUNKS_IN_MEMORY_LIMIT = 4
_TRANSPORT_RECORD_BYTES = 80
_TRANSPORT_MEMBER = b"HEADER RECORD*******MEMB"


def open_statistics_file(path: Path, file_format: str, options: ReadOptions, limits: ReadLimits) -> RawTable:
    """`file_format` is `SPSS`, `SPSS portable`, `Stata`, `SAS` or `SAS transport`."""
    if file_format == "SAS transport":
        _check_transport_file(path)
    try:
        return _open(path, file_format, options, limits)
    except UnicodeError:
        if options.encoding:
            raise _wrong_encoding(file_format) from None
    # The file names no encoding and is not UTF-8, which leaves the one that text files fall back on too.
    table = open_statistics_file(path, file_format, options.model_copy(update={"encoding": "cp1252"}), limits)
    table.notes.insert(0, "Read the text as cp1252. Set `encoding` for another.")
    return table


def _open(path: Path, file_format: str, options: ReadOptions, limits: ReadLimits) -> RawTable:
    read = _reader(path, file_format, options.encoding)
    _, metadata = read(metadataonly=True)
    if not metadata.column_names:
        raise _damaged(file_format, "It declares no variables")
    check_width(len(metadata.column_names), limits)
    names = metadata.column_names
    variables = [
        _variable(name, metadata, file_format, own_options)
        for name, own_options in zip(names, options.by_column(names), strict=True)
    ]
    schema = pa.schema([(variable.name, variable.stored_type) for variable in variables])
    # Some formats are parsed from the start for each chunk, so the chunks are as large as memory allows.
    row_bytes = sum(_PYTHON_CELL_BYTES + width for width in metadata.variable_storage_width.values())
    chunk_rows = max(1, limits.max_in_memory_bytes // _CHUNKS_IN_MEMORY_LIMIT // row_bytes)
    stored_batches = spooled(_batches(read, variables, schema, chunk_rows), schema, path, limits)
    return decode(variables, stored_batches)


def _reader(path: Path, file_format: str, encoding: str | None) -> _Read:
    import pyreadstat  # Here, so that only the process that reads such a file loads it.

    with_gaps = {"user_missing": True}
    in_encoding = {"encoding": encoding.replace("_", "-")} if encoding else {}
    readers: dict[str, tuple[_Read, dict[str, Any]]] = {
        "SPSS": (pyreadstat.read_sav, with_gaps | in_encoding),
        "SPSS portable": (pyreadstat.read_por, {}),
        "Stata": (pyreadstat.read_dta, with_gaps | in_encoding),
        "SAS": (pyreadstat.read_sas7bdat, with_gaps | in_encoding),
        "SAS transport": (pyreadstat.read_xport, in_encoding),
    }
    read_format, settings = readers[file_format]
    read_file = partial(read_format, path, output_format="dict", disable_datetime_conversion=True, **settings)

    def read(**part: Any) -> tuple[dict[str, list[Any]], Any]:
        try:
            return read_file(**part)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
            if "encoding" in str(error) or "character set" in str(error):
                raise _wrong_encoding(file_format) from None
            raise _damaged(file_format, str(error)) from None

    return read


def _variable(name: str, metadata: Any, file_format: str, options: ReadOptions) -> Variable:
    stored_type = _ARROW_TYPES.get(metadata.readstat_variable_types[name], pa.float64())
    is_text = stored_type == pa.string()
    program = file_format.split()[0]
    value_labels = metadata.variable_value_labels.get(name, {})
    return Variable(
        name=name or "",
        label=(metadata.column_names_to_labels[name] or "").strip() or None,
        stored_type=stored_type,
        level=metadata.variable_measure[name],
        # Among numbers, a letter is the code of a tagged gap.
        value_labels={code: label.strip() for code, label in value_labels.items() if isinstance(code, str) == is_text},
        gap_ranges=[(gap["lo"], gap["hi"]) for gap in metadata.missing_ranges.get(name, [])],
        time_format=None if is_text else time_format(program, metadata.original_variable_types[name] or ""),
        options=options,
    )


def _batches(read: _Read, variables: list[Variable], schema: pa.Schema, chunk_rows: int) -> Iterator[pa.RecordBatch]:
    """The file's codes, with null for gaps. Each variable takes note of those that it holds."""
    start = 0
    while True:
        chunk = _chunk(read, variables, schema, start, chunk_rows)
        yield from chunk.to_batches(rows_per_group(len(variables)))
        if len(chunk) < chunk_rows:
            return
        start += chunk_rows


def _chunk(read: _Read, variables: list[Variable], schema: pa.Schema, start: int, rows: int) -> pa.Table:
    columns, metadata = read(row_offset=start, row_limit=rows)
    arrays = []
    for variable, (name, cells) in zip(variables, columns.items(), strict=True):
        arrays.append(variable.add(cells, tags=metadata.missing_user_values.get(name, [])))
    return pa.table(arrays, schema=schema)


def _check_transport_file(path: Path) -> None:
    """The format gives no count of rows, so pyreadstat notices neither a cut nor where a second table starts."""
    if path.stat().st_size % _TRANSPORT_RECORD_BYTES:
        raise _damaged("SAS transport", "Its last record is incomplete")
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _TRANSPORT_RECORD_BYTES << 14), b"")
        if sum(block.count(_TRANSPORT_MEMBER) for block in blocks) > 1:
            raise InvalidInput("The SAS transport file holds several tables. Export one to a file of its own.")


def _damaged(file_format: str, cause: str) -> InvalidInput:
    return InvalidInput(f"The {file_format} file is damaged or cut short: {cause[:200]}. Save and upload it again.")


def _wrong_encoding(file_format: str) -> InvalidInput:
    return InvalidInput(
        f"The text in the {file_format} file cannot be decoded. Set `encoding` to that of the computer that wrote it, "
        "such as cp1252 or cp1250."
    )
