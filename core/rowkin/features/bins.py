"""Where to cut a number for methods that count categories.

A spacing is the distance from one distinct value to the next. A cut is given as the position of a spacing, and its edge
lies in the middle of that spacing.
"""

import numpy as np

from rowkin.kernels.arrays import Floats, Ints

# None of these limits is a round figure, which evenly spaced values could tie with.
GRID_RANGE = 12.5
"""The range of a short grid is less than this many of its smallest spacing."""
GRID_SPACING = 3.5
"""And so is its largest spacing."""
TAIL = 0.0101
"""The share of the weight, at each end, in which no wide spacing is looked for."""
WIDE_SPACING = 0.2468
"""A spacing is wide when it is more than this share of the range between the tails."""
BULK = 0.7501
"""A part with more than this share of the weight is cut again."""

SHARE_TOLERANCE = 1e-9
"""For the rounding of summed weights, where they are compared with the share of a quantile."""


def bin_edges(values: Floats, weights: Floats, bins: int) -> list[float]:
    """The rising edges between the bins of one column, from its (distinct,) rising `values` and their `weights`.

    Values on a short grid, such as ratings, keep a bin each. Others are cut at their wide spacings, or where there is
    none, at the quantiles that make `bins` bins.
    """
    if len(values) < 2:
        return []
    spacings = np.diff(values)
    middles = values[:-1] + spacings / 2
    if _is_short_grid(values, spacings):
        return middles.tolist()
    cumulative_shares = np.cumsum(weights) / weights.sum()
    cuts = _wide_cuts(values, spacings, cumulative_shares)
    if not len(cuts):
        return middles[_quantile_cuts(cumulative_shares, bins)].tolist()

    edges = middles[cuts].tolist()
    # A wide spacing that only sets off a few values leaves the bulk to be cut in its turn.
    for part_values, part_weights in zip(np.split(values, cuts + 1), np.split(weights, cuts + 1), strict=True):
        if part_weights.sum() > BULK * weights.sum():
            edges += bin_edges(part_values, part_weights, bins)
    return sorted(edges)


def _is_short_grid(values: Floats, spacings: Floats) -> bool:
    smallest = spacings.min()
    return bool(values[-1] - values[0] < GRID_RANGE * smallest and spacings.max() < GRID_SPACING * smallest)


def _wide_cuts(values: Floats, spacings: Floats, cumulative_shares: Floats) -> Ints:
    first, last = np.searchsorted(cumulative_shares, [TAIL, 1 - TAIL])
    inner_range = values[last] - values[first]
    return first + np.flatnonzero(spacings[first:last] > WIDE_SPACING * inner_range)


def _quantile_cuts(cumulative_shares: Floats, bins: int) -> Ints:
    """A cut after each quantile's value, or before it if it is the largest. Tied quantiles give fewer bins."""
    quantiles = np.searchsorted(cumulative_shares, np.arange(1, bins) / bins - SHARE_TOLERANCE)
    last_spacing = len(cumulative_shares) - 2
    return np.unique(np.minimum(quantiles, last_spacing))
