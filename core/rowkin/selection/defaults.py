"""The candidates of a sweep that names no algorithms: the guide's mixtures, centres, and Ward's tree."""

from dataclasses import replace

from rowkin.algorithms import Fit, Unreached, mixture, seen_through
from rowkin.features.encoder import Encoder
from rowkin.fitting import Attempt, attempt
from rowkin.selection.climb import Climb
from rowkin.selection.ladder import Rung
from rowkin.specs.algorithm import AlgorithmSpec
from rowkin.specs.algorithms import Hierarchical, KMeans, KModes, KPrototypes, Mixture

MOST_TREE_ROWS = 300_000
STARTS = 4


def default_attempts(climb: Climb, rungs: list[Rung], ks: list[int], beyond: list[Unreached]) -> list[Attempt]:
    context, family, encoder = climb.context, climb.ladder[0].model.family, climb.context.table.encoder
    for change in climb.changes:
        context.note(change)
    answers: list[Fit | Unreached] = [
        *mixture.finished(context, family, [rung.model.totals for rung in rungs], climb.sample.is_whole),
        *(Unreached(k, "The fit had stopped improving at a smaller k.") for k in ks if k > max(r.k for r in rungs)),
    ]
    others = [_centres_for(encoder)]
    if len(context.table) <= MOST_TREE_ROWS and not encoder.has_baskets:
        others.append(Hierarchical(sample_rows=mixture.TREE_ROWS))
    attempts = [
        Attempt.of(Mixture.model_validate({"covariance": family.covariance}), answers, context),
        *(replace(attempt(spec, context, ks), variant=spec.name) for spec in others),
    ]
    return [replace(one, answers=[*seen_through(climb.view, one.answers), *beyond]) for one in attempts]


def _centres_for(encoder: Encoder) -> AlgorithmSpec:
    if encoder.has_baskets or not encoder.categories:
        return KMeans(starts=STARTS)
    return KPrototypes(starts=STARTS) if encoder.numbers else KModes(starts=STARTS)
