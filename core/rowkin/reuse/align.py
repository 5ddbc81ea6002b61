"""Gives a new clustering the numbers and names of an earlier one, by their best overlap."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from rowkin.arrays import LABEL, Ints
from rowkin.outcome import Clustering
from rowkin.results import DROPPED, OUTLIER
from rowkin.reuse import Earlier


def aligned(clustering: Clustering, before: Ints, earlier: Earlier) -> Clustering:
    """`before` is the earlier clustering's labels for the same rows."""
    labels, count = clustering.labels, len(clustering.described)
    # Both sides have two more places, first for dropped rows and then for outliers.
    cells = (before.astype(np.intp) - DROPPED) * (count - DROPPED) + labels - DROPPED
    overlaps = np.bincount(cells, minlength=(earlier.slots - DROPPED) * (count - DROPPED)).reshape(-1, count - DROPPED)
    numbers = _numbers(overlaps[-DROPPED:, -DROPPED:])
    moved = [
        {"from": int(old + DROPPED), "to": int(numbers[new + DROPPED]), "rows": int(overlaps[old, new])}
        for old, new in np.argwhere(overlaps)
        if old and new
    ]
    described = [
        one._replace(number=number, name=earlier.names.get(number, one.name))
        for one, number in zip(clustering.described, numbers.tolist(), strict=False)
    ]
    fitted = clustering.fitted
    return Clustering(
        clustering.candidate.model_copy(update={"details": clustering.candidate.details | {"moved": moved}}),
        clustering.row_values | {"cluster": numbers[labels], "previous": before},
        sorted(described),
        replace(fitted, numbering=numbers[fitted.numbering], overview_labels=numbers[fitted.overview_labels]),
    )


def _numbers(overlaps: Ints) -> Ints:
    """A numbering as a `Partition` has one. A cluster with no match gets a number that was not in use."""
    slots, count = overlaps.shape
    olds, news = linear_sum_assignment(-overlaps)
    matched = {new: old for old, new in zip(olds.tolist(), news.tolist(), strict=True) if overlaps[old, new]}
    fresh = iter(range(slots, slots + count))
    return np.array(
        [*(matched[new] if new in matched else next(fresh) for new in range(count)), DROPPED, OUTLIER], LABEL
    )
