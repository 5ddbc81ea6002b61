"""Finds columns that are the parts of one whole, drawn from one Dirichlet distribution.

Parts with a constant sum lie in a simplex, and crowd its corners if the concentration is low. That looks like groups,
but is what independent amounts give when each is divided by their total (Aitchison, 1986).
"""

import numpy as np
from scipy.special import betainc, betaincinv, chndtr

from rowkin.distances.components import components
from rowkin.features.batch import Features
from rowkin.features.magnitudes import standardised
from rowkin.kernels.arrays import Floats, Ints

CONSTANT = 0.05
"""A sum is constant if its variance is under this share of what independent parts would give."""
SIGNIFICANCE = 0.01
BINS = 8
FINEST_STEP = 1e-4
SLACK = 0.05
"""Rounding and a fit by moments may put each bin's share off by this many standard deviations."""
MOST_NUMBERS = 200


def dirichlet_parts(rows: Features) -> set[str]:
    """The names of the numbers of these unweighted rows that one Dirichlet, or several apart, accounts for."""
    is_mostly_present = np.isnan(rows.values).mean(axis=0) < 0.5
    is_plain = np.arange(len(rows.encoder.numbers)) < len(rows.encoder.plain_numbers)
    candidates = np.flatnonzero(is_plain & is_mostly_present & ~(rows.values < 0).any(axis=0))
    values = rows.values[:, candidates]
    values = values[~np.isnan(values).any(axis=1)]
    if not 2 <= len(candidates) <= min(MOST_NUMBERS, len(values) / 2):
        return set()
    wholes = [parts for parts in _constant_sums(values) if _is_dirichlet(values[:, parts])]
    return {rows.encoder.names[j] for parts in wholes for j in candidates[parts]}


def _constant_sums(values: Floats) -> list[Ints]:
    """Sets of columns with a constant sum. In the projection onto the directions of no variance, each is a block."""
    varying = np.flatnonzero(np.ptp(values, axis=0) > 0)
    if len(varying) < 2:
        return []
    variances, axes = np.linalg.eigh(np.corrcoef([standardised(column) for column in values.T[varying]]))
    flat = axes[:, variances < CONSTANT]
    projection = flat @ flat.T
    lengths = np.sqrt(np.diag(projection))
    # A part's share in its sum's direction is its deviation, whereas other columns have only noise there.
    is_part = lengths > CONSTANT * lengths.max()
    is_aligned = (projection > 0.9 * np.outer(lengths, lengths)) & is_part & is_part[:, None]
    blocks = components(len(varying), np.argwhere(is_aligned))
    sets = [np.arange(len(varying)), *(np.flatnonzero(blocks == block) for block in np.unique(blocks[is_part]))]
    return [varying[parts] for parts in sets if _has_constant_sum(values[:, varying[parts]])]


def _has_constant_sum(parts: Floats) -> bool:
    """Of (rows, parts) that are not negative, and may be too large or small to square."""
    shares = parts / parts.max()
    return bool(shares.sum(axis=1).var() < CONSTANT * shares.var(axis=0).sum())


def _is_dirichlet(parts: Floats) -> bool:
    """Pearson's χ² test of each of the (rows, parts) against its Beta distribution, which is fitted by moments."""
    shares = parts / parts.sum(axis=1).mean()
    means = shares.mean(axis=0)
    concentration = (means * (1 - means)).sum() / shares.var(axis=0).sum() - 1
    if concentration < FINEST_STEP:  # Each row is all one part.
        return False
    statistic = 0.0
    freedoms = 0
    for column, mean in zip(shares.T, means, strict=True):
        shape = (concentration * mean, concentration * (1 - mean))
        # The edges of the bins lie halfway between rounded values.
        step = max(np.diff(np.unique(column)).min(), FINEST_STEP)
        quantiles = betaincinv(*shape, np.arange(1, BINS) / BINS)
        edges = np.unique(np.floor(quantiles / step) + 0.5) * step
        expected = len(column) * np.diff(betainc(*shape, edges.clip(0, 1)), prepend=0, append=1)
        observed = np.bincount(np.searchsorted(edges, column), minlength=len(expected))
        statistic += ((observed - expected) ** 2 / np.maximum(expected, 1)).sum()
        freedoms += len(edges)
    return bool(1 - chndtr(statistic, freedoms, len(shares) * freedoms * SLACK**2) > SIGNIFICANCE)
