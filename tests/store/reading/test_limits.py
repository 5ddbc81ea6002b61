"""A file beyond one of the operator's limits is refused as too large."""

import gzip

import pytest

from rowkin.errors import TooLarge
from tests.store.reading.files import VARIANTS, customers, ingest_isolated, read


@pytest.mark.parametrize(
    ("content", "limits"),
    [
        ("a,b,c\n1,2,3\n", {"max_columns": 2}),
        ("a\nabcdef\nb\n", {"max_cell_bytes": 5}),
        ("a,b\n1,2\n3,4\n", {"max_cells": 3}),
        (gzip.compress(b"a\n" + b"1\n" * 9000), {"max_decompressed_bytes": 999}),
        (VARIANTS["xlsx"](customers()), {"max_in_memory_bytes": 999}),
        ('[{"a": ' + "[" * 9999, {}),
    ],
    ids=["columns", "cell", "cells", "gzip", "xlsx", "depth"],
)
def test_limits(content, limits):
    with pytest.raises(TooLarge):
        read(content, limits, reader=ingest_isolated)


@pytest.mark.parametrize(
    "cell", ["[" * 9999 + "]" * 9999, "[" + '{"b":' * 9999 + "1" + "}" * 9999 + "]"], ids=["lists", "objects"]
)
def test_a_deep_cell_is_refused_for_its_shape_and_not_for_the_memory_that_it_took(cell):
    with pytest.raises(TooLarge, match="nested too deeply"):
        read(f'[{{"a": {cell}}}]', reader=ingest_isolated)
