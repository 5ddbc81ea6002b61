"""Parquet and Arrow, with every type that they can hold."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from rowkin.errors import InvalidInput
from rowkin_store.reading.formats.columnar import open_arrow, open_parquet
from tests.store.reading.files import ingest_isolated, kinds, read, written

IDS = [uuid.UUID(int=n << 100) for n in (1, 2, 3)]
X = [1.5, 2.5, 0.5]
WRITERS = {"parquet": pq.write_table, "arrow": pyarrow.feather.write_feather}


def saved(form, **columns):
    return written(lambda file: WRITERS[form](pa.table(columns), file))


def decimals(values, scale=0):
    return pa.array([None if value is None else Decimal(value) for value in values], pa.decimal128(38, scale))


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pa.array([one.bytes for one in IDS], pa.uuid()), {"c": list(map(str, IDS))}),
        (pa.array([b"\xff\x01", None, b"\x12\x34"], pa.binary(2)), {"c": ["ff01", None, "1234"]}),
        (pa.array(["é".encode(), None, b"b"]), {"c": ["é", None, "b"]}),
        (
            pa.array([{"a": 1, "b": {"c": "u"}}, None, {"a": 3, "b": None}]),
            {"c.a": [1, None, 3], "c.b.c": ["u", None, None]},
        ),
        (pa.array([{"bytes": b"\xff", "path": "p"}] * 3), {"c.path": ["p"] * 3}),
        (decimals([2**53 + 1, 2**53, None]), {"c": [str(2**53 + 1), str(2**53), None]}),
        (decimals([-(10**37) - 1, -(10**37), 7]), {"c": [str(-(10**37) - 1), str(-(10**37)), "7"]}),
        (decimals([10**20 + 1, 10**20, 7], scale=9), {"c": [str(10**20 + 1), str(10**20), "7"]}),
        (decimals([5, -3, None]), {"c": [5, -3, None]}),
        (decimals(["0.1", "2", None], scale=9), {"c": [0.1, 2, None]}),
        (pa.array([[1, 2], None, [3]], pa.list_view(pa.int8())), {"c": [["1", "2"], None, ["3"]]}),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(3)), {"c": np.eye(3).tolist()}),
        (pa.array([[0.5, 1], None, [2, 1]], pa.list_(pa.float16(), 2)), {"c": [[0.5, 1], None, [2, 1]]}),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_cells_keep_their_meaning(form, cells, expected):
    assert read(saved(form, c=cells, x=X)).cells == expected | {"x": X}


def test_lists_of_categories_from_polars_are_baskets():
    baskets = [["a"], ["b", "a"], []]
    frame = pl.DataFrame({"c": pl.Series(baskets, dtype=pl.List(pl.Categorical))})
    assert read(written(frame.write_ipc)).cells == {"c": baskets}


UNUSABLE = [
    pa.array([b"text", b"text", b"\xff\xd8"]),
    pa.array([b"a", b"\0\1", None]),
    pa.array([b"a", b"\2", None]),
    pa.array([b"a", b"\xff", None]).dictionary_encode(),
    pa.array([[b"a"], [b"\xff"], None]),
    pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int8())),
    pa.array([[[1.5]], [[2.5]], None]),
    pa.array([[{"a": 1}], [], None]),
]
ONLY_IN_ARROW = [
    pa.UnionArray.from_sparse(pa.array([0, 1, 0], pa.int8()), [pa.array(X), pa.array(list("abc"))]),
    pa.array([(1, 2, 3)] * 3, pa.month_day_nano_interval()),
]


@pytest.mark.parametrize(
    ("form", "cells"),
    [("parquet", cells) for cells in UNUSABLE] + [("arrow", cells) for cells in UNUSABLE + ONLY_IN_ARROW],
    ids=lambda value: str(getattr(value, "type", value)),
)
def test_an_unusable_column_is_left_out_even_for_its_last_cell(form, cells, monkeypatch):
    monkeypatch.setattr("rowkin_store.reading.formats.columnar.rows_per_group", lambda *_: 1)
    ingested, stored = read(saved(form, odd=cells, x=X))
    assert stored == {"x": X}
    assert ingested.notes[0].startswith("Left out 'odd'.")


def test_binned_intervals_from_pandas_are_left_out():
    # In the process that wrote them, pandas has given Arrow a hook that fails on its own file.
    assert read(saved("arrow", odd=pa.array(pd.cut(X, 2)), x=X), reader=ingest_isolated).cells == {"x": X}


def test_a_table_of_unusable_columns_is_refused():
    with pytest.raises(InvalidInput, match="None of the columns can be used: 'odd'"):
        read(saved("parquet", odd=UNUSABLE[0]))


def test_uuids_are_identifiers():
    assert kinds(saved("parquet", c=pa.array([one.bytes for one in IDS], pa.uuid()), x=X)) == ["identifier", "numeric"]


@pytest.mark.parametrize(
    ("index", "index_kinds"),
    [
        (pd.RangeIndex(4), []),
        (pd.Index([7, 2, 2, 9]), ["identifier"]),
        (pd.Index([0.5, 7, 2, 9], name="customer"), ["identifier"]),
        (pd.MultiIndex.from_product([["a", "b"], [2020, 2021]], names=["firm", "year"]), ["identifier"] * 2),
        (pd.date_range("2024-01-01", periods=4), ["datetime"]),
    ],
)
def test_the_index_of_a_data_frame_is_no_feature(index, index_kinds):
    frame = pd.DataFrame({"x": [*X, 9]}, index=index)
    assert kinds(frame.to_parquet()) == ["numeric", *index_kinds]


@pytest.mark.parametrize("form", WRITERS)
def test_vectors_come_in_batches_of_a_bounded_number_of_cells(form, tmp_path, monkeypatch):
    monkeypatch.setattr("rowkin_store.reading.raw_table._GROUP_CELLS", 1000)
    monkeypatch.setattr("rowkin_store.reading.raw_table._WIDE_GROUP_ROWS", 1)
    vectors = np.random.default_rng(0).random((95, 100)).astype(np.float16)
    path = tmp_path / "upload"
    path.write_bytes(saved(form, v=pa.FixedSizeListArray.from_arrays(vectors.ravel(), 100)))
    table = open_parquet(path) if form == "parquet" else open_arrow(path, is_stream=False)
    batches = list(table.batches())
    assert max(len(batch["v"].values) for batch in batches) == 1000
    assert pa.concat_batches(batches)["v"].to_pylist() == vectors.tolist()
