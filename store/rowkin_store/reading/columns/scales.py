"""Finds the columns of text whose values are the steps of a rating scale, and puts those steps in order."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from rowkin_store.reading.columns import wording
from rowkin_store.reading.columns.gaps import NON_ANSWERS, is_gap
from rowkin_store.reading.columns.missing_codes import CODES
from rowkin_store.reading.columns.wording import plain

MOST_STEPS = 11
"""As from 0 to 10."""
_MOST_SPELLINGS = 60
_LONGEST_ANSWER = 100
_FEWEST_STEPS = 3
"""Two plain words, such as good and bad, are as well two categories."""
_FEWEST_WITNESSES = 3
"""A step that none of so many columns has is taken not to have been offered."""
_NUMBERED = "(numbered)"
_STARS = ("star", "stars")
_NUMBER_FIRST = re.compile(r"[(\[]?(?P<number>[-+]?\d{1,4})(?:[\s.:=)\]_–—-]+\(?(?P<label>[^\W\d_].*))?", re.DOTALL)
_NUMBER_LAST = re.compile(r"(?P<label>[^\W\d_]\D*?)[\s:=(\[–—-]+?(?P<number>[-+]?\d{1,4})[)\]]?", re.DOTALL)
_UNRECORDED = ("n a", "na", "unknown", "missing")
_OUTCOMES = ("declined", "refused", "refusal", "skipped")
"""Alone, these may tell what became of a payment or a parcel."""
_EVASIONS = (
    r"(prefer not|rather not|decline|refuse|unable|(do not|dont) (wish|want)) to",
    r"(cant|cannot) (judge|rate|tell|remember|recall)",
    r"(do not|dont|did not|didnt|have not|havent) (use|used|remember|recall)",
    r"no idea",
)
_NON_ANSWER = "|".join([*map(plain, NON_ANSWERS), *_UNRECORDED, *_EVASIONS])
_NON_ANSWERS = re.compile(rf"(i |im |i am |id |i would )?({_NON_ANSWER})( .*)?")


class _Steps(NamedTuple):
    """The answers that one column holds."""

    family: str
    positions: dict[str, float]
    """By spelling, with the commonest first."""
    is_evident: bool
    """They are a scale even if no other column has it."""
    ending: str = ""
    """Words that follow each answer and say nothing of its position."""


class Scale(NamedTuple):
    levels: list[str]
    """Lowest first. Some may never have been chosen."""
    answers: dict[str, str]
    """The level for each of the `answer_keys`."""


def is_non_answer(cell: str) -> bool:
    """Whether the cell says "Don't know" or the like, or is a missing code that no scale reaches."""
    number, label = _number_and_label(cell)
    if label:
        return bool(_NON_ANSWERS.fullmatch(label))
    if number is not None:
        return number in CODES and not -MOST_STEPS / 2 < number < MOST_STEPS
    words = plain(cell)
    return bool(_NON_ANSWERS.fullmatch(words)) if words else is_gap(cell)


def answer_keys(cell: str) -> list[str]:
    """What an answer is looked up by, however it is spelled: its number and its words, where it has them."""
    number, label = _number_and_label(cell)
    if number is None:
        return [plain(cell)]
    return [plain(cell), str(number), label] if label else [str(number)]


def find_scales(columns: Mapping[str, Counter[str]]) -> dict[str, Scale]:
    """The scale of each column that has one, by name. `columns` says how often each value occurs in each."""
    families: dict[tuple[str, str], dict[str, _Steps]] = defaultdict(dict)
    for name, counts in columns.items():
        steps = _steps_of(counts)
        if steps:
            families[steps.family, steps.ending][name] = steps
    scales: dict[str, Scale] = {}
    for (family, _), members in families.items():
        scales |= _scales_of_family(family, members)
    return scales


def nearest_level(answer: str, levels: list[str]) -> str | None:
    """For an answer in words that a scale lacks, the level that says most nearly the same, if it is of that family."""
    steps = _worded_steps([*levels, answer]) if len(answer) <= _LONGEST_ANSWER else None
    if not steps:
        return None
    return min(levels, key=lambda level: abs(steps.positions[level] - steps.positions[answer]))


def declared_scale(levels: list[str], keep: Collection[str]) -> Scale | None:
    """A file's own order without the non-answers at its ends, or None if it has none. One in the middle is a step."""
    if len(levels) > _MOST_SPELLINGS or any(level.isdecimal() and _is_plain_amount(level) for level in levels):
        return None
    rating = _steps_of(Counter(levels))
    is_rating = bool(rating and rating.is_evident) or any(map(str.isdecimal, levels))
    kept = [level for level in levels if level in keep or (plain(level) == "declined" and not is_rating)]
    places = [place for place, level in enumerate(levels) if level in kept or not is_non_answer(level)]
    steps = levels[places[0] : places[-1] + 1] if len(places) > 1 else levels
    return Scale(steps, {}) if steps != levels else None


def _is_plain_amount(digits: str) -> bool:
    return int(digits) > MOST_STEPS and int(digits) not in CODES


def _number_and_label(cell: str) -> tuple[int | None, str]:
    """Of "1 - Poor", "Poor (1)" or a bare number. The label is `plain`."""
    if len(cell) > _LONGEST_ANSWER:
        return None, ""
    match = _NUMBER_FIRST.fullmatch(cell) or _NUMBER_LAST.fullmatch(cell)
    if not match:
        return None, ""
    return int(match["number"]), plain(match["label"] or "")


def _steps_of(counts: Counter[str]) -> _Steps | None:
    if len(counts) > _MOST_SPELLINGS or any(len(cell) > _LONGEST_ANSWER for cell in counts):
        return None
    cells = sorted(counts, key=lambda cell: (-counts[cell], cell))
    answers = [cell for cell in cells if not is_non_answer(cell)]
    if not answers or [plain(answer) for answer in answers] == ["none"]:  # The last choice of a list of tick boxes.
        return None
    steps = _worded_steps(answers)
    if not steps:
        return _numbered_steps(answers)
    non_answers = {cell: plain(cell) for cell in cells if cell not in answers}
    # "Not sure" is a step where the others are "Somewhat sure" and "Very sure".
    own_words = [cell for cell, words in non_answers.items() if steps.family and words.endswith(steps.family)]
    steps = _worded_steps(answers + own_words) or steps
    was_asked = any(words and words not in _UNRECORDED + _OUTCOMES for words in non_answers.values())
    if was_asked and len(set(steps.positions.values())) > 1:
        return steps._replace(is_evident=True)
    return steps


def _worded_steps(answers: list[str]) -> _Steps | None:
    words = {answer: plain(answer) for answer in answers}
    for ending in dict.fromkeys(["", wording.shared_ending(words.values())]):
        stems = {answer: phrase.removesuffix(ending) for answer, phrase in words.items()}
        for family in wording.families_of(stems.values()):
            positions = _positions_in(family, stems)
            if positions:
                count = len(set(positions.values()))
                is_graded = any(wording.is_graded(family, stem) for stem in stems.values())
                is_evident = count >= _FEWEST_STEPS or (count == 2 and is_graded)
                return _Steps(family, positions, is_evident, ending)
    return None


def _positions_in(family: str, stems: dict[str, str]) -> dict[str, float] | None:
    """None unless every answer's stem is of that family."""
    positions = {}
    for answer, stem in stems.items():
        position = wording.position_in(family, stem)
        if position is None:
            return None
        positions[answer] = position
    return positions


def _numbered_steps(answers: list[str]) -> _Steps | None:
    """Numbers make a scale if their labels do, or if some between two labelled ends have none: 1 - North is no step."""
    parts = {answer: _number_and_label(answer) for answer in answers}
    numbers = {answer: number for answer, (number, _) in parts.items() if number is not None}
    if not numbers:
        return None
    if len(numbers) == len(answers) and all(label in _STARS for _, label in parts.values()):
        is_short = max(numbers.values()) - min(numbers.values()) < MOST_STEPS
        return _Steps(_NUMBERED, dict(numbers), len(numbers) >= _FEWEST_STEPS) if is_short else None
    labels = {label: number for number, label in parts.values() if label and number is not None}
    unnumbered = _numbers_for_words([answer for answer in answers if answer not in numbers], set(numbers.values()))
    if unnumbered is None:
        return None
    labels |= {plain(answer): number for answer, number in unnumbered.items()}
    numbers |= unnumbered
    low = min(numbers.values())
    high = max(numbers.values())
    labelled = set(labels.values())
    if not labels or high - low >= MOST_STEPS or len(labelled) < len(labels):
        return None
    bare = set(numbers.values()) - labelled
    worded = _worded_steps(list(labels))
    has_labelled_ends = bool(bare) and {low, high} <= labelled and len(labelled) <= _FEWEST_STEPS
    if not (worded or has_labelled_ends):
        return None
    is_evident = has_labelled_ends or bool(worded and (worded.is_evident or (bare and _is_rating(worded))))
    return _Steps(_NUMBERED, dict(numbers), is_evident)


def _is_rating(steps: _Steps) -> bool:
    """Any one word passes for a pole, so it takes a degree or a second word to show a rating."""
    return len(steps.positions) > 1 or any(wording.is_graded(steps.family, answer) for answer in steps.positions)


def _numbers_for_words(answers: list[str], numbers: set[int]) -> dict[str, int] | None:
    """For "Poor, 2, 3, 4, Excellent": words stand just beyond the numbers, or in the one hole among them."""
    if not answers:
        return {}
    steps = _worded_steps(answers)
    if not steps or not _is_rating(steps) or max(numbers) - min(numbers) >= MOST_STEPS:
        return None
    ordered = sorted(set(steps.positions.values()))
    holes = sorted(set(range(min(numbers), max(numbers))) - numbers)
    if len(ordered) == 1:
        places = [max(numbers) + 1 if ordered[0] > 0 else min(numbers) - 1]
    elif len(ordered) == 2 or (len(ordered) == 3 and len(holes) == 1):
        places = [min(numbers) - 1, *holes[: len(ordered) - 2], max(numbers) + 1]
    else:
        return None
    return {answer: places[ordered.index(position)] for answer, position in steps.positions.items()}


def _scales_of_family(family: str, members: dict[str, _Steps]) -> dict[str, Scale]:
    """Each column takes the commonest scale that has all its answers, so that a step that nobody chose still counts.

    A column that lacks just one step of a scale counts towards it.
    """
    evident = [steps for steps in members.values() if steps.is_evident]
    names: dict[frozenset[float], dict[float, str]] = {}
    popularity = Counter[frozenset[float]]()
    for steps in evident:
        completed = _completed(steps, is_well_attested=len(evident) >= _FEWEST_WITNESSES)
        names.setdefault(frozenset(completed), completed)
        popularity[frozenset(completed)] += 1
    votes = {
        positions: count + sum(popularity[positions - {position}] for position in positions)
        for positions, count in popularity.items()
    }
    scales = {}
    for name, steps in members.items():
        fitting = [positions for positions in votes if positions.issuperset(steps.positions.values())]
        if fitting:
            chosen = max(fitting, key=lambda positions: (votes[positions], len(positions)))
            others = {position: f"{position:g}" for position in chosen} if family == _NUMBERED else names[chosen]
            scales[name] = _scale(steps, others)
    return scales


def _completed(steps: _Steps, is_well_attested: bool) -> dict[float, str]:
    """A name for each position of the column's scale, with those that its answers imply."""
    family = steps.family
    names = _usual_spellings(steps)
    low = min(names)
    high = max(names)
    if family == _NUMBERED:
        return {number: str(number) for number in range(int(low), int(high) + 1)}
    if steps.ending:
        return names
    answers = {plain(answer) for answer in steps.positions}
    implied = _placed(family, wording.mirror_images(family, answers))
    usual = wording.usual_answers(family)
    if not is_well_attested and answers.issubset(usual):
        implied |= {position: name for position, name in _placed(family, usual).items() if low < position < high}
    return implied | names


def _placed(family: str, answers: list[str]) -> dict[float, str]:
    positions = {answer: wording.position_in(family, answer) for answer in sorted(answers)}
    return {position: answer.capitalize() for answer, position in positions.items() if position is not None}


def _usual_spellings(steps: _Steps) -> dict[float, str]:
    return {position: answer for answer, position in reversed(steps.positions.items())}


def _scale(steps: _Steps, others: dict[float, str]) -> Scale:
    """`others` names each position of the scale, for those that the column lacks."""
    names = others | _usual_spellings(steps)
    spellings = {name: position for position, name in names.items()} | steps.positions
    if steps.family == _NUMBERED:
        answers = {key: names[position] for cell, position in spellings.items() for key in answer_keys(cell)}
        answers |= {f"{position:g}": name for position, name in names.items()}
    else:
        answers = {plain(cell): names[position] for cell, position in spellings.items()}
    return Scale([names[position] for position in sorted(names)], answers)
