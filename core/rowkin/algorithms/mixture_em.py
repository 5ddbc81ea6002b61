"""EM for mixtures, from several starts at once. `em` explains their totals and bounds."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from rowkin.algorithms import em
from rowkin.features.batch import Features
from rowkin.features.table import Table
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.memberships import one_hot, softmax
from rowkin.models.mixture import MixtureFamily, MixtureParameters

TRIAL_ROUNDS = 8
"""Every start gets this many, and then only the likeliest for each k goes on."""
MAX_ROUNDS = 300
TOLERANCE = 1e-5
"""In log-likelihood per row."""


class _Start(NamedTuple):
    k: int
    labels: Ints


def best_of_starts(
    family: MixtureFamily,
    features: Features,
    ks: list[int],
    starts: list[list[Ints]],
    tolerance: float = TOLERANCE,
    rounds: int = MAX_ROUNDS,
) -> list[em.RunEnd]:
    """For each k, the totals and log-likelihood that EM reaches from the most promising of its (rows,) `starts`."""
    chunks = em.chunks(features, sum(ks))
    spans = em.chunk_slices(features, sum(ks))
    distinct = [_Start(k, labels) for k, of_k in zip(ks, starts, strict=True) for labels in _distinct(of_k)]
    total_tolerance = tolerance * features.weights.sum()

    def iterate(totals: Floats, bounds: Ints) -> em.Iteration:
        parameters = family.m_step(totals, bounds)
        return _e_step(chunks, family, parameters, bounds)

    trials = em.converge(iterate, _starting_totals(family, chunks, spans, distinct), total_tolerance, TRIAL_ROUNDS)
    return em.converge(iterate, [_likeliest(trials, k).totals for k in ks], total_tolerance, rounds)


def step_on_all_rows(family: MixtureFamily, table: Table, totals: list[Floats]) -> list[Floats]:
    """Each mixture's totals after one more step, in a pass over the table that they share."""
    bounds = np.cumsum([0, *map(len, totals)])
    parameters = family.m_step(np.concatenate(totals), bounds)

    def batch_totals(batch: Features, _: slice) -> Floats:
        return _e_step(em.chunks(batch, bounds[-1]), family, parameters, bounds).totals

    return np.split(table.total(batch_totals), bounds[1:-1])


def _distinct(starts: list[Ints]) -> list[Ints]:
    """Starts often agree but for their numbering, so one is kept for each set of cluster sizes."""
    by_sizes = {np.sort(np.bincount(labels)).tobytes(): labels for labels in starts}
    return list(by_sizes.values())


def _starting_totals(
    family: MixtureFamily, chunks: list[Features], spans: list[slice], starts: list[_Start]
) -> list[Floats]:
    def chunk_totals(parameters: MixtureParameters | None, position: int) -> Floats:
        chunk = chunks[position]
        span = spans[position]
        memberships = np.vstack([one_hot(start.labels[span], chunk.weights, start.k) for start in starts])
        return family.totals(chunk, memberships, parameters)

    def totals_under(parameters: MixtureParameters | None) -> Floats:
        return reduce(np.add, parallel.stream(partial(chunk_totals, parameters), range(len(chunks))))

    bounds = np.cumsum([0, *(start.k for start in starts)])
    stacked = totals_under(None)
    if not family.is_diagonal and any(np.isnan(chunk.values).any() for chunk in chunks):
        # Those totals lack the rows with gaps, and so would lose a cluster that has no others.
        stacked = totals_under(family.m_step(stacked, bounds))
    return np.split(stacked, bounds[1:-1])


def _likeliest(estimates: list[em.RunEnd], k: int) -> em.RunEnd:
    of_k = [estimate for estimate in estimates if len(estimate.totals) == k]
    return max(of_k, key=lambda estimate: estimate.objective)


def _e_step(chunks: list[Features], family: MixtureFamily, parameters: MixtureParameters, bounds: Ints) -> em.Iteration:
    """The totals under the rows' posterior memberships, and each mixture's log-likelihood."""

    def of_chunk(chunk: Features) -> em.Iteration:
        memberships = family.log_densities(chunk, parameters)
        log_likelihoods, row_counts = softmax(memberships, bounds)  # In place.
        memberships *= chunk.weights
        return em.Iteration(family.totals(chunk, memberships, parameters), log_likelihoods @ chunk.weights, row_counts)

    return em.summed(parallel.stream(of_chunk, chunks))
