"""What the indices make of a default sweep, whose candidates are a short list and form no curves over k."""

from collections.abc import Sequence
from functools import partial

from rowkin.results import Candidate, Choice
from rowkin.selection.rules import merit
from rowkin.specs.indices import INDICES, ChoiceRule

RULES_WITHOUT_CURVES = (ChoiceRule.MAX, ChoiceRule.MIN)


def choices_among(candidates: Sequence[Candidate]) -> list[Choice]:
    """Each index's pick among all the candidates, whatever their algorithms. Ties go to the earlier candidate."""
    choices = []
    for index in filter(_compares_any_two, candidates[0].scores):
        pick = max(candidates, key=partial(merit, index))
        score = pick.scores[index]
        if score.value is not None or score.perfect:
            choices.append(
                Choice(index=index, **pick.model_dump(include={"algorithm", "variant", "k", "clustering_id"}))
            )
    return choices


def _compares_any_two(index: str) -> bool:
    """An elbow needs a curve, and an index such as BIC has a value for only some candidates, each in its own view."""
    about = INDICES[index]
    return about.rule in RULES_WITHOUT_CURVES and about.needs is None
