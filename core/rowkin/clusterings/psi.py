"""The population stability index of two tables, and how much of it chance explains.

Two samples of one population have an index of about (bins − 1) · (1/n + 1/m), which for a small table or a column of
many levels is past the usual limits of 0.1 and 0.25.
"""

from typing import NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats

EMPTY_BIN_ROWS = 0.5
"""What an empty bin counts as, since it would make the index infinite."""
NEGLIGIBLE = 0.05
"""Chance may add this much to an index before any is taken off."""
SIMULATIONS = 200
DEVIATIONS = 5
"""Chance exceeds its mean by this many standard deviations about once in 200 for two bins, and less for more."""
TAIL = 0.82
"""Over so many deviations, the tail of a χ² of four bins falls by a factor of e."""
MOST_SIMULATED_ROWS = 1e12


class Histogram(NamedTuple):
    shares: Floats
    """(..., bins), adding up to 1."""
    rows: float
    """How many independent rows the shares are worth."""


class Psi(NamedTuple):
    beyond_chance: float
    raw: float


def psi(before: Histogram, after: Histogram, tries: int = 1) -> Psi:
    """Both are 0 if either table has no rows. Chance reaches farther where the largest of several `tries` counts."""
    if not before.rows or not after.rows:
        return Psi(0.0, 0.0)
    raw = float(_index(before, after))
    allowance = max(0.0, _reach_of_chance(before, after, tries) - NEGLIGIBLE) if raw else 0.0
    return Psi(max(0.0, raw - allowance), raw)


def pooled_shares(before: Histogram, after: Histogram) -> Floats:
    """(bins,): the shares of the two tables together."""
    return (before.shares * before.rows + after.shares * after.rows) / (before.rows + after.rows)


def _index(before: Histogram, after: Histogram) -> Floats:
    """Σ (a − b) · log(a / b) over the bins."""
    old = _without_zeros(before, after.shares)
    new = _without_zeros(after, before.shares)
    ratios = np.divide(new, old, out=np.ones_like(new), where=old > 0)
    return ((new - old) * np.log(ratios)).sum(axis=-1)


def _without_zeros(histogram: Histogram, other_shares: Floats) -> Floats:
    """An empty bin is no sign of a change if the other table's share would not have filled it either."""
    stand_ins = np.minimum(EMPTY_BIN_ROWS / histogram.rows, other_shares)
    return np.where(histogram.shares > 0, histogram.shares, stand_ins)


def _reach_of_chance(before: Histogram, after: Histogram, tries: int) -> float:
    """From pairs of tables of these sizes that are drawn from one population: a parametric bootstrap."""
    population = np.sort(pooled_shares(before, after))  # So that the bins' order does not affect the draws.
    random = np.random.default_rng(0)

    def drawn(like: Histogram) -> Histogram:
        rows = round(np.clip(like.rows, 1, MOST_SIMULATED_ROWS))
        return Histogram(random.multinomial(rows, population, SIMULATIONS) / rows, rows)

    indices = _index(drawn(before), drawn(after))
    return float(indices.mean() + (DEVIATIONS + TAIL * np.log(tries)) * indices.std())
