"""How far apart clusters lie."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_function
from rowkin.models.mixture import MixtureFamily

MOST_FULL, MOST_SHARED = 12, 40
"""Numbers, past which that covariance costs too much to try."""
ONE_CATEGORY = 1.8
"""The most that one category adds: half the bar. Any cloud can be cut cleanly along a category."""


def covariances(features: Features) -> list[str]:
    encoder = features.encoder
    kinds = ["diagonal"]
    if encoder.numbers:
        kinds.append(_shared_covariance(encoder))
    if 1 < _correlatable_numbers(encoder) <= MOST_FULL:
        kinds.append("full")
    return kinds


def _shared_covariance(encoder: Encoder) -> str:
    return "shared" if 1 < _correlatable_numbers(encoder) <= MOST_SHARED else "shared_diagonal"


def _correlatable_numbers(encoder: Encoder) -> int:
    """Weighted numbers cannot be correlated."""
    return len(encoder.numbers) if (encoder.number_weights == 1).all() else 0


@cached_function
def _linear_family(features: Features) -> MixtureFamily:
    """Clusters that share a covariance have straight boundaries."""
    return MixtureFamily.of(features, _shared_covariance(features.encoder))


class Separations(NamedTuple):
    """Each is (k, k)."""

    overall: Floats
    by_category: Floats
    """In the one category that tells the two apart best."""


def separations(features: Features, memberships: Floats) -> Separations:
    """How many standard deviations apart each two clusters lie along the line that best tells them apart.

    The halves of one Gaussian are 2.65 apart, and those of a uniform 3.46, in any number of dimensions.
    """
    family = _linear_family(features)
    labels, k = memberships.argmax(axis=0), len(memberships)
    features = _filled(features, labels, k)
    totals = family.totals(features, memberships * features.weights, None)
    clusters = family.m_step(totals, np.array([0, k]))
    scores = family.log_densities(features, clusters)
    log_shares = clusters.coefficients[:, totals.shape[1] - features.encoder.item_count :]
    means, variances = np.zeros((3, k, k)), np.ones((3, k, k))
    for cluster in np.unique(labels):
        inside = np.flatnonzero(labels == cluster)
        whole = scores[cluster, inside] - scores[:, inside]
        leading = _leading_category(features, inside, log_shares, cluster)
        margins = np.stack([whole, leading, whole - leading])
        shares = features.weights[inside] / features.weights[inside].sum()
        means[:, cluster] = margins @ shares
        variances[:, cluster] = (margins - means[:, cluster, :, None]) ** 2 @ shares
    whole, leading, rest = (means + means.mT) / np.sqrt((variances + variances.mT) / 2 + 1e-12)
    apart = np.where(leading > ONE_CATEGORY, np.minimum(whole, np.hypot(rest.clip(0), ONE_CATEGORY)), whole)
    np.fill_diagonal(apart, np.inf)
    return Separations(apart, leading)


def _filled(features: Features, labels: Ints, k: int) -> Features:
    """Each gap takes the value of a mate in its cluster. Margins would otherwise vary with how much a row shows."""
    if not features.gaps.any():
        return features
    values, codes, order = features.values.copy(), features.codes.copy(), np.argsort(labels, kind="stable")
    random = np.random.default_rng(0)
    for column, gaps in zip((*values.T, *codes.T), features.gaps.T, strict=True):
        donors = order[~gaps[order]]
        counts = np.bincount(labels[donors], minlength=k)
        mates = counts[labels[gaps]]  # A cluster that never has the column borrows from all rows.
        firsts = np.where(mates, (np.cumsum(counts) - counts)[labels[gaps]], 0)
        if len(donors):
            column[gaps] = column[donors[firsts + random.integers(np.where(mates, mates, len(donors)))]]
    return replace(features, values=values, codes=codes)


def _leading_category(features: Features, rows: Ints, log_shares: Floats, cluster: int) -> Floats:
    """(clusters, rows): what the category that best tells each cluster from this one adds to the rows' margins."""
    encoder, clusters = features.encoder, np.arange(len(log_shares))[:, None]
    if not encoder.coded:
        return np.zeros((len(log_shares), len(rows)))
    odds = log_shares[cluster] - log_shares
    divergences = encoder.by_column((np.exp(log_shares[cluster]) - np.exp(log_shares)) * odds)
    columns = divergences[:, : len(encoder.coded)].argmax(axis=1)
    codes = features.codes[rows[:, None], columns].T
    return np.where(codes < 0, 0, odds[clusters, encoder.first_items[columns, None] + codes.clip(0)])
