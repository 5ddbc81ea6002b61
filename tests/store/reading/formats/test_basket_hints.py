"""Baskets that are uploaded without `layout`."""

import numpy as np
import pytest

from rowkin.errors import InvalidInput
from tests.store.reading.files import TABLES, as_csv, grid_as_text, grid_as_workbook, read

GOODS = ["milk", "bread", "eggs", "tea", "jam", "rice", "beer", "ham"]


def baskets(items, sizes):
    random = np.random.default_rng(0)
    return [random.choice(items, size, replace=False).tolist() for size in random.choice(sizes, 40)]


@pytest.mark.parametrize(("items", "separator"), [(GOODS, ","), (list("123456789"), " ")])
def test_baskets_that_make_no_table_are_refused_with_advice_that_works(items, separator):
    expected = baskets(items, [2, 3, 4, 5])
    text = grid_as_text(expected, separator)
    with pytest.raises(InvalidInput, match="`layout=baskets`"):
        read(text)
    assert read(text, layout="baskets").cells == {"items": expected}


@pytest.mark.parametrize("save", [grid_as_text, grid_as_workbook])
def test_baskets_that_make_a_table_get_a_note(save):
    padded = [[*basket, "", "", ""][:4] for basket in baskets(GOODS, [2, 3, 4])]
    assert any("`layout=baskets`" in note for note in read(save(padded)).ingested.notes)
    pairs = [[order, item] for order, basket in enumerate(baskets(GOODS, [2, 3])) for item in basket]
    content = save([["order", "item"], *pairs])
    assert any("`layout=pairs`" in note for note in read(content).ingested.notes)
    assert read(content, layout="pairs").ingested.rows == 40


def test_baskets_that_are_read_as_one_column_get_a_note():
    text = grid_as_text(baskets(GOODS, [1, 1, 1, 2, 3]))
    assert any("`layout=baskets`" in note for note in read(text).ingested.notes)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("width", [1, 2, 4])
def test_an_ordinary_table_gets_no_such_note(table, width):
    assert not any("layout" in note for note in read(as_csv(TABLES[table].iloc[:, :width])).ingested.notes)
