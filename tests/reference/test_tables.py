"""The tables that packages and generators supply are those on which the figures were computed."""

import pandas as pd
import pytest

from tests import reference


@pytest.mark.parametrize("name", ["iris", "penguins", "house_votes_84", "mushroom", "soybean_small"])
def test_a_table_has_the_originals_cells_in_their_order(shared, name):
    table = reference.table(name)
    original = pd.read_csv(shared / f"data/reference/{name}.csv", na_values="?")
    original = original.set_axis(table.columns, axis=1).astype(table.dtypes)
    pd.testing.assert_frame_equal(table, original, check_exact=True)


@pytest.mark.parametrize("name", ["balloons", "breast_cancer", "car", "lenses", "tic_tac_toe", "voting"])
def test_a_categorical_table_has_the_originals_rows(shared, name):
    table = reference.table(name)
    original = pd.read_csv(shared / f"data/categorical/{name}.csv", dtype=str)
    if name == "car":
        original = original.drop(columns="truth")
    assert list(table) == list(original)
    assert sorted(table.to_numpy().tolist()) == sorted(original.to_numpy().tolist())
