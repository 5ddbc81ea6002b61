"""Files as people have them: each gives the clean table, or a refusal that names the cause."""

import contextlib
import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowkin.errors import InvalidInput
from tests.store.reading.files import TABLES, VARIANTS, as_csv, kinds, read


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("table", TABLES)
def test_every_variant_gives_the_clean_table(table, variant):
    frame = TABLES[table]
    ingested, cells = read(VARIANTS[variant](frame))
    assert [column.kind for column in ingested.columns] == kinds(as_csv(frame))
    pd.testing.assert_frame_equal(pd.DataFrame(cells), frame, check_dtype=False, rtol=1e-14, atol=0)


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("zip,n\n01067,1\n10115,2\n", {"zip": ["01067", "10115"], "n": [1, 2]}),
        ("country\nDE\nNA\nFR\nZA\n", {"country": ["DE", "NA", "FR", "ZA"]}),
        ("sex\nmale\nNA\nfemale\n", {"sex": ["male", None, "female"]}),
        ("bags\nNone\nDriver\n-\n", {"bags": ["None", "Driver", "-"]}),
        ("gene\n" + "AA\n" * 9 + "Aa\naa\n", {"gene": ["AA"] * 9 + ["Aa", "aa"]}),
        ("card\n9007199254740993\n9007199254740992\n", {"card": ["9007199254740993", "9007199254740992"]}),
        ("x\n1,5\n2,25\n3\n", {"x": [1.5, 2.25, 3]}),
        ('x\n1\n""\n3\n', {"x": [1, None, 3]}),
        ("a,a,\n1,2,3\n4,5,7\n", {"a": [1, 4], "a_2": [2, 5], "column_3": [3, 7]}),
        ("0,1,2\n.5,4,2\n7,1,3\n", {"0": [0.5, 7], "1": [4, 1], "2": [2, 3]}),
        ("x,c\n1,\n2,a\n8,b\n9,\n", {"x": [1, 2, 8, 9], "c": [None, "a", "b", None]}),
        ('size,n\n5" nail,1\n"a\nb",(2)\n', {"size": ['5" nail', "a\nb"], "n": [1, -2]}),
        ("a;b\n1.234;0,5\n2.345;1\n", {"a": [1234, 2345], "b": [0.5, 1]}),
        ('[{"a": {"b": 1}}, {"a": {"b": "?"}, "late": true}]', {"a.b": [1, None], "late": [None, "true"]}),
    ],
)
def test_cells_keep_their_meaning(content, cells):
    assert read(content).cells == cells


@pytest.mark.parametrize(("late", "last"), [("3.5", 3.5), ("NA", None), ("1,5", 1.5), ("007", "007")])
def test_a_late_cell_counts_as_much_as_an_early_one(late, last, monkeypatch):
    monkeypatch.setattr("rowkin_store.reading.conversion.rows_per_group", lambda *_: 2500)
    cells = read("x;c\n" + "".join(f"{n % 900};a\n" for n in range(9000)) + f"{late};b\n").cells["x"]
    assert len(cells) == 9001
    assert cells[-1] == last
    assert float(cells[1]) == 1


NUMBERS = "x,c\n\n" + "".join(f"{n}.5,a\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "cause", "fix"),
    [
        (NUMBERS + ",\nfourty,b\n", r"line 44, column 'x' holds 'fourty'", {"missing": ["fourty"]}),
        (NUMBERS + "inf,b\n", "line 43", {"text": ["x"]}),
        ("a;b\n1.234;x\n2.345;y\n", "line 2, '1.234'", {"decimal": "."}),
        (NUMBERS + "1,2,3\n4,a\n", "line 43 there are 3 cells", None),
        (NUMBERS + '1,"open\n2,b\n3,c\n', "quotes from line 43", None),
        ("x,c\n$5,a\n€6,b\n", "mixes", None),
        ("x,c\n", "no rows", None),
        ("", "no table", None),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x81", "not", None),
        (b"PAR1\x15\0\0\0", "damaged", None),
        (gzip.compress(NUMBERS.encode())[:-9], "cut short", None),
        ('{"a": 1}\n{"a": 2}\n{"a": }\n', "line 3", None),
    ],
)
def test_doubt_is_refused_with_its_place_and_the_named_fix_works(content, cause, fix):
    with pytest.raises(InvalidInput, match=cause):
        read(content)
    if fix is not None:
        assert read(content, **fix).ingested.rows


PIECES = [
    *',;\t"\n\r .-%$€(){}[]:',
    "\n",
    ",",
    "1",
    "007",
    "1,5",
    "1e999",
    "NA",
    "a",
    "Total",
    "2024-13-01",
    "1/2/24",
    "\ufeff",
    "é",
    "\0",
    "sep=;",
]


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.binary(max_size=30),
    st.sampled_from(["table", "table", "baskets", "pairs"]),
)
def test_any_input_is_read_or_refused(content, layout):
    with contextlib.suppress(InvalidInput):
        ingested, cells = read(content, layout=layout)
        assert {len(column) for column in cells.values()} == {ingested.rows}
