"""Telling a header from a first row of data."""

import contextlib

import pytest

from rowkin.errors import InvalidInput
from tests.store.reading.files import TABLES, as_csv, grid_as_workbook, kinds, read


@pytest.mark.parametrize("table", TABLES)
def test_a_file_without_a_header_loses_no_row(table):
    ingested, _ = read(as_csv(TABLES[table], header=False, na_rep="?").encode("utf-8-sig"))
    assert ingested.rows == len(TABLES[table])
    assert [column.kind for column in ingested.columns] == kinds(as_csv(TABLES[table]))
    assert "no header" in ingested.notes[0]


def as_workbook(text):
    return grid_as_workbook(line.split(",") for line in text.splitlines())


def test_a_header_row_that_is_blank_or_absent_is_refused_by_name():
    text = "t,u\n\n1,2,3\n3,4,5\n"
    with pytest.raises(InvalidInput, match="`header_row` is 2, but that line is blank"):
        read(text, header_row=2)
    with pytest.raises(InvalidInput, match="`header_row` is 9, but no row starts on that line"):
        read(as_workbook(text), header_row=9)


@pytest.mark.parametrize("save", [str, as_workbook])
@pytest.mark.parametrize("text", ["t,u\n\n1,2,3\n3,4,5\n\n", "\nx\n\n1\n2\n", "a,b\n,\n1,2\n\n\n3,4"])
def test_any_header_row_gives_a_table_or_a_refusal(save, text):
    tables = []
    for line in range(9):
        with contextlib.suppress(InvalidInput):
            tables.append(read(save(text), header_row=line))
    assert tables
