"""What one column shows by itself: its skew, and how far it is from having a single peak."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtri, xlogy

from rowkin.kernels.arrays import Floats

SKEWED = 1.0
NORMAL_ENOUGH = 8.0


class Unimodal(NamedTuple):
    normal_scores: Floats
    """Standard normal if the column has one peak, whatever its shape; a valley stays a valley."""
    has_valley: bool


def unimodal(values: Floats, random: np.random.Generator) -> Unimodal:
    """Fit the likeliest density with one peak (Grenander's), after spreading tied values over their rounding step."""
    scores, present = np.full(len(values), np.nan), np.flatnonzero(~np.isnan(values))
    distinct = np.unique(values[present])
    if len(distinct) < 2:
        return Unimodal(np.where(np.isnan(values), np.nan, random.standard_normal(len(values))), False)
    standard = (values[present] - values[present].mean()) / values[present].std()
    jarque_bera = len(present) / 6 * (np.mean(standard**3) ** 2 + (np.mean(standard**4) - 3) ** 2 / 4)
    gaps = np.diff(distinct)
    steps = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)).clip(np.median(gaps), 2 * np.median(gaps))
    spread = values[present] + steps[np.searchsorted(distinct, values[present])] * (random.random(len(present)) - 0.5)
    order, bins = np.argsort(spread), int(np.clip(np.sqrt(len(present)), 2, 50))
    marks = np.linspace(0, 1, bins + 1)
    widths = np.maximum(np.diff(np.interp(marks, np.linspace(0, 1, len(order)), spread[order])), 1e-300)
    densities = 1 / bins / widths
    peak = int(np.argmin(np.convolve(np.pad(widths, 1, "edge"), [1, 2, 1], "valid")))
    rising, falling = (
        isotonic_regression(densities[part], weights=widths[part], increasing=up).x
        for part, up in ((slice(peak + 1), True), (slice(peak, None), False))
    )
    masses = np.concatenate([rising[:-1], falling]) * widths
    masses /= masses.sum()
    ranks = (np.arange(len(order)) + 0.5) / len(order)
    scores[present[order]] = ndtri(np.interp(ranks, marks, np.append(0, np.cumsum(masses))).clip(ranks[0], ranks[-1]))
    if jarque_bera < NORMAL_ENOUGH and len(distinct) > 20:  # Ranks would only blur its relations to other columns.
        scores[present] = standard
    misfit = -2 * len(order) * xlogy(1 / bins, masses * bins).sum()
    return Unimodal(scores, bool(misfit > bins + 10))


def warp(values: Floats, tail: float) -> tuple[float, float] | None:
    """The origin and unit of the gentlest asinh that evens out a skewed column, judged without its extreme `tail`."""
    present = values[~np.isnan(values)]
    low, high = np.quantile(present, [tail, 1 - tail], method="nearest") if len(present) else (0, 0)
    bulk = present.clip(low, high)
    if low == high or abs(skew := _skewness(bulk)) < SKEWED:
        return None
    origin = low if skew > 0 else high
    # A unit below the rounding step would only set the commonest value apart from the rest.
    least = max(np.median(np.diff(np.unique(bulk))), np.quantile(np.abs(bulk - origin)[bulk != origin], 0.1))
    units = np.maximum((high - low) / 2.0 ** np.arange(1, 16), least)
    return origin, next(
        (unit for unit in units if abs(_skewness(np.arcsinh((bulk - origin) / unit))) < SKEWED / 4), units[-1]
    )


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    return float(np.mean(centred * centred * centred) / np.mean(centred * centred) ** 1.5)
