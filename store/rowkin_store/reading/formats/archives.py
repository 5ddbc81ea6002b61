"""Unpacks a gzip file, or the one table in a zip."""

import gzip
import lzma
import re
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from rowkin.errors import MOST_LISTED, InvalidInput, TooLarge, unknown
from rowkin_store.reading.formats.listing import listed
from rowkin_store.reading.options import ReadLimits

_MOST_RATIO = 500
_ALLOWANCE_BYTES = 2**27
"""Any file may unpack to this much more than the ratio allows."""
_TABLE_NAME = re.compile(
    r"(?i)\.(csv|tsv|tab|psv|txt|dat|data|xls[xmb]?|ods|parquet|pq|arrows?|feather|ipc|json|jsonl|ndjson"
    r"|z?sav|por|dta|sas7bdat|xpt|arff)(\.gz)?$"
)
_COMPANION_NAME = re.compile(
    r"(?i)(?<![a-z])(read.?me|licen[cs]e|citation|changelog|manifest|meta.?data|datapackage|code.?book"
    r"|(data)?dictionary|schema|documentation)(?![a-z])|^(notes?|about|info|descriptions?)\.txt$"
)
"""Of a file that describes a table."""
_DOCUMENTS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "a Numbers, Pages or Keynote document",
    "META-INF/manifest.xml": "an OpenDocument file that is no spreadsheet",
}
"""By the member that marks each."""
_OPEN_SPREADSHEET = b"application/vnd.oasis.opendocument.spreadsheet"
_ENCRYPTED_FLAG = 1


def most_unpacked_bytes(path: Path, limits: ReadLimits) -> int:
    return min(limits.max_decompressed_bytes, _ALLOWANCE_BYTES + _MOST_RATIO * path.stat().st_size)


def gunzipped(path: Path, most_bytes: int) -> Path:
    copy = path.with_suffix(".unpacked")
    try:
        with gzip.open(path) as source:
            _copy(source, copy, most_bytes)
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InvalidInput("The gzip file is damaged or cut short. Upload it again.") from None
    return copy


def is_workbook(path: Path) -> bool:
    """Whether a zip is a workbook of Excel or OpenDocument."""
    with _opened_zip(path) as archive:
        names = archive.namelist()
        if "mimetype" not in names:
            return any(name.lower().startswith(("xl/workbook", "xl\\workbook")) for name in names)
        with _opened_member(archive, "mimetype") as media_type:
            return media_type.read(len(_OPEN_SPREADSHEET)) == _OPEN_SPREADSHEET


def unzipped(path: Path, wanted: str | None, most_bytes: int, notes: list[str]) -> tuple[Path, str | None]:
    """A copy of the `wanted` file, or else of the only table, and the sheet to read if that is a workbook."""
    copy = path.with_suffix(".member")
    with _opened_zip(path) as archive:
        names = [name for name in dict.fromkeys(archive.namelist()) if _is_visible_file(name)]
        for mark, document in _DOCUMENTS.items():
            if mark in names:
                raise InvalidInput(f"The file is {document}. Save its table as .xlsx or CSV.")
        name, sheet = _choose(names, wanted)
        with _opened_member(archive, name) as source:
            _copy(source, copy, most_bytes)
    notes.append(f"Read {listed([name])} from the zip.")
    others = [other for other in names if other != name]
    if others and not wanted:
        notes[-1] += f" Set `sheet` for another of its files: {listed(others)}."
    return copy, sheet


def _is_visible_file(name: str) -> bool:
    is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in PurePosixPath(name).parts)
    return not is_hidden and not name.endswith("/")


def _choose(names: list[str], wanted: str | None) -> tuple[str, str | None]:
    """A file and its sheet. `wanted` is a file, a sheet of the only workbook, or both, as in `book.xlsx/Sheet2`."""
    if not wanted:
        return _only_table(names), None
    if name := _file_called(wanted, names):
        return name, None
    book, _, sheet = wanted.rpartition("/")
    if name := _file_called(book, names):
        return name, sheet
    tables = _tables_among(names)
    if len(tables) == 1 and re.search(r"(?i)\.(xls.?|ods)$", tables[0]):
        return tables[0], wanted
    raise unknown("file in the zip called", wanted, names)


def _file_called(wanted: str, names: list[str]) -> str | None:
    """The folders may be left out, if that leaves one file."""
    if wanted in names:
        return wanted
    matches = [name for name in names if PurePosixPath(name).name == wanted]
    return matches[0] if len(matches) == 1 else None


def _only_table(names: list[str]) -> str:
    if not names:
        raise InvalidInput("The zip is empty.")
    tables = _tables_among(names)
    if not tables:
        raise InvalidInput(f"The zip seems to hold no table, only {listed(names)}. If one is, set `sheet` to its name.")
    if len(tables) > 1:
        raise InvalidInput(
            f"The zip holds {len(tables):,} tables: {listed(tables, MOST_LISTED)}. "
            f"Choose one, as with `sheet={tables[0][:200]}`."
        )
    return tables[0]


def _tables_among(names: list[str]) -> list[str]:
    """Judged by name, since a readme is text as a CSV is. A doubtful name counts only if there is no better one."""
    named_as_tables = list(filter(_TABLE_NAME.search, names))
    no_companions = [name for name in names if not _COMPANION_NAME.search(PurePosixPath(name).name)]
    if tables := list(filter(_TABLE_NAME.search, no_companions)):
        return tables
    if tables := [name for name in named_as_tables if not name.lower().endswith(".txt")]:
        return tables
    return no_companions if len(no_companions) == 1 else []


@contextmanager
def _opened_zip(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            yield archive
    except BadZipFile, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zstd.ZstdError:
        raise InvalidInput("The zip or workbook is damaged or cut short. Upload it again.") from None
    except NotImplementedError:
        raise InvalidInput("The zip is compressed in an unusual way. Upload the table itself, or gzip it.") from None


def _opened_member(archive: ZipFile, name: str) -> IO[bytes]:
    member = archive.getinfo(name)
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise InvalidInput("The zip is encrypted. Upload the table itself, or zip it without a password.")
    if member.header_offset < 0:
        raise BadZipFile
    return archive.open(member)


def _copy(source: IO[bytes] | BufferedIOBase, path: Path, most_bytes: int) -> None:
    with path.open("wb") as target:
        while block := source.read(1 << 20):
            target.write(block)
            if target.tell() > most_bytes:
                raise TooLarge(f"The file unpacks to more than the limit, or to over {_MOST_RATIO} times its size.")
