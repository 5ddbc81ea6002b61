"""Ranks every value, number and direction by its correlation with being in a cluster.

- `traits`: the things that might describe a cluster, and their ranking.
- `categories`, `numbers`, `ordinals`, `directions`: the traits of each kind of column.
"""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from rowkin.clusterings.descriptors.categories import category_traits
from rowkin.clusterings.descriptors.directions import direction_traits
from rowkin.clusterings.descriptors.numbers import number_traits
from rowkin.clusterings.descriptors.ordinals import middle_levels, ordinal_traits
from rowkin.clusterings.descriptors.traits import DescriptorValues, Traits, as_record, ranked
from rowkin.clusterings.typical import Typical
from rowkin.features.batch import Features
from rowkin.features.directions import Direction
from rowkin.kernels.arrays import LABEL, Mask
from rowkin.results import Descriptor
from rowkin.statistics.tallies import Centroids, Scatter

__all__ = ["DescriptorValues", "Traits", "as_record", "describe_subset", "ranked", "traits_of"]


def traits_of(
    centroids: Centroids,
    scatter: Callable[[], Scatter],
    binned: Callable[[], Centroids],
    typical: Mapping[Direction, list[Typical]],
    limit: int,
) -> list[Traits]:
    """The traits from which each cluster's `limit` most telling descriptors will come.

    `scatter` gives the spread of the numbers, and `binned` the counts of the ordinals' levels, which are their bins.
    Each costs a pass over the table, so it is called only if there are such columns.
    """
    encoder = centroids.encoder
    measurements = [column for column, number in enumerate(encoder.plain_numbers) if not number.levels]
    ordinals = [column for column, number in enumerate(encoder.plain_numbers) if number.levels]
    found = [direction_traits(centroids, scatter(), direction, typical) for direction in encoder.directions]
    if measurements:
        found.append(number_traits(centroids, scatter(), measurements))
    if ordinals:
        counts = binned()
        found.append(ordinal_traits(centroids, scatter(), counts, ordinals))
        found.append(category_traits(counts, middle_levels(counts, ordinals), limit))
    if encoder.categories:
        found.append(category_traits(centroids, np.ones(encoder.item_count, bool), limit))
    return found


def describe_subset(features: Features, members: Mask, limit: int) -> list[Descriptor]:
    """What sets the (rows,) `members` apart from the other rows."""
    labels = np.where(members, 0, 1).astype(LABEL)
    k = 1 if members.all() else 2
    centroids = Centroids.of(features, labels, k)
    found = traits_of(
        centroids,
        scatter=cache(lambda: Scatter.of(features, labels, centroids)),
        binned=lambda: Centroids.of(features.binned, labels, k),
        typical={},
        limit=limit,
    )
    return [as_record(values) for values in ranked(found, limit)[0]]
