"""One sheet of an Excel workbook."""

import zipfile
from functools import cache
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
from rowkin_store.reading.readings import could_have_decimal_comma

END_ROWS = 300


def open_workbook(path: Path, options: ReadOptions, limits: ReadLimits, notes: list[str]) -> Cells:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.max_in_memory_bytes:
                raise TooLarge(f"The workbook unpacks to over {limits.max_in_memory_bytes:,} bytes. Save it as CSV.")
        grid, true_numbers = _grid(path.read_bytes(), options, notes)
    except zipfile.BadZipFile:
        raise InvalidInput("The workbook is damaged or cut short. Upload it again.") from None
    except fastexcel.FastExcelError:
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
        true_numbers=true_numbers,
    )


def _grid(book: bytes, options: ReadOptions, notes: list[str]) -> tuple[pa.RecordBatch, frozenset[int]]:
    """The sheet as text, and the columns that hold true numbers."""
    names = fastexcel.read_excel(book).sheet_names
    if options.sheet is not None and options.sheet not in names:
        raise unknown("sheet", options.sheet, names)

    @cache
    def load(kind: Any) -> dict[str, fastexcel.ExcelSheet]:
        reader, wanted = fastexcel.read_excel(book), names if options.sheet is None else [options.sheet]
        return {name: reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind) for name in wanted}

    # As text, a number keeps only nine decimals; read as a number, it keeps all.
    sheets, as_numbers = parallel.each(load, ["string", "float"])
    name = max(sheets, key=lambda name: (sheets[name].visible == "visible", sheets[name].height * sheets[name].width))
    if len(sheets) > 1:
        notes.append(f"Read the sheet {name!r}, the largest of {len(sheets)}. Set `sheet` for another.")
    text, columns, true_numbers = sheets[name].to_arrow(), [], set()
    for j, (cells, exact) in enumerate(zip(text.columns, as_numbers[name].to_arrow().columns, strict=True)):
        cells = cells.cast(pa.string())
        is_fraction = pc.match_substring_regex(cells, r"^-?(0|[1-9]\d*)(\.\d+)?$")
        is_fraction = pc.and_(is_fraction, pc.not_equal(exact, pc.floor(exact))).fill_null(False)
        is_number = is_fraction
        if is_fraction.true_count and all(map(could_have_decimal_comma, cells.filter(is_fraction)[:100].to_pylist())):
            # 1.125 may be a number or a text, and only a number can be read as true or false.
            is_number = pc.and_(is_fraction, pc.is_valid(load("boolean")[name].to_arrow()[j]))
        true_numbers |= {j} if is_number.true_count else set()
        columns.append(pc.if_else(is_number, exact.cast(pa.string()), cells).fill_null(""))
    return pa.record_batch(columns, names=text.schema.names), frozenset(true_numbers)


def _rows(batch: pa.RecordBatch) -> list[list[str]]:
    return [list(row) for row in zip(*batch.to_pydict().values(), strict=True)]
