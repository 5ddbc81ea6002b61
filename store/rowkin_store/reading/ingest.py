"""Reads an uploaded file into Parquet, deciding each column's kind from all of its cells.

The first rows suggest the rules, and one pass converts under them while it gathers the evidence. Only when the whole
file overturns a rule is there another pass.
"""

from dataclasses import replace
from functools import reduce
from pathlib import Path

import pyarrow as pa
from pydantic import BaseModel

from rowkin.columns import Column
from rowkin.errors import InvalidInput, unknown
from rowkin_store.reading.cells import Cells, check_width, unique_names
from rowkin_store.reading.conversion import Converted, convert
from rowkin_store.reading.decisions import Decision, decide, refuse_doubts
from rowkin_store.reading.formats import open_cells
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.rules import Rule

MOST_PASSES = 3
"""A column that turns out to be text needs one more pass to count its spellings, and one to merge them."""
_SHOWN_NOTES = 50


class Ingested(BaseModel):
    rows: int
    columns: list[Column]
    rules: dict[str, Rule]
    notes: list[str]


def ingest(path: Path, target: Path, options: ReadOptions, limits: ReadLimits) -> Ingested:
    try:
        return ingest_cells(open_cells(path, options, limits), target, options, limits)
    except UnicodeError:
        raise InvalidInput("The file is not all in one text encoding. Save it as UTF-8, or set `encoding`.") from None
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise InvalidInput(f"The file is damaged or cut short: {str(error).replace(str(path), 'it')[:200]}") from None


def ingest_cells(cells: Cells, target: Path, options: ReadOptions, limits: ReadLimits) -> Ingested:
    check_width(len(cells.names), limits)
    header, notes = cells.names, list(cells.notes)
    cells = replace(cells, names=unique_names(header, notes))
    for name in options.text:
        if name not in cells.names:
            raise unknown("column", name, cells.names)
    rules: list[Rule] = []
    for _ in range(MOST_PASSES):
        done = convert(cells, header, rules, target, options, limits)
        decisions = decide(done.evidence, cells, options)
        if (rules := [decision.rule for decision in decisions]) == done.rules:
            break
    refuse_doubts(decisions, replace(cells, locate=lambda row: cells.locate(_place_in_file(row, done.skipped))))
    return _summary(done, decisions, header, notes, options)


def _place_in_file(row: int, skipped: list[int]) -> int:
    return reduce(lambda place, gone: place + (gone <= place), skipped, row)


def _summary(
    done: Converted, decisions: list[Decision], header: list[str], notes: list[str], options: ReadOptions
) -> Ingested:
    if done.skipped:
        notes.append(f"Skipped {len(done.skipped):,} rows that were blank or repeated the header.")
    if gaps := sorted(set().union(*(decision.gaps_read for decision in decisions)) - {""}):
        notes.append(f"Read {', '.join(gaps)} as missing.")
    if unused := [gap for gap in options.missing if gap and gap not in gaps]:
        notes.append(f"No cell holds {' or '.join(map(repr, unused))}. Repeat `missing` for each spelling of a gap.")
    if any(rule.reading == "comma" for rule in done.rules):
        notes.append("Read numbers with a decimal comma.")
    notes += [note for decision in decisions for note in decision.notes]
    # A column with no name and no value is only a margin.
    used = [j for j, profile in enumerate(done.profiles) if header[j].strip() or profile.missing < profile.rows]
    if not used:
        raise InvalidInput("The table has no values.")
    columns = [
        done.profiles[j].column(place, len(used), any(header) and not header[j].strip(), decisions[j].is_dates)
        for place, j in enumerate(used)
    ]
    for column in columns:
        if column.kind == "identifier" or (column.kind, column.holds) == ("datetime", "numbers"):
            taken_for = "an identifier" if column.kind == "identifier" else "a spreadsheet's dates"
            notes.append(f"Took {column.name!r} for {taken_for}, so it is no feature unless included.")
    if len(notes) > _SHOWN_NOTES:
        notes[_SHOWN_NOTES:] = [f"{len(notes) - _SHOWN_NOTES:,} more notes are not shown."]
    rules = {done.profiles[j].name: done.rules[j] for j in used}
    return Ingested(rows=done.profiles[0].rows, columns=columns, rules=rules, notes=notes)
