"""A table in a zip."""

import contextlib
import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from rowkin.errors import InvalidInput, TooLarge
from tests.store.reading.files import VARIANTS, customers, read, written

TABLE = "x,c\n1.5,a\n4,b\n"
CELLS = {"x": [1.5, 4], "c": ["a", "b"]}
OTHER = "y\n7\n9\n"


def zipped(files):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    return written(write)


def with_directory_byte(content, offset, value):
    """Change one byte of the first member's entry in the zip's directory."""
    changed = bytearray(content)
    changed[content.index(b"PK\1\2") + offset] = value
    return bytes(changed)


@pytest.mark.parametrize("variant", ["UTF-16", "gzip", "xlsx", "Parquet", "JSON"])
def test_a_zip_reads_as_its_table_does(variant):
    content = VARIANTS[variant](customers())
    assert read(zipped({"export": content})).cells == read(content).cells


@pytest.mark.parametrize(
    "beside",
    [
        ["data/", "__MACOSX/data/._t.csv", "data/.DS_Store", "~$t.xlsx"],
        ["README.txt", "LICENSE", "questionnaire.pdf", "t.names", "notes.txt"],
        ["Metadata_Country_t.csv", "Metadata_Indicator_t.csv", "datapackage.json", "data_dictionary.xlsx"],
    ],
)
def test_files_that_go_with_a_table_are_passed_over(beside):
    ingested, cells = read(zipped(dict.fromkeys(beside, OTHER) | {"data/t.csv": TABLE}))
    assert cells == CELLS
    assert ingested.notes[0].startswith("Read 'data/t.csv' from the zip.")


def test_a_table_that_is_named_like_metadata_is_read_if_it_is_the_only_one():
    assert read(zipped({"movies_metadata.csv": TABLE, "readme.txt": OTHER})).cells == CELLS


def test_several_tables_are_refused_and_sheet_picks_one():
    content = zipped({"d/a.csv": TABLE, "d/b.txt": OTHER})
    with pytest.raises(InvalidInput, match=r"2 tables: 'd/a.csv', 'd/b.txt'.*`sheet=d/a.csv`"):
        read(content)
    assert read(content, sheet="d/a.csv").cells == CELLS
    assert read(content, sheet="b.txt").cells == {"y": [7, 9]}
    with pytest.raises(InvalidInput, match=r"Did you mean 'd/a\.csv'"):
        read(content, sheet="d/a.tsv")


def test_sheet_reaches_into_a_zipped_workbook():
    def write(file):
        with pd.ExcelWriter(file, engine="xlsxwriter") as book:
            customers().to_excel(book, sheet_name="large", index=False)
            pd.DataFrame(CELLS).to_excel(book, sheet_name="small", index=False)

    book = written(write)
    assert read(zipped({"b.xlsx": book}), sheet="small").cells == CELLS
    assert read(zipped({"b.xlsx": book, "a.csv": OTHER}), sheet="b.xlsx/small").cells == CELLS
    assert read(gzip.compress(book), sheet="small").cells == CELLS


def test_an_open_document_spreadsheet_is_a_workbook():
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    rows = ("".join(map(cell.format, line.split(","))) for line in TABLE.split())
    sheet = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:spreadsheet><table:table table:name="S">{sheet}</table:table></office:spreadsheet>',
    }
    assert read(zipped(files)).cells == CELLS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({}), "empty"),
        (zipped({"a.png": "", "b.png": ""}), "no table, only 'a.png', 'b.png'"),
        (zipped({"README.txt": OTHER}), "no table"),
        (zipped({"word/document.xml": ""}), "Word document"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.text", "META-INF/manifest.xml": ""}), "OpenDocument"),
        (zipped({"inner.zip": zipped({"t.csv": TABLE})}), "within an archive"),
        (zipped({"t.csv": TABLE})[:-30], "cut short"),
        (with_directory_byte(zipped({"t.csv": TABLE}), offset=8, value=1), "encrypted"),
        (with_directory_byte(zipped({"t.csv": TABLE}), offset=10, value=9), "compressed in an unusual way"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_zips_are_refused_by_cause(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)


def test_the_limit_on_the_unpacked_size_holds():
    with pytest.raises(TooLarge, match="unpacks"):
        read(zipped({"t.csv": "a\n" + "1\n" * 9000}), {"max_decompressed_bytes": 999})


def test_a_zip_with_any_byte_changed_is_read_or_refused():
    content = zipped({"t.csv": TABLE})
    random = np.random.default_rng(0)
    for place in range(4, len(content)):
        damaged = bytearray(content)
        damaged[place] = random.integers(256)
        with contextlib.suppress(InvalidInput):
            assert read(bytes(damaged)).cells == CELLS
