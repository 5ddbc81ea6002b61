"""Describes a cluster as higher or lower on each ordinal, with the level that best parts it from the other rows."""

from functools import partial
from typing import Any

import numpy as np

from rowkin.clusterings.descriptors.numbers import number_traits
from rowkin.clusterings.descriptors.traits import FIGURES, Subject, Traits
from rowkin.kernels.arrays import Floats, Mask
from rowkin.statistics.tallies import Centroids, Scatter

MOST = 0.6


def ordinal_traits(centroids: Centroids, scatter: Scatter, binned: Centroids, columns: list[int]) -> Traits:
    """As for numbers, with the ranks counted from 1. `binned` has the counts of the levels."""
    _, figures, interest = number_traits(centroids, scatter, columns)
    for figure in ("mean", "overall_mean"):
        figures[:, :, FIGURES.index(figure)] += 1
    subjects = []
    for place, column in enumerate(columns):
        number = centroids.encoder.numbers[column]
        first = binned.encoder.first_items[column]
        counts = binned.item_counts[:, first : first + len(number.levels)]
        is_higher = figures[:, place, FIGURES.index("strength")] > 0
        subjects.append(Subject(number.name, details=partial(_cut, number.levels, counts, is_higher)))
    return Traits(subjects, figures, interest)


def middle_levels(binned: Centroids, columns: list[int]) -> Mask:
    """(clusters, items): the levels inside a scale that most of a cluster has, as neither higher nor lower says."""
    is_inner = np.zeros(binned.encoder.item_count, bool)
    first_items = binned.encoder.first_items
    for column in columns:
        is_inner[first_items[column] + 1 : first_items[column + 1] - 1] = True
    return is_inner & (binned.supports >= MOST)


def _cut(levels: list[str], counts: Floats, is_higher: Mask, cluster: int) -> dict[str, Any]:
    """The level from which on, upwards or downwards, the cluster's share most exceeds the table's.

    The shares are of the rows that have an answer.
    """
    from_the_end = slice(None, None, -1 if is_higher[cluster] else 1)
    inside = counts[cluster, from_the_end].cumsum() / counts[cluster].sum()
    overall = counts.sum(axis=0)[from_the_end].cumsum() / counts.sum()
    last = int(np.where(inside > 0, inside - overall, -np.inf).round(9).argmax())
    return {
        "kind": "ordinal",
        "side": "higher" if is_higher[cluster] else "lower",
        "level": levels[from_the_end][last],
        "is_last_level": last == 0,
        "support": min(inside[last], 1.0),
        "lift": inside[last] / overall[last],
    }
