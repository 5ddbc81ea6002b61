"""The best of several starts of Lloyd's algorithm. They are compared on a small subset, so more starts cost little."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rowkin.algorithms.base import Context
from rowkin.algorithms.coreset import coreset
from rowkin.algorithms.lloyd import FINE_TOLERANCE, ROUGH_TOLERANCE, Run, converge, run_from_labels, run_from_seeds
from rowkin.algorithms.seeding import CANDIDATES
from rowkin.algorithms.split_merge import split_and_merge
from rowkin.algorithms.subspace import leading_axes, project, rows_to_separate
from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats
from rowkin.kernels.lanes import NARROW, padded
from rowkin.models.costs import CentreRule

SUBSET_CELLS = 400_000
FEWEST_SUBSET_ROWS = 1024
MOST_SUBSET_ROWS = 4096
CLUSTERS_PER_SUBSET = 32
"""The subset grows by its first size for each this many clusters, so that every cluster keeps enough rows."""
LARGE_SAMPLE_SUBSETS = 5
"""A sample is large when it holds more than this many subsets."""
PROJECTED_ROWS_PER_CLUSTER = 128
"""The size of the subset where the starts run in principal components."""


class _Half(NamedTuple):
    """Half of the starts for one k."""

    k: int
    draws: Floats
    """(starts, k, CANDIDATES)."""


def best_runs(context: Context, sample: Sample, ks: list[int], rule: CentreRule, starts: int) -> list[Run]:
    """For each k, the best of that many starts, with a label for each row of `sample`."""
    crowded_ks = [k for k in ks if _is_crowded(sample, k)]
    other_ks = [k for k in ks if k not in crowded_ks]
    runs = _best_on_subsets(context, sample, other_ks, rule, starts)
    runs += _best_in_components(context, sample, crowded_ks, rule, starts)
    by_k = dict(zip(other_ks + crowded_ks, runs, strict=True))
    return [by_k[k] for k in ks]


def _is_crowded(sample: Sample, k: int) -> bool:
    """Whether k clusters in the sample's columns would be lost in the noise of a small subset."""
    return min(len(sample), rows_to_separate(sample.features.encoder, k)) > FEWEST_SUBSET_ROWS


def _best_in_components(context: Context, sample: Sample, ks: list[int], rule: CentreRule, starts: int) -> list[Run]:
    """The starts run on a subset, in the leading principal components of the whole sample.

    The best is repaired by splits and merges, still in those components, and then converges in all the columns.
    """
    features = sample.features
    features.prepare_points()
    axes = {k: leading_axes(features, padded(k, NARROW)) for k in ks}

    def best_run(k: int) -> Run:
        projected = project(features, axes[k])
        subset = coreset(replace(sample, features=projected), PROJECTED_ROWS_PER_CLUSTER * k).features
        subset.prepare_points()
        random = context.random(k)
        draws = random.random((starts, k, CANDIDATES))
        run = _best(parallel.each(partial(run_from_seeds, subset, rule), draws))
        run = converge(projected, rule, run.costs, k, ROUGH_TOLERANCE)
        run = split_and_merge(projected, rule, run, k, random)
        return run_from_labels(features, rule, run.labels, k, ROUGH_TOLERANCE)

    return parallel.each(best_run, ks)


def _best_on_subsets(context: Context, sample: Sample, ks: list[int], rule: CentreRule, starts: int) -> list[Run]:
    """The starts run on a subset, in two halves, and the best of each half converges on the whole sample.

    The better result is kept. On a large sample that would be slow, so only the better start goes on, and less far.
    """
    columns = len(sample.features.encoder.names)
    subset_rows = int(np.clip(SUBSET_CELLS // columns, FEWEST_SUBSET_ROWS, MOST_SUBSET_ROWS))
    is_large = len(sample) > LARGE_SAMPLE_SUBSETS * subset_rows
    sizes = {k: (1 + k // CLUSTERS_PER_SUBSET) * subset_rows for k in ks}
    subsets = {size: _subset(sample, size, is_large) for size in set(sizes.values())}
    for features in (sample.features, *subsets.values()):
        features.prepare_points()

    def best_start(half: _Half) -> Run:
        return _best(run_from_seeds(subsets[sizes[half.k]], rule, draws) for draws in half.draws)

    def on_whole_sample(run: Run, k: int, tolerance: float) -> Run:
        return converge(sample.features, rule, run.costs, k, tolerance)

    halves = [half for k in ks for half in _halves(context, k, starts)]
    if is_large:
        best = _best_for_each_k(halves, parallel.each(best_start, halves))
        return parallel.each(lambda k: on_whole_sample(best[k], k, ROUGH_TOLERANCE), ks)
    runs = parallel.each(lambda half: on_whole_sample(best_start(half), half.k, FINE_TOLERANCE), halves)
    best = _best_for_each_k(halves, runs)
    return [best[k] for k in ks]


def _subset(sample: Sample, rows: int, is_large: bool) -> Features:
    if sample.features.encoder.numbers or is_large:
        return coreset(sample, rows).features
    # Without numbers no row can lie far from the rest, so a smaller, plain sample will do.
    return sample.thinned(rows // 4).features


def _halves(context: Context, k: int, starts: int) -> list[_Half]:
    draws = context.random(k).random((starts, k, CANDIDATES))
    return [_Half(k, part) for part in np.array_split(draws, min(2, starts))]


def _best_for_each_k(halves: list[_Half], runs: list[Run]) -> dict[int, Run]:
    by_k: dict[int, list[Run]] = {}
    for half, run in zip(halves, runs, strict=True):
        by_k.setdefault(half.k, []).append(run)
    return {k: _best(of_k) for k, of_k in by_k.items()}


def _best(runs: Iterable[Run]) -> Run:
    """The cheapest, among those that use every cluster if any does."""
    return min(runs, key=lambda run: (run.has_empty_cluster, run.cost))
