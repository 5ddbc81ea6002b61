import numpy as np
import pandas as pd
import pytest

from tests.store.reading.files import as_csv, kinds, read, written

TICKED = np.random.default_rng(0).random((40, 3)) < [0.5, 0.3, 0.7]


def boxes(labels, ticked=TICKED):
    return pd.DataFrame({f"q{j}": [label if one else None for one in ticked[:, j]] for j, label in enumerate(labels)})


def yes_or_no(ticked):
    return {f"q{j}": np.where(column, "yes", "no").tolist() for j, column in enumerate(ticked.T)}


@pytest.mark.parametrize("labels", ["xxx", [1, 1, 1], [1, 2, 3], [True] * 3, ["Kettle", "Iron", "None"]])
@pytest.mark.parametrize("save", [as_csv, lambda frame: written(frame.to_parquet)])
def test_a_filled_cell_is_yes_and_an_empty_one_no(labels, save):
    ingested, cells = read(save(boxes(labels)))
    assert not TICKED.any(axis=1).all(), "Someone ticked nothing, and is no blank row."
    assert cells == yes_or_no(TICKED)
    assert {(column.kind, column.missing) for column in ingested.columns} == {("categorical", 0)}
    assert sum("tick boxes" in note for note in ingested.notes) == 1


def test_beside_other_columns_a_blank_row_is_still_skipped():
    text = as_csv(boxes("xxx").assign(age=np.arange(40) * 2 + 20)) + ",,,\n"
    assert read(text).ingested.rows == 40


def test_a_rare_and_a_popular_choice_count_beside_a_plain_box():
    ticked = np.column_stack([TICKED[:, 0], np.arange(40) == 7, np.arange(40) != 7])
    assert read(as_csv(boxes("xxx", ticked))).cells == yes_or_no(ticked)


def test_a_code_for_a_box_that_was_left_empty_is_no():
    assert read(as_csv(boxes([1, 1, 1]).fillna(-99))).cells == yes_or_no(TICKED)


@pytest.mark.parametrize(
    ("value", "filled"), [("France", 38), ("yes", 39), (2024, 20), (0, 20), ("It was too long, and I gave up.", 1)]
)
def test_a_constant_with_gaps_and_a_lone_remark_are_no_boxes(value, filled):
    frame = pd.DataFrame({"size": np.arange(40) / 7, "other": [value] * filled + [None] * (40 - filled)})
    assert kinds(as_csv(frame)) == ["numeric", "constant"]


def test_text_undoes_a_box():
    assert kinds(as_csv(boxes("xxx")), text=["q1"]) == ["categorical", "constant", "categorical"]


def test_someone_who_ticked_every_box_is_no_repeated_header():
    rows = ["Kettle,,", ",Toaster,", ",,Oven", "Kettle,Toaster,"] * 5 + ["Kettle,Toaster,Oven"]
    cells = read("\n".join(["Kettle,Toaster,Oven", *rows])).cells
    assert [own[-1] for own in cells.values()] == ["yes"] * 3
    assert len(cells["Oven"]) == 21
