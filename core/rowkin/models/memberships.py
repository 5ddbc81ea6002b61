"""From a design matrix to scores, and from scores to memberships.

Several runs, each with its own k or start, can be stacked along the axis of clusters. Their `bounds` are (runs + 1,):
run r has the clusters from `bounds[r]` up to `bounds[r + 1]`.
"""

from typing import Any

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel

LEAST_LOG_RATIO = -200
"""No score counts as further below the best than this, since products would reach the slow denormal numbers."""


def one_run(k: int) -> Ints:
    """The bounds of a single run of k clusters."""
    return np.array([0, k])


def one_hot(labels: Ints, weights: Floats, k: int) -> Floats:
    """(k, rows): hard memberships, with each row's weight in its own cluster and 0 in the others."""
    return (labels == np.arange(k)[:, None]) * weights


def linear_scores(coefficients: Floats, design: Any) -> Floats:
    """(clusters, rows), from (clusters, columns) coefficients and a dense or sparse (rows, columns) design."""
    return np.ascontiguousarray(coefficients @ design.T)


def softmax(scores: Floats, bounds: Ints) -> tuple[Floats, Floats]:
    """Turn (clusters, rows) log scores into each run's memberships, in place.

    Returns the (runs, rows) log Σ exp of the scores, and the (clusters,) count of rows that score highest in each.
    """
    maxima, row_counts = _subtract_maxima(scores, bounds)
    np.exp(scores, out=scores)
    sums = _divide_by_sums(scores, bounds)
    return maxima + np.log(sums), row_counts


@kernel
def _subtract_maxima(scores: Floats, bounds: Ints) -> tuple[Floats, Floats]:
    """The inner loops run along the rows and have no branch, so that they are vectorised."""
    maxima = np.full((len(bounds) - 1, scores.shape[1]), -np.inf)
    row_counts = np.zeros(len(scores))
    for run in range(len(maxima)):
        highest = maxima[run]
        for cluster in range(bounds[run], bounds[run + 1]):
            own = scores[cluster]
            for row in range(len(own)):
                highest[row] = own[row] if own[row] > highest[row] else highest[row]
        for cluster in range(bounds[run], bounds[run + 1]):
            own = scores[cluster]
            count = 0
            for row in range(len(own)):
                log_ratio = own[row] - highest[row]
                count += log_ratio == 0
                own[row] = log_ratio if log_ratio > LEAST_LOG_RATIO else LEAST_LOG_RATIO
            row_counts[cluster] = count
    return maxima, row_counts


@kernel
def _divide_by_sums(scores: Floats, bounds: Ints) -> Floats:
    sums = np.zeros((len(bounds) - 1, scores.shape[1]))
    reciprocals = np.empty(scores.shape[1])
    for run in range(len(sums)):
        total = sums[run]
        for cluster in range(bounds[run], bounds[run + 1]):
            own = scores[cluster]
            for row in range(len(own)):
                total[row] += own[row]
        for row in range(len(total)):
            reciprocals[row] = 1 / total[row]
        for cluster in range(bounds[run], bounds[run + 1]):
            own = scores[cluster]
            for row in range(len(own)):
                own[row] *= reciprocals[row]
    return sums
