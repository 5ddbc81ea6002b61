"""PretopoMD: tries settings of one pretopological engine, and offers the best for each k."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rowkin.algorithms.base import Context, Fit, Fits, KnownLabels, NoFit
from rowkin.algorithms.pretopomd.settings import Series, Settings
from rowkin.distances.cluster_distances import silhouettes
from rowkin.distances.neighbours import nearest
from rowkin.features.sample import Sample
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Ints
from rowkin.models.exemplars import Exemplars
from rowkin.models.pretopology.nested import NestedSets
from rowkin.models.pretopology.sets import Sets
from rowkin.models.pretopology.space import Pretopology, PretopologyModel
from rowkin.specs.pretopomd import PretopoMD
from rowkin.statistics.contingency import Contingency

NEIGHBOURS = (5, 8, 12, 18, 27, 40, 60, 100)
BETWEEN = (10, 15, 22, 33, 50, 70, 85)
"""Tried as well for a k that `NEIGHBOURS` does not reach."""
POCKET = 0.5
TUNED_RADIUS_ROWS = 2000


@dataclass(frozen=True, eq=False)
class _Trial:
    space: Pretopology
    k: int
    reached: Ints
    """The labels from the closures alone."""
    labels: Ints

    @property
    def reached_share(self) -> float:
        return float(np.average(self.reached >= 0, weights=self.space.features.weights))


def fit(spec: PretopoMD, context: Context, ks: list[int]) -> Fits:
    sample = _sample(spec, context)
    # In a sample, the lightest rows stand for one row each, so that thresholds keep their meaning.
    weights = sample.features.weights / (1 if sample.is_whole else sample.features.weights.min())
    settings = Settings(spec, replace(sample.features, weights=weights), context.seed, context.memory)
    trials = _search(settings, ks)
    exemplars, described = Exemplars(sample.features, settings.metric), context.table.own_rows(sample)

    def as_fit(trial: _Trial) -> Fit:
        labels = trial.reached if spec.leftovers == "outliers" else trial.labels
        space = replace(trial.space, features=trial.space.features.without_caches())  # Lets go of the search's graphs.
        model = PretopologyModel(exemplars, labels, space, trial.reached)
        nested = NestedSets(space, described, sample.rows, sample.stands_for)
        return Fit(
            trial.k, model, _details(trial, len(trials)), KnownLabels(sample.rows, labels[sample.stands_for]), nested
        )

    if not ks:
        if not trials:
            return [NoFit(None, "No closure reaches the minimum size.")]
        splits = [trial for trial in trials if trial.k > 1 and trial.reached_share > 0.5]
        return [as_fit(_most_agreed(splits or trials, settings))]
    best = _best_of_each_k([trial for trial in trials if trial.k in ks], settings)
    reachable = ", ".join(map(str, sorted({trial.k for trial in trials}))) or "none"
    return [
        as_fit(best[k]) if k in best else NoFit(k, f"No setting gives {k} clusters; it can give {reachable}.")
        for k in ks
    ]


def _sample(spec: PretopoMD, context: Context) -> Sample:
    rows = spec.sample_rows if "sample_rows" in spec.model_fields_set else context.searchable(spec.sample_rows)
    sample = context.sample.thinned(min(rows, TUNED_RADIUS_ROWS) if spec.tunes_radii else rows)
    context.note_sampling(spec.name, sample)
    if spec.follows_the_paper and (spec.seed_size or 1) > 1:  # Its seeds break ties by the order of the file.
        return sample.subset(np.argsort(sample.first_rows))
    return sample


def _search(settings: Settings, ks: list[int]) -> list[_Trial]:
    def tried(every_series: Iterable[Series]) -> list[_Trial]:
        return [trial for some in parallel.each(partial(_try, settings), list(every_series)) for trial in some]

    if settings.spec.networks or settings.spec.follows_the_paper:
        return tried(settings.by_networks())
    trials = tried(settings.by_neighbours(NEIGHBOURS))
    if missed := set(ks) - {trial.k for trial in trials}:
        trials += [trial for trial in tried(settings.by_neighbours(BETWEEN)) if trial.k in missed]
    return trials


def _try(settings: Settings, series: Series) -> list[_Trial]:
    """Closures shrink as thresholds rise, so the series stops once they miss most of the rows."""
    trials, rows, min_size = [], settings.features.weights.sum(), settings.spec.min_size
    for space in series:
        clusters = space.clusters(min_size or max(rows / 100, min(space.seed_size + 1, rows / 2)))
        if not len(clusters.sizes):
            break
        # A closure far smaller than the next is a pocket within a group, not a group.
        drops = np.flatnonzero((clusters.sizes[1:] < POCKET * clusters.sizes[:-1]) & (min_size is None))
        trials += [_trial(settings, space, clusters.take(np.arange(last + 1))) for last in drops[-1:]]
        trials.append(_trial(settings, space, clusters))
        if trials[-1].reached_share < 1 / 3:
            break
    series[0].release()
    return trials


def _trial(settings: Settings, space: Pretopology, clusters: Sets) -> _Trial:
    """A row that no cluster pulls goes with the nearest placed row."""
    present, compact = np.unique(np.append(space.labels(clusters), -1), return_inverse=True)
    reached, k = (compact[:-1] - 1).astype(LABEL), len(present) - 1
    labels = space.spread(reached, k)
    if len(loose := np.flatnonzero(labels < 0)):
        placed = np.flatnonzero(labels >= 0)
        targets, sources = (settings.metric.space(settings.features.take(rows)) for rows in (loose, placed))
        labels[loose] = labels[placed[nearest(targets, sources, 1)[0][:, 0]]]
    return _Trial(space, k, reached, labels)


def _silhouette(settings: Settings, trial: _Trial) -> float:
    apart = settings.rule_distances
    labels, weights, rows = trial.labels[: len(apart)], settings.features.weights[: len(apart)], np.arange(len(apart))
    members = (labels[:, None] == np.arange(trial.k)) * weights[:, None]
    sums, sizes = apart @ members, members.sum(axis=0)
    own = sums[rows, labels] / np.maximum(sizes[labels] - 1, 1e-9)
    sums[rows, labels] = np.inf
    next_cluster = np.where(sizes > 0, sums / np.maximum(sizes, 1e-9), np.inf).min(axis=1)
    return round(float(np.average(silhouettes(own, next_cluster), weights=weights)), 9)


def _best_of_each_k(trials: list[_Trial], settings: Settings) -> dict[int, _Trial]:
    ks = sorted({trial.k for trial in trials})
    return {k: max((trial for trial in trials if trial.k == k), key=partial(_silhouette, settings)) for k in ks}


def _most_agreed(trials: list[_Trial], settings: Settings) -> _Trial:
    """The best trial of the finest k with half the most support, since coarse partitions gather agreement by merging.

    A trial supports its k by the rows that it reaches, if it is a near copy of that k's best.
    """
    best = _best_of_each_k(trials, settings)
    supports = dict.fromkeys(best, 0.0)
    for trial in trials:
        alike = Contingency.of(best[trial.k].labels, trial.labels, settings.features.weights).adjusted_rand
        supports[trial.k] += max(0, alike) ** 8 * trial.reached_share
    most = max(supports, key=supports.__getitem__)
    return best[max([most, *(k for k, support in supports.items() if support > max(2, supports[most] / 2))])]


def _details(trial: _Trial, tried: int) -> dict[str, Any]:
    networks = {
        one.lens.name: {"threshold": one.threshold}
        | ({"radius": one.radius} if one.radius else {"neighbours": one.neighbours})
        for one in trial.space.networks
    }
    seed_size, leftovers = trial.space.seed_size, 1 - trial.reached_share
    return {"networks": networks, "seed_size": seed_size, "settings_tried": tried, "leftover_share": leftovers}
