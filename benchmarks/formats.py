"""A table in every upload format, and the quickest way to read each without rowkin."""

import gzip

import fastexcel
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "csv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.write_csv().encode(), 1)),
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "xlsx": pl.DataFrame.write_excel,
}
READERS = {
    "csv": pyarrow.csv.read_csv,
    "csv.gz": pyarrow.csv.read_csv,
    "parquet": pq.read_table,
    "arrow": lambda path: pl.read_ipc(path).to_arrow(),
    "jsonl": pyarrow.json.read_json,
    "json": lambda path: pl.read_json(path).to_arrow(),
    "xlsx": lambda path: pa.table(fastexcel.read_excel(path).load_sheet(0).to_arrow()),
}
MOST_CELLS = {"xlsx": 600_000, "json": 5_000_000, "jsonl": 20_000_000}


def saved(table, folder, forms=WRITERS):
    """Each format's file, but for those that are never used at such a size."""
    frame, cells = (
        pl.from_arrow(table).with_columns(pl.col(pl.Categorical).cast(pl.String)),
        len(table) * table.num_columns,
    )
    files = {form: folder / f"table.{form}" for form in forms if cells <= MOST_CELLS.get(form, cells)}
    for form, path in files.items():
        WRITERS[form](frame, path)
    return files
