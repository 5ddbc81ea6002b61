"""The bound on a value that best picks out a cluster."""

from typing import NamedTuple

import numpy as np

from rowkin.clusterings.target import Target
from rowkin.kernels.arrays import Floats, Ints, sum_by


class Cut(NamedTuple):
    bound: float
    is_above: bool
    """The rows that pass are those above the bound, and not those up to it."""
    f1: float


def best_cut(
    target: Target, distinct: Floats, ranks: Ints, inside: Floats, outside: Floats, is_above: bool
) -> Cut | None:
    """Between two of the `distinct` values, which end in any NaN. The other arrays are (rows,)."""
    present = np.count_nonzero(~np.isnan(distinct))
    if present < 2:
        return None
    hits = np.cumsum(sum_by(ranks, inside, len(distinct))[:present])
    misses = np.cumsum(sum_by(ranks, outside, len(distinct))[:present])
    if is_above:
        hits = hits[-1] - hits
        misses = misses[-1] - misses
    scores = target.f1(hits, misses)[:-1]

    # Neighbouring cuts often score the same, and then any bound among them will do.
    first = int(scores.argmax())
    worse = np.flatnonzero(scores[first:] < scores[first])
    end = first + worse[0] if len(worse) else len(scores)
    return Cut(_roundest(distinct[first], distinct[end]), is_above, float(scores[first]))


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    middle = (low + high) / 2
    for digits in range(1, 16):
        rounded = float(f"{middle:.{digits}g}")
        if low <= rounded < high:
            return rounded
    return float(low)
