"""Titles and notes above a table."""

import pytest

from tests.store.reading.files import grid_as_text, grid_as_workbook, read

NOTES = [
    [["Staff"], ["Source:", "the census"], []],
    [["Source:", "the census"], ["Date:", "2024-01-01"]],
    [["Author", "Bob"], ["Version", 3]],
    [["Source:", "the census", "Date:", "2024-01-01"], []],
    [["Report", "", "", "printed today"]],
]


@pytest.mark.parametrize("save", [grid_as_text, grid_as_workbook])
@pytest.mark.parametrize("notes", NOTES)
@pytest.mark.parametrize("names", [["name", "age", "score", "pay"], ["country", "2001", "2002", "2003"]])
def test_notes_are_not_the_header(save, notes, names):
    body = [[f"n{i}", 20 + i * i, i / 4, 7.5 * i] for i in range(9)]
    ingested, cells = read(save([*notes, names, *body]))
    assert cells == dict(zip(names, map(list, zip(*body, strict=True)), strict=True))
    assert f"above line {len(notes) + 1}" in ingested.notes[0]


@pytest.mark.parametrize("place", [1, 3])
def test_remarks_beside_a_row_do_not_make_it_the_header(place):
    rows = [["name", "job"], *([f"name {i}", f"job {i}"] for i in range(9))]
    rows[place] += ["", "check this", "and this"]
    assert read(grid_as_workbook(rows)).cells["name"] == [f"name {i}" for i in range(9)]


def test_years_above_years_are_data_and_the_advice_names_their_line():
    text = grid_as_text([["Lives"], [], *([f"n{i}", 1900 + i, 1970 + 2 * i] for i in range(9))])
    ingested, _ = read(text)
    assert ingested.rows == 9
    assert "`header_row=3`" in ingested.notes[1]
    assert list(read(text, header_row=3).cells) == ["n0", "1900", "1970"]
