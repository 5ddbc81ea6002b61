"""Sums and look-ups by label, where a label is a cluster, `OUTLIER` or `DROPPED`.

Filtering out the two negative labels would copy every array. These functions give them two spare places instead, so
that their callers never have to treat a label as an index.
"""

import numpy as np

from rowkin.kernels.arrays import LABEL, Floats, Ints, sum_by
from rowkin.kernels.compilation import kernel
from rowkin.results import DROPPED, OUTLIER

_SPARE = len((DROPPED, OUTLIER))


def sum_by_cluster(labels: Ints, values: Floats, k: int) -> Floats:
    """(k,): the total of the (rows,) `values` in each cluster. Rows that are in no cluster are left out."""
    totals = sum_by(labels.astype(np.intp) + _SPARE, values, _SPARE + k)
    return totals[_SPARE:]


def of_own_cluster(per_cluster: Floats, labels: Ints) -> Floats:
    """(rows,): each row's entry in the (k,) `per_cluster`, or 0 for a row that is in no cluster."""
    with_spare = np.append(per_cluster, np.zeros(_SPARE))
    return with_spare[labels]  # Negative labels count from the end.


def cross_tabulate(left: Ints, right: Ints, weights: Floats) -> Floats:
    """The weight of the rows that have each pair of labels, from three (rows,) arrays.

    Each axis has the outliers first, and then the clusters. A row that is `DROPPED` on either side is left out.
    """
    counts = np.zeros((_SPARE + int(left.max()) + 1, _SPARE + int(right.max()) + 1))
    _count(left.astype(LABEL, copy=False), right.astype(LABEL, copy=False), weights, counts)
    outliers = _SPARE + OUTLIER
    return counts[outliers:, outliers:]


@kernel
def _count(left: Ints, right: Ints, weights: Floats, counts: Floats) -> None:
    for row in range(len(left)):
        counts[_SPARE + left[row], _SPARE + right[row]] += weights[row]
