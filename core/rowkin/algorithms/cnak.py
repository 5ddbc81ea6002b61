"""CNAK (Saha and Mukherjee 2021): the right k is the one whose centroids move least between samples."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from rowkin.algorithms.base import Context, Fit, Fits
from rowkin.algorithms.coreset import affordable_coreset
from rowkin.algorithms.lloyd import run_from_seeds
from rowkin.algorithms.seeding import CANDIDATES
from rowkin.features.batch import Features
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.centres import Centres
from rowkin.models.costs import CentreRule, costs_of
from rowkin.specs.algorithms import Cnak
from rowkin.specs.jobs import DEFAULT_MAX_K
from rowkin.statistics.tallies import Centroids, Tally

MOST_ROWS = 10_000
SAMPLE_SHARE = 0.7
FEWEST_SAMPLES = 4
MOST_SAMPLES = 30
PRECISION = 28.28
"""Samples are added while this times sd / mean of the matched distances exceeds their count + 1."""


class _Matching(NamedTuple):
    partners: Ints
    """(k,): for each centroid of one run, its match in the other."""
    mean_distance: float


def fit(spec: Cnak, context: Context, ks: list[int]) -> Fits:
    """With values of k, returns them all and marks the steadiest as chosen. Without, returns only that one."""
    features = affordable_coreset(context.sample, MOST_ROWS).features
    rows = len(features)
    tried_ks = ks or list(range(min(2, rows), min(DEFAULT_MAX_K, rows) + 1))
    fits = parallel.each(lambda k: _fit_k(features, k, context.random(k)), tried_ks)
    steadiest = min(fits, key=lambda one: one.details["mean_distance"])
    returned = fits if ks else [steadiest]
    return [replace(one, details=one.details | {"chosen": one is steadiest}) for one in returned]


def _fit_k(features: Features, k: int, random: np.random.Generator) -> Fit:
    runs = [_kmeans_on_a_sample(features, k, random) for _ in range(FEWEST_SAMPLES)]
    distances = [_match(left, right).mean_distance for left, right in combinations(runs, 2)]
    while len(runs) < MOST_SAMPLES and _needs_more_samples(distances):
        latest = _kmeans_on_a_sample(features, k, random)
        distances += [_match(earlier, latest).mean_distance for earlier in runs]
        runs.append(latest)
    return Fit(k, _averaged(runs), {"mean_distance": float(np.mean(distances)), "samples": len(runs)})


def _kmeans_on_a_sample(features: Features, k: int, random: np.random.Generator) -> Centroids:
    size = max(k, round(SAMPLE_SHARE * len(features)))
    sample = features.take(np.sort(random.choice(len(features), size, replace=False)))
    # Plain k-means++, with one candidate for each centre: the greedy form would steady a wrong k too.
    draws = np.repeat(random.random((k, 1)), CANDIDATES, axis=1)
    run = run_from_seeds(sample, CentreRule.of(features.encoder), draws)
    return Centroids.of(sample, run.labels, k)


def _needs_more_samples(distances: list[float]) -> bool:
    return bool(PRECISION * np.std(distances) > (len(distances) + 1) * np.mean(distances))


def _match(left: Centroids, right: Centroids) -> _Matching:
    """The Hungarian matching of two sets of centroids."""
    distances = cdist(left.coordinates, right.coordinates)
    own, partners = linear_sum_assignment(distances)
    return _Matching(partners, float(distances[own, partners].mean()))


def _averaged(runs: list[Centroids]) -> Centres:
    """The mean of the runs' centroids, after matching each run to the one that lies nearest to all the others."""
    medoid = min(runs, key=lambda run: sum(_match(run, other).mean_distance for other in runs))
    means: list[Floats] = []
    shares: list[Floats] = []
    for run in runs:
        order = _match(medoid, run).partners
        sizes = np.maximum(run.sizes[order, None], 1e-300)
        means.append(run.sums[order] / sizes)
        shares.append(run.counts[order] / sizes)
    # Each run counts as one row of each cluster.
    runs_per_cluster = np.full(len(medoid.sizes), float(len(runs)))
    tally = Tally(runs_per_cluster, np.sum(means, axis=0), np.sum(shares, axis=0))
    return Centres(*costs_of(tally, medoid.encoder))
