"""What the codes of a statistics file mean: its declared gaps, value labels and measurement levels.

A level is taken at its word only where the codes bear it out, because SPSS sets one for every variable, asked or not.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from rowkin.features.columns import Kind
from rowkin_store.reading.columns.scales import is_non_answer
from rowkin_store.reading.formats.listing import listed
from rowkin_store.reading.formats.statistics_times import TimeFormat
from rowkin_store.reading.options import ReadOptions
from rowkin_store.reading.raw_table import Declared, RawTable

Code = Any
"""A float or a string, and the same throughout one variable."""
_Reading = Literal["as stored", "categories", "ranks", "nominal numbers"]

_MOST_BARE_CODES = 24
"""More values without labels are measurements. SPSS too draws its line between nominal and scale here."""
_SHOWN_GAPS = 10


@dataclass
class Variable:
    """What a file declares of one column, and the codes that turn up in it."""

    name: str
    label: str | None
    stored_type: pa.DataType
    level: str
    """`nominal`, `ordinal`, `scale`, or another word if there is none."""
    value_labels: dict[Code, str]
    gap_ranges: list[tuple[Code, Code]]
    """Each from its lowest to its highest code."""
    time_format: TimeFormat | None
    options: ReadOptions
    """Those for this column."""
    codes: set[Code] = field(default_factory=set)
    """Those that occur, gaps aside. The gathering stops once they are too many for categories."""
    present: int = 0
    gaps_seen: set[str] = field(default_factory=set)
    tags_seen: set[str] = field(default_factory=set)
    non_answers_seen: set[Code] = field(default_factory=set)

    @property
    def is_text(self) -> bool:
        return self.stored_type == pa.string()

    @cached_property
    def labels(self) -> dict[Code, str]:
        """The value labels to use. One that only repeats its code says nothing."""
        if not self.options.value_labels:
            return {}
        return {code: label for code, label in self.value_labels.items() if label not in ("", _spelling(code))}

    @cached_property
    def non_answers(self) -> set[Code]:
        """The codes with a label such as "Refused", that are no declared gaps. One between two answers is a step."""
        labels = {code: label for code, label in self.labels.items() if not self.is_gap(code)}
        answers = [code for code, label in labels.items() if not is_non_answer(label)]
        steps = {code for code in labels if answers and min(answers) <= code <= max(answers)}
        return labels.keys() - steps

    @property
    def answers(self) -> set[Code]:
        """The codes that occur, without the non-answers."""
        return self.codes - self.non_answers

    @property
    def has_many_codes(self) -> bool:
        return len(self.codes) > _MOST_BARE_CODES + 2 * len(self.value_labels)

    def add(self, cells: list[Any], tags: list[str]) -> pa.Array:
        """Take in the next cells, and return them with null for gaps. `tags` are the letters of gaps such as `.a`."""
        if tags:
            self.tags_seen.update(f".{tag}" for tag in tags)
            cells = [None if isinstance(cell, str) else cell for cell in cells]
        codes = pa.array(cells, self.stored_type, from_pandas=True)
        gaps = [code for code in self._suspects(codes) if self.is_gap(code)]
        if gaps:
            self.gaps_seen.update(map(_spelling, gaps[:_SHOWN_GAPS]))
            codes = _without(codes, gaps)
        if self.non_answers:
            is_unanswered = pc.is_in(codes, pa.array(self.non_answers, self.stored_type))
            self.non_answers_seen.update(pc.unique(codes.filter(is_unanswered)).to_pylist())
        self.present += len(codes) - codes.null_count
        if not self.has_many_codes and (self.value_labels or self.level in ("nominal", "ordinal")):
            distinct = pc.unique(codes).drop_null()
            self.codes.update(distinct[: _MOST_BARE_CODES + 2 * len(self.value_labels) + 1].to_pylist())
        return codes

    def is_gap(self, code: Code) -> bool:
        return self._is_declared_gap(code) and not self.is_named_in(self.options.keep, code)

    def is_named_in(self, cells: list[str], code: Code) -> bool:
        """An option may name a code or its label."""
        return _spelling(code) in cells or self.value_labels.get(code) in cells

    def level_label(self, code: Code) -> str | None:
        """A code that an option decides on stays a code, because the later steps of reading look for it so."""
        spelling = _spelling(code)
        could_be_gap = self._is_declared_gap(code) or code in self.non_answers
        if spelling in self.options.missing or (could_be_gap and spelling in self.options.keep):
            return None
        return self.labels.get(code)

    def labelled_gaps(self) -> list[Code]:
        """The codes that their labels make gaps if the variable stays numbers, where no label would show."""
        return sorted(code for code in self.non_answers_seen if not self.is_named_in(self.options.keep, code))

    def _is_declared_gap(self, code: Code) -> bool:
        return any(low <= code <= high for low, high in self.gap_ranges)

    def _suspects(self, codes: pa.Array) -> list[Code]:
        """The different codes that may be gaps."""
        suspects = set()
        for low, high in self.gap_ranges:
            is_within = pc.and_(pc.greater_equal(codes, low), pc.less_equal(codes, high))
            suspects.update(pc.unique(codes.filter(is_within)).to_pylist())
        return sorted(suspects)


def decode(variables: list[Variable], stored_batches: Callable[[], Iterator[pa.RecordBatch]]) -> RawTable:
    """The table that the codes stand for. The `variables` must have seen all of theirs."""
    # Older versions of SPSS, and many programs that write its files, call every number a scale.
    has_chosen_levels = any(one.level in ("nominal", "ordinal") and not one.is_text for one in variables)
    readings = [_choose_reading(variable, has_chosen_levels) for variable in variables]
    decoders = list(map(_decoder, variables, readings, strict=True))
    names = [variable.name for variable in variables]

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in stored_batches():
            columns = [decoder(codes) for decoder, codes in zip(decoders, batch.columns, strict=True)]
            yield pa.record_batch(columns, names=names)

    declared = dict(enumerate(map(_declared, variables, readings, strict=True)))
    notes = [
        *_notes_on_gaps(variables),
        *_notes_on_non_answers(variables, readings),
        *_notes_on_readings(variables, readings),
    ]
    return RawTable(names, batches, notes=notes, declared=declared)


def _choose_reading(variable: Variable, has_chosen_levels: bool) -> _Reading:
    if variable.time_format or variable.has_many_codes or not variable.answers:
        return "as stored"
    if variable.is_text:  # Without labels, text has no order but the alphabet's.
        if not variable.labels:
            return "as stored"
        return "ranks" if variable.level == "ordinal" else "categories"
    if _labels_name_categories(variable):
        if variable.level == "scale" and has_chosen_levels:
            return "as stored"
        return "ranks" if variable.level == "ordinal" else "categories"
    if not _could_be_codes(variable):
        return "as stored"
    if variable.level == "ordinal":
        return "ranks"
    if variable.level == "nominal" and not _labels_mark_ends(variable):
        return "categories" if variable.codes & variable.labels.keys() else "nominal numbers"
    return "as stored"


def _labels_name_categories(variable: Variable) -> bool:
    """Whether most codes have a label, and not only the ends and the middle of a scale, or a few special values."""
    labels = variable.labels
    is_labelled = [code in labels for code in sorted(variable.answers)]
    has_labelled_neighbours = any(map(all, pairwise(is_labelled)))
    return all(is_labelled) or (has_labelled_neighbours and 2 * sum(is_labelled) > len(is_labelled))


def _labels_mark_ends(variable: Variable) -> bool:
    """As on a scale from 1, "not at all", to 7, "very much"."""
    labelled = [code for code in variable.labels.keys() - variable.non_answers if not variable.is_gap(code)]
    return len(labelled) > 1 and min(labelled) <= min(variable.answers) and max(variable.answers) <= max(labelled)


def _could_be_codes(variable: Variable) -> bool:
    """Codes are few, whole, and repeat."""
    are_few = len(variable.codes - variable.value_labels.keys()) <= _MOST_BARE_CODES
    return are_few and all(code.is_integer() for code in variable.codes) and len(variable.codes) < variable.present


def _decoder(variable: Variable, reading: _Reading) -> Callable[[pa.Array], pa.Array]:
    if reading not in ("categories", "ranks"):
        gaps = variable.labelled_gaps()
        convert = variable.time_format.convert if variable.time_format else lambda codes: codes
        return lambda codes: convert(_without(codes, gaps))
    # An answer that nobody gave still takes its place in the order.
    answers = {code for code in variable.value_labels if not variable.is_gap(code)}
    codes = sorted(variable.codes | answers)
    known = pa.array(codes, variable.stored_type)
    labels = {code: label for code in codes if (label := variable.level_label(code))}
    levels = pa.array(_level_names(codes, labels), pa.string())
    return lambda cells: pa.DictionaryArray.from_arrays(pc.index_in(cells, known), levels, ordered=reading == "ranks")


def _without(codes: pa.Array, gaps: list[Code]) -> pa.Array:
    return pc.if_else(pc.is_in(codes, pa.array(gaps, codes.type)), None, codes) if gaps else codes


def _level_names(codes: list[Code], labels: dict[Code, str]) -> list[str]:
    """Codes that share a label stay apart, as `Other (7)` and `Other (8)`."""
    names = [labels.get(code, _spelling(code)) for code in codes]
    uses = Counter(map(str.casefold, names))
    return [
        f"{name} ({_spelling(code)})" if uses[name.casefold()] > 1 and code in labels else name
        for code, name in zip(codes, names, strict=True)
    ]


def _declared(variable: Variable, reading: _Reading) -> Declared:
    """Categories get no kind, so that labels which are plainly a scale become one, as they do in a CSV."""
    kinds: dict[_Reading, Kind] = {"ranks": "ordinal", "nominal numbers": "categorical"}
    is_duration = variable.time_format is not None and variable.time_format.origin is None
    return Declared(label=variable.label, is_duration=is_duration, kind=kinds.get(reading))


def _notes_on_gaps(variables: list[Variable]) -> list[str]:
    notes = []
    if names := [variable.name for variable in variables if variable.gaps_seen]:
        gaps = sorted({gap for variable in variables for gap in variable.gaps_seen})
        notes.append(
            f"Read {listed(gaps, _SHOWN_GAPS)} as missing where the file declares so, in {listed(names)}. "
            f"Set `keep={gaps[0]}` to keep that code."
        )
    if names := [variable.name for variable in variables if variable.tags_seen]:
        tags = sorted({tag for variable in variables for tag in variable.tags_seen})
        notes.append(f"Read the special missing values {listed(tags)} as missing, in {listed(names)}.")
    return notes


def _notes_on_non_answers(variables: list[Variable], readings: list[_Reading]) -> list[str]:
    stored = [variable for variable, reading in zip(variables, readings, strict=True) if reading == "as stored"]
    affected = [variable for variable in stored if variable.labelled_gaps()]
    if not affected:
        return []
    labels = sorted({variable.labels[code] for variable in affected for code in variable.labelled_gaps()})
    example = _spelling(affected[0].labelled_gaps()[0])
    return [
        f"Read the codes labelled {listed(labels)} as missing, in {listed([variable.name for variable in affected])}. "
        f"Set `keep={example}` to keep that code."
    ]


def _notes_on_readings(variables: list[Variable], readings: list[_Reading]) -> list[str]:
    names: dict[str, list[str]] = {}
    for variable, reading in zip(variables, readings, strict=True):
        for template in _templates_for(variable, reading):
            names.setdefault(template, []).append(variable.name)
    return [template.format(listed(columns)) for template, columns in names.items()]


def _templates_for(variable: Variable, reading: _Reading) -> Iterator[str]:
    """The notes that concern a variable, with {} for the names."""
    if reading in ("categories", "ranks") and variable.labels:
        yield "Replaced the codes in {} by their labels. Set `value_labels=false` to keep the codes."
    if reading == "ranks":
        yield "Took {} for ordinal, as the file declares. A job's `features.kinds` can change that."
    if reading == "nominal numbers":
        yield "Took {} for categorical, as the file declares. A job's `features.kinds` can make that `numeric`."
    is_overruled = variable.answers & variable.labels.keys() or variable.level in ("nominal", "ordinal")
    if (
        reading == "as stored"
        and is_overruled
        and variable.answers
        and not variable.is_text
        and not variable.time_format
    ):
        yield "Kept {} as numbers, despite labels or a level. A job's `features.kinds` can make that `categorical`."


def _spelling(code: Code) -> str:
    return code if isinstance(code, str) else str(code).removesuffix(".0")
