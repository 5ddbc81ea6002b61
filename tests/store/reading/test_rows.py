import pandas as pd
import pytest

from rowkin.errors import InvalidInput
from rowkin_store.reading.rows import read_rows
from tests.store.reading.files import as_csv, read, written


def reader_for(content):
    ingested = read(content).ingested
    return lambda name, cells: read_rows(
        [{name: cell} for cell in cells], [one for one in ingested.columns if one.name == name], ingested.rules
    )[name].to_pylist()


def test_new_rows_mean_what_the_file_did():
    table = {"box": [1, None, 1, None], "score": [1, 2, 3, 99], "how": ["Rarely", "Sometimes", "Often", "Often"]}
    new = reader_for(as_csv(pd.concat([pd.DataFrame(table)] * 5)))
    assert new("box", [1, "1", True, None, "", 0, False]) == ["yes"] * 3 + ["no"] * 4
    assert new("score", [99, "99", 4]) == [None, None, 4]
    answers = ["often", "Don't know", "Never", "Frequently", "Blue"]
    assert new("how", answers) == ["Often", None, "Rarely", "Often", "Blue"]


def test_vectors_must_have_the_length_of_the_fit():
    new = reader_for(written(pd.DataFrame({"v": [[0.5, 1.5, 2.5], [1.5, 0.5, 0.25]]}).to_parquet))
    assert new("v", [[1, 0.5, 2], None]) == [[1, 0.5, 2], None]
    with pytest.raises(InvalidInput, match=r"list of 3 numbers.*row 1 has 2"):
        new("v", [None, [1, 2]])
    for cell in ("1,2,3", [1, "2", 3], [True, 1, 2], 1.5):
        with pytest.raises(InvalidInput, match="Row 0 has something else"):
            new("v", [cell])
    with pytest.raises(InvalidInput, match="not finite"):
        new("v", [[1, 2, float("inf")]])
