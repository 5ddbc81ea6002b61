"""A small grammar of answers in words, which gives each its place on a scale.

An answer is an anchor, such as `agree` or `often`, perhaps with a degree, such as `strongly`. An anchor's position is
negative below the scale's middle, and the degree multiplies it. Only the order of the positions means anything.

A family is what the scales with the same anchors have in common. It is named by its ladder of anchors, such as
`frequency`, or else by its positive pole, such as `agree`.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from rowkin.features.cells import fold


def _positions(spec: dict[str, float]) -> dict[str, float]:
    return {word: position for synonyms, position in spec.items() for word in synonyms.split("|")}


_DEGREES = _positions(
    {"not at all": -1.9, "not|do not|dont": -1}
    | {"not very|not much|not too|not so|not that|not really|not particularly": -0.5}
    | {"barely|hardly": 0.55, "slightly|a little|a little bit|a bit|mildly": 0.6, "somewhat|tend to|partly": 0.7}
    | {
        "partially": 0.72,
        "moderately|a moderate amount": 0.75,
        "fairly": 0.8,
        "rather|pretty": 0.85,
        "quite|quite a bit": 0.9,
    }
    | {"mostly": 0.95, "": 1, "very|much|a lot|very much|far|well": 1.3, "strongly|highly|a great deal": 1.4}
    | {"very strongly": 1.5, "extremely": 1.6, "definitely": 1.7, "completely|totally|entirely|fully|absolutely": 1.8}
)
_MIDPOINT = re.compile(
    r"(neutral|neither)( .+)?|undecided|uncertain|indifferent|average|ok|okay|so so"
    r"|(about |stayed )?the same|no change|unchanged"
)
_USUAL_POLES = ("agree", "satisfied", "likely", "important", "accurate", "happy", "comfortable", "true", "support")
"""Their opposites are at the low end even where nobody chose the high one."""
_NEGATING_PREFIXES = ("dis", "un", "in", "im", "ir")
_OPPOSITES = {
    "easy": ("difficult", "hard"),
    "positive": ("negative",),
    "support": ("oppose",),
    "favor": ("oppose",),
    "favour": ("oppose",),
    "true": ("false",),
    "better": ("worse",),
    "more": ("less",),
    "higher": ("lower",),
    "happy": ("sad",),
}
_SYNONYMS = {
    "important": _positions(
        {"of no importance|no importance": -1.9, "of little importance|little importance|low importance": -0.5}
        | {"of average importance|of some importance|of moderate importance": 0.75}
        | {"of great importance|high importance": 1.3, "essential|absolutely essential|critical": 1.9}
    )
}
_LADDERS = {
    "frequency": _positions(
        {"never|none of the time": -9, "almost never|hardly ever": -8, "rarely|seldom|infrequently": -4}
        | {"not at all": -9, "once|once or twice": -7, "a little of the time|not very often": -4, "not often": -3}
        | {"occasionally|once in a while": -1, "sometimes|some of the time|several days": 0}
        | {"about half the time": 0.5, "more than half the days": 1, "often|frequently": 2, "regularly": 2.2}
        | {"usually|most of the time": 4, "almost always|nearly always|nearly every day": 8}
        | {"always|all the time|all of the time": 9}
    ),
    "quality": _positions(
        {
            "terrible|awful": -9,
            "poor|bad": -4,
            "not good|not so good": -3,
            "below average": -2,
            "fair": -0.5,
            "average|ok|okay": 0,
        }
        | {"acceptable|adequate|satisfactory": 0.5, "above average": 2, "good": 4, "great": 8, "excellent": 9}
        | {"outstanding|exceptional": 10}
    ),
    "level": _positions(
        {"none": -9, "low": -4, "below average": -2, "medium|med|mid|middle|moderate|average|normal": 0}
        | {"above average": 2, "high": 4, "critical": 9}
    ),
    "severity": _positions({"none": -9, "minimal": -8, "mild|slight": -2, "moderate": 0, "severe": 2, "extreme": 9}),
    "amount": _positions(
        {"none|none at all|not at all": -9, "very little": -4, "not much": -3, "a little|little|a little bit": -2}
        | {"some|somewhat": 0, "a moderate amount|a fair amount": 1, "quite a bit|quite a lot": 2, "much|a lot": 4}
        | {"a great deal": 9}
    ),
    "extent": _positions(
        {"not at all|to no extent": -9, "to a very small extent|to a very little extent|very little": -5}
        | {"to a small extent|to a little extent": -4, "to some extent|somewhat": -1, "to a moderate extent": 0}
        | {"to a large extent|to a great extent": 4, "to a very large extent|to a very great extent": 5}
    ),
    "certainty": _positions(
        {"definitely not|definitely no|definitely will not|definitely would not": -2}
        | {"probably not|probably no|probably will not|probably would not": -1}
        | {"maybe|possibly|might or might not": 0, "probably|probably yes|probably will|probably would": 1}
        | {"definitely|definitely yes|definitely will|definitely would": 2}
    ),
}
_TIMES = _positions({"once|every": 1, "once or twice": 1.5, "twice": 2, "a few times": 3, "several times": 3.5})
_DAYS = _positions(
    {"day|daily": 1, "week|weekly": 7, "fortnight|fortnightly": 14, "month|monthly": 30, "quarter|quarterly": 91}
    | {"year|yearly|annually": 365}
)
_VAGUE_RATES = _positions({"never": 0, "rarely|less often": 1e-4, "occasionally": 2e-4})
_RATE = re.compile(
    r"(?P<bound>less than |more than |(?:daily or )?almost |nearly |about |at least )?"
    rf"(?:(?:(?P<word>{'|'.join(_TIMES)})|(?P<number>\d+)(?: (?:to )?\d+)? (?:times|days)) (?:a |per )?)?"
    rf"(?P<period>{'|'.join(_DAYS)})"
)
_CACHED_ANSWERS = 256
"""Each is tried in every family."""
_USUAL_FREQUENCIES = ("never", "rarely", "sometimes", "often", "always")
_USUAL_DEGREES = ("not at all", "slightly", "moderately", "very", "extremely")


def letters(text: str) -> str:
    """Only the letters and digits, without case."""
    return re.sub(r"[\W_]", "", text).casefold()


def plain(answer: str) -> str:
    """The answer's words in lower case, with one space between each two."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("['’`´]", "", fold(answer))))


def families_of(answers: Collection[str]) -> Iterator[str]:
    """The families that these `plain` answers might be of. Any word with a degree may be a pole."""
    yield from _LADDERS
    yield "rate"
    yield ""  # Degrees alone, as in "not at all, slightly, very".
    anchors = {anchor for answer in answers for _, anchor in _readings(answer) if anchor}
    if not _has_negation(answers):
        yield from (pole for pole in _USUAL_POLES if not anchors.isdisjoint(_opposites(pole)))
    yield from sorted(anchors, key=lambda anchor: (len(anchor), anchor))


def position_in(family: str, answer: str) -> float | None:
    """None if the `plain` answer is not of that family."""
    if family == "rate":
        return _times_a_day(answer)
    anchors = _LADDERS.get(family) or {family: 1} | dict.fromkeys(_opposites(family), -1) | _SYNONYMS.get(family, {})
    for degree, anchor in _readings(answer):
        # On a ladder, "not poor" has no one place.
        if anchor in anchors and not (family in _LADDERS and _DEGREES[degree] < 0):
            return _DEGREES[degree] * anchors[anchor]
    return 0 if _MIDPOINT.fullmatch(answer) else None


def shared_ending(answers: Collection[str]) -> str:
    """The words with which all the `plain` answers end, as in "low risk" and "high risk", with the space before."""
    shared = []
    for words in zip(*(reversed(answer.split()[1:]) for answer in answers), strict=False):
        if len(set(words)) > 1:
            break
        shared.append(f" {words[0]}")
    return "".join(reversed(shared))


def is_graded(family: str, answer: str) -> bool:
    """Whether the answer has a degree other than a plain `not`."""
    return any(
        degree not in ("", "not") and position_in(family, anchor) is not None for degree, anchor in _readings(answer)
    )


def mirror_images(family: str, answers: Collection[str]) -> list[str]:
    """On a scale between two poles, each answer with the other pole. A scale that starts from nothing has none."""
    if family in _LADDERS or _has_negation(answers):
        return []
    words = {word for answer in answers for word in answer.split()}
    opposite = next((word for word in _opposites(family) if word in words), "disagree" if family == "agree" else None)
    if opposite is None:
        return []
    has_middle = any(map(_MIDPOINT.fullmatch, answers))
    has_graded_opposite = any(opposite in answer.split() and answer != opposite for answer in answers)
    if not (has_middle or has_graded_opposite or family == "agree"):
        return []
    swapped = {family: opposite, opposite: family}
    return [" ".join(swapped.get(word, word) for word in answer.split()) for answer in answers]


def usual_answers(family: str) -> list[str]:
    """The five steps that most scales of the family have, if there are such."""
    if family == "frequency":
        return list(_USUAL_FREQUENCIES)
    if family in _LADDERS or family == "rate":
        return []
    return [f"{degree} {family}".strip() for degree in _USUAL_DEGREES]


@lru_cache(_CACHED_ANSWERS)
def _readings(answer: str) -> tuple[tuple[str, str], ...]:
    """Each way to split the answer into a degree and an anchor, starting with no degree. The degree may come last."""
    words = re.sub(r"^not (.+) at all$", r"not at all \1", answer).split()
    readings = []
    for cut in range(len(words) + 1):
        first = " ".join(words[:cut])
        last = " ".join(words[cut:])
        if first in _DEGREES:
            readings.append((first, last))
        if first and last and last in _DEGREES:
            readings.append((last, first))
    return tuple(readings)


def _has_negation(answers: Collection[str]) -> bool:
    return any(_DEGREES[degree] < 0 for answer in answers for degree, _ in _readings(answer))


def _opposites(pole: str) -> list[str]:
    return [*_OPPOSITES.get(pole, ()), *(prefix + pole for prefix in _NEGATING_PREFIXES)] if pole else []


def _times_a_day(answer: str) -> float | None:
    if answer in _VAGUE_RATES:
        return _VAGUE_RATES[answer]
    match = _RATE.fullmatch(answer)
    if not match:
        return None
    if not (match["word"] or match["number"] or match["period"].endswith("ly")):
        return None
    times = int(match["number"]) if match["number"] else _TIMES.get(match["word"], 1)
    nudge = {"less than ": 0.98, "almost ": 0.99, "nearly ": 0.99, "more than ": 1.01}.get(match["bound"], 1)
    return nudge * times / _DAYS[match["period"]]
