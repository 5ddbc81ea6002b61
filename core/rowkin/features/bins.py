"""Where to cut a number for methods that count categories."""

import numpy as np

from rowkin.kernels.arrays import Floats

# Not round figures, which evenly spaced values could tie with.
GRID_STEPS, GRID_GAP = 12.5, 3.5
WIDE_GAP, TAIL, BULK = 0.2468, 0.0101, 0.7501


def bin_edges(values: Floats, weights: Floats, bins: int) -> list[float]:
    """Cut between distinct sorted `values`: at wide gaps first, and else at quantiles.

    Values on a short grid, such as ratings, keep a bin each.
    """
    if len(values) < 2:
        return []
    gaps, shares = np.diff(values), np.cumsum(weights) / weights.sum()
    middles = values[:-1] + gaps / 2
    if values[-1] - values[0] < GRID_STEPS * gaps.min() and gaps.max() < GRID_GAP * gaps.min():
        return middles.tolist()
    low, high = np.searchsorted(shares, [TAIL, 1 - TAIL])
    cuts = low + np.flatnonzero(gaps[low:high] > WIDE_GAP * (values[high] - values[low]))
    if not len(cuts):
        quantiles = np.searchsorted(shares, np.arange(1, bins) / bins - 1e-9)
        return middles[np.unique(np.minimum(quantiles, len(gaps) - 1))].tolist()
    # A gap that only sets off a tail leaves the bulk to be cut in its turn.
    parts = zip(np.split(values, cuts + 1), np.split(weights, cuts + 1), strict=True)
    inner = [edge for part in parts if part[1].sum() > BULK * weights.sum() for edge in bin_edges(*part, bins)]
    return sorted([*middles[cuts].tolist(), *inner])
