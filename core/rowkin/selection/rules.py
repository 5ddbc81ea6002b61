"""Turns an index's curve over k into that index's choice."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.results import Candidate, Choice
from rowkin.specs.indices import INDICES, ChoiceRule


def choices(candidates: Sequence[Candidate]) -> list[Choice]:
    """Each index's pick among each algorithm's candidates."""
    curves = defaultdict(list)
    for candidate in candidates:
        curves["given" if candidate.algorithm == "given" else candidate.variant].append(candidate)
    return [
        Choice(index=index, **pick.model_dump(include={"algorithm", "variant", "k", "clustering_id"}))
        for index in (candidates[0].scores if candidates else [])
        for curve in curves.values()
        if (pick := choose(index, curve))
    ]


def choose(index: str, candidates: Sequence[Candidate]) -> Candidate | None:
    """Null scores rank last, unless they are perfect. Ties go to the smaller k."""
    rule = INDICES[index].rule
    ordered = sorted(candidates, key=lambda candidate: candidate.k)
    if rule is ChoiceRule.NEVER:
        return None
    if perfect := [candidate for candidate in ordered if candidate.scores[index].perfect]:
        return perfect[0]
    least_k = 2 if rule in (ChoiceRule.MAX_NORMALISED, ChoiceRule.MIN_PER_LOG_K) else 1
    scored = [c for c in ordered if c.scores[index].value is not None and c.k >= least_k]
    if not scored:
        return None
    ks, values = np.array([c.k for c in scored]), np.array([c.scores[index].value for c in scored])
    return scored[position(rule, ks, values)]


def best_by_index(index: str, candidates: Sequence[Candidate]) -> Candidate | None:
    """Each algorithm's own choice, and of those the one with the best value."""
    variants = dict.fromkeys(candidate.variant for candidate in candidates)
    picks = [choose(index, [one for one in candidates if one.variant == variant]) for variant in variants]
    return max(filter(None, picks), key=lambda pick: merit(index, pick), default=None)


def merit(index: str, candidate: Candidate) -> float:
    """For comparing candidates of different algorithms: higher is better."""
    spec, score = INDICES[index], candidate.scores[index]
    if score.value is None:
        return np.inf if score.perfect else -np.inf
    if spec.rule in (ChoiceRule.MAX_NORMALISED, ChoiceRule.MIN_PER_LOG_K):
        return float(merits(spec.rule, np.array([candidate.k]), np.array([score.value]))[0])
    return score.value if spec.direction == "higher" else -score.value


def position(rule: ChoiceRule, ks: Ints, values: Floats) -> int:
    """The chosen place on a curve whose k rises."""
    if rule is ChoiceRule.PLATEAU:
        return int(np.argmax(np.append(np.diff(values) < 0.01 * np.ptp(values), True)))
    if rule is ChoiceRule.LEAST_RATIO:
        falls = int(np.argmax(np.append(np.diff(values) > -1e-9, True)))
        return 1 + _first_best(-values[1 : falls + 1] / values[:falls]) if falls else 0
    return _first_best(merits(rule, ks, values))


def merits(rule: ChoiceRule, ks: Ints, values: Floats) -> Floats:
    """What a rule maximises."""
    match rule:
        case ChoiceRule.MIN:
            return -values
        case ChoiceRule.MAX_NORMALISED:
            return (ks * values - 1) / (ks - 1)
        case ChoiceRule.MIN_PER_LOG_K:
            return -values / np.log(ks)
        case ChoiceRule.ELBOW | ChoiceRule.KNEE:
            above = values - np.interp(ks, ks[[0, -1]], values[[0, -1]])
            return np.abs(above) if rule is ChoiceRule.ELBOW else above
    return values


def _first_best(merits: Floats) -> int:
    return int(np.argmax(merits >= merits.max() - 1e-9 * np.abs(merits).max()))
