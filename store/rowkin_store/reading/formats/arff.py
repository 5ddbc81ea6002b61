"""Weka's ARFF, dense or sparse: https://waikato.github.io/weka-wiki/formats_and_processing/arff_stable/

Its rows are no CSV: they have two kinds of quotes, escapes and comments. liac-arff and SciPy each refuse some types.
"""

import re
from collections.abc import Iterator
from itertools import batched, dropwhile, islice
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput, TooLarge
from rowkin_store.reading.formats.listing import notes_on_unusable
from rowkin_store.reading.formats.spool import spooled
from rowkin_store.reading.formats.text import BLOCK_BYTES, SAMPLE_BYTES
from rowkin_store.reading.options import ReadLimits
from rowkin_store.reading.raw_table import RawTable, check_width

_START = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s*+%[^\r\n]*+)*+\s*+@(relation|attribute)\s")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BARE = r"[^\s,{}%][^\s,{}]*+"
_WORDS = re.compile(rf"%.*|{_QUOTED}|[{{}}]|{_BARE}")
_PHRASES = re.compile(rf"%.*|{_QUOTED}|[{{}}]|{_BARE}(?: ++{_BARE})*+")
"""Weka splits at spaces too, but other programs write values with spaces and no quotes."""
_MARKUP = re.compile(r"""['"%{\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_BATCH_CELLS = 200_000
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_TIME_FIELDS = {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "a": "%p"}

_Type = Literal["numeric", "nominal", "string", "date", "relational"]
_TYPES: dict[str, _Type] = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "{": "nominal",
    "string": "string",
    "date": "date",
    "relational": "relational",
}


class _Line(NamedTuple):
    number: int
    text: str


class _Attribute(NamedTuple):
    name: str
    type: _Type
    omitted: str = "?"
    """The value of a cell that a sparse row leaves out."""
    date_format: str | None = None


def is_arff(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_START.match(file.read(SAMPLE_BYTES)))


def open_arff(path: Path, limits: ReadLimits) -> RawTable:
    """Open a UTF-8 file. Nominal and string attributes are categories, even if they look like numbers."""
    lines = _lines(path)
    attributes = _read_header(lines, limits)
    kept = {j: attribute for j, attribute in enumerate(attributes) if attribute.type != "relational"}
    notes = notes_on_unusable([one.name for one in attributes if one.type == "relational"], len(attributes))
    names = [attribute.name for attribute in kept.values()]
    omitted = [attribute.omitted for attribute in attributes]
    remarks: set[str] = set()

    def parsed_batches() -> Iterator[pa.RecordBatch]:
        for block in batched(lines, max(1, _BATCH_CELLS // len(attributes)), strict=False):
            columns = list(zip(*(_split_row(line, omitted, remarks) for line in block), strict=True))
            yield pa.record_batch([_as_cells(columns[j], one) for j, one in kept.items()], names=names)

    def locate(row: int) -> str:
        from_data_mark = dropwhile(lambda line: not line.text.lower().startswith("@data"), _lines(path))
        return f"line {next(islice(from_data_mark, row + 1, None)).number}"

    schema = pa.schema([(attribute.name, _as_cells((), attribute).type) for attribute in kept.values()])
    batches = spooled(parsed_batches(), schema, path, limits)
    number_columns = frozenset(j for j, attribute in enumerate(kept.values()) if attribute.type == "numeric")
    return RawTable(names, batches, locate=locate, notes=[*notes, *sorted(remarks)], number_columns=number_columns)


def _lines(path: Path) -> Iterator[_Line]:
    """Trimmed, and without those that are blank or comments."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(BLOCK_BYTES), ""), 1):
            if len(line) == BLOCK_BYTES:
                raise TooLarge(f"Line {number} is longer than {BLOCK_BYTES:,} characters.")
            text = line.strip()
            if text and not text.startswith("%"):
                yield _Line(number, text)


def _read_header(lines: Iterator[_Line], limits: ReadLimits) -> list[_Attribute]:
    """Takes the lines up to `@data`."""
    attributes: list[_Attribute] = []
    depth = 0  # A relational attribute declares attributes of its own, up to its `@end`.
    for line in lines:
        keyword = line.text.split(maxsplit=1)[0].lower()
        if keyword.startswith("@data") and attributes:
            return attributes
        if keyword == "@attribute":
            attribute = _parse_attribute(line)
            if depth == 0:
                attributes.append(attribute)
                check_width(len(attributes), limits)
            if attribute.type == "relational":
                depth += 1
        elif keyword == "@end" and depth:
            depth -= 1
        elif not keyword.startswith("@"):
            raise InvalidInput(f"Line {line.number} of the ARFF header is no `@attribute`. Put `@data` above the rows.")
    raise InvalidInput("The ARFF file needs `@attribute` lines, and then a line `@data` above its rows.")


def _parse_attribute(line: _Line) -> _Attribute:
    words = _tokens(line.text, _WORDS)
    attribute_type = _TYPES.get(words[2].lower()) if len(words) > 2 else None
    if attribute_type is None:
        raise InvalidInput(
            f"The attribute on line {line.number} needs a name, in quotes if it has spaces, and then one of the types "
            "numeric, string, date and {a, b, …}."
        )
    name = _unquoted(words[1])
    details = words[3:]
    if attribute_type == "numeric":
        return _Attribute(name, attribute_type, omitted="0")
    if attribute_type == "nominal" and len(details) > 1:
        return _Attribute(name, attribute_type, omitted=details[0])
    if attribute_type == "date" and details:
        return _Attribute(name, attribute_type, date_format=_strptime_format(_unquoted(" ".join(details))))
    return _Attribute(name, attribute_type)


def _strptime_format(java_format: str) -> str | None:
    """None if the format has no year, or a field that `strptime` lacks. The dates are then read as in any text."""
    fields = _DATE_FIELDS | _TIME_FIELDS
    pieces = []
    for match in re.finditer(r"'([^']*)'|(([A-Za-z])\3*)|.", java_format):
        literal, field, _ = match.groups()
        if field and field not in fields:
            return None
        pieces.append(fields[field] if field else literal or match[0])
    return "".join(pieces) if "yy" in java_format else None


def _split_row(line: _Line, omitted: list[str], remarks: set[str]) -> list[str]:
    """A cell for each attribute, still in its quotes. What the user should know of the row is added to `remarks`."""
    width = len(omitted)
    if line.text.count(",") == width - 1 and not _MARKUP.search(line.text):
        return line.text.split(",")
    for pattern in (_WORDS, _PHRASES):
        cells = _tokens(line.text, pattern)
        if len(cells) > 3 and cells[-3] == "{" and cells[-1] == "}":
            remarks.add("Ignored the weights of the rows: each row counts once.")
            cells = cells[:-3]
        if cells[:1] == ["{"]:
            remarks.add("Read what sparse rows leave out as 0, or as a nominal attribute's first value.")
            return _filled(cells, omitted, line.number)
        if len(cells) == width:
            return cells
    raise InvalidInput(
        f"On line {line.number} there are {len(cells)} values, where the header declares {width} attributes. "
        "Mend the line, with ? for a gap and quotes around any value that holds a comma."
    )


def _filled(sparse_row: list[str], omitted: list[str], line_number: int) -> list[str]:
    """From the tokens of `{1 x, 3 y}` to all cells."""
    cells = omitted.copy()
    pairs = sparse_row[1:-1]
    positions = pairs[::2]
    are_positions = all(re.fullmatch(r"[0-9]{1,9}", position) and int(position) < len(cells) for position in positions)
    if sparse_row[-1] != "}" or len(pairs) % 2 or not are_positions:
        raise InvalidInput(
            f"The sparse row on line {line_number} must hold pairs of a position, from 0 to {len(cells) - 1}, and a "
            "value, as in {0 1.5, 3 yes}."
        )
    for position, value in batched(pairs, 2, strict=True):
        cells[int(position)] = value
    return cells


def _tokens(text: str, pattern: re.Pattern[str]) -> list[str]:
    tokens = pattern.findall(text)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _as_cells(tokens: tuple[str, ...], attribute: _Attribute) -> pa.Array:
    cells = pa.array(tokens, pa.string())
    if pc.match_substring_regex(cells, "^['\"]").true_count:
        cells = pa.array(map(_unquoted, tokens), pa.string())
    if attribute.type in ("nominal", "string"):
        return cells.dictionary_encode()
    if attribute.date_format:
        times = pc.strptime(cells, attribute.date_format, "s", error_is_null=True)
        return pc.coalesce(times.cast(pa.string()), cells)
    return cells
