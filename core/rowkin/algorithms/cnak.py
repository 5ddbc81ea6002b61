"""CNAK (Saha and Mukherjee 2021): the right k is the one whose centroids move least between samples."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from rowkin.algorithms import lloyd
from rowkin.algorithms.base import Context, Fit, Fits
from rowkin.features.batch import Features
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.lanes import NARROW
from rowkin.models.centres import Centres
from rowkin.models.costs import CentreRule, costs_of
from rowkin.specs.algorithms import Cnak
from rowkin.specs.jobs import DEFAULT_MAX_K
from rowkin.statistics.tallies import Centroids, Tally

SAMPLE_ROWS = 10_000
SHARE, FIRST_SAMPLES, MOST_SAMPLES, PRECISION = 0.7, 4, 30, 28.28


def fit(spec: Cnak, context: Context, ks: list[int]) -> Fits:
    features = lloyd.affordable(context.sample, SAMPLE_ROWS).features
    tried = ks or list(range(min(2, len(features)), min(DEFAULT_MAX_K, len(features)) + 1))
    fits = parallel.each(lambda k: _at_k(features, k, context.random(k)), tried)
    best = min(fits, key=lambda one: one.details["mean_distance"])
    return [replace(one, details=one.details | {"chosen": one is best}) for one in (fits if ks else [best])]


def _at_k(features: Features, k: int, random: np.random.Generator) -> Fit:
    rule, size = CentreRule.of(features.encoder), max(k, round(SHARE * len(features)))

    def one_run() -> Centroids:
        some = features.take(np.sort(random.choice(len(features), size, replace=False)))
        # Plain k-means++, with one candidate for each centre: the greedy form would steady a wrong k too.
        chances = np.repeat(random.random((k, 1)), NARROW, axis=1)
        return Centroids.of(some, lloyd.run_from_seeds(some, rule, chances).labels, k)

    runs = [one_run() for _ in range(FIRST_SAMPLES)]
    moves = [_match(left, right)[1] for left, right in combinations(runs, 2)]
    while len(runs) < MOST_SAMPLES and PRECISION * np.std(moves) > (len(moves) + 1) * np.mean(moves):
        runs.append(one_run())
        moves += [_match(earlier, runs[-1])[1] for earlier in runs[:-1]]
    middle = min(runs, key=lambda run: sum(_match(run, other)[1] for other in runs))
    aligned = [(run, _match(middle, run)[0]) for run in runs]
    sizes: list[Floats] = [np.maximum(run.sizes[order, None], 1e-300) for run, order in aligned]
    sums, counts = (
        np.sum([getattr(run, name)[order] / n for (run, order), n in zip(aligned, sizes, strict=True)], axis=0)
        for name in ("sums", "counts")
    )
    costs = costs_of(Tally(np.full(k, float(len(runs))), sums, counts), features.encoder)
    return Fit(k, Centres(*costs), {"mean_distance": float(np.mean(moves)), "samples": len(runs)})


def _match(left: Centroids, right: Centroids) -> tuple[Ints, float]:
    """The Hungarian matching of two sets of centroids, and its mean distance."""
    apart = cdist(left.coordinates, right.coordinates)
    rows, columns = linear_sum_assignment(apart)
    return columns, float(apart[rows, columns].mean())
