"""Clean tables, the many forms in which people save them, and a short way to read a file."""

import contextlib
import csv
import gzip
import io
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from rowkin.jobs.generate import mixed_blobs
from rowkin_store.reading.ingest import Ingested, ingest
from rowkin_store.reading.isolated import Readers
from rowkin_store.reading.options import ReadLimits, ReadOptions


class ReadFile(NamedTuple):
    ingested: Ingested
    cells: dict
    """The values as a job reads them, as a list for each column."""


def read(content, limits=None, reader=ingest, **options):
    """Ingest a file that holds `content`, which is text or bytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        target = Path(folder, "table")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        ingested = reader(path, target, ReadOptions(**options), ReadLimits(**limits or {}))
        stored = pq.read_table(target)
        rules = ingested.rules.items()
        cells = {name: rule.interpret(stored[name].combine_chunks()).to_pylist() for name, rule in rules}
        return ReadFile(ingested, cells)


def ingest_isolated(*arguments):
    with contextlib.closing(Readers()) as readers:
        return readers.ingest(*arguments)


def kinds(content, **options):
    return [column.kind for column in read(content, **options).ingested.columns]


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
    frame.loc[[3, 17], "spend"] = np.nan
    frame.loc[5, "city"] = None
    return frame


TABLES = {
    "customers": customers(),
    "numbers": mixed_blobs(50, 3, 4, 0).to_pandas() * [1, 1e-9, 1e6, 1, 1],
    "categories": mixed_blobs(50, 3, 0, 4).to_pandas().drop(columns="truth").astype(str),
}


def as_csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def written(write):
    """The bytes that `write` puts into the file that it is given."""
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def grid_as_text(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def grid_as_workbook(rows):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        for place, row in enumerate(rows):
            sheet.write_row(place, 0, row)
    return buffer.getvalue()


def with_lines(frame, at, *extra):
    """The frame as CSV, with `extra` lines inserted after the first `at` lines."""
    lines = as_csv(frame).splitlines()
    return "\n".join([*lines[:at], *extra, *lines[at:]])


def respelled(frame, change, dtype):
    """The frame with `change` applied to every value in the columns of `dtype`."""
    return frame.assign(**{name: frame[name].map(change, na_action="ignore") for name in frame.select_dtypes(dtype)})


def as_arrow_stream(frame):
    table = pa.table(frame)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def as_json(frame, **options):
    with_all_digits = respelled(frame, lambda value: repr(float(value)), "number")
    return with_all_digits.to_json(orient="records", date_format="iso", **options)


VARIANTS = {
    "semicolons": lambda t: as_csv(t, sep=";"),
    "tabs": lambda t: as_csv(t, sep="\t"),
    "pipes": lambda t: as_csv(t, sep="|"),
    "decimal commas": lambda t: as_csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: as_csv(t, decimal=","),
    "Excel's hint": lambda t: "sep=;\n" + as_csv(t, sep=";"),
    "all quoted": lambda t: as_csv(t, quoting=1),
    "BOM and CRLF": lambda t: as_csv(t, lineterminator="\r\n").encode("utf-8-sig"),
    "CR": lambda t: as_csv(t, lineterminator="\r"),
    "UTF-16": lambda t: as_csv(t, sep="\t").encode("utf-16"),
    "cp1252": lambda t: as_csv(t).encode("cp1252"),
    "title": lambda t: with_lines(t, 0, "Report, spring 2026", "", "Exported by the shop"),
    "padded title": lambda t: with_lines(t, 0, "Report" + "," * (t.shape[1] - 1), "," * (t.shape[1] - 1)),
    "blank rows": lambda t: with_lines(t, 9, "", "," * (t.shape[1] - 1), "  "),
    "repeated header": lambda t: with_lines(t, 20, ",".join(t)),
    "totals": lambda t: with_lines(t, 999, "", "Total" + ",12" * (t.shape[1] - 1)),
    "footnote": lambda t: with_lines(t, 999, "", "Source: the shop"),
    "trailing separator": lambda t: as_csv(t).replace("\n", ",\n"),
    "spaces": lambda t: as_csv(t).replace(",", " , "),
    "case": lambda t: as_csv(pd.concat([respelled(t[:2], str.upper, "str"), t[2:]])),
    "gaps": lambda t: as_csv(t, na_rep="#N/A"),
    "thousands": lambda t: as_csv(respelled(t, "{:,}".format, "number")),
    "currency": lambda t: as_csv(
        respelled(t, lambda value: f"{value:,} €".translate(str.maketrans(",.", ".,")), "number"), sep=";"
    ),
    "percent": lambda t: as_csv(respelled(t, "{}%".format, "number")),
    "day first": lambda t: as_csv(t, date_format="%d/%m/%Y"),
    "month first": lambda t: as_csv(t, date_format="%m/%d/%y %H:%M"),
    "month names": lambda t: as_csv(t, date_format="%d %B %Y"),
    "gzip": lambda t: gzip.compress(as_csv(t).encode()),
    "xlsx": lambda t: written(lambda file: t.to_excel(file, index=False, startrow=2, startcol=1, engine="xlsxwriter")),
    "Parquet": lambda t: written(t.to_parquet),
    "Arrow": lambda t: written(t.to_feather),
    "Arrow stream": as_arrow_stream,
    "JSON": lambda t: as_json(t, indent=1),
    "JSON Lines": lambda t: gzip.compress(as_json(t, lines=True).encode()),
}
