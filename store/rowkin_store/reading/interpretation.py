"""Decides what the converted values mean, from their profiles. Only the columns in question are read again."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rowkin.features.cells import level_name
from rowkin.features.columns import Kind
from rowkin_store.reading.columns.kinds import has_id_name
from rowkin_store.reading.columns.meaning import Meaning
from rowkin_store.reading.columns.missing_codes import Tally, code_of, find_codes
from rowkin_store.reading.columns.notations import parse
from rowkin_store.reading.columns.profile import Profile
from rowkin_store.reading.columns.rule import Stated
from rowkin_store.reading.columns.scales import declared_scale, find_scales, is_non_answer
from rowkin_store.reading.columns.tick_boxes import OneLabel, are_tick_boxes, only_label
from rowkin_store.reading.formats.listing import listed

_SHOWN_CODES = 5
_MOST_TICK_SPELLINGS = 5


@dataclass
class ConvertedColumn:
    profile: Profile
    """Of the values as they are meant, once `interpret` has run."""
    stated: Stated
    question: str | None
    meaning: Meaning | None = None

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def implied_kind(self) -> Kind | None:
        if not self.meaning or not self.meaning.gives_text:
            return None
        return "ordinal" if self.meaning.levels else "categorical"

    def keeps_any(self, cells: Collection[str]) -> bool:
        return any(cell in cells for cell in self.stated.keep)


def interpret(columns: list[ConvertedColumn], table: Path) -> list[str]:
    """Set the meaning and profile of those `columns` of the Parquet `table` that have one, and return the notes."""
    open_columns = {column.name: column for column in columns if not column.stated.is_text}
    notes = _read_codes(open_columns, table)
    notes += _read_scales(open_columns)
    _profile_again([column for column in columns if column.meaning], table)
    boxes = _read_tick_boxes(columns)
    _profile_again(boxes, table)
    if boxes:
        notes.append(
            f"Read {listed([box.name for box in boxes])} as tick boxes: a filled cell is yes, and an empty one no. "
            "Set `text` to a column's name if it is not one."
        )
    return notes


def has_only_tick_boxes(columns: list[ConvertedColumn]) -> bool:
    """Empty columns aside. `interpret` must have run."""
    filled = [column for column in columns if column.profile.present]
    return bool(filled) and all(column.meaning and column.meaning.tick is not None for column in filled)


def _read_codes(columns: Mapping[str, ConvertedColumn], table: Path) -> list[str]:
    tallies = {name: Tally() for name, column in columns.items() if _could_have_codes(column)}
    for name, values in _stored_values(table, list(tallies)):
        tallies[name].add(values.drop_null().to_numpy())
    names_by_codes: dict[tuple[float, ...], list[str]] = {}
    for name, found in find_codes(tallies).items():
        kept = parse(pa.array(columns[name].stated.keep, pa.string()), "point").to_pylist()
        codes = tuple(code for code in found if code not in kept)
        if codes:
            columns[name].meaning = Meaning(stored="numbers", codes=list(codes))
            names_by_codes.setdefault(codes, []).append(name)
    if not names_by_codes:
        return []
    places = [f"{', '.join(map(level_name, codes))} in {listed(names)}" for codes, names in names_by_codes.items()]
    if len(places) > _SHOWN_CODES:
        places[_SHOWN_CODES:] = ["and such codes in more columns"]
    codes, names = next(iter(names_by_codes.items()))
    example = level_name(codes[0])
    return [
        f"Read codes that stand far outside their columns as missing: {'; '.join(places)}. "
        f"Set `keep={example}` to keep one as a value, or `keep={names[0]}:{example}` for one column."
    ]


def _could_have_codes(column: ConvertedColumn) -> bool:
    profile = column.profile
    if profile.holds != "numbers" or profile.distinct < 2 or column.stated.kind == "identifier":
        return False
    if code_of(profile.minimum) is None and code_of(profile.maximum) is None:
        return False
    if profile.is_whole and profile.maximum - profile.minimum < profile.distinct:  # No number stands apart.
        return False
    return not (has_id_name(profile.name) and profile.distinct == profile.present)


def _read_scales(columns: Mapping[str, ConvertedColumn]) -> list[str]:
    """A file's own order or kind stands. Only its non-answers become gaps."""
    text = {name: column for name, column in columns.items() if column.profile.holds == "text"}
    undeclared = {
        name: column.profile.counts
        for name, column in text.items()
        if not (column.stated.levels or column.stated.kind or column.keeps_any(column.profile.counts))
    }
    scales = find_scales(undeclared)
    notes = []
    if scales:
        first = next(iter(scales))
        notes.append(
            f"Read {listed(list(scales))} as ordered answers, such as {' < '.join(scales[first].levels)}. "
            "Set `text` to a column's name to keep its answers as categories."
        )
    for name, column in text.items():
        scale = declared_scale(column.stated.levels, column.stated.keep) if column.stated.levels else None
        if scale:
            scales[name] = scale
    non_answers: set[str] = set()
    for name, scale in scales.items():
        text[name].meaning = Meaning(stored="text", levels=scale.levels, answers=scale.answers)
        non_answers.update(filter(is_non_answer, text[name].profile.counts.keys() - set(scale.levels)))
    if non_answers:
        notes.append(f"Among ordered answers, read {listed(sorted(non_answers))} as missing. Set `keep` to keep one.")
    return notes


def _read_tick_boxes(columns: list[ConvertedColumn]) -> list[ConvertedColumn]:
    candidates = list(map(_as_one_label, columns))
    boxes = []
    for column, candidate, is_box in zip(columns, candidates, are_tick_boxes(candidates), strict=True):
        if candidate and is_box:
            codes = column.meaning.codes if column.meaning else []
            codes += [float(cell) for cell in column.profile.counts if _marks_empty_box(cell)]
            column.meaning = Meaning(stored=column.profile.holds, tick=candidate.label, codes=codes)
            boxes.append(column)
    return boxes


def _as_one_label(column: ConvertedColumn) -> OneLabel | None:
    profile = column.profile
    is_scale = column.meaning and column.meaning.levels
    if column.stated.is_text or is_scale or profile.distinct > _MOST_TICK_SPELLINGS:
        return None
    if profile.holds == "numbers" and profile.distinct == 1:
        counts = Counter({level_name(profile.minimum): profile.present})
    elif profile.holds == "text":
        counts = Counter({cell: count for cell, count in profile.counts.items() if not _marks_empty_box(cell)})
    else:
        return None
    label = only_label(counts)
    if label is None or column.keeps_any([label, *profile.counts]):
        return None
    heading = f"{column.name} {column.question or ''}"
    return OneLabel(heading, label, ticked=counts.total(), empty=profile.rows - counts.total())


def _marks_empty_box(cell: str) -> bool:
    """Some exports write -99 for a box that was shown and left empty."""
    return cell in ("-9", "-99", "-999")


def _profile_again(columns: list[ConvertedColumn], table: Path) -> None:
    meanings = {column.name: column.meaning for column in columns if column.meaning}
    profiles = {name: Profile(name, levels=meaning.levels) for name, meaning in meanings.items()}
    for name, values in _stored_values(table, list(meanings)):
        profiles[name].add(meanings[name].apply(values))
    for column in columns:
        # Downloads give the stored values, among which a code may be the only fraction.
        profiles[column.name].is_whole &= column.profile.is_whole
        column.profile = profiles[column.name]


def _stored_values(table: Path, names: list[str]) -> Iterator[tuple[str, pa.Array]]:
    """The named columns, piece by piece."""
    if not names:
        return
    with pq.ParquetFile(table) as parquet:
        for group in range(parquet.num_row_groups):
            for batch in parquet.read_row_group(group, names).select(names).to_batches():
                yield from zip(names, batch.columns, strict=True)
