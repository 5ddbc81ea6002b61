"""The life of the reader processes. What they make of a file is tested in test_isolated.py."""

import contextlib

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading import isolated
from rowkin_store.reading.options import ReadLimits, ReadOptions
from tests.servers import children_running, have_ended


@pytest.fixture
def readers():
    with contextlib.closing(isolated.Readers()) as readers:
        yield readers
    assert reader_processes() == []


@pytest.fixture
def parquet(tmp_path):
    pq.write_table(pa.table({"x": [1, 2, 7]}), tmp_path / "upload")
    return tmp_path / "upload"


def reader_processes():
    return children_running(psutil.Process(), isolated.__name__)


def rows_read(readers, path, **limits):
    return readers.ingest(path, path.with_name("table"), ReadOptions(), ReadLimits(**limits)).rows


def test_plain_text_needs_no_reader(readers, tmp_path):
    (tmp_path / "upload").write_text("x\n1\n2\n")
    assert rows_read(readers, tmp_path / "upload") == 2
    assert reader_processes() == []


def test_one_spare_reader_serves_file_after_file(readers, parquet):
    readers.warm()
    readers.warm()
    [spare] = reader_processes()
    assert [rows_read(readers, parquet) for _ in range(2)] == [3, 3]
    assert reader_processes() == [spare]


def test_a_spare_that_has_died_is_replaced(readers, parquet):
    readers.warm()
    [spare] = reader_processes()
    spare.kill()
    assert have_ended([spare])
    assert rows_read(readers, parquet) == 3


def test_a_reader_that_holds_too_much_after_a_file_is_replaced(readers, parquet, monkeypatch):
    monkeypatch.setattr(isolated, "MAX_IDLE_BYTES", 1)
    readers.warm()
    [first] = reader_processes()
    assert rows_read(readers, parquet) == 3
    [second] = reader_processes()
    assert second != first


def test_a_reader_over_its_memory_limit_is_stopped(readers, parquet):
    with pytest.raises(TooLarge, match="more than 4,000 bytes of memory"):
        rows_read(readers, parquet, max_in_memory_bytes=1000)
    assert rows_read(readers, parquet) == 3


def test_a_reader_that_dies_on_a_file_gives_a_refusal(readers, parquet, monkeypatch):
    monkeypatch.setattr(isolated.ChildProcess, "send", lambda reader, _: reader.kill())
    with pytest.raises(InvalidInput, match="damaged, or too big to read"):
        rows_read(readers, parquet)
