"""From the evidence on every column to a rule for each, with a note for every choice and a refusal for any doubt."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rowkin.errors import InvalidInput
from rowkin.features.cells import fold
from rowkin_store.reading.cells import Cells
from rowkin_store.reading.evidence import MOST_STRAYS, MOST_VALUES, Evidence
from rowkin_store.reading.options import ReadOptions
from rowkin_store.reading.readings import GAPS, NUMBER_READINGS, TIME_READINGS, Reading
from rowkin_store.reading.rules import Rule

FEW_CODES = 12
_GENOTYPE = re.compile(r"(([a-z])/?\2)+")
_REGIONS = {"EU", "EMEA", "APAC", "LATAM"}


@dataclass
class Decision:
    rule: Rule
    notes: list[str] = field(default_factory=list)
    gaps_read: set[str] = field(default_factory=set)
    refusal: tuple[str, int] | None = None
    """What to tell the user, with `{place}` for the row, once the whole file has been seen."""
    is_dates: bool = False


def decide(evidence: Sequence[Evidence], cells: Cells, options: ReadOptions) -> list[Decision]:
    """Where a column fits two readings, the file's other columns decide."""
    proven = {fitting[0] for column in evidence if column.source == "text" and len(fitting := _fitting(column)) == 1}
    habits: set[Reading] = set()
    for pair, given in (
        (NUMBER_READINGS, {".": "point", ",": "comma"}.get(options.decimal or "")),
        (TIME_READINGS, options.dates),
    ):
        shown = [reading for reading in pair if (reading == given if given else reading in proven)]
        habits.update(shown if len(shown) == 1 else [])
    return [_decide(name, column, habits, cells, options) for name, column in zip(cells.names, evidence, strict=True)]


def refuse_doubts(decisions: Sequence[Decision], cells: Cells) -> None:
    for decision in decisions:
        if decision.refusal:
            message, row = decision.refusal
            raise InvalidInput(message.replace("{place}", cells.locate(row), 1))


def _fitting(column: Evidence) -> list[Reading]:
    """The readings that miss the fewest cells, if those are under half."""
    misses = {reading: trial.misses for reading, trial in column.trials.items() if not trial.is_refuted}
    fewest = min(misses.values(), default=0)
    return [reading for reading, count in misses.items() if count == fewest and 2 * count < column.present]


def _decide(name: str, column: Evidence, habits: set[Reading], cells: Cells, options: ReadOptions) -> Decision:
    is_code = column.code and not column.has_fractions
    if name in options.text or (column.source == "typed" and is_code):
        return _text(name, column, options)
    if column.source == "typed":
        return Decision(Rule(reading="typed", gaps=options.missing), gaps_read=column.gaps_seen)
    fitting = _fitting(column)
    if not fitting or (is_code and fitting[0] in NUMBER_READINGS):
        decision = _text(name, column, options)
        if fitting:
            decision.notes.append(f"Read {name!r} as text, because {column.code} would change as a number.")
        return decision
    reading = next((reading for reading in fitting if reading in habits), fitting[0])
    if column.trials[reading].misses:
        return _with_strays(name, column, reading, options)
    decision = Decision(Rule(reading=reading, gaps=options.missing), gaps_read=column.gaps_seen)
    doubt = column.ambiguous if len(fitting) > 1 and reading not in habits else None
    if reading in TIME_READINGS:
        return (
            _dates_as_text(name, column, options, f"{doubt[0]} is two dates. Set `dates` to use it")
            if doubt
            else decision
        )
    if doubt:
        _doubt_the_mark(decision, name, *doubt, cells.delimiter)
    elif options.decimal and reading not in habits and column.source == "text":
        cell, row = next(iter(column.trials[next(iter(habits & set(NUMBER_READINGS)))].strays.items()), ("", 0))
        decision.refusal = f"On {{place}}, {cell!r} in column {name!r} does not fit `decimal={options.decimal}`.", row
    _check_units(decision, name, sorted(+column.signs))
    return decision


def _dates_as_text(name: str, column: Evidence, options: ReadOptions, why: str) -> Decision:
    return replace(_text(name, column, options), notes=[f"Kept {name!r} as text: {why}."], is_dates=True)


def _doubt_the_mark(decision: Decision, name: str, cell: str, row: int, delimiter: str | None) -> None:
    """A file with semicolons, or with commas in its numbers only, may come from where the comma is the decimal mark."""
    if delimiter == ";" or ("," in cell and delimiter not in (",", None)):
        doubt = f"On {{place}}, {cell!r} in column {name!r} may have a decimal mark or a thousands separator."
        decision.refusal = f"{doubt} Set `decimal` to `.` or `,`.", row
    elif "," in cell:
        decision.notes.append(f"Read the comma in {cell!r}, column {name!r}, as a thousands separator.")


def _check_units(decision: Decision, name: str, signs: list[str]) -> None:
    if len(set(signs) - {""}) > 1 or signs == ["", "%"]:
        listed = " and ".join(sign or "bare numbers" for sign in signs)
        decision.refusal = f"From {{place}} on, column {name!r} mixes {listed}. Use one unit, or set `text={name}`.", 0
    elif any(signs):
        decision.notes.append(f"Read {name!r} as numbers, without the {signs[-1]}.")


def _with_strays(name: str, column: Evidence, reading: Reading, options: ReadOptions) -> Decision:
    """Numbers with a few words among them are codes if they are few, and else a mistake for the user to settle."""
    decision, trial = _text(name, column, options), column.trials[reading]
    cell, row = next(iter(trial.strays.items()))
    if reading in TIME_READINGS:
        return _dates_as_text(name, column, options, f"{cell[:60]!r} is not a date")
    readable = len(column.values.keys() - trial.strays.keys() - column.gaps)
    is_rare = trial.misses <= max(1, column.present / 50)
    is_measure = (
        readable > FEW_CODES or (readable > 2 and column.has_fractions) or readable > max(3, column.present / 2)
    )
    if is_measure and (len(trial.strays) < MOST_STRAYS or (column.has_fractions and is_rare)):
        others = f", and {trial.misses - 1:,} more cells are not numbers" if trial.misses > 1 else ""
        decision.refusal = (
            f"On {{place}}, column {name!r} holds {cell[:60]!r} among numbers{others}. Mend the cell, or set "
            f"`missing={cell[:60]}` to read it as a gap, or `text={name}` to keep the column as text.",
            row,
        )
    decision.notes.append(f"Read {name!r} as text, because {cell[:60]!r} is not a number.")
    return decision


def _text(name: str, column: Evidence, options: ReadOptions) -> Decision:
    gaps = {*GAPS, *options.missing}
    notes, others = [], column.values.keys() - gaps
    countries = sum(len(value) == 2 and value.isalpha() and value.isupper() for value in others - {"NO"})
    is_place = 2 * countries > len(others)
    if "NA" in column.values and "NA" not in options.missing and (is_place or others & _REGIONS):
        gaps -= {"NA"}
        notes.append(f"Kept NA in {name!r} as a value, because it stands among codes. Set `missing=NA` if it is a gap.")
    gaps -= set(options.keep)
    spellings = _spellings(Counter({v: n for v, n in column.values.items() if v not in gaps}), options.keep)
    if spellings:
        listed = ", ".join(f"{rare!r} as {usual!r}" for rare, usual in list(spellings.items())[:5])
        notes.append(f"In {name!r}, read {listed}{f' and {len(spellings) - 5} more' if len(spellings) > 5 else ''}.")
    return Decision(Rule(reading="text", gaps=sorted(gaps), spellings=spellings), notes, gaps & column.values.keys())


def _spellings(counts: Counter[str], keep: list[str]) -> dict[str, str]:
    """Join spellings that differ by case or spaces, unless the case is what tells the values apart."""
    if len(counts) > min(MOST_VALUES, max(FEW_CODES, counts.total() / 2)):
        return {}
    groups = defaultdict(list)
    for value in sorted(counts, key=lambda value: (-counts[value], value)):
        groups[fold(value)].append(value)
    return {
        other: usual
        for folded, (usual, *others) in groups.items()
        if not _GENOTYPE.fullmatch(folded) and (len(groups) > 1 or len(folded) > 1)
        for other in others
        if other not in keep and (4 * counts[other] <= counts[usual] or len(folded) > 2 or folded == "no")
    }
