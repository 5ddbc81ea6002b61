"""Labels that come in several batches, which through the API takes a very large table."""

import io
import json

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from rowkin.results import DROPPED, OUTLIER
from rowkin_app import downloads

READERS = {
    "csv": lambda content: pyarrow.csv.read_csv(io.BytesIO(content)).to_pylist(),
    "parquet": lambda content: pq.read_table(io.BytesIO(content)).to_pylist(),
    "json": json.loads,
}


@pytest.mark.parametrize("form", READERS)
def test_rows_stay_aligned_when_labels_and_columns_are_cut_differently(form, monkeypatch):
    monkeypatch.setattr(downloads, "ROWS_AT_ONCE", 2)
    labels = pa.table({"cluster": [0, 1, OUTLIER, DROPPED, 1, 0, 0]}).to_batches(3)
    extra = pa.table({"row": range(10, 17)}).to_batches(2)
    tables = downloads.labelled(labels, iter(extra), names=None)
    rows = READERS[form](b"".join(downloads.encoded(tables, form)))
    clusters = [0, 1, OUTLIER, None, 1, 0, 0]
    assert rows == [{"row": row, "cluster": cluster, "row_data": 10 + row} for row, cluster in enumerate(clusters)]
