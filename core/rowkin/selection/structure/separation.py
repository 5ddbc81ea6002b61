"""How many standard deviations apart each two clusters lie, along the line that best tells them apart.

The line is the log of the odds between the two, by a linear discriminant for numbers and naive Bayes for categories.
The halves of one Gaussian are 2.65 apart on it, and those of a uniform 3.46, in any number of dimensions.
"""

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.models.memberships import linear_scores, one_hot
from rowkin.models.mixture import MixtureFamily
from rowkin.selection.structure.discriminant import Discriminant

ONE_CATEGORY = 1.8
"""The most that one category counts for, because any cloud can be cut cleanly along a category."""


def separations(features: Features, labels: Ints) -> Floats:
    """(k, k), with an infinite diagonal, for weighted rows with no gaps and their (rows,) labels, none unused."""
    k = labels.max() + 1
    items = features.items.matrix(features.encoder.item_count)
    shares = MixtureFamily.of(features, "diagonal").shares(one_hot(labels, features.weights, k) @ items)
    scores = Discriminant.of(features.values, labels, features.weights).scores(features.values)
    scores += linear_scores(np.log(shares), items)

    means = np.empty((3, k, k))
    variances = np.empty((3, k, k))
    for cluster in range(k):
        inside = np.flatnonzero(labels == cluster)
        odds = scores[cluster, inside] - scores[:, inside]
        leading_odds = _odds_by_leading_category(features, inside, shares, cluster)
        margins = np.stack([odds, leading_odds, odds - leading_odds])
        weights = features.weights[inside] / features.weights[inside].sum()
        means[:, cluster] = margins @ weights
        variances[:, cluster] = (margins - means[:, cluster, :, None]) ** 2 @ weights
    by_all, by_leading, by_rest = (means + means.mT) / np.sqrt((variances + variances.mT) / 2 + 1e-12)
    capped = np.minimum(by_all, np.hypot(by_rest.clip(0), ONE_CATEGORY))
    apart = np.where(by_leading > ONE_CATEGORY, capped, by_all)
    np.fill_diagonal(apart, np.inf)
    return apart


def filled_from_mates(cells: np.ndarray, gaps: Mask, labels: Ints, random: np.random.Generator) -> np.ndarray:
    """The (rows, columns) cells, with each gap taking the cell of another row of its cluster.

    Otherwise a row's odds would vary with how much it shows, and clusters that are far apart would seem to overlap.
    """
    filled = cells.copy()
    by_cluster = np.argsort(labels, kind="stable")
    for j in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
        donors = by_cluster[~gaps[by_cluster, j]]
        counts = np.bincount(labels[donors], minlength=labels.max() + 1)
        # A cluster that never has the column borrows from all rows.
        firsts = np.where(counts, np.cumsum(counts) - counts, 0)
        choices = np.where(counts, counts, len(donors))
        clusters = labels[gaps[:, j]]
        filled[gaps[:, j], j] = cells[donors[firsts[clusters] + random.integers(choices[clusters])], j]
    return filled


def _odds_by_leading_category(features: Features, rows: Ints, shares: Floats, cluster: int) -> Floats:
    """(k, rows): the log odds of `cluster` against each other, by the one category that tells the two apart best."""
    encoder = features.encoder
    if not encoder.coded:
        return np.zeros((len(shares), len(rows)))
    item_odds = np.log(shares[cluster] / shares)
    divergences = encoder.by_column((shares[cluster] - shares) * item_odds)
    leading = divergences[:, : len(encoder.coded)].argmax(axis=1)
    codes = features.codes[rows][:, leading].T
    items = encoder.first_items[leading, None] + codes.clip(0)
    return np.where(codes < 0, 0, np.take_along_axis(item_odds, items, axis=1))
