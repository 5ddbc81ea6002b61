"""Picks among the trials: the best for each k, and the k itself when none is given."""

from functools import partial

import numpy as np

from rowkin.algorithms.pretopomd.settings import Settings
from rowkin.algorithms.pretopomd.trials import Trial
from rowkin.distances.cluster_distances import silhouettes
from rowkin.statistics.contingency import Contingency

SILHOUETTE_DIGITS = 9
"""Equal partitions should tie whatever the order of their clusters, so that the earliest trial wins."""
AGREEMENT_POWER = 8
"""Of the ARI, so that only near copies of a partition count as agreeing with it."""
LEAST_AGREEMENT = 2
"""In trials. A k needs more than this to be preferred to the k with the most agreement."""


def best_of_each_k(trials: list[Trial], settings: Settings) -> dict[int, Trial]:
    """For each k among the trials, in rising order, the trial with the highest silhouette."""
    best = {}
    for k in sorted({trial.k for trial in trials}):
        best[k] = max((trial for trial in trials if trial.k == k), key=partial(_silhouette, settings))
    return best


def most_agreed(trials: list[Trial], settings: Settings) -> Trial:
    """The best trial of the largest k that has over half the agreement of the k with the most.

    Coarse partitions gather agreement merely by merging groups, so the k with the most is often too small. Trials that
    split the rows and cover most of them are the only ones considered, if there are any.
    """
    splits = [trial for trial in trials if trial.k > 1 and trial.coverage > 0.5]
    considered = splits or trials
    best = best_of_each_k(considered, settings)
    agreement = _agreement_by_k(considered, best, settings)
    leading_k = max(agreement, key=agreement.__getitem__)
    needed = max(LEAST_AGREEMENT, agreement[leading_k] / 2)
    contenders = [k for k in agreement if agreement[k] > needed]
    return best[max([leading_k, *contenders])]


def _agreement_by_k(trials: list[Trial], best: dict[int, Trial], settings: Settings) -> dict[int, float]:
    """For each k, how many trials are near copies of its best one. Each counts by its coverage."""
    agreement = dict.fromkeys(best, 0.0)
    for trial in trials:
        ari = Contingency.of(best[trial.k].labels, trial.labels, settings.features.weights).adjusted_rand
        agreement[trial.k] += max(0, ari) ** AGREEMENT_POWER * trial.coverage
    return agreement


def _silhouette(settings: Settings, trial: Trial) -> float:
    """The mean silhouette of the first rows, under the distance that follows the rule."""
    distances = settings.rule_distances
    rows = np.arange(len(distances))
    labels = trial.labels[: len(rows)]
    weights = settings.features.weights[: len(rows)]
    members = np.where(labels[:, None] == np.arange(trial.k), weights[:, None], 0.0)
    sizes = members.sum(axis=0)
    sums = distances @ members
    to_own = sums[rows, labels] / np.maximum(sizes[labels] - 1, 1e-9)
    sums[rows, labels] = np.inf
    to_nearest_other = np.where(sizes > 0, sums / np.maximum(sizes, 1e-9), np.inf).min(axis=1)
    mean = np.average(silhouettes(to_own, to_nearest_other), weights=weights)
    return round(float(mean), SILHOUETTE_DIGITS)
