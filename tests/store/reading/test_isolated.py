"""Reading in a child process."""

import contextlib

import pandas as pd
import pytest

from rowkin.errors import InvalidInput
from rowkin_store.reading.isolated import Readers
from tests.store.reading.files import VARIANTS, customers, ingest_isolated, read


def test_a_process_of_its_own_reads_the_same():
    content = VARIANTS["Parquet"](customers())
    assert read(content, reader=ingest_isolated) == read(content)


def test_a_reader_serves_file_after_file_and_outlives_a_refusal():
    with contextlib.closing(Readers()) as readers:
        for x in (1, 2):
            assert read(pd.DataFrame({"x": [x, 7]}).to_parquet(), reader=readers.ingest).cells == {"x": [x, 7]}
        with pytest.raises(InvalidInput, match="damaged"):
            read(b"PAR1\x15 and no more", reader=readers.ingest)
        assert read('[{"é": "ñ"}]', reader=readers.ingest).cells == {"é": ["ñ"]}
