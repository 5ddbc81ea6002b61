"""Durations are read as seconds from every format that has them."""

import io
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tests.store.reading.files import read

SECONDS = [90, None, 0, 7200, -60, 86_400 * 400 + 1]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("is_parquet", [True, False])
def test_every_unit_of_arrow_gives_the_same_seconds(unit, is_parquet):
    table = pa.table({"wait": pa.array(SECONDS, pa.duration("s")).cast(pa.duration(unit))})
    file = io.BytesIO()
    if is_parquet:
        pq.write_table(table, file)
    else:
        with pa.ipc.new_file(file, table.schema) as writer:
            writer.write(table)
    found = read(file.getvalue())
    assert found.cells == {"wait": SECONDS}
    assert "Read the durations in 'wait' as seconds." in found.ingested.notes


def workbook(values, number_format, **options):
    """With a title and a margin, so that the table does not start at the sheet's corner."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        sheet.write(1, 1, "Calls")
        sheet.write_row(3, 1, ["queue", "wait"])
        sheet.write_column(4, 1, ["a"] * len(values))
        sheet.write_column(4, 2, values, book.add_format({"num_format": number_format}))
    return file.getvalue()


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize(
    ("number_format", "seconds"),
    [
        ("[h]:mm:ss", [90.25, 0, 108_000, 1.125]),
        ("[h]:mm", [86_400 * 70, 86_400 * 400, 108_000]),
        ("[h]:mm", [30_600, 43_200, 63_000]),
        ("mm:ss", [90, 12, 3599]),
        ("h:mm:ss", [90, 7200, 108_000]),
    ],
)
def test_a_workbooks_durations_are_seconds(number_format, seconds, date_1904):
    days = [timedelta(seconds=value) / timedelta(days=1) for value in seconds]
    found = read(workbook(["N/A", *days], number_format, date_1904=date_1904))
    assert found.cells["wait"] == [None, *seconds]
    assert "Read the durations in 'wait' as seconds." in found.ingested.notes


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("number_format", ["h:mm AM/PM", "hh:mm", "h:mm:ss"])
def test_a_workbooks_times_of_day_are_no_feature_by_default(number_format, date_1904):
    hours = [0.5, 9, 12, 18]
    found = read(workbook([hour / 24 for hour in hours], number_format, date_1904=date_1904))
    assert found.ingested.columns[-1].kind == "datetime"
    assert [cell.hour + cell.minute / 60 for cell in found.cells["wait"]] == hours
    assert any("'wait' as times of day" in note for note in found.ingested.notes)


def test_a_workbooks_early_dates_stay_dates():
    dates = [datetime(1901, 5, 1), datetime(1912, 4, 15), datetime(1903, 12, 17)]
    assert read(workbook(dates, "yyyy-mm-dd")).cells["wait"] == dates
