"""The files of SPSS, Stata and SAS."""

import subprocess
import sys
import tempfile
from datetime import date, datetime, time
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from rowkin.errors import InvalidInput
from tests.store.reading.files import read, written

WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "por": pyreadstat.write_por,
    "dta": pyreadstat.write_dta,
    "old dta": lambda frame, path: pyreadstat.write_dta(frame, path, version=8),
    "xpt": pyreadstat.write_xport,
}
SIZES = {1: "small", 2: "roomy", 3: "large"}
ENDS = {1: "weak", 5: "strong"}


def saved(form, columns, **declarations):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        WRITERS[form](pd.DataFrame(columns), path, **declarations)
        return path.read_bytes()


def question(codes, level="unknown", labels=None, gaps=None):
    """An SPSS file with the variable q, beside one whose level was chosen."""
    return saved(
        "sav",
        {"q": codes * 2, "wave": [1, 2] * len(codes)},
        variable_measure={"q": level, "wave": "nominal"},
        variable_value_labels={"q": labels} if labels else None,
        missing_ranges={"q": gaps} if gaps else None,
    )


def first_column(content, **options):
    """Its kind, and the first half of its cells."""
    ingested, cells = read(content, **options)
    return ingested.columns[0].kind, cells["q"][: ingested.rows // 2]


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("rows", [24, 29])
def test_cells_keep_their_values_in_chunks_of_any_size(form, rows):
    random = np.random.default_rng(rows)
    columns = {"X": [None, *(random.integers(-999, 999, rows - 1) / 8)], "C": random.choice(["a", "bb"], rows).tolist()}
    content = saved(form, columns)
    for limit in (600, 2400, 2**30):
        assert read(content, {"max_in_memory_bytes": limit}).cells == columns


@pytest.mark.parametrize("form", WRITERS)
def test_dates_and_times(form):
    moments = [datetime(1955, 3, 1, 7, 30), datetime(2024, 2, 29, 23, 59, 59)]
    cells = read(saved(form, {"D": [date(1955, 3, 1), date(2024, 2, 29)], "T": moments})).cells
    assert cells == {"D": [datetime(1955, 3, 1), datetime(2024, 2, 29)], "T": moments}


def test_the_time_format_of_spss_is_a_duration():
    ingested, cells = read(saved("sav", {"t": [time(0, 1, 30), time(2)]}))
    assert ingested.columns[0].duration
    assert cells == {"t": [90, 7200]}


@pytest.mark.parametrize(
    ("display", "number", "expected"),
    [
        ("%tm", 13, datetime(1961, 2, 1)),
        ("%tq", -1, datetime(1959, 10, 1)),
        ("%tdDD/NN/CCYY", 366, datetime(1961, 1, 1)),
        ("%tcHH:MM", 25 * 3_600_000, datetime(1960, 1, 2, 1)),
    ],
)
def test_stata_counts_time_as_its_format_says(display, number, expected):
    assert read(saved("dta", {"t": [number, 0]}, variable_format={"t": display})).cells["t"][0] == expected


@pytest.mark.parametrize("form", ["sav", "dta", "xpt"])
def test_a_variables_label_is_the_columns(form):
    content = saved(form, {"q": [1.5, 2], "r": [1.5, 2]}, column_labels={"q": "How tall are you?"})
    assert [column.label for column in read(content).ingested.columns] == ["How tall are you?", None]


@pytest.mark.parametrize(
    ("codes", "level", "labels", "kind", "cells"),
    [
        ([3, 1, 2], "nominal", SIZES, "categorical", ["large", "small", "roomy"]),
        ([3, 1, 2], "unknown", SIZES, "categorical", ["large", "small", "roomy"]),
        ([3, 1, 2], "ordinal", SIZES, "ordinal", ["large", "small", "roomy"]),
        ([3, 1, 2], "scale", SIZES, "numeric", [3, 1, 2]),
        ([3, 1, 2], "nominal", None, "categorical", [3, 1, 2]),
        ([3, 1, 2], "ordinal", None, "ordinal", ["3", "1", "2"]),
        ([1.5, 2, 3], "nominal", None, "numeric", [1.5, 2, 3]),
        ([1, 2, 3, 4, 5], "nominal", ENDS, "numeric", [1, 2, 3, 4, 5]),
        ([1, 2, 3, 4, 5], "ordinal", ENDS, "ordinal", ["weak", "2", "3", "4", "strong"]),
        ([1, 2, 3, 4], "nominal", SIZES, "categorical", ["small", "roomy", "large", "4"]),
        ([7, 8], "nominal", {7: "Other", 8: "Other"}, "categorical", ["Other (7)", "Other (8)"]),
        (["f", "m"], "nominal", {"f": "woman", "m": "man"}, "categorical", ["woman", "man"]),
        ([1, 2, 8], "nominal", SIZES | {8: "Refused"}, "categorical", ["small", "roomy", "Refused"]),
        ([1, 2, 4], "ordinal", SIZES | {4: "Refused"}, "ordinal", ["small", "roomy", None]),
        ([1, 2, 4], "scale", SIZES | {4: "Refused"}, "numeric", [1, 2, None]),
        ([1, 2, 5, 6, 7], "unknown", ENDS | {6: "Don't know", 7: "Refused"}, "numeric", [1, 2, 5, None, None]),
        ([1, 3, 5], "scale", ENDS | {3: "No opinion"}, "numeric", [1, 3, 5]),
    ],
)
def test_levels_and_labels_give_the_kind(codes, level, labels, kind, cells):
    assert first_column(question(codes, level, labels)) == (kind, cells)


def test_an_ordinal_has_the_order_of_its_codes_with_those_that_nobody_chose():
    content = question([3, 1, 9], "ordinal", SIZES | {9: "lost"}, gaps=[9])
    assert read(content).ingested.columns[0].levels == ["small", "roomy", "large"]


def test_labels_name_categories_where_every_number_was_left_a_scale():
    content = saved("sav", {"q": [1, 2, 3] * 2}, variable_value_labels={"q": SIZES}, variable_measure={"q": "scale"})
    assert first_column(content) == ("categorical", ["small", "roomy", "large"])


def test_value_labels_can_be_turned_off():
    assert first_column(question([3, 1, 2], "nominal", SIZES), value_labels=False) == ("categorical", [3, 1, 2])


def test_a_labelled_refusal_among_ages_is_a_gap_unless_kept():
    ages = [*range(60, 102)]
    content = saved("dta", {"q": ages * 2}, variable_value_labels={"q": {98: "Refused"}})
    assert first_column(content) == ("numeric", [None if age == 98 else age for age in ages])
    assert read(content).ingested.notes == [
        "Read the codes labelled 'Refused' as missing, in 'q'. Set `keep=98` to keep that code."
    ]
    assert first_column(content, keep=["98"]) == ("numeric", ages)


@pytest.mark.parametrize(
    ("options", "cells"),
    [
        ({}, ["small", "large", "roomy", None, None]),
        ({"keep": ["9"]}, ["small", "large", "roomy", None, "9"]),
        ({"keep": ["q:9"]}, ["small", "large", "roomy", None, "9"]),
        ({"keep": ["wave:9"]}, ["small", "large", "roomy", None, None]),
        ({"keep": ["Refused"]}, ["small", "large", "roomy", None, "Refused"]),
        ({"missing": ["q:2"]}, ["small", "large", None, None, None]),
        ({"missing": ["roomy"]}, ["small", "large", None, None, None]),
    ],
)
def test_options_name_a_code_or_its_label(options, cells):
    content = question([1, 3, 2, 7, 9], "ordinal", SIZES | {9: "Refused"}, gaps=[{"lo": 7, "hi": 9}])
    assert first_column(content, **options) == ("ordinal", cells)


def test_the_tagged_gaps_of_stata():
    content = saved("dta", {"q": [1.5, "a", 2.5] * 2}, missing_user_values={"q": ["a"]})
    assert first_column(content) == ("numeric", [1.5, None, 2.5])
    assert "'.a'" in read(content).ingested.notes[0]


def test_a_transport_file_that_is_not_utf8_is_read_as_cp1252():
    ingested, cells = read(saved("xpt", {"c": ["cafQ", "tea"]}).replace(b"cafQ", "café".encode("cp1252")))
    assert cells == {"c": ["café", "tea"]}
    assert "cp1252" in ingested.notes[0]


def test_old_stata_files_name_no_encoding():
    columns = {"c": ["é", "ø", "é"]}
    in_one_byte = written(lambda file: pd.DataFrame(columns).to_stata(file, write_index=False, version=114))
    assert read(saved("old dta", columns), encoding="utf-8").cells == columns
    assert read(in_one_byte).cells == columns
    assert read(in_one_byte, encoding="cp1250").cells == {"c": ["é", "ř", "é"]}


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_that_is_cut_short_is_refused(form):
    content = saved(form, {"X": np.random.default_rng(0).random(300)})
    for length in (300, len(content) * 2 // 3 | 1):
        with pytest.raises(InvalidInput, match="damaged or cut short"):
            read(content[:length])


def test_no_data_frame_library_is_needed(tmp_path):
    path = tmp_path / "upload"
    path.write_bytes(question([1, 2, 3], "ordinal", SIZES))
    for library in ("pandas", "polars"):
        (tmp_path / f"{library}.py").write_text("raise ModuleNotFoundError")
    program = """
import sys
from pathlib import Path
sys.path.insert(0, str(Path(sys.argv[1]).parent))
from rowkin_store.reading.formats import ReadLimits, ReadOptions, open_table
table = open_table(Path(sys.argv[1]), ReadOptions(), ReadLimits())
print(*next(table.batches())["q"][:3])
"""
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "small roomy large\n"
