"""Clusters the rows under each setting."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rowkin.algorithms.pretopomd.settings import Series, Settings
from rowkin.distances.neighbours import nearest
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Ints
from rowkin.models.pretopology.labelling import label_members, place_leftovers
from rowkin.models.pretopology.sets import Sets
from rowkin.models.pretopology.space import Pretopology
from rowkin.results import OUTLIER

LEAST_COVERAGE = 1 / 3
"""Closures shrink as thresholds rise, so a series ends at the first trial that covers less than this."""
FRAGMENT_RATIO = 0.5
"""A closure of less than this times the size of the one before it may be a fragment of a group, not a group."""


@dataclass(frozen=True, eq=False)
class Trial:
    """The partition that one setting gives."""

    space: Pretopology
    k: int
    closure_labels: Ints
    """(rows,): from the closures alone, with `OUTLIER` for the leftovers."""
    labels: Ints
    """(rows,): with every leftover placed."""

    @property
    def coverage(self) -> float:
        """The share of the rows that are no leftovers."""
        return float(np.average(self.closure_labels >= 0, weights=self.space.features.weights))


def run_trials(settings: Settings, every_series: Iterable[Series]) -> list[Trial]:
    """The trials of all the series, in order. The series run in parallel."""
    by_series = parallel.each(partial(_run_series, settings), list(every_series))
    return [trial for trials in by_series for trial in trials]


def _run_series(settings: Settings, series: Series) -> list[Trial]:
    min_size = settings.spec.min_size
    trials = []
    for space in series:
        clusters = space.clusters(_default_min_size(space) if min_size is None else min_size)
        if not len(clusters.sizes):
            break
        larger = _without_fragments(clusters) if min_size is None else None
        if larger is not None:
            trials.append(_trial(settings, space, larger))
        trial = _trial(settings, space, clusters)
        trials.append(trial)
        if trial.coverage < LEAST_COVERAGE:
            break
    series[0].clear_cache()  # The whole series shares it.
    return trials


def _default_min_size(space: Pretopology) -> float:
    """1% of the rows, and more than a seed unless that is over half of the rows."""
    rows = space.features.weights.sum()
    return max(rows / 100, min(space.seed_size + 1, rows / 2))


def _without_fragments(clusters: Sets) -> Sets | None:
    """The clusters before the last steep drop in size, or None if there is no such drop."""
    sizes = clusters.sizes
    drops = np.flatnonzero(sizes[1:] < FRAGMENT_RATIO * sizes[:-1])
    if not len(drops):
        return None
    return clusters.take(np.arange(drops[-1] + 1))


def _trial(settings: Settings, space: Pretopology, clusters: Sets) -> Trial:
    closure_labels, k = _without_empty_clusters(label_members(space, clusters))
    labels = place_leftovers(space, closure_labels, k)
    _place_by_distance(settings, labels)
    return Trial(space, k, closure_labels, labels)


def _without_empty_clusters(labels: Ints) -> tuple[Ints, int]:
    """The labels renumbered, and their k. A cluster is empty if the others that it overlaps took all its rows."""
    # With one outlier added, the outliers always have rank 0 and the clusters the ranks from 1 on.
    present, ranks = np.unique(np.append(labels, OUTLIER), return_inverse=True)
    return (ranks[:-1] - 1).astype(LABEL), len(present) - 1


def _place_by_distance(settings: Settings, labels: Ints) -> None:
    """In place: each leftover that no cluster pulls takes the label of the nearest placed row."""
    leftovers = np.flatnonzero(labels == OUTLIER)
    if not len(leftovers):
        return
    placed = np.flatnonzero(labels != OUTLIER)
    targets = settings.metric.space(settings.features.take(leftovers))
    sources = settings.metric.space(settings.features.take(placed))
    found, _ = nearest(targets, sources, 1)
    labels[leftovers] = labels[placed[found[:, 0]]]
