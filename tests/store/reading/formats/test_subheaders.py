"""Headers of several rows: questions, options and units."""

import numpy as np
import pytest

from rowkin.errors import InvalidInput
from tests.store.reading.files import grid_as_text, grid_as_workbook, read

ANSWERS = ["Blue", "Green", "Something in between"]
SAVES = {
    "commas": grid_as_text,
    "semicolons": lambda rows: grid_as_text(rows, ";").encode("utf-8-sig"),
    "UTF-16 tabs": lambda rows: grid_as_text(rows, "\t").encode("utf-16"),
    "title": lambda rows: grid_as_text([["Spring survey"], [], *rows]),
    "workbook": grid_as_workbook,
}


def answers(rows, columns):
    return np.random.default_rng(0).choice(ANSWERS, (rows, columns)).tolist()


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("has_tags", [False, True])
@pytest.mark.parametrize("rows", [2, 40])
def test_questions_become_labels(save, has_tags, rows):
    header = [["Q1", "Q2"], ["Which colour,\nif any?", "My door is painted"]]
    if has_tags:
        header.append(['{"ImportId":"QID1"}', '{"ImportId":"QID2"}'])
    body = answers(rows, 2)
    ingested, cells = read(SAVES[save](header + body))
    assert cells == {"Q1": [row[0] for row in body], "Q2": [row[1] for row in body]}
    assert [column.label for column in ingested.columns] == ["Which colour, if any?", "My door is painted"]
    assert any("`header_rows=1`" in note for note in ingested.notes)


@pytest.mark.parametrize("save", SAVES)
def test_options_under_a_merged_cell_are_named_after_it(save):
    header = [["Respondent", "Do you cook?", "Rank these", "", "Why?"], ["", "Response", "Price", "Looks", "Response"]]
    body = [[900 + 7 * i, *row[:1], 1 + i % 2, 2 - i % 2, row[1]] for i, row in enumerate(answers(12, 2))]
    ingested, cells = read(SAVES[save](header + body))
    assert list(cells) == ["Respondent", "Do you cook?", "Rank these - Price", "Rank these - Looks", "Why?"]
    assert cells["Rank these - Price"] == [1, 2] * 6
    assert ingested.rows == 12


@pytest.mark.parametrize("has_id", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_respondent_who_ticks_boxes_is_no_row_of_options(seed, has_id):
    options = [f"Tool {letter}" for letter in "abcdefghijklmnop"]
    is_ticked = np.random.default_rng(seed).random((20, len(options))) < 0.8
    rows = [["Which do you own?", *[""] * 15], options, *np.where(is_ticked, options, "").tolist()]
    if has_id:
        rows = [[name, *row] for name, row in zip(["id", "", *range(100, 120)], rows, strict=True)]
    ingested, cells = read(grid_as_text(rows))
    assert ingested.rows == 20
    assert list(cells)[-16:] == [f"Which do you own? - {option}" for option in options]


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize(
    ("written", "units"), [(["$", "kg"], ["$", "kg"]), (["$", ""], ["$", None]), (["[m/s]", "-"], ["m/s", None])]
)
def test_a_row_of_units(save, written, units):
    body = [[f"part {i}", i + 0.5, 30 - i * i] for i in range(6)]
    ingested, cells = read(SAVES[save]([["name", "a", "b"], ["", *written], *body]))
    assert [column.unit for column in ingested.columns] == [None, *units]
    assert cells["a"] == [row[1] for row in body]


@pytest.mark.parametrize(
    ("first", "others"),
    [
        (["zebra", "purple", "huge"], lambda i: [["cat", "dog"][i % 2], ["red", "blue"][i % 3 % 2], "SM"[i % 2]]),
        (["Why me?", "A thing that works", "x"], lambda i: [f"Tell me {i}", f"Fine {i}", f"y{i}"]),
        (["Ann", "", ""], lambda i: [f"Name {i}", f"mail {i}", f"job {i}"]),
        (["m", "", ""], lambda i: ["sl"[i % 2], i / 2, i * i]),
    ],
)
def test_an_unusual_first_row_stays_data(first, others):
    assert read(grid_as_text([["one", "two", "three"], first, *map(others, range(30))])).ingested.rows == 31


def test_a_usual_answer_is_data_in_the_smallest_table():
    assert read("Q1,Q2\nNeither agree nor disagree,Not at all\nAgree,Very\nDisagree,A bit\n").ingested.rows == 3


@pytest.mark.parametrize("units", [["s", "Pa", "1"], ["s", "Pa", "$000"]])
@pytest.mark.parametrize("blank_rows", [0, 1])
def test_units_may_look_like_numbers_and_stand_apart(units, blank_rows):
    body = [[i / 2, i * i, 9 - i] for i in range(8)]
    ingested, _ = read(grid_as_text([["a", "b", "c"], *[[]] * blank_rows, units, *body]))
    assert {column.name: column.unit for column in ingested.columns} == dict(zip("abc", units, strict=True))


def test_header_rows_undoes_and_forces():
    body = answers(20, 2)
    assert read(grid_as_text([["Q1", "Q2"], ["Which?", "Why?"], *body]), header_rows=1).ingested.rows == 21

    doubtful = grid_as_text([["one", "two"], ["Door", "Wall"], *body])
    kept = read(doubtful).ingested
    assert kept.rows == 21
    assert "`header_rows=2`" in kept.notes[0]
    forced = read(doubtful, header_rows=2).ingested
    assert forced.rows == 20
    assert [column.label for column in forced.columns] == ["Door", "Wall"]


@pytest.mark.parametrize("options", [{"header_rows": 3}, {"header_rows": 2, "header_row": 0}])
def test_header_rows_that_cannot_be_are_refused(options):
    with pytest.raises(InvalidInput, match="`header_rows`"):
        read("a,b\n1,2\n3,4\n", **options)
