"""Looks along a line for a valley: a stretch that holds fewer rows than an equal stretch on each side of it.

A log-concave cloud, such as a Gaussian or a filled box, has one peak along every line, and so has any convex part of it
(Prékopa, 1973). A valley therefore shows groups, however the line was chosen. Stretches of several widths are
compared, as in the multiscale test of Dümbgen and Walther (2008).
"""

import numpy as np
from scipy.special import xlogy

from rowkin.kernels.arrays import Floats, Ints
from rowkin.selection.structure.discriminant import Discriminant

BINS = 32
WIDTHS = (2, 4, 7)
"""Of the stretches, in bins."""
TAIL = 0.005
"""The share of a column's values at each end that is left out, so that the bins are not spent on a few far ones."""


def column_valleys(amounts: Floats) -> Floats:
    """(columns,): the deviance of the deepest valley in each of the (rows, columns) amounts, with NaN for gaps."""
    histograms = np.zeros((amounts.shape[1], BINS), int)
    for j, column in enumerate(amounts.T):
        ordered = np.sort(column[~np.isnan(column)])
        skipped = int(TAIL * len(ordered))
        bulk = ordered[skipped : len(ordered) - skipped]
        if len(bulk) and bulk[0] < bulk[-1]:
            histograms[j] = _histogram((bulk - bulk[0]) / (bulk[-1] - bulk[0]))
    return valley_deviances(histograms)


def pair_valleys(points: Floats, discriminant: Discriminant, pairs: Ints) -> Floats:
    """(pairs,): the deviance of the deepest valley in the (rows, columns) points, on the line through two clusters.

    Only rows count that are nearer to the middle of the two than to any other cluster, which is a convex region.
    """
    scores = discriminant.scores(points)
    squared_distances = np.maximum(discriminant.squared_distances(), 1e-12)
    histograms = np.zeros((len(pairs), BINS), int)
    for place, (first, second) in enumerate(pairs):
        at_middle = (scores[first] + scores[second]) / 2 + squared_distances[first, second] / 8
        at_others = np.delete(scores, [first, second], axis=0).max(axis=0, initial=-np.inf)
        margins = (scores[first] - scores[second])[at_middle > at_others]
        # The two means come to lie at 1/4 and 3/4.
        histograms[place] = _histogram(margins / squared_distances[first, second] / 2 + 0.5)
    return valley_deviances(histograms)


def _histogram(positions: Floats) -> Ints:
    """(BINS,): the counts of the positions from 0 to 1."""
    inside = positions[(positions >= 0) & (positions <= 1)]
    return np.bincount(np.minimum(inside * BINS, BINS - 1).astype(int), minlength=BINS)


def valley_deviances(histograms: Ints) -> Floats:
    """(lines,): in (lines, BINS) counts, the largest binomial deviance of a stretch from the lower peak beside it."""
    cumulative = np.hstack([np.zeros((len(histograms), 1)), histograms.cumsum(axis=1)])
    deepest = np.zeros(len(histograms))
    for width in WIDTHS:
        counts = cumulative[:, width:] - cumulative[:, :-width]
        left_peaks = np.maximum.accumulate(counts, axis=1)[:, : -2 * width]
        right_peaks = np.maximum.accumulate(counts[:, ::-1], axis=1)[:, ::-1][:, 2 * width :]
        peaks = np.minimum(left_peaks, right_peaks)
        valleys = np.minimum(counts[:, width:-width], peaks)
        means = (peaks + valleys) / 2
        deviances = 2 * (xlogy(peaks, peaks) + xlogy(valleys, valleys) - 2 * xlogy(means, means))
        deepest = np.maximum(deepest, deviances.max(axis=1))
    return deepest
