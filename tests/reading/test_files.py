"""Files as people have them: each gives the clean table, or a refusal that names the cause."""

import contextlib
import gzip
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowkin.errors import InvalidInput, TooLarge
from rowkin.generators import mixed_blobs
from rowkin_store.reading.ingest import ingest
from rowkin_store.reading.isolated import Readers
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.rows import read_rows


def read(content, limits=None, reader=ingest, **options):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "upload")).write_bytes(content if isinstance(content, bytes) else content.encode())
        found = reader(path, Path(folder, "table"), ReadOptions(**options), ReadLimits(**limits or {}))
        return found, pq.read_table(Path(folder, "table")).select([column.name for column in found.columns]).to_pydict()


def ingest_safely(*arguments):
    with contextlib.closing(Readers()) as readers:
        return readers.ingest(*arguments)


def kinds(content, **options):
    return [column.kind for column in read(content, **options)[0].columns]


def customers():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "city": random.choice(["Zürich", "Peña", "New York"], 60),
            "spend": (random.random(60) * 9000 - 500).round(2),
            "visits": random.integers(0, 3000, 60).astype(float),
            "joined": pd.date_range("2024-01-03", periods=60, freq="5D"),
        }
    )
    frame.loc[[3, 17], "spend"], frame.loc[5, "city"] = np.nan, None
    return frame


TABLES = {
    "customers": customers(),
    "numbers": mixed_blobs(50, 3, 4, 0).to_pandas() * [1, 1e-9, 1e6, 1, 1],
    "categories": mixed_blobs(50, 3, 0, 4).to_pandas().drop(columns="truth").astype(str),
}


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def with_lines(frame, at, *extra):
    lines = text(frame).splitlines()
    return "\n".join([*lines[:at], *extra, *lines[at:]])


def respelled(frame, change, kind):
    return frame.assign(**{name: frame[name].map(change, na_action="ignore") for name in frame.select_dtypes(kind)})


def arrow_stream(frame):
    table, sink = pa.table(frame), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def records(frame, **options):
    return respelled(frame, lambda value: repr(float(value)), "number").to_json(
        orient="records", date_format="iso", **options
    )


VARIANTS = {
    "semicolons": lambda t: text(t, sep=";"),
    "tabs": lambda t: text(t, sep="\t"),
    "pipes": lambda t: text(t, sep="|"),
    "decimal commas": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "Excel's hint": lambda t: "sep=;\n" + text(t, sep=";"),
    "all quoted": lambda t: text(t, quoting=1),
    "BOM and CRLF": lambda t: text(t, lineterminator="\r\n").encode("utf-8-sig"),
    "CR": lambda t: text(t, lineterminator="\r"),
    "UTF-16": lambda t: text(t, sep="\t").encode("utf-16"),
    "cp1252": lambda t: text(t).encode("cp1252"),
    "title": lambda t: with_lines(t, 0, "Report, spring 2026", "", "Exported by the shop"),
    "padded title": lambda t: with_lines(t, 0, "Report" + "," * (t.shape[1] - 1), "," * (t.shape[1] - 1)),
    "blank rows": lambda t: with_lines(t, 9, "", "," * (t.shape[1] - 1), "  "),
    "repeated header": lambda t: with_lines(t, 20, ",".join(t)),
    "totals": lambda t: with_lines(t, 999, "", "Total" + ",12" * (t.shape[1] - 1)),
    "footnote": lambda t: with_lines(t, 999, "", "Source: the shop"),
    "trailing separator": lambda t: text(t).replace("\n", ",\n"),
    "spaces": lambda t: text(t).replace(",", " , "),
    "case": lambda t: text(pd.concat([respelled(t[:2], str.upper, "str"), t[2:]])),
    "gaps": lambda t: text(t, na_rep="#N/A"),
    "thousands": lambda t: text(respelled(t, "{:,}".format, "number")),
    "currency": lambda t: text(
        respelled(t, lambda value: f"{value:,} €".translate(str.maketrans(",.", ".,")), "number"), sep=";"
    ),
    "percent": lambda t: text(respelled(t, "{}%".format, "number")),
    "day first": lambda t: text(t, date_format="%d/%m/%Y"),
    "month first": lambda t: text(t, date_format="%m/%d/%y %H:%M"),
    "month names": lambda t: text(t, date_format="%d %B %Y"),
    "gzip": lambda t: gzip.compress(text(t).encode()),
    "xlsx": lambda t: written(lambda file: t.to_excel(file, index=False, startrow=2, startcol=1, engine="xlsxwriter")),
    "Parquet": lambda t: written(t.to_parquet),
    "Arrow": lambda t: written(t.to_feather),
    "Arrow stream": arrow_stream,
    "JSON": lambda t: records(t, indent=1),
    "JSON Lines": lambda t: gzip.compress(records(t, lines=True).encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("table", TABLES)
def test_every_variant_gives_the_clean_table(table, variant):
    frame = TABLES[table]
    found, cells = read(VARIANTS[variant](frame))
    assert [column.kind for column in found.columns] == kinds(text(frame))
    pd.testing.assert_frame_equal(pd.DataFrame(cells), frame, check_dtype=False, rtol=1e-14, atol=0)


@pytest.mark.parametrize("table", TABLES)
def test_a_file_without_a_header_loses_no_row(table):
    found, _ = read(text(TABLES[table], header=False, na_rep="?").encode("utf-8-sig"))
    assert (found.rows, [column.kind for column in found.columns]) == (len(TABLES[table]), kinds(text(TABLES[table])))
    assert "no header" in found.notes[0]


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
    assert read(content)[1] == cells


@pytest.mark.parametrize(("late", "last"), [("3.5", 3.5), ("NA", None), ("1,5", 1.5), ("007", "007")])
def test_a_late_cell_counts_as_much_as_an_early_one(late, last, monkeypatch):
    monkeypatch.setattr("rowkin_store.reading.conversion.group_rows", lambda _: 2500)
    cells = read("x;c\n" + "".join(f"{n % 900};a\n" for n in range(9000)) + f"{late};b\n")[1]["x"]
    assert (len(cells), cells[-1], float(cells[1])) == (9001, last, 1)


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
    assert fix is None or read(content, **fix)[0].rows


def test_kinds():
    rows = [
        f"{n},C{n},{n * 7 % 40},2024-01-{n % 28 + 1:02},0{n % 9 + 1}/02/2024,same,{'long words ' * 5}{n},{n % 3}"
        for n in range(40)
    ]
    content = "\n".join([",customer,age,day,vague,flag,comment,region_id", *rows])
    assert kinds(content) == [
        "identifier",
        "identifier",
        "numeric",
        "datetime",
        "datetime",
        "constant",
        "text",
        "categorical",
    ]
    assert read(content, dates="month_first")[1]["vague"][2].month == 3


def test_baskets_and_pairs():
    baskets = [["milk", "bread"], ["NA"], ["tea", "milk", "jam"]]
    assert read("milk, bread,\n\nNA\ntea,milk,jam\n", layout="baskets")[1] == {"items": baskets}
    assert read("milk bread\nNA\ntea milk  jam \n", layout="baskets")[1] == {"items": baskets}
    found, cells = read("order,item\n7,milk\n3,NA\n9,tea\n7,bread\n9,milk\n9,jam\n", layout="pairs")
    assert cells == {"transaction_id": ["7", "3", "9"], "items": baskets}
    assert [column.kind for column in found.columns] == ["identifier", "basket"]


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
        read(content, limits, reader=ingest_safely)


def test_a_process_of_its_own_reads_the_same():
    content = VARIANTS["Parquet"](customers())
    assert read(content, reader=ingest_safely) == read(content)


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
        found, cells = read(content, layout=layout)
        assert {len(column) for column in cells.values()} == {found.rows}


@pytest.mark.parametrize("form", ["csv", "parquet", "json"])
def test_a_number_that_stands_for_a_gap_is_one_in_every_format(form):
    frame = pd.DataFrame({"x": [1.5, -999, 2.5], "n": [-999, 4, 5]})
    content = {"csv": frame.to_csv(index=False), "parquet": frame.to_parquet(), "json": frame.to_json(orient="records")}
    found, cells = read(content[form], missing=["-999"])
    assert cells == {"x": [1.5, None, 2.5], "n": [None, 4, 5]}
    new = read_rows([{"x": -999, "n": "-999.0"}, {"x": 3, "n": -999}], found.columns, found.rules)
    assert new.to_pydict() == {"x": [None, 3], "n": [None, None]}


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize(
    "odd",
    [{}, {"word": "a}, {b"}, {"n": "NA"}, {"n": 2**53 + 1}, {"late": 1}, {"word": None}, {"day": "2024-01-02 03:04"}],
)
def test_json_reads_the_same_whether_or_not_it_is_regular(odd, lines):
    records = [{"n": n, "word": "ab"[n % 2], "day": f"2024-01-{n + 1:02}", "yes": n < 4} for n in (3, 1, 4, 2, 9)] * 2
    records.append(records[0] | odd)
    content = "\n".join(map(json.dumps, records)) if lines else json.dumps(records, indent=1)
    as_text = pd.DataFrame([{name: json.dumps(cell).strip('"') for name, cell in one.items()} for one in records])
    assert read(content)[1] == read(as_text.to_csv(index=False))[1]


def test_a_reader_serves_file_after_file_and_outlives_a_refusal():
    with contextlib.closing(Readers()) as readers:
        for x in (1, 2):
            assert read(pd.DataFrame({"x": [x, 7]}).to_parquet(), reader=readers.ingest)[1] == {"x": [x, 7]}
        with pytest.raises(InvalidInput, match="damaged"):
            read(b"PAR1\x15 and no more", reader=readers.ingest)
        assert read('[{"é": "ñ"}]', reader=readers.ingest)[1] == {"é": ["ñ"]}


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
@pytest.mark.parametrize("form", ["xlsx", "json"])
def test_true_numbers_keep_their_value_beside_decimal_commas(form, options):
    frame = pd.DataFrame({"x": [1.125, 2.375], "half": [0.5, 1.5], "y": ["1,5", "2,25"], "z": ["1.125", "2.375"]})
    frame.to_excel(book := io.BytesIO(), index=False)
    content = book.getvalue() if form == "xlsx" else frame.assign(items=[["a"], ["b"]]).to_json(orient="records")
    cells = read(content, **options)[1]
    assert [cells[name] for name in frame] == [[1.125, 2.375], [0.5, 1.5], [1.5, 2.25], [1125, 2375]]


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
    pq.write_table(pa.table({"x": cells}), file := io.BytesIO())
    found, stored = read(file.getvalue(), missing=[gap, "unused"])
    assert [cell is None for cell in stored["x"]] == [False, True, False]
    assert found.notes[:2] == [
        f"Read {gap} as missing.",
        "No cell holds 'unused'. Repeat `missing` for each spelling of a gap.",
    ]


def test_json_numbers_that_are_wanted_as_text_keep_their_spelling():
    assert read('[{"id": 12345678901}, {"id": 1.10}]', text=["id"])[1] == {"id": ["12345678901", "1.10"]}
    assert read('[{"t": 1, "item": 4006381333931}]', layout="pairs")[1]["items"] == [["4006381333931"]]


@pytest.mark.parametrize(("cell", "value"), [("$   1.50", 1.5), ("$(1.50)", -1.5), ("USD 7", 7), ("1e3 €", 1000)])
def test_a_few_amounts_are_read_as_many_are(cell, value):
    assert read(f"x,y\n{cell},a\n{cell},b\n")[1]["x"] == [value, value]


@pytest.mark.parametrize("above", ["// exported", "# exported", "```json"])
def test_json_under_a_comment_is_not_read_as_csv(above):
    with pytest.raises(InvalidInput, match="JSON is broken on line 1"):
        read(above + '\n{"x": 1, "y": 2}' * 3)


def test_a_unit_in_every_cell_is_dropped_and_two_units_are_refused():
    found, cells = read("length,term\n39.1 mm,1m\n40mm,1y\n7 mm,2y\n")
    assert cells == {"length": [39.1, 40, 7], "term": ["1m", "1y", "2y"]}
    assert "Read 'length' as numbers, without the mm." in found.notes
    with pytest.raises(InvalidInput, match="mixes g and kg"):
        read("weight,n\n500 g,1\n1.5 kg,2\n")


def test_dates_left_as_a_spreadsheets_day_numbers_are_no_feature():
    assert kinds("order date,salary,per day\n45304,45304,3\n45907,45907,4\n") == ["datetime", "numeric", "numeric"]
