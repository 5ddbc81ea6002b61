"""The gaps that the uploader names, in files and in new rows."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rowkin_store.reading.rows import read_rows
from tests.store.reading.files import read, written


@pytest.mark.parametrize("form", ["csv", "parquet", "json"])
def test_a_number_that_stands_for_a_gap_is_one_in_every_format(form):
    frame = pd.DataFrame({"x": [1.5, -999, 2.5], "n": [-999, 4, 5]})
    content = {"csv": frame.to_csv(index=False), "parquet": frame.to_parquet(), "json": frame.to_json(orient="records")}
    ingested, cells = read(content[form], missing=["-999"])
    assert cells == {"x": [1.5, None, 2.5], "n": [None, 4, 5]}
    new = read_rows([{"x": -999, "n": "-999.0"}, {"x": 3, "n": -999}], ingested.columns, ingested.rules)
    assert new.to_pydict() == {"x": [None, 3], "n": [None, None]}


@pytest.mark.parametrize(
    ("cells", "gap"),
    [
        (pa.array([1.5, -99.9, 2], pa.float32()), "-99.9"),
        (pa.array([1, -(2**63), 2]), str(-(2**63))),
        (pa.array([1, -0.0, 2]), "0"),
        (pa.array(["2020-01-02", "9999-12-31", "2021-01-02"]).cast(pa.date32()), "9999-12-31"),
        (pa.array(["1,5", "-999,9", "2"]), "-999.9"),
        (pa.array(["a", "?", "b"]).dictionary_encode(), "?"),
    ],
)
def test_a_gap_is_found_however_it_is_stored(cells, gap):
    content = written(lambda file: pq.write_table(pa.table({"x": cells}), file))
    ingested, stored = read(content, missing=[gap, "unused"])
    assert [cell is None for cell in stored["x"]] == [False, True, False]
    assert ingested.notes[:2] == [
        f"Read {gap} as missing.",
        "No cell holds 'unused'. Repeat `missing` for each spelling of a gap.",
    ]
