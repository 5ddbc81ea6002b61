"""Labels that come in several batches, which through the API takes a very large table."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from rowkin.features.columns import Column
from rowkin.results import DROPPED, OUTLIER
from rowkin_app import download_rows, downloads
from tests.store.reading.files import read

READERS = {
    "csv": lambda content: pyarrow.csv.read_csv(io.BytesIO(content)).to_pylist(),
    "parquet": lambda content: pq.read_table(io.BytesIO(content)).to_pylist(),
    "json": json.loads,
}


@pytest.mark.parametrize("form", READERS)
def test_rows_stay_aligned_when_labels_and_columns_are_cut_differently(form):
    labels = pa.table({"cluster": [0, 1, OUTLIER, DROPPED, 1, 0, 0]}).to_batches(3)
    extra = pa.table({"row": range(10, 17)}).to_batches(2)
    tables = downloads.labelled(iter(labels), iter(extra), names=None, piece_rows=2)
    rows = READERS[form](b"".join(downloads.encoded(tables, form)))
    clusters = [0, 1, OUTLIER, None, 1, 0, 0]
    assert rows == [{"row": row, "cluster": cluster, "row_data": 10 + row} for row, cluster in enumerate(clusters)]


def test_pieces_are_small_whatever_the_cells_hold_and_let_go_of_their_row_group(tmp_path):
    notes = [None, "short", "long" * 2000] * 400
    table = pa.table(
        {"note": pa.array(notes).dictionary_encode(), "id": np.arange(1200.0), "items": [["a" * 500, "b"]] * 1200}
    )
    pq.write_table(table, tmp_path / "table", row_group_size=500)
    columns = [
        Column(name=name, kind="text", holds=holds, missing=0, distinct=2, whole=name == "id")
        for name, holds in (("items", "items"), ("id", "numbers"), ("note", "text"))
    ]
    with pq.ParquetFile(tmp_path / "table") as parquet:
        pieces = list(download_rows.pieces_of(parquet, columns, piece_bytes=50_000))
    assert [row for piece in pieces for row in piece.to_pylist()] == table.to_pylist()
    assert {piece["id"].type for piece in pieces} == {pa.int64()}
    assert max(len(json.dumps(piece.to_pylist())) for piece in pieces) < 60_000
    assert max(piece.get_total_buffer_size() for piece in pieces) < 60_000


@pytest.mark.parametrize("form", READERS)
def test_a_piece_in_which_a_text_column_has_only_gaps(form, tmp_path):
    notes = [None, None, "a", "b"]
    pq.write_table(pa.table({"note": pa.array(notes).dictionary_encode()}), tmp_path / "table")
    column = Column(name="note", kind="text", holds="text", missing=2, distinct=2)
    labels = pa.table({"cluster": [0, 1, 0, 1]}).to_batches()
    with pq.ParquetFile(tmp_path / "table") as parquet:
        extra = download_rows.pieces_of(parquet, [column], piece_bytes=1)
        content = b"".join(downloads.encoded(downloads.labelled(iter(labels), extra, None, piece_rows=1), form))
    assert [row["note"] or None for row in READERS[form](content)] == notes


@pytest.mark.parametrize("form", READERS)
@pytest.mark.parametrize("float_type", [pa.float32(), pa.float64()], ids=str)
def test_vectors_are_downloaded_in_small_pieces_and_can_be_uploaded_again(form, float_type, tmp_path):
    numbers = np.random.default_rng(0).normal(size=(20, 30)) * np.logspace(-9, 9, 30)
    vectors = pa.array([*numbers.tolist(), None], pa.list_(float_type))
    pq.write_table(pa.table({"v": vectors}), tmp_path / "table")
    column = Column(name="v", kind="vector", holds="vectors", missing=1, distinct=20, dimensions=30)
    with pq.ParquetFile(tmp_path / "table") as parquet:
        pieces = list(download_rows.pieces_of(parquet, [column], piece_bytes=3000))
    assert max(len(json.dumps(piece.to_pylist())) for piece in pieces) < 4000
    labels = pa.table({"cluster": [0] * 21}).to_batches()
    content = b"".join(downloads.encoded(downloads.labelled(iter(labels), iter(pieces), None, piece_rows=1), form))
    assert pa.array(read(content).cells["v"], vectors.type) == vectors
