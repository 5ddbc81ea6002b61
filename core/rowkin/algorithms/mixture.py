"""A mixture of Gaussian numbers and multinomial categories (McLachlan and Peel 2000), by EM from k-means starts."""

from collections.abc import Callable
from functools import partial

from rowkin.algorithms import mixture_em
from rowkin.algorithms.base import Context, Fit, Fits, NoFit
from rowkin.algorithms.coreset import affordable_coreset
from rowkin.algorithms.hierarchical import ward_starts
from rowkin.algorithms.lloyd import run_from_seeds
from rowkin.algorithms.seeding import CANDIDATES
from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.base import Model
from rowkin.models.costs import CentreRule
from rowkin.models.mixture import MixtureFamily, MixtureModel
from rowkin.specs.algorithms import Mixture

SAMPLE_ROWS = 20_000
TREE_ROWS = 2000
"""The leaves of a Ward tree that only gives starts."""
MAX_CORRELATED = 64


def fit(spec: Mixture, context: Context, ks: list[int]) -> Fits:
    encoder = context.table.encoder
    numbers = len(encoder.numbers)
    is_diagonal = spec.covariance.endswith("diagonal")
    if not is_diagonal and (numbers > MAX_CORRELATED or (encoder.number_weights != 1).any()):
        reason = f"Correlated numbers can be at most {MAX_CORRELATED}, and cannot be weighted. Use `diagonal`."
        return [NoFit(k, reason) for k in ks]
    moments_per_number = 2 if is_diagonal else numbers // 2
    cells_per_row = len(encoder.names) + numbers * moments_per_number
    family_of = partial(MixtureFamily.of, covariance=spec.covariance)
    return fit_family(context, ks, family_of, spec.starts, cells_per_row, spec.tolerance)


def refine(spec: Mixture, context: Context, pilots: dict[int, Model]) -> list[Fit]:
    """A pilot's model for each k, converged on the context's sample, and then taken one step on all rows."""
    sample = context.table.pool
    family = MixtureFamily.of(sample.features, spec.covariance)
    starts = [[pilot.place(sample.features).labels] for pilot in pilots.values()]
    estimates = mixture_em.best_of_starts(family, sample.features, list(pilots), starts, spec.tolerance)
    return fits_from_totals(context, family, [estimate.totals for estimate in estimates], sample.is_whole)


def fit_family(
    context: Context,
    ks: list[int],
    family_of: Callable[[Features], MixtureFamily],
    starts: int,
    cells_per_row: int,
    tolerance: float = mixture_em.TOLERANCE,
) -> list[Fit]:
    """For each k, the likeliest mixture from that many starts, in the family that `family_of` gives for the sample.

    `cells_per_row` is about the number of columns in the family's design. The more, the smaller the sample.
    """
    sample = affordable_coreset(context.table.pool, SAMPLE_ROWS, cells_per_row)
    family = family_of(sample.features)
    starting_labels = _starting_labels(context, sample, ks, starts)
    estimates = mixture_em.best_of_starts(family, sample.features, ks, starting_labels, tolerance)
    return fits_from_totals(context, family, [estimate.totals for estimate in estimates], sample.is_whole)


def fits_from_totals(context: Context, family: MixtureFamily, totals: list[Floats], is_whole: bool) -> list[Fit]:
    """A fit for each (k, design columns) array of `totals`. Those of a sample first take an EM step on all rows."""
    if not is_whole:
        totals = mixture_em.step_on_all_rows(family, context.table, totals)
    return [Fit(len(of_k), MixtureModel(family, of_k)) for of_k in totals]


def _starting_labels(context: Context, sample: Sample, ks: list[int], starts: int) -> list[list[Ints]]:
    """For each k and start, a label for each row of the sample."""
    features = sample.features
    features.prepare_points()
    if features.encoder.has_baskets:  # k-means would only peel off a few long baskets.
        return [[labels] for labels in ward_starts(sample, ks, TREE_ROWS)]
    rule = CentreRule.of(features.encoder)

    def by_kmeans(k: int) -> list[Ints]:
        count = starts if k > 1 else 1
        draws = context.random(k).random((count, k, CANDIDATES))
        return [run_from_seeds(features, rule, of_start).labels for of_start in draws]

    return parallel.each(by_kmeans, ks)
