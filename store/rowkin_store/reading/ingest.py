"""Reads an uploaded file into Parquet, deciding each column's kind from all of its cells.

The first rows suggest the rules, and one pass converts under them while it gathers the evidence. Only when the whole
file overturns a rule is there another pass.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from pydantic import BaseModel

from rowkin.errors import InvalidInput, unknown
from rowkin.features.columns import Column
from rowkin.features.recognition import named_places, with_cycles_and_places
from rowkin_store.reading.columns.inference import Decision, infer_rules
from rowkin_store.reading.columns.kinds import infer_kind
from rowkin_store.reading.columns.paradata import with_paradata
from rowkin_store.reading.columns.rule import ColumnRule, Stated
from rowkin_store.reading.conversion import Conversion, convert
from rowkin_store.reading.formats import open_table
from rowkin_store.reading.formats.listing import listed
from rowkin_store.reading.interpretation import ConvertedColumn, has_only_tick_boxes, interpret
from rowkin_store.reading.options import ReadLimits, ReadOptions, column_and_cell
from rowkin_store.reading.raw_table import Declared, RawTable, check_width, unique_names

_MOST_PASSES = 3
"""A column that turns out to be text needs one more pass to count its spellings, and one to merge them."""
_MOST_NOTES = 50
_HEADER_ROWS = 3
_HEADER_ADVICE = " If the data starts below that row, say where the header is with `header_row` or `header_rows`."
_UNDO_KIND = "A job's `features.kinds` can make that `numeric`."


class Ingested(BaseModel):
    """What was found in a file. The fields are stored with the dataset."""

    rows: int
    columns: list[Column]
    rules: dict[str, ColumnRule]
    """By column name."""
    notes: list[str]
    """Sentences that tell the user what was decided."""

    @cached_property
    def profile_bytes(self) -> int:
        """Of the columns and their rules, as the database stores them."""
        return len(json.dumps(self.model_dump(mode="json", include={"columns", "rules"})))


def ingest(path: Path, target: Path, options: ReadOptions, limits: ReadLimits) -> Ingested:
    """Read the file at `path`, in any format, write its table to `target` as Parquet, and describe the table.

    Scratch files may be left beside `path`. Raises `InvalidInput` for a file that is damaged or ambiguous, and its
    subclass `TooLarge` for one beyond the limits.
    """
    try:
        return ingest_table(open_table(path, options, limits), target, options, limits)
    except UnicodeError:
        raise InvalidInput("The file is not all in one text encoding. Save it as UTF-8, or set `encoding`.") from None
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        if getattr(error, "errno", None):  # The system failed. Arrow's errors about the content have no number.
            raise
        cause = str(error).replace(str(path), "it")
        raise InvalidInput(f"The file is damaged or cut short: {cause[:200]}") from None


def ingest_table(table: RawTable, target: Path, options: ReadOptions, limits: ReadLimits) -> Ingested:
    """Like `ingest`, for a table that is already open."""
    check_width(len(table.names), limits)
    header = table.names
    notes = list(table.notes)
    table = replace(table, names=unique_names(header, notes))
    for name in options.text:
        if name not in table.names:
            raise unknown("column", name, table.names)

    # In a table of nothing but tick boxes, a blank row is someone who ticked none.
    for keeps_blank_rows in (False, True):
        conversion, decisions = _convert_until_settled(table, header, target, options, limits, keeps_blank_rows)
        converted = _converted_columns(conversion, table, options)
        notes_on_meanings = interpret(converted, target)
        if not conversion.skipped_rows or not has_only_tick_boxes(converted):
            break
    for column, decision in zip(converted, decisions, strict=True):
        if column.meaning and column.meaning.levels:  # The words among its numbers are labels, and no mistakes.
            decision.notes.clear()
        elif decision.error:
            place = table.locate(conversion.raw_row(decision.error.row))
            could_be_header = table.is_grid and decision.error.is_stray_word and decision.error.row < _HEADER_ROWS
            advice = _HEADER_ADVICE if could_be_header else ""
            raise InvalidInput(decision.error.message_at(place) + advice)

    columns = _describe_columns(converted, decisions, header, table.declared)
    notes += notes_on_meanings
    notes += _notes_on_cells(conversion, decisions, options)
    notes += _notes_on_kinds(columns)
    rules = {
        column.name: applied.rule.model_copy(update={"meaning": column.meaning, "stated": column.stated})
        for column, applied in zip(converted, conversion.columns, strict=True)
    }
    return Ingested(
        rows=conversion.rows,
        columns=columns,
        rules={column.name: rules[column.name] for column in columns},
        notes=_shortened(notes),
    )


def _convert_until_settled(
    table: RawTable, header: list[str], target: Path, options: ReadOptions, limits: ReadLimits, keeps_blank_rows: bool
) -> tuple[Conversion, list[Decision]]:
    rules = None
    for _ in range(_MOST_PASSES):
        conversion = convert(table, header, rules, target, options, limits, keeps_blank_rows)
        decisions = infer_rules([column.evidence for column in conversion.columns], table, options)
        rules = [decision.rule for decision in decisions]
        if rules == [column.rule for column in conversion.columns]:
            break
    return conversion, decisions


def _converted_columns(conversion: Conversion, table: RawTable, options: ReadOptions) -> list[ConvertedColumn]:
    converted = []
    for j, own_options in enumerate(options.by_column(table.names)):
        profile = conversion.columns[j].profile
        declared = table.declared.get(j, Declared())
        is_text = profile.name in options.text
        stated = Stated(keep=own_options.keep, is_text=is_text, kind=declared.kind, levels=profile.levels)
        converted.append(ConvertedColumn(profile, stated, declared.label))
    return converted


def _describe_columns(
    converted: list[ConvertedColumn], decisions: list[Decision], header: list[str], declared: dict[int, Declared]
) -> list[Column]:
    """Each column's kind and profile. A column with no name and no value is only a margin, and is left out."""
    profiles = [column.profile for column in converted]
    kept = [j for j, profile in enumerate(profiles) if header[j].strip() or profile.present]
    if not kept:
        raise InvalidInput("The table has no values.")
    has_header = any(header)
    columns = []
    for position, j in enumerate(kept):
        of_column = declared.get(j, Declared())
        kind = infer_kind(
            profiles[j],
            given=converted[j].implied_kind or of_column.kind or decisions[j].kind,
            position=position,
            width=len(kept),
            is_unnamed=has_header and not header[j].strip(),
        )
        columns.append(profiles[j].as_column(kind, of_column))
    return with_paradata(with_cycles_and_places(columns))


def _notes_on_cells(conversion: Conversion, decisions: list[Decision], options: ReadOptions) -> list[str]:
    notes = []
    if conversion.skipped_rows:
        notes.append(f"Skipped {len(conversion.skipped_rows):,} rows that were blank or repeated the header.")
    gaps_seen = {gap for decision in decisions for gap in decision.gaps_seen if gap}
    if gaps_seen:
        notes.append(f"Read {', '.join(sorted(gaps_seen))} as missing.")
    unseen = [repr(entry) for entry in _unseen_gaps(conversion, decisions, options)]
    if unseen:
        notes.append(f"No cell holds {' or '.join(unseen)}. Repeat `missing` for each spelling of a gap.")
    if any(column.rule.reading == "comma" for column in conversion.columns):
        notes.append("Read numbers with a decimal comma.")
    for decision in decisions:
        notes += decision.notes
    return notes


def _unseen_gaps(conversion: Conversion, decisions: list[Decision], options: ReadOptions) -> Iterator[str]:
    """The entries of `missing` that no cell matches."""
    seen = {column.profile.name: one.gaps_seen for column, one in zip(conversion.columns, decisions, strict=True)}
    for entry in filter(None, options.missing):
        name, cell = column_and_cell(entry, seen)
        if not any(cell in gaps for gaps in (seen.values() if name is None else [seen[name]])):
            yield entry


def _notes_on_kinds(columns: list[Column]) -> list[str]:
    notes = []
    for column in columns:
        if column.duration:
            notes.append(f"Read the durations in {column.name!r} as seconds.")
        if column.kind == "identifier":
            notes.append(f"Took {column.name!r} for an identifier, so it is no feature unless included.")
        elif column.kind == "datetime" and column.holds == "numbers":
            notes.append(f"Took {column.name!r} for a spreadsheet's dates, so it is no feature unless included.")
        elif column.kind == "cyclic" and column.holds == "text":
            notes.append(
                f"Took {column.name!r} for times of day. A job's `features.kinds` can make them `categorical`."
            )
        elif column.kind == "text" and column.holds == "text":
            notes.append(f"Took {column.name!r} for free text, so it is no feature.")
        elif column.kind == "cyclic":
            notes.append(f"Took {column.name!r} for a cycle of {column.period:g}. {_UNDO_KIND}")
        elif column.kind == "vector":
            notes.append(
                f"Read {column.name!r} as vectors of {column.dimensions:,} numbers, to be compared by cosine. "
                f"Set `text={column.name}` if they are not."
            )
    for latitude, longitude in named_places([column for column in columns if column.kind == "location"]):
        notes.append(f"Took {latitude!r} and {longitude!r} for a location. {_UNDO_KIND}")
    paradata = [column.name for column in columns if column.paradata]
    if paradata:
        notes.append(f"Took {listed(paradata)} to say how the survey was taken, which counts only if included.")
    return notes


def _shortened(notes: list[str]) -> list[str]:
    if len(notes) <= _MOST_NOTES:
        return notes
    return [*notes[:_MOST_NOTES], f"{len(notes) - _MOST_NOTES:,} more notes are not shown."]
