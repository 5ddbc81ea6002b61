"""One sheet of an Excel workbook."""

import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput, TooLarge, unknown
from rowkin.features.durations import in_seconds
from rowkin.kernels import parallel
from rowkin_store.reading.columns.notations import could_have_decimal_comma
from rowkin_store.reading.formats.basket_hints import check_sheet_for_baskets
from rowkin_store.reading.formats.footer import find_footer
from rowkin_store.reading.formats.grid import SEARCHED_ROWS
from rowkin_store.reading.formats.header import find_header
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.raw_table import Declared, RawTable, check_width

_SAMPLED_FRACTIONS = 100
_EARLY_TIME = r"^(1899|19[0-2]\d)-\d\d-\d\d \d"
"""As text, a duration is that long after the workbook's day 0, which is about 1900 or 1904."""
_ANY_TIME = r"^\d{4}-\d\d-\d\d \d"
_SECONDS_PER_HOUR = 3600
_SECONDS_PER_DAY = 86_400


class _Sheet(NamedTuple):
    grid: pa.RecordBatch
    """Every cell as text, with "" for an empty one."""
    number_columns: frozenset[int]
    """The columns in which the workbook stores some fraction as a number."""
    duration_columns: list[int]
    clock_columns: list[int]
    """The columns that hold times of day."""
    notes: list[str]


def open_workbook(path: Path, options: ReadOptions, limits: ReadLimits) -> RawTable:
    """Open the chosen sheet, or else the largest, as a table of text, without any title, header and footer."""
    try:
        _check_unpacked_size(path, limits)
        sheet = _read_sheet(path.read_bytes(), options.sheet)
    except zipfile.BadZipFile:
        raise InvalidInput("The workbook is damaged or cut short. Upload it again.") from None
    except fastexcel.FastExcelError:
        raise InvalidInput("The file is a zip archive but no readable workbook. Upload the table itself.") from None
    width = sheet.grid.num_columns
    check_width(width, limits)
    first_rows = _as_rows(sheet.grid[:SEARCHED_ROWS])
    header = find_header(first_rows, range(1, len(first_rows) + 1), options)
    below_header = sheet.grid[header.first_data_row :]
    last_rows = _as_rows(below_header[-SEARCHED_ROWS:])
    footer = find_footer(last_rows, width, options, has_all_rows=len(last_rows) == len(below_header))
    footer_rows = len(last_rows) - footer.first_row
    body = below_header[: len(below_header) - footer_rows]
    declared = dict(header.declared)
    for j in sheet.duration_columns:
        # The cells are now seconds, whatever unit the header gives.
        declared[j] = replace(declared.get(j, Declared()), is_duration=True, unit=None)
    layout_notes = check_sheet_for_baskets(header, first_rows) if options.layout == "table" else []
    return RawTable(
        header.names,
        lambda: [body],
        locate=lambda row: f"row {header.first_data_row + row + 1}",
        notes=[
            *sheet.notes,
            *header.notes,
            *footer.notes,
            *layout_notes,
            *(_note_on_clock(header.names[j]) for j in sheet.clock_columns),
        ],
        is_grid=True,
        number_columns=sheet.number_columns,
        declared=declared,
    )


def _note_on_clock(name: str) -> str:
    return f"Read {name!r} as times of day. If they are durations, give the cells the format [h]:mm:ss."


def _check_unpacked_size(path: Path, limits: ReadLimits) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.max_in_memory_bytes:
            raise TooLarge(f"The workbook unpacks to over {limits.max_in_memory_bytes:,} bytes. Save it as CSV.")


def _read_sheet(book: bytes, chosen_name: str | None) -> _Sheet:
    """fastexcel gives all cells one type. As text a number keeps only nine decimals, so it is read as a float too."""
    names = _candidate_sheets(book, chosen_name)

    @cache
    def load_as(cell_type: Any) -> dict[str, fastexcel.ExcelSheet]:
        reader = fastexcel.read_excel(book)
        return {name: reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=cell_type) for name in names}

    text_sheets, float_sheets = parallel.each(load_as, ["string", "float"])
    name = _largest_visible(text_sheets)
    notes = []
    if len(text_sheets) > 1:
        notes.append(f"Read the sheet {name!r}, the largest of {len(text_sheets)}. Set `sheet` for another.")

    @cache
    def types_in_row(row: int) -> list[pa.DataType]:
        one_row = fastexcel.read_excel(book).load_sheet(name, header_row=None, skip_rows=row, n_rows=1)
        return one_row.to_arrow().schema.types

    as_text = text_sheets[name].to_arrow()
    as_floats = float_sheets[name].to_arrow()
    columns = []
    number_columns = set()
    duration_columns = []
    clock_columns = []
    for j, (cells, floats) in enumerate(zip(as_text.columns, as_floats.columns, strict=True)):
        text = cells.cast(pa.string())
        is_fraction = _looks_like_fraction(text, floats)
        if _points_may_separate_thousands(text, is_fraction):
            # 1.125 may be a number or a text, and only a number can be read as true or false.
            is_number = pc.is_valid(load_as("boolean")[name].to_arrow().column(j))
            is_fraction = pc.and_(is_fraction, is_number)
        if is_fraction.true_count:
            number_columns.add(j)
        spelled = pc.if_else(is_fraction, floats.cast(pa.string()), text)
        if _has_only_early_times(text):
            seconds = in_seconds(load_as("duration")[name].to_arrow().column(j))
            is_elapsed = _has_elapsed_format(seconds, j, types_in_row)
            if not is_elapsed and _fit_a_clock(seconds):
                clock_columns.append(j)
            elif is_elapsed or _are_mostly_under(seconds, _SECONDS_PER_DAY):
                spelled = pc.coalesce(seconds.cast(pa.string()), spelled)
                number_columns.add(j)
                duration_columns.append(j)
        columns.append(spelled.fill_null(""))
    grid = pa.record_batch(columns, names=as_text.schema.names)
    return _Sheet(grid, frozenset(number_columns), duration_columns, clock_columns, notes)


def _candidate_sheets(book: bytes, chosen_name: str | None) -> list[str]:
    names = fastexcel.read_excel(book).sheet_names
    if chosen_name is None:
        return names
    if chosen_name not in names:
        raise unknown("sheet", chosen_name, names)
    return [chosen_name]


def _largest_visible(sheets: dict[str, fastexcel.ExcelSheet]) -> str:
    """The name of the visible sheet with the most cells, or of the largest of all if none is visible."""
    visible = [name for name, sheet in sheets.items() if sheet.visible == "visible"]
    return max(visible or sheets, key=lambda name: sheets[name].height * sheets[name].width)


def _has_only_early_times(text: pa.Array) -> bool:
    """A quick test, which spares most workbooks another reading."""
    early = pc.match_substring_regex(text, _EARLY_TIME).true_count
    return early > 0 and early == pc.match_substring_regex(text, _ANY_TIME).true_count


def _fit_a_clock(seconds: pa.Array) -> bool:
    """No time of day reaches 24 hours, and few are under one hour, as all are that mm:ss can show."""
    is_within_a_day = pc.all(pc.less(seconds, _SECONDS_PER_DAY), min_count=1).as_py()
    return bool(is_within_a_day) and not _are_mostly_under(seconds, _SECONDS_PER_HOUR)


def _are_mostly_under(seconds: pa.Array, limit: int) -> bool:
    is_under = pc.less(seconds, limit)
    return is_under.true_count > is_under.false_count


def _has_elapsed_format(seconds: pa.Array, column: int, types_in_row: Callable[[int], list[pa.DataType]]) -> bool:
    """One such as [h]:mm. fastexcel takes all others for a date's, so only the cells can tell mm:ss from h:mm."""
    first_row = pc.index(pc.is_valid(seconds), True).as_py()
    return first_row >= 0 and pa.types.is_duration(types_in_row(first_row)[column])


def _looks_like_fraction(text: pa.Array, floats: pa.Array) -> pa.Array:
    is_plain_number = pc.match_substring_regex(text, r"^-?(0|[1-9]\d*)(\.\d+)?$")
    has_fraction = pc.not_equal(floats, pc.floor(floats))
    return pc.and_(is_plain_number, has_fraction).fill_null(False)


def _points_may_separate_thousands(text: pa.Array, is_fraction: pa.Array) -> bool:
    if not is_fraction.true_count:
        return False
    sample = text.filter(is_fraction)[:_SAMPLED_FRACTIONS]
    return all(map(could_have_decimal_comma, sample.to_pylist()))


def _as_rows(batch: pa.RecordBatch) -> list[list[str]]:
    return [list(row) for row in zip(*batch.to_pydict().values(), strict=True)]
