"""From the evidence on every column to a rule for each, with a note for every choice and an error for any doubt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rowkin.features.columns import Kind
from rowkin_store.reading.columns.evidence import MOST_EXAMPLES, Evidence, Example, NotationTrial
from rowkin_store.reading.columns.gaps import GAPS
from rowkin_store.reading.columns.notations import NUMBER_NOTATIONS, TIME_NOTATIONS, Notation
from rowkin_store.reading.columns.rule import ColumnRule
from rowkin_store.reading.columns.spellings import FEW_CATEGORIES, usual_spellings
from rowkin_store.reading.options import ReadOptions
from rowkin_store.reading.raw_table import RawTable

_NOTATION_OF_MARK: dict[str, Notation] = {".": "point", ",": "comma"}
_SALES_REGIONS = {"EU", "EMEA", "APAC", "LATAM"}
_SHOWN_SPELLINGS = 5
_RARE_FAILURE_RATIO = 50
"""Cells that do not parse are rare if they are at most one in so many."""


class PendingError(NamedTuple):
    """A reason to refuse the file. It is raised only if it still holds once all rows have been seen."""

    template: str
    """The message, with `{place}` where it names the row."""
    row: int
    is_stray_word: bool = False

    def message_at(self, place: str) -> str:
        return self.template.replace("{place}", place, 1)


@dataclass
class Decision:
    """The rule for one column, and what to tell the user about it."""

    rule: ColumnRule
    notes: list[str] = field(default_factory=list)
    gaps_seen: set[str] = field(default_factory=set)
    """The spellings that occur in the column and that the rule takes for gaps."""
    error: PendingError | None = None
    kind: Kind | None = None
    """Where the values alone would mislead, as for dates that stay text because some are ambiguous."""


def infer_rules(columns: Sequence[Evidence], table: RawTable, options: ReadOptions) -> list[Decision]:
    """One decision for each of the table's columns. Where a column fits two notations, the other columns decide."""
    preferred = _preferred_notations(columns, options)
    return [
        _decide(name, evidence, preferred, table.delimiter, own_options)
        for name, evidence, own_options in zip(table.names, columns, options.by_column(table.names), strict=True)
    ]


def _preferred_notations(columns: Sequence[Evidence], options: ReadOptions) -> set[Notation]:
    """At most one for numbers and one for times: that of the options, or else the only one that some column proves."""
    proven = set()
    for evidence in columns:
        best = evidence.best_notations()
        # Text of which only some cells parse, as IP addresses do with a thousands point, proves nothing.
        if evidence.source == "text" and len(best) == 1 and not evidence.trials[best[0]].failures:
            proven.add(best[0])
    for_numbers = {_NOTATION_OF_MARK[options.decimal]} if options.decimal else proven.intersection(NUMBER_NOTATIONS)
    for_times = {options.dates} if options.dates else proven.intersection(TIME_NOTATIONS)
    preferred: set[Notation] = set()
    for candidates in (for_numbers, for_times):
        if len(candidates) == 1:
            preferred.update(candidates)
    return preferred


def _decide(
    name: str, evidence: Evidence, preferred: set[Notation], delimiter: str | None, options: ReadOptions
) -> Decision:
    if evidence.vectors:
        return _as_vectors(name, evidence, options)
    would_lose_digits = evidence.lossy_integer is not None and not evidence.has_fractions
    if name in options.text or (evidence.source == "typed" and would_lose_digits):
        return _as_text(name, evidence, options)
    if evidence.source == "typed":
        return Decision(ColumnRule(reading="typed", gaps=options.missing), gaps_seen=evidence.gaps_seen)

    best = evidence.best_notations()
    if not best:
        return _as_text(name, evidence, options)
    if would_lose_digits and best[0] in NUMBER_NOTATIONS:
        decision = _as_text(name, evidence, options)
        decision.notes.append(f"Read {name!r} as text, because {evidence.lossy_integer} would change as a number.")
        return decision

    notation = next((notation for notation in best if notation in preferred), best[0])
    is_guess = len(best) > 1 and notation not in preferred
    ambiguous = evidence.ambiguous if is_guess else None
    if notation in TIME_NOTATIONS:
        return _as_times(name, evidence, notation, ambiguous, options)
    if evidence.trials[notation].failures:
        return _as_numbers_with_words(name, evidence, evidence.trials[notation], options)
    return _as_numbers(name, evidence, notation, ambiguous, delimiter, options)


def _as_vectors(name: str, evidence: Evidence, options: ReadOptions) -> Decision:
    """Lists that turn out to be no vectors are read as they would otherwise be: as baskets, or as text."""
    trial = evidence.vectors
    assert trial
    if trial.dimensions and name not in options.text:
        return Decision(ColumnRule(reading="vector"))
    decision = (
        Decision(ColumnRule(reading="typed")) if evidence.source == "typed" else _as_text(name, evidence, options)
    )
    if name in options.text or trial.has_failed:
        return decision
    note = (
        f"The lists in {name!r} have from {min(trial.lengths)} to {max(trial.lengths)} numbers, so they are no "
        f"vectors. Give them one length, or set `text={name}` if the numbers are items."
    )
    return replace(decision, notes=[note], kind="text")


def _as_times(
    name: str, evidence: Evidence, notation: Notation, ambiguous: Example | None, options: ReadOptions
) -> Decision:
    """Times are no feature by default, so a doubt about them leaves the column as text and refuses nothing."""
    trial = evidence.trials[notation]
    if trial.failures:
        reason = f"{trial.first_failure().cell[:60]!r} is not a date"
    elif ambiguous:
        reason = f"{ambiguous.cell} is two dates. Set `dates` to use it"
    else:
        return Decision(ColumnRule(reading=notation, gaps=options.missing), gaps_seen=evidence.gaps_seen)
    decision = _as_text(name, evidence, options)
    return replace(decision, notes=[f"Kept {name!r} as text: {reason}."], kind="datetime")


def _as_numbers(
    name: str,
    evidence: Evidence,
    notation: Notation,
    ambiguous: Example | None,
    delimiter: str | None,
    options: ReadOptions,
) -> Decision:
    decision = Decision(ColumnRule(reading=notation, gaps=options.missing), gaps_seen=evidence.gaps_seen)
    if ambiguous:
        _check_ambiguous_mark(decision, name, ambiguous, delimiter)
    elif options.decimal and evidence.source == "text":
        wanted = _NOTATION_OF_MARK[options.decimal]
        if notation != wanted:
            cell, row = evidence.trials[wanted].first_failure()
            message = f"On {{place}}, {cell!r} in column {name!r} does not fit `decimal={options.decimal}`."
            decision.error = PendingError(message, row)
    _check_units(decision, name, evidence.units)
    return decision


def _check_ambiguous_mark(decision: Decision, name: str, ambiguous: Example, delimiter: str | None) -> None:
    """A file with semicolons, or with commas in its numbers only, may come from where the comma is the decimal mark."""
    cell, row = ambiguous
    if delimiter == ";" or ("," in cell and delimiter not in (",", None)):
        doubt = f"On {{place}}, {cell!r} in column {name!r} may have a decimal mark or a thousands separator."
        decision.error = PendingError(f"{doubt} Set `decimal` to `.` or `,`.", row)
    elif "," in cell:
        decision.notes.append(f"Read the comma in {cell!r}, column {name!r}, as a thousands separator.")


def _check_units(decision: Decision, name: str, units: set[str]) -> None:
    """Bare numbers may stand beside one unit, but not beside percentages, where 0.5 could mean 50%."""
    written_units = units - {""}
    if len(written_units) > 1 or units == {"", "%"}:
        listed = " and ".join(unit or "bare numbers" for unit in sorted(units))
        message = f"From {{place}} on, column {name!r} mixes {listed}. Use one unit, or set `text={name}`."
        decision.error = PendingError(message, row=0)
    elif written_units:
        (unit,) = written_units
        decision.notes.append(f"Read {name!r} as numbers, without the {unit}.")


def _as_numbers_with_words(name: str, evidence: Evidence, trial: NotationTrial, options: ReadOptions) -> Decision:
    """Words among a few numbers, as in 2, 3, 4, 5more, are categories. Among measurements, they are refused."""
    cell, row = trial.first_failure()
    shown = cell[:60]
    decision = _as_text(name, evidence, options)
    decision.notes.append(f"Read {name!r} as text, because {shown!r} is not a number.")
    has_few_different_words = len(trial.failed_cells) < MOST_EXAMPLES
    words_are_rare = trial.failures <= max(1, evidence.present / _RARE_FAILURE_RATIO)
    words_are_mistakes = has_few_different_words or (evidence.has_fractions and words_are_rare)
    if _are_measurements(evidence, trial) and words_are_mistakes:
        others = f", and {trial.failures - 1:,} more cells are not numbers" if trial.failures > 1 else ""
        message = (
            f"On {{place}}, column {name!r} holds {shown!r} among numbers{others}. Mend the cell, or set "
            f"`missing={shown}` to read it as a gap, or `text={name}` to keep the column as text."
        )
        decision.error = PendingError(message, row, is_stray_word=True)
    return decision


def _are_measurements(evidence: Evidence, trial: NotationTrial) -> bool:
    """Whether a column's numbers are too varied to be categories: they are many, have fractions, or hardly repeat."""
    distinct = len(evidence.counts.keys() - trial.failed_cells.keys() - evidence.gaps)
    if distinct > FEW_CATEGORIES:
        return True
    if evidence.has_fractions and distinct > 2:
        return True
    return distinct > max(3, evidence.present / 2)


def _as_text(name: str, evidence: Evidence, options: ReadOptions) -> Decision:
    notes = []
    gaps = {*GAPS, *options.missing}
    if "NA" in evidence.counts and "NA" not in options.missing and _are_places(evidence.counts.keys() - gaps):
        gaps.remove("NA")
        notes.append(f"Kept NA in {name!r} as a value, because it stands among codes. Set `missing=NA` if it is a gap.")
    gaps.difference_update(options.keep)
    counts = Counter({value: count for value, count in evidence.counts.items() if value not in gaps})
    spellings = usual_spellings(counts, options.keep)
    if spellings:
        notes.append(_note_on_spellings(name, spellings))
    rule = ColumnRule(reading="text", gaps=sorted(gaps), spellings=spellings)
    return Decision(rule, notes, gaps_seen=gaps & evidence.counts.keys())


def _are_places(values: set[str]) -> bool:
    """Whether NA beside these values would be Namibia or North America. NO proves nothing, as it is also an answer."""
    country_codes = sum(len(value) == 2 and value.isalpha() and value.isupper() for value in values - {"NO"})
    return 2 * country_codes > len(values) or not values.isdisjoint(_SALES_REGIONS)


def _note_on_spellings(name: str, spellings: dict[str, str]) -> str:
    shown = list(spellings.items())[:_SHOWN_SPELLINGS]
    listed = ", ".join(f"{rare!r} as {usual!r}" for rare, usual in shown)
    if len(spellings) > len(shown):
        listed += f" and {len(spellings) - len(shown)} more"
    return f"In {name!r}, read {listed}."
