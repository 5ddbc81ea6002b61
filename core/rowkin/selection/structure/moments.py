"""Compares the shape of a table with that of one cloud, along its leading axes. This finds groups that overlap.

Groups of unequal size, or more than two, make a table lopsided: they give it third moments, as in Mardia's (1970)
skewness. Two equal groups leave it symmetric, but move rows away from the middle, as Geary's (1935) mean deviation
shows. Heavy tails do neither. The axes follow from the covariance alone, which the table and the cloud share.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy.special import chndtr, ndtr

from rowkin.kernels.arrays import Floats

SKEWNESS_AXES = 6
FLATNESS_AXES = 3
RIDGE = 0.05
"""Added to each axis's variance, so that a thin axis, as between a total and its parts, is not magnified."""
SLACK = 0.02
"""No real table is exactly a copula, so the tests allow each moment to be off by this many standard deviations."""
NO_VARIANCE = 1e-9


def on_leading_axes(real: Floats, cloud: Floats) -> tuple[Floats, Floats]:
    """Both centred (rows, columns) arrays on the principal axes of `real`, longest first, at about unit variance."""
    variances, axes = np.linalg.eigh(real.T @ real / len(real))
    sphering = (axes / np.sqrt(variances + RIDGE))[:, ::-1][:, :SKEWNESS_AXES]
    return real @ sphering, cloud @ sphering


def skewness_p_value(real: Floats, cloud: Floats) -> float:
    """Hotelling's (1931) test that two (rows, axes) samples have the same third moments."""
    points = np.vstack([real, cloud]).T
    # Rows are drawn into the unit ball, so that a few far ones cannot decide.
    bounded = points / np.sqrt((points**2).sum(axis=0) + len(points) / 2)
    cubes = _residuals(_products(bounded, 3), np.vstack([_quadratic_terms(points), bounded]))
    variances, directions = np.linalg.eigh(cubes @ cubes.T / cubes.shape[1])
    varies = variances > NO_VARIANCE
    if not varies.any():
        return 1.0
    differences = (cubes[:, : len(real)].mean(axis=1) - cubes[:, len(real) :].mean(axis=1)) @ directions[:, varies]
    rows = _effective_rows(real, cloud)
    statistic = rows * (differences**2 / variances[varies]).sum()
    return float(1 - chndtr(statistic, varies.sum(), rows * varies.sum() * SLACK**2))


def flatness_p_value(real: Floats, cloud: Floats) -> float:
    """Bonferroni's test that on no leading axis the (rows, axes) `real` has a greater mean deviation than `cloud`."""
    points = np.vstack([real, cloud]).T[:FLATNESS_AXES]
    deviations = _residuals(np.abs(points), _quadratic_terms(points))
    of_real, of_cloud = np.split(deviations.T, [len(real)])
    spreads = np.sqrt(np.maximum(of_real.var(axis=0), of_cloud.var(axis=0)) + NO_VARIANCE)
    excess = ((of_real.mean(axis=0) - of_cloud.mean(axis=0)) / spreads).max()
    p_value = ndtr((SLACK - excess) * np.sqrt(_effective_rows(real, cloud)))
    return min(1.0, float(len(points) * p_value))


def _effective_rows(real: Floats, cloud: Floats) -> float:
    return 1 / (1 / len(real) + 1 / len(cloud))


def _products(points: Floats, degree: int) -> Floats:
    """(terms, rows): every product of `degree` of the (axes, rows) coordinates."""
    choices = combinations_with_replacement(range(len(points)), degree)
    return np.array([points[list(axes)].prod(axis=0) for axes in choices])


def _quadratic_terms(points: Floats) -> Floats:
    return np.vstack([np.ones(points.shape[1]), points, _products(points, 2)])


def _residuals(terms: Floats, controls: Floats) -> Floats:
    """What the (any, rows) controls leave of the (terms, rows). So chance errors in the covariance do not count."""
    return terms - np.linalg.lstsq(controls @ controls.T, controls @ terms.T)[0].T @ controls
