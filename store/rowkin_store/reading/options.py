"""What the uploader may decide in the reader's place, and what the operator allows."""

import codecs
from collections import defaultdict
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _known_encoding(name: str) -> str:
    try:
        b" ".decode(name, "ignore")
    except LookupError, UnicodeError:
        raise ValueError(f"There is no text encoding {name!r}. Use a name such as utf-8 or cp1250.") from None
    return codecs.lookup(name).name


Word = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
"""A short text from a user. It has no NUL, which Postgres cannot store."""


class ReadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # A delimiter is a tab, a space, or any ASCII punctuation but the double quote.
    delimiter: Annotated[str, Field(pattern=r"^(tab|space|[\t !#-/:-@\[-`{-~])$")] | None = Field(
        default=None, description="One character, `tab`, or `space` for any run of spaces and tabs."
    )
    decimal: Literal[".", ","] | None = None
    encoding: Annotated[Word, AfterValidator(_known_encoding)] | None = Field(
        default=None, description="Needed for any but UTF-8, UTF-16 and cp1252."
    )
    header_row: int | None = Field(default=None, ge=0, le=200, description="The header's line, from 1; 0 for none.")
    header_rows: int | None = Field(
        default=None, ge=1, le=10, description="The rows that the header takes, with any of question texts or units."
    )
    sheet: Word | None = Field(default=None, description="A workbook's sheet, or a file in a zip, by name.")
    value_labels: bool = Field(default=True, description="Whether a statistics file's codes become their labels.")
    missing: list[Word] = Field(default=[], description="More spellings of a gap. `age:99` is for one column.")
    keep: list[Word] = Field(
        default=[],
        description="Cells to keep as they are: not a gap, a misspelling or a total. `age:99` is for one column.",
    )
    text: list[Word] = Field(default=[], description="Columns to read as text, whatever they look like.")
    dates: Literal["day_first", "month_first"] | None = None
    layout: Literal["table", "baskets", "pairs"] = Field(
        default="table", description="`baskets` is one transaction a line; `pairs` is a transaction id and an item."
    )

    def by_column(self, names: list[str]) -> list[ReadOptions]:
        """The options for each column, whose `missing` and `keep` hold only cells, and only those for that column."""
        if not self.missing and not self.keep:
            return [self] * len(names)
        missing = _cells_by_column(self.missing, names)
        keep = _cells_by_column(self.keep, names)
        options = []
        for name in names:
            # What is said of one column outranks what is said of all.
            gaps = [cell for cell in missing[None] if cell not in keep[name]] + missing[name]
            kept = [cell for cell in keep[None] if cell not in missing[name]] + keep[name]
            options.append(self.model_copy(update={"missing": gaps, "keep": kept}))
        return options


def column_and_cell(entry: str, names: Collection[str]) -> tuple[str | None, str]:
    """An entry of `missing` or `keep` is for one column if it starts with its name and a colon. 12:00 is for all."""
    name = entry
    while ":" in name:
        name, _, _ = name.rpartition(":")
        if name in names:
            return name, entry[len(name) + 1 :].strip()
    return None, entry


def _cells_by_column(entries: list[str], names: list[str]) -> dict[str | None, list[str]]:
    known = set(names)
    cells = defaultdict(list)
    for entry in entries:
        name, cell = column_and_cell(entry, known)
        cells[name].append(cell)
    return cells


class ReadLimits(BaseModel):
    max_decompressed_bytes: int = Field(default=32 * 2**30, description="Of a gzip, zip or workbook, unpacked.")
    max_in_memory_bytes: int = Field(
        default=2**30, description="A workbook, which cannot be read in pieces. A JSON array may have a quarter of it."
    )
    max_columns: int = Field(default=5000, description="In one table.")
    max_cells: int = Field(default=4_000_000_000, description="Rows times columns in one table.")
    max_cell_bytes: int = Field(default=131_072, description="In one cell.")

    @property
    def max_json_array_bytes(self) -> int:
        """Parsed into Python objects, JSON takes several times its size."""
        return self.max_in_memory_bytes // 4
