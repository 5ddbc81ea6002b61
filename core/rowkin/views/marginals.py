"""What one column shows by itself: its skew, and how far it is from having a single peak."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from rowkin.features.magnitudes import standardised
from rowkin.kernels.arrays import Floats

SKEWED = 1.0
"""A column of this skewness or more is evened out."""
EVEN = SKEWED / 4
NORMAL_ENOUGH = 8.0
"""A Jarque-Bera statistic that about 2% of normal columns pass."""
FEW_VALUES = 20
MOST_BINS = 50
VALLEY_MARGIN = 10
"""A column with one peak has a deviance of under 1 for each bin, on average. A valley exceeds that by this much."""


class Unimodal(NamedTuple):
    """A column, read under the likeliest density with one peak."""

    normal_scores: Floats
    """(rows,), with NaN for gaps: standard normal if the column has one peak of any shape. A valley stays a valley."""
    has_valley: bool


def unimodal(values: Floats, random: np.random.Generator) -> Unimodal:
    """Fit a density with one peak to the (rows,) values, which may be rounded and have gaps."""
    is_present = ~np.isnan(values)
    present = values[is_present]
    scores = np.full(len(values), np.nan)
    distinct_count = len(np.unique(present))
    if distinct_count < 2:
        scores[is_present] = random.standard_normal(len(present))
        return Unimodal(scores, has_valley=False)

    spread = unrounded(present, random)
    masses = _grenander_masses(spread / np.ptp(spread))
    standard = standardised(present)
    # Ranks would only blur a normal column's relations to the others.
    is_normal = distinct_count > FEW_VALUES and _jarque_bera(standard) < NORMAL_ENOUGH
    scores[is_present] = standard if is_normal else _normal_scores(spread, masses)
    deviance = -2 * len(present) * np.log(masses * len(masses)).mean()
    return Unimodal(scores, has_valley=bool(deviance > len(masses) + VALLEY_MARGIN))


def unrounded(values: Floats, random: np.random.Generator) -> Floats:
    """The (rows,) values, which have no gaps, each moved to a random point among those that would round to it.

    A value reaches halfway to each of its neighbours, so the steps may widen gradually, as those of a logarithm do.
    It reaches at most twice as far on one side as on the other, so that an empty stretch stays empty. Values with no
    ties stay as they are.
    """
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2 or len(distinct) == len(values):
        return values
    steps = np.pad(np.diff(distinct), 1, "edge")
    below = np.minimum(steps[:-1], 2 * steps[1:]) / 2
    above = np.minimum(steps[1:], 2 * steps[:-1]) / 2
    return values - below[places] + (below + above)[places] * random.random(len(values))


def _grenander_masses(values: Floats) -> Floats:
    """(bins,): what the likeliest density with one peak gives to bins that hold equal shares of the values.

    Grenander (1956): on each side of the peak, it is the isotonic regression of the histogram.
    """
    bins = int(np.clip(np.sqrt(len(values)), 2, MOST_BINS))
    edges = np.interp(np.linspace(0, len(values) - 1, bins + 1), np.arange(len(values)), np.sort(values))
    widths = np.maximum(np.diff(edges), 1e-300)
    densities = 1 / bins / widths
    smoothed_widths = np.convolve(np.concatenate([widths[:1], widths, widths[-1:]]), [1, 2, 1], "valid")
    peak = int(np.argmin(smoothed_widths))
    rising = isotonic_regression(densities[: peak + 1], weights=widths[: peak + 1]).x
    falling = isotonic_regression(densities[peak:], weights=widths[peak:], increasing=False).x
    masses = np.concatenate([rising[:-1], falling]) * widths
    return masses / masses.sum()


def _normal_scores(values: Floats, masses: Floats) -> Floats:
    """Van der Waerden's (1952) scores, with the fitted distribution in place of the ranks' own."""
    shares = (np.arange(len(values)) + 0.5) / len(values)
    fitted_shares = np.interp(shares, np.linspace(0, 1, len(masses) + 1), np.append(0, np.cumsum(masses)))
    scores = np.empty(len(values))
    scores[np.argsort(values)] = ndtri(fitted_shares.clip(shares[0], shares[-1]))
    return scores


def _jarque_bera(standard: Floats) -> float:
    """Jarque and Bera's (1980) statistic of standardised values: χ² with 2 degrees of freedom if they are normal."""
    squares = standard * standard
    excess_kurtosis = np.mean(squares * squares) - 3
    return float(len(standard) / 6 * (_skewness(standard) ** 2 + excess_kurtosis**2 / 4))


def warp(values: Floats, tail: float) -> tuple[float, float] | None:
    """The origin and unit of the gentlest asinh((x − origin) / unit) that evens out the (rows,) values.

    It is None if they are not skewed. The share `tail` at each end is clipped first, so outliers do not count.
    """
    present = values[~np.isnan(values)]
    if not len(present):
        return None
    low, high = np.quantile(present, [tail, 1 - tail], method="nearest")
    if low == high:
        return None
    bulk = present.clip(low, high)
    skewness = _skewness(bulk)
    if abs(skewness) < SKEWED:
        return None
    origin = low if skewness > 0 else high
    units = np.maximum((high - low) / 2.0 ** np.arange(1, 16), _least_unit(bulk, origin))
    for unit in units:
        if abs(_skewness(np.arcsinh((bulk - origin) / unit))) < EVEN:
            return origin, unit
    return origin, units[-1]


def _least_unit(values: Floats, origin: float) -> float:
    """A unit below the rounding step, or below nearly all the values, would only set the origin apart from the rest."""
    rounding_step = np.median(np.diff(np.unique(values)))
    short_distance = np.quantile(np.abs(values[values != origin] - origin), 0.1)
    return float(max(rounding_step, short_distance))


def _skewness(values: Floats) -> float:
    standard = standardised(values)
    return float(np.mean(standard * standard * standard))
