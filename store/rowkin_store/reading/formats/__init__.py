"""Tells a file's format from its first bytes, whatever its name, and opens it as a `RawTable`.

Each of `delimited`, `baskets`, `workbook`, `columnar`, `flat_json` and `json_records` opens a family of formats.
They share `text`, for encodings, delimiters and quotes, and `header` and `footer`, which find the table in a `grid`.
"""

import gzip
import re
import zlib
from dataclasses import replace
from pathlib import Path

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading.formats.baskets import group_pairs, open_baskets
from rowkin_store.reading.formats.columnar import open_arrow, open_parquet
from rowkin_store.reading.formats.delimited import open_delimited
from rowkin_store.reading.formats.flat_json import open_flat_json
from rowkin_store.reading.formats.json_records import open_json_records
from rowkin_store.reading.formats.text import as_utf8
from rowkin_store.reading.formats.workbook import open_workbook
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.raw_table import RawTable

_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    # With the byte that follows, because a CSV's header may start with PAR1 too.
    b"PAR1\x15": "parquet",
    b"PAR1\x00": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow stream",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "old workbook",
}
# A comment or a fence above JSON gets its refusal as JSON, and is not taken for a title above a CSV.
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?((//|/\*|#|```).*\n)*\s*(\[\s*[\[\]{]|\{\s*["}])')
_MOST_GZIP_RATIO = 500
_GZIP_ALLOWANCE_BYTES = 2**27
"""Any gzip file may unpack to this much more than the ratio allows."""


def format_of(path: Path) -> str:
    """One of `gzip`, `parquet`, `arrow`, `arrow stream`, `workbook`, `old workbook`, `json`, or else `text`."""
    with path.open("rb") as file:
        start = file.read(256)
    if _JSON_START.match(start):
        return "json"
    for signature, name in _SIGNATURES.items():
        if start.startswith(signature):
            return name
    return "text"


def open_table(path: Path, options: ReadOptions, limits: ReadLimits) -> RawTable:
    """Open a file of any format. Scratch files may be written beside it, which must stay while the table is read."""
    notes: list[str] = []
    if format_of(path) == "gzip":
        path = _unpacked(path, limits)
    if format_of(path) in ("text", "json"):
        path = as_utf8(path, options, notes)
    table = _open_by_format(path, options, limits)
    if options.layout == "pairs":
        table = group_pairs(table, options)
    return replace(table, notes=[*notes, *table.notes])


def _open_by_format(path: Path, options: ReadOptions, limits: ReadLimits) -> RawTable:
    match format_of(path):
        case "text" if options.layout == "baskets":
            return open_baskets(path, options)
        case _ if options.layout == "baskets":
            raise InvalidInput("`layout=baskets` reads lines of text. In other formats, give a column of lists.")
        case "text":
            return open_delimited(path, options, limits)
        case "json" if options.text or options.layout == "pairs":
            # These need numbers as they were written, and Arrow keeps only their values.
            return open_json_records(path, limits)
        case "json":
            return open_flat_json(path, limits) or open_json_records(path, limits)
        case "parquet":
            return open_parquet(path)
        case "workbook":
            return open_workbook(path, options, limits)
        case "arrow":
            return open_arrow(path, is_stream=False)
        case "arrow stream":
            return open_arrow(path, is_stream=True)
        case "gzip":
            raise InvalidInput("The file is compressed twice. Compress it once.")
        case _:
            raise InvalidInput("The file is an old or encrypted Excel workbook. Save it as .xlsx or CSV.")


def _unpacked(path: Path, limits: ReadLimits) -> Path:
    most_bytes = min(limits.max_decompressed_bytes, _GZIP_ALLOWANCE_BYTES + _MOST_GZIP_RATIO * path.stat().st_size)
    copy = path.with_suffix(".unpacked")
    try:
        with gzip.open(path) as source, copy.open("wb") as target:
            while block := source.read(1 << 20):
                target.write(block)
                if target.tell() > most_bytes:
                    raise TooLarge(
                        f"The gzip file unpacks to more than the limit, or to over {_MOST_GZIP_RATIO} times its size."
                    )
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InvalidInput("The gzip file is damaged or cut short. Upload it again.") from None
    return copy
