"""Compares the shape of a table with that of one cloud, along its leading axes. This finds groups that overlap.

Groups of unequal size, or more than two, make a table lopsided: they give it third moments, as in Mardia's (1970)
skewness. Two equal groups leave it symmetric, but move rows away from the middle, as Geary's (1935) mean deviation
shows. Heavy tails do neither. The axes follow from the covariance alone, which the table and the cloud share.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy.special import chdtrc, ndtr

from rowkin.kernels.arrays import Floats

SKEWNESS_AXES = 6
FLATNESS_AXES = 3
RIDGE = 0.05
"""Added to each axis's variance, so that a thin axis, as between a total and its parts, is not magnified."""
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
    statistic = (differences**2 / variances[varies]).sum() / (1 / len(real) + 1 / len(cloud))
    return float(chdtrc(varies.sum(), statistic))


def flatness_p_value(real: Floats, cloud: Floats) -> float:
    """A test that on no leading axis the (rows, axes) `real` has the greater mean deviation. Bonferroni's bound."""
    points = np.vstack([real, cloud]).T[:FLATNESS_AXES]
    of_real, of_cloud = np.split(_residuals(np.abs(points), _quadratic_terms(points)), [len(real)], axis=1)
    variances = np.maximum(of_real.var(axis=1), of_cloud.var(axis=1)) * (1 / len(real) + 1 / len(cloud))
    excesses = (of_real.mean(axis=1) - of_cloud.mean(axis=1)) / np.sqrt(variances + NO_VARIANCE)
    return min(1.0, float(len(points) * ndtr(-excesses.max())))


def _products(points: Floats, degree: int) -> Floats:
    """(terms, rows): every product of `degree` of the (axes, rows) coordinates."""
    choices = combinations_with_replacement(range(len(points)), degree)
    return np.array([points[list(axes)].prod(axis=0) for axes in choices])


def _quadratic_terms(points: Floats) -> Floats:
    return np.vstack([np.ones(points.shape[1]), points, _products(points, 2)])


def _residuals(terms: Floats, controls: Floats) -> Floats:
    """What the (any, rows) controls leave of the (terms, rows). So chance errors in the covariance do not count."""
    return terms - np.linalg.lstsq(controls @ controls.T, controls @ terms.T)[0].T @ controls
