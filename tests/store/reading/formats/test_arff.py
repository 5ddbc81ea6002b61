"""Weka's ARFF."""

import contextlib
import gzip
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowkin.errors import InvalidInput
from tests.store.reading.files import kinds, read

HEADER = "@relation r\n@attribute x numeric\n@attribute c {b,a}\n@data\n"
PARTS = (
    "% It's a comment, with commas.\n" * 20
    + r"""
@RELATION 'some parts'

@ATTRIBUTE 'length (mm)'	REAL % measured
@attribute grade{1, 2, 3}
@attribute "maker's note" string
@attribute made date "dd/MM/yyyy 'at' HH:mm"
@attribute bag relational
  @attribute inner numeric
@end bag
@DATA
1.125, 1, 'it\'s 5%, or {so}', '03/04/2024 at 05:06', '1\n2'
% Between the rows.
?,3,"007",?,? % After one.

2.250	3	plain	"01/02/2024 at 00:00"	'3', {0.5}
"""
)


@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.encode("utf-16")],
)
def test_names_types_quotes_comments_and_gaps(save):
    ingested, cells = read(gzip.compress(save(PARTS)))
    assert cells == {
        "length (mm)": [1.125, None, 2.25],
        "grade": ["1", "3", "3"],
        "maker's note": ["it's 5%, or {so}", "007", "plain"],
        "made": [datetime(2024, 4, 3, 5, 6), None, datetime(2024, 2, 1)],
    }
    assert [column.kind for column in ingested.columns] == ["numeric", "categorical", "categorical", "datetime"]
    assert "Left out 'bag'" in str(ingested.notes)
    assert "weights" in str(ingested.notes)


def test_a_sparse_row_leaves_out_zeros_and_first_values():
    assert read(HEADER + "{0 2.5}\n{1 a}\n{}\n{0 ?, 1 'a'}, {2}\n7,a\n").cells == {
        "x": [2.5, 0, 0, None, 7],
        "c": ["b", "a", "b", "a", "a"],
    }


def test_values_with_spaces_need_no_quotes():
    assert read(HEADER + "1, New York\n2,Rome,\n").cells["c"] == ["New York", "Rome"]


@pytest.mark.parametrize("content", ["% share,n\n1,2\n3,5\n", "@relation,n\n1,2\n3,5\n"])
def test_a_csv_with_such_a_name_is_no_arff(content):
    assert kinds(content) == ["numeric", "numeric"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "1,a\n% c\n2,a,3\n", "line 7 there are 3 values"),
        (HEADER + "{2 1}\n", "sparse row on line 5"),
        (HEADER + "".join(f"{n}.5,a\n" for n in range(40)) + "\nfour,b\n", "line 46, column 'x' holds 'four'"),
        (HEADER, "no rows"),
        (HEADER.replace("numeric", "money"), "attribute on line 2"),
        (HEADER.replace("@data", "1,a"), "Put `@data`"),
        ("@relation r\n", "needs `@attribute`"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)


@settings(max_examples=40)
@given(st.lists(st.text("z ,'\"\\%{}\n\t", max_size=6).map("x{}x".format), min_size=1), st.sampled_from("'\""))
def test_quoted_text_comes_back_as_it_was(texts, quote):
    escapes = str.maketrans({"\\": r"\\", quote: "\\" + quote, "\n": r"\n", "\t": r"\t"})
    rows = "".join(f"1,{quote}{text.translate(escapes)}{quote}\n" for text in texts)
    assert read(HEADER + rows).cells["c"] == texts


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*" ,'\"\\%{}\n?01a", "@attribute ", "@data\n", "date "])), st.integers(12, 60))
def test_any_damage_is_read_or_refused(pieces, place):
    with contextlib.suppress(InvalidInput):
        read(HEADER[:place] + "".join(pieces) + HEADER[place:] + "1,a\n")
