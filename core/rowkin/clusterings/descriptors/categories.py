"""Describes a cluster by the share of each category's values."""

import numpy as np

from rowkin.clusterings.descriptors.traits import Subject, Traits, finite_or_zero, stacked
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.statistics.tallies import Centroids


@np.errstate(divide="ignore", invalid="ignore")
def category_traits(centroids: Centroids, is_wanted: Mask, limit: int) -> Traits:
    """Strength is the φ coefficient, and effect is Cohen's h. Supports are shares of the whole cluster, with gaps.

    `is_wanted` is (items,) or (clusters, items).
    """
    sizes = centroids.sizes[:, None]
    share = sizes / sizes.sum()
    support = centroids.supports
    overall = centroids.item_counts.sum(axis=0) / sizes.sum()
    phi = finite_or_zero((support - overall) * np.sqrt(share / (1 - share) / (overall * (1 - overall))))
    # Of two items that are as telling, the commoner comes first.
    interest = np.where((support > 0) & is_wanted, phi + 1e-6 * support, -np.inf)

    items = _contenders(interest, limit)
    inside = support[:, items]
    outside = (overall[items] - share * inside) / (1 - share)
    effect = 2 * (np.arcsin(np.sqrt(inside.clip(0, 1))) - np.arcsin(np.sqrt(outside.clip(0, 1))))
    lift = inside / overall[items]
    figures = stacked(inside.shape, strength=phi[:, items], support=inside, lift=lift, effect=effect)
    subjects = [Subject(*centroids.encoder.item(item)) for item in items.tolist()]
    return Traits(subjects, figures, interest[:, items])


def _contenders(interest: Floats, limit: int) -> Ints:
    """Of very many items, those that are among some cluster's best. The others need no figures."""
    count = interest.shape[1]
    if count <= 4 * limit:
        return np.arange(count)
    return np.unique(np.argpartition(-interest, limit, axis=1)[:, : limit + 1])
