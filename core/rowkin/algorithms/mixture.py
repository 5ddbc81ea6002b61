"""EM for the mixture model, from k-means starts."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rowkin.algorithms import lloyd
from rowkin.algorithms.base import Context, Fit, Fits, NoFit
from rowkin.algorithms.hierarchical import ward_starts
from rowkin.features.batch import Features
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.lanes import NARROW
from rowkin.models import em
from rowkin.models.costs import CentreRule
from rowkin.models.memberships import one_hot, softmax
from rowkin.models.mixture import MixtureFamily, MixtureModel, MixtureParameters
from rowkin.specs.algorithms import Mixture

SAMPLE_ROWS, TREE_ROWS = 20_000, 2000
MAX_CORRELATED = 64
RACE_ROUNDS, MAX_ROUNDS = 8, 300
TOLERANCE = 1e-5
"""In log-likelihood per row."""


def fit(spec: Mixture, context: Context, ks: list[int]) -> Fits:
    encoder = context.table.encoder
    count, is_diagonal = len(encoder.numbers), spec.covariance.endswith("diagonal")
    if not is_diagonal and (count > MAX_CORRELATED or (encoder.number_weights != 1).any()):
        reason = f"Correlated numbers can be at most {MAX_CORRELATED}, and cannot be weighted. Use `diagonal`."
        return [NoFit(k, reason) for k in ks]
    width = len(encoder.names) + count * (2 if is_diagonal else count // 2)
    return fit_family(context, ks, lambda features: MixtureFamily.of(features, spec.covariance), spec.starts, width)


def fit_family(
    context: Context, ks: list[int], family_of: Callable[[Features], MixtureFamily], count: int, width: int
) -> Fits:
    """From `count` starts. `width`, about the design's, sets how many rows are fitted before one pass over all."""
    sample = lloyd.affordable(context.table.pool, SAMPLE_ROWS, width)
    features, family = sample.features, family_of(sample.features)
    rule = CentreRule.of(features.encoder)
    features.prepare_points()

    def starts(k: int) -> list[Ints]:
        chances = context.random(k).random((count if k > 1 else 1, k, NARROW))
        return [lloyd.run_from_seeds(features, rule, start).labels for start in chances]

    if features.encoder.has_baskets:  # There k-means only peels off a few long ones.
        labels = [[cut] for cut in ward_starts(sample, ks, TREE_ROWS)]
    else:
        labels = parallel.each(starts, ks)
    totals = [state.totals for state in estimate(family, features, ks, labels)]
    return finished(context, family, totals, sample.is_whole)


def finished(context: Context, family: MixtureFamily, totals: list[Floats], is_whole: bool) -> list[Fit]:
    """The fits. Those of a sample first take one more step of EM, in a pass over all rows that they share."""
    if not is_whole:
        bounds = np.cumsum([0, *map(len, totals)])
        clusters = family.m_step(np.concatenate(totals), bounds)
        stacked = context.table.total(
            lambda batch, _: _over(em.chunks(batch, bounds[-1]), family, clusters, bounds).totals
        )
        totals = np.split(stacked, bounds[1:-1])
    return [Fit(len(part), MixtureModel(family, part)) for part in totals]


def estimate(
    family: MixtureFamily,
    features: Features,
    ks: list[int],
    starts: list[list[Ints]],
    tolerance: float = TOLERANCE,
    rounds: int = MAX_ROUNDS,
) -> list[em.Estimate]:
    """Each k's starting labels race for a few rounds, and the likeliest runs on."""
    chunks, spans = em.chunks(features, sum(ks)), em.chunk_slices(features, sum(ks))
    entries = [(k, labels) for k, group in zip(ks, starts, strict=True) for labels in _different(group)]

    def first_totals(numbered: tuple[Features, slice]) -> Floats:
        chunk, span = numbered
        memberships = np.vstack([one_hot(labels[span], chunk.weights, k) for k, labels in entries])
        return family.totals(chunk, memberships, None)

    def step(totals: Floats, bounds: Ints) -> em.Iteration:
        return _over(chunks, family, family.m_step(totals, bounds), bounds)

    converge = partial(em.converge, step, tolerance=tolerance * features.weights.sum())
    stacked = sum(parallel.stream(first_totals, list(zip(chunks, spans, strict=True))))
    raced = converge(np.split(stacked, np.cumsum([k for k, _ in entries])[:-1]), rounds=RACE_ROUNDS)
    winners = [max((state for state in raced if len(state.totals) == k), key=lambda state: state.objective) for k in ks]
    return converge([state.totals for state in winners], rounds=rounds)


def _different(starts: list[Ints]) -> list[Ints]:
    """Starts often agree, and then have the same cluster sizes."""
    return list({np.sort(np.bincount(labels)).tobytes(): labels for labels in starts}.values())


def _over(chunks: list[Features], family: MixtureFamily, clusters: MixtureParameters, bounds: Ints) -> em.Iteration:
    def expect(chunk: Features) -> em.Iteration:
        memberships = family.log_densities(chunk, clusters)
        log_likelihoods, wins = softmax(memberships, bounds)
        memberships *= chunk.weights
        return em.Iteration(family.totals(chunk, memberships, clusters), log_likelihoods @ chunk.weights, wins)

    return em.summed(parallel.stream(expect, chunks))
