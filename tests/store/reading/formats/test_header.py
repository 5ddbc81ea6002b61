"""Telling a header from a first row of data."""

import pytest

from tests.store.reading.files import TABLES, as_csv, kinds, read


@pytest.mark.parametrize("table", TABLES)
def test_a_file_without_a_header_loses_no_row(table):
    ingested, _ = read(as_csv(TABLES[table], header=False, na_rep="?").encode("utf-8-sig"))
    assert ingested.rows == len(TABLES[table])
    assert [column.kind for column in ingested.columns] == kinds(as_csv(TABLES[table]))
    assert "no header" in ingested.notes[0]
