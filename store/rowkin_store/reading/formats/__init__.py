"""Tells a file's format from its first bytes, whatever its name, and opens it as a `RawTable`.

Each of `delimited`, `baskets`, `workbook`, `columnar`, `flat_json`, `json_records`, `statistics_files` and `arff` opens
a family of formats, once `archives` has unpacked the file. They share `text`, for encodings, delimiters and quotes, and
`header` and `footer`, which find the table in a `grid`.
"""

import re
from dataclasses import replace
from pathlib import Path

from rowkin.errors import InvalidInput
from rowkin_store.reading.formats import archives
from rowkin_store.reading.formats.arff import is_arff, open_arff
from rowkin_store.reading.formats.baskets import group_pairs, open_baskets
from rowkin_store.reading.formats.columnar import open_arrow, open_parquet
from rowkin_store.reading.formats.delimited import open_delimited
from rowkin_store.reading.formats.flat_json import open_flat_json
from rowkin_store.reading.formats.json_records import open_json_records
from rowkin_store.reading.formats.statistics_files import open_statistics_file
from rowkin_store.reading.formats.text import as_utf8
from rowkin_store.reading.formats.workbook import open_workbook
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.raw_table import RawTable

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "parquet": rb"PAR1[\x15\x00]",  # With the byte that follows, because a CSV's header may start with PAR1 too.
    "arrow": rb"ARROW1",
    "arrow stream": rb"\xff{4}",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "old workbook": rb"\xd0\xcf\x11\xe0",
    "SPSS": rb"\$FL[23](@\(#\)|.{60}[\x00\x02\x03])",
    "SPSS portable": rb".{40}ASCII SPSS PORT FILE",
    "encrypted SPSS": rb"\x1c\x00{7}ENCRYPTED",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",  # Up to Stata 12: the version, the byte order and a 1.
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS catalog": rb"\x00{12}\xc2\xea\x81\x63",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "SAS CPORT": rb"\*\*COMPRESSED\*\* ",
}
_REFUSALS = {
    "gzip": "The file is compressed twice. Compress it once.",
    "old workbook": "The file is an old or encrypted Excel workbook. Save it as .xlsx or CSV.",
    "encrypted SPSS": "The SPSS file is encrypted. Save it without a password.",
    "SAS catalog": "The file is a SAS catalog, which holds formats and no rows. Upload the .sas7bdat file.",
    "SAS CPORT": "The file was written by SAS's PROC CPORT, which only SAS reads. Save it as .sas7bdat.",
}
# A comment or a fence above JSON gets its refusal as JSON, and is not taken for a title above a CSV.
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?((//|/\*|#|```).*\n)*\s*(\[\s*[\[\]{]|\{\s*["}])')


def format_of(path: Path) -> str:
    """A key of `_SIGNATURES`, `json`, `ARFF`, or else `text`. A workbook is a `zip`."""
    with path.open("rb") as file:
        start = file.read(256)
    if _JSON_START.match(start):
        return "json"
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return name
    return "ARFF" if is_arff(path) else "text"


def open_table(path: Path, options: ReadOptions, limits: ReadLimits) -> RawTable:
    """Open a file of any format. Scratch files may be written beside it, which must stay while the table is read."""
    notes: list[str] = []
    most_bytes = archives.most_unpacked_bytes(path, limits)
    if format_of(path) == "zip" and not archives.is_workbook(path):
        path, sheet = archives.unzipped(path, options.sheet, most_bytes, notes)
        options = options.model_copy(update={"sheet": sheet})
    if format_of(path) == "gzip":
        path = archives.gunzipped(path, most_bytes)
    if format_of(path) in ("text", "json", "ARFF"):
        path = as_utf8(path, options, notes)
    table = _open_by_format(path, options, limits)
    if options.layout == "pairs":
        table = group_pairs(table, options)
    return replace(table, notes=[*notes, *table.notes])


def _open_by_format(path: Path, options: ReadOptions, limits: ReadLimits) -> RawTable:
    file_format = format_of(path)
    match file_format:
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
        case "zip" if archives.is_workbook(path):
            return open_workbook(path, options, limits)
        case "zip":
            raise InvalidInput("The file is an archive within an archive. Upload the inner one.")
        case "arrow":
            return open_arrow(path, is_stream=False)
        case "arrow stream":
            return open_arrow(path, is_stream=True)
        case "ARFF":
            return open_arff(path, limits)
        case "SPSS" | "SPSS portable" | "Stata" | "SAS" | "SAS transport":
            return open_statistics_file(path, file_format, options, limits)
        case _:
            raise InvalidInput(_REFUSALS[file_format])
