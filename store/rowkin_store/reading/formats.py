"""Tells a file's format from its first bytes, whatever its name."""

import gzip
import re
import zlib
from pathlib import Path

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading.baskets import group_pairs, open_baskets
from rowkin_store.reading.cells import Cells
from rowkin_store.reading.columnar import open_arrow, open_parquet
from rowkin_store.reading.delimited import open_delimited
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.records import open_records
from rowkin_store.reading.regular_records import open_regular_records
from rowkin_store.reading.text import as_utf8
from rowkin_store.reading.workbook import open_workbook

_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow stream",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "old workbook",
}


# A comment or a fence above JSON gets its refusal as JSON, and is not taken for a title above a CSV.
_JSON = re.compile(rb'(\xef\xbb\xbf)?((//|/\*|#|```).*\n)*\s*(\[\s*[\[\]{]|\{\s*["}])')


def format_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(256)
    if start.startswith(b"PAR1") and start[4:5] not in (b"\x15", b"\x00"):  # A header such as PAR1,PAR2.
        return "text"
    if _JSON.match(start):
        return "json"
    return next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), "text")


def open_cells(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    """May write scratch files beside `path`."""
    notes: list[str] = []
    if format_of(path) == "gzip":
        path = _unpacked(path, limits)
    if format_of(path) in ("text", "json"):
        path = as_utf8(path, options, notes)
    match format_of(path):
        case "text" if options.layout == "baskets":
            return open_baskets(path, options, notes)
        case _ if options.layout == "baskets":
            raise InvalidInput("`layout=baskets` reads lines of text. In other formats, give a column of lists.")
        case "text":
            cells = open_delimited(path, options, limits, notes)
        case "json":
            wants_spellings = options.text or options.layout == "pairs"  # Arrow keeps a number's value only.
            regular = None if wants_spellings else open_regular_records(path, limits, notes)
            cells = regular or open_records(path, limits, notes)
        case "parquet":
            cells = open_parquet(path, notes)
        case "workbook":
            cells = open_workbook(path, options, limits, notes)
        case "arrow" | "arrow stream" as kind:
            cells = open_arrow(path, kind == "arrow stream", notes)
        case "gzip":
            raise InvalidInput("The file is compressed twice. Compress it once.")
        case _:
            raise InvalidInput("The file is an old or encrypted Excel workbook. Save it as .xlsx or CSV.")
    return group_pairs(cells, options) if options.layout == "pairs" else cells


def _unpacked(path: Path, limits: ReadLimits) -> Path:
    copy = path.with_suffix(".unpacked")
    try:
        with gzip.open(path) as source, copy.open("wb") as target:
            while block := source.read(1 << 20):
                target.write(block)
                if target.tell() > min(limits.max_decompressed_bytes, 2**27 + 500 * path.stat().st_size):
                    raise TooLarge("The gzip file unpacks to more than the limit, or to over 500 times its size.")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidInput("The gzip file is damaged or cut short. Upload it again.") from None
    return copy
