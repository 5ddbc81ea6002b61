"""Decimal marks, currencies and units."""

import pandas as pd
import pytest

from rowkin.errors import InvalidInput
from tests.store.reading.files import read, written


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
@pytest.mark.parametrize("form", ["xlsx", "json"])
def test_numbers_stored_as_such_keep_their_value_beside_decimal_commas(form, options):
    frame = pd.DataFrame({"x": [1.125, 2.375], "half": [0.5, 1.5], "y": ["1,5", "2,25"], "z": ["1.125", "2.375"]})
    if form == "xlsx":
        content = written(lambda file: frame.to_excel(file, index=False))
    else:  # A column of lists keeps the file from being read as flat JSON.
        content = frame.assign(items=[["a"], ["b"]]).to_json(orient="records")
    cells = read(content, **options).cells
    assert [cells[name] for name in frame] == [[1.125, 2.375], [0.5, 1.5], [1.5, 2.25], [1125, 2375]]


@pytest.mark.parametrize(("cell", "value"), [("$   1.50", 1.5), ("$(1.50)", -1.5), ("USD 7", 7), ("1e3 €", 1000)])
def test_a_few_amounts_are_read_as_many_are(cell, value):
    assert read(f"x,y\n{cell},a\n{cell},b\n").cells["x"] == [value, value]


def test_a_unit_in_every_cell_is_dropped_and_two_units_are_refused():
    ingested, cells = read("length,term\n39.1 mm,1m\n40mm,1y\n7 mm,2y\n")
    assert cells == {"length": [39.1, 40, 7], "term": ["1m", "1y", "2y"]}
    assert "Read 'length' as numbers, without the mm." in ingested.notes
    with pytest.raises(InvalidInput, match="mixes g and kg"):
        read("weight,n\n500 g,1\n1.5 kg,2\n")
