"""Fuzzy c-means (Bezdek 1981): minimise Σ uᵐ·d², where a row's memberships u ∝ d^(−2/(m − 1)) sum to 1.

A solution is held as its totals: for each cluster, the sums of the design's columns with each row weighted by uᵐ. The
first column is then the cluster's weight, and the others over it are its centre.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist

from rowkin.algorithms import em
from rowkin.algorithms.base import Context, Fit, Fits
from rowkin.algorithms.coreset import affordable_coreset
from rowkin.algorithms.restarts import best_runs
from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.sample import Sample
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.cost_matrix import centre_design, cost_matrix
from rowkin.models.costs import CentreRule, Costs, costs_of
from rowkin.models.fuzzy import FuzzyCentres, fuzzy_memberships
from rowkin.models.memberships import one_hot, one_run
from rowkin.specs.algorithms import FuzzyCMeans
from rowkin.statistics.tallies import Tally

SAMPLE_ROWS = 30_000
KMEANS_STARTS = 4
MAX_ROUNDS = 300
TOLERANCE = 1e-7
"""In the logarithm of the objective."""
FUZZIFIERS = (2.0, 1.5, 1.25, 1.1, 1.05)
"""The values of m to try, in order. Too large a value draws the centres together."""
SEPARATED_ABOVE = 0.75
COLLAPSED_BELOW = 0.25


@dataclass(frozen=True)
class _Run:
    totals: Floats
    m: float
    separation: float
    """The least distance between its centres, as a share of that between the k-means centres that it started from."""


def fit(spec: FuzzyCMeans, context: Context, ks: list[int]) -> Fits:
    """Without `m`, each k takes the largest fuzzifier that leaves its k-means centres nearly as far apart."""
    sample = affordable_coreset(context.sample, SAMPLE_ROWS)
    fuzzifiers = FUZZIFIERS if spec.m is None else (spec.m,)
    runs = _first_separated(sample.features, _kmeans_totals(context, sample, ks), fuzzifiers)
    if not sample.is_whole:
        runs = _step_on_all_rows(context, runs)
    for k, run in zip(ks, runs, strict=True):
        collapsed = run.separation < COLLAPSED_BELOW
        if collapsed:
            context.note(f"With m = {run.m:g}, fuzzy centres collapsed onto each other. Use a smaller m.")
        model = FuzzyCentres(*_centres(run.totals, sample.features.encoder), fuzzifier=run.m)
        yield Fit(k, model, {"m": run.m, "collapsed": collapsed})


def _kmeans_totals(context: Context, sample: Sample, ks: list[int]) -> dict[int, Floats]:
    features = sample.features
    runs = best_runs(context, sample, ks, CentreRule.of(features.encoder), KMEANS_STARTS)
    return {
        k: one_hot(run.labels, features.weights, k) @ centre_design(features) for k, run in zip(ks, runs, strict=True)
    }


def _first_separated(features: Features, starts: dict[int, Floats], fuzzifiers: tuple[float, ...]) -> list[_Run]:
    """For each k of `starts`, the run with the first fuzzifier that keeps its centres apart, or else with the last."""
    chunks = em.chunks(features, sum(starts.keys()))
    runs: dict[int, _Run] = {}
    for m in fuzzifiers:
        pending = [k for k in starts if k not in runs]
        estimates = _converge(chunks, [starts[k] for k in pending], m)
        for k, estimate in zip(pending, estimates, strict=True):
            separation = _separation(estimate.totals, starts[k])
            if separation > SEPARATED_ABOVE or m == fuzzifiers[-1]:
                runs[k] = _Run(estimate.totals, m, separation)
    return [runs[k] for k in starts]


def _converge(chunks: list[Features], starts: list[Floats], m: float) -> list[em.RunEnd]:
    def iterate(totals: Floats, bounds: Ints) -> em.Iteration:
        centres = _centres(totals, chunks[0].encoder)
        summed = em.summed(parallel.stream(lambda chunk: _update(chunk, centres, bounds, m), chunks))
        # `em.converge` wants higher to be better, and the logarithm makes its tolerance a relative one.
        return summed._replace(objectives=-np.log(summed.objectives))

    return em.converge(iterate, starts, TOLERANCE, MAX_ROUNDS)


def _step_on_all_rows(context: Context, runs: list[_Run]) -> list[_Run]:
    """One more step for every k, in a pass over the table that they share."""
    centres = [_centres(run.totals, context.table.encoder) for run in runs]

    def batch_totals(batch: Features, _: slice) -> list[Floats]:
        return [
            _update(batch, of_run, one_run(len(run.totals)), run.m).totals
            for run, of_run in zip(runs, centres, strict=True)
        ]

    updated = context.table.total(batch_totals)
    return [replace(run, totals=totals) for run, totals in zip(runs, updated, strict=True)]


def _update(features: Features, centres: Costs, bounds: Ints, m: float) -> em.Iteration:
    """The rows' totals under their memberships of those centres, and each run's objective Σ uᵐ·d²."""
    squares = cost_matrix(features, centres, bounds[-1])
    memberships, losses, row_counts = fuzzy_memberships(squares, bounds, m)
    losses *= features.weights
    # uᵐ = u · (the row's loss) / d², which spares raising to a power. The memberships are overwritten.
    powers = memberships
    powers *= np.repeat(losses, np.diff(bounds), axis=0)
    powers /= squares
    return em.Iteration(powers @ centre_design(features), losses.sum(axis=1), row_counts)


def _centres(totals: Floats, encoder: Encoder) -> Costs:
    first_item = 1 + len(encoder.numbers)
    sizes = np.array(totals[:, 0], order="C")
    sums = np.array(totals[:, 1:first_item], order="C")
    counts = np.array(totals[:, first_item:], order="C")
    return costs_of(Tally(sizes, sums, counts), encoder)


def _separation(totals: Floats, start: Floats) -> float:
    if len(totals) == 1:
        return 1.0
    return _least_distance(totals) / max(_least_distance(start), 1e-300)


def _least_distance(totals: Floats) -> float:
    centres = totals[:, 1:] / np.maximum(totals[:, :1], 1e-300)
    return float(pdist(centres).min())
