"""The candidates of a sweep that names no algorithms: the guide's mixtures, centres, and Ward's tree."""

from rowkin.algorithms import mixture
from rowkin.algorithms.base import Fit, NoFit, seen_through
from rowkin.features.encoder import Encoder
from rowkin.partitions.fitting import credited, try_algorithm
from rowkin.results import Skipped
from rowkin.selection.climb import Climb
from rowkin.selection.ladder import Rung
from rowkin.specs.algorithm import AlgorithmSpec
from rowkin.specs.algorithms import Hierarchical, KMeans, KModes, KPrototypes, Mixture

MOST_TREE_ROWS = 300_000
STARTS = 4


def default_fits(climb: Climb, rungs: list[Rung], ks: list[int], beyond: list[NoFit]) -> list[Fit | Skipped]:
    context, family, encoder = climb.context, climb.ladder[0].model.family, climb.context.table.encoder
    for change in climb.changes:
        context.note(change)
    answers: list[Fit | NoFit] = [
        *mixture.fits_from_totals(context, family, [rung.model.totals for rung in rungs], climb.sample.is_whole),
        *(NoFit(k, "The fit had stopped improving at a smaller k.") for k in ks if k > max(r.k for r in rungs)),
    ]
    others = [_centres_for(encoder)]
    if len(context.table) <= MOST_TREE_ROWS and not encoder.has_baskets:
        others.append(Hierarchical(sample_rows=mixture.TREE_ROWS))
    mixtures = Mixture.model_validate({"covariance": family.covariance})
    fits = credited([*seen_through(climb.view, answers), *beyond], mixtures, mixtures.variant)
    for spec in others:
        answers = try_algorithm(spec, context, ks)
        fits += credited([*seen_through(climb.view, answers), *beyond], spec, variant=spec.name)
    return fits


def _centres_for(encoder: Encoder) -> AlgorithmSpec:
    if encoder.has_baskets or not encoder.categories:
        return KMeans(starts=STARTS)
    return KPrototypes(starts=STARTS) if encoder.numbers else KModes(starts=STARTS)
