"""One sheet of an Excel workbook."""

import zipfile
from pathlib import Path
from typing import Any

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from rowkin import parallel
from rowkin.errors import InvalidInput, TooLarge, unknown
from rowkin_store.reading.cells import Cells, check_width
from rowkin_store.reading.frame import find_bottom, find_top
from rowkin_store.reading.options import ReadLimits, ReadOptions

END_ROWS = 300


def open_workbook(path: Path, options: ReadOptions, limits: ReadLimits, notes: list[str]) -> Cells:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.max_in_memory_bytes:
                raise TooLarge(f"The workbook unpacks to over {limits.max_in_memory_bytes:,} bytes. Save it as CSV.")
        grid = _grid(path.read_bytes(), options, notes)
    except (zipfile.BadZipFile, fastexcel.FastExcelError):
        raise InvalidInput("The file is a zip archive but no readable workbook. Upload the table itself.") from None
    check_width(grid.num_columns, limits)
    top = find_top(_rows(grid[:END_ROWS]), range(1, END_ROWS + 1), options)
    body = grid[top.first_row :]
    tail = _rows(body[-END_ROWS:])
    kept, footer_notes = find_bottom(tail, grid.num_columns, options, len(tail) == len(body))
    body = body[: len(body) - len(tail) + kept]
    return Cells(
        top.names,
        lambda: [body],
        lambda row: f"row {top.first_row + row + 1}",
        [*notes, *top.notes, *footer_notes],
        is_grid=True,
    )


def _grid(book: bytes, options: ReadOptions, notes: list[str]) -> pa.RecordBatch:
    names = fastexcel.read_excel(book).sheet_names
    if options.sheet is not None and options.sheet not in names:
        raise unknown("sheet", options.sheet, names)

    def load(kind: Any) -> dict[str, fastexcel.ExcelSheet]:
        reader, wanted = fastexcel.read_excel(book), names if options.sheet is None else [options.sheet]
        return {name: reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind) for name in wanted}

    # As text, a number keeps only nine decimals; read as a number, it keeps all.
    sheets, as_numbers = parallel.each(load, ["string", "float"])
    name = max(sheets, key=lambda name: (sheets[name].visible == "visible", sheets[name].height * sheets[name].width))
    if len(sheets) > 1:
        notes.append(f"Read the sheet {name!r}, the largest of {len(sheets)}. Set `sheet` for another.")
    text, numbers, columns = sheets[name].to_arrow(), as_numbers[name].to_arrow(), []
    for cells, exact in zip(text.columns, numbers.columns, strict=True):
        is_rounded = pc.match_substring_regex(cells, r"^-?(0|[1-9]\d*)(\.\d+)?$")
        is_fraction = pc.and_(is_rounded, pc.not_equal(exact, pc.floor(exact))).fill_null(False)
        columns.append(pc.if_else(is_fraction, exact.cast(pa.string()), cells.cast(pa.string())).fill_null(""))
    return pa.record_batch(columns, names=text.schema.names)


def _rows(batch: pa.RecordBatch) -> list[list[str]]:
    return [list(row) for row in zip(*batch.to_pydict().values(), strict=True)]
