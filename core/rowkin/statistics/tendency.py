"""Whether unlabelled rows tend to cluster at all."""

import numpy as np
from scipy.cluster.hierarchy import cophenet, leaves_list, linkage
from scipy.spatial.distance import squareform

from rowkin.distances.neighbours import nearest
from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.features.items import Items, distinct_items
from rowkin.kernels.arrays import Floats, Ints

PROBES = 1000
MOST_LEVELS = 12
"""A number that repeats no more values than these can take no others, like a rating or a factor of an experiment."""


def hopkins(rows: Features, random: np.random.Generator) -> float:
    """The Hopkins statistic of distinct rows, whose weights count their copies: near 0.5 if even, near 1 if clumped.

    It is ū / (ū + w̄), where u is from a made-up row to the nearest of the table's, and w is from one of those to its
    nearest other. Rows that are made of levels can coincide, so both are to the nearest row that differs, and are
    divided by the number of other rows that do not, if there are any.
    """
    probed = rows.take(np.arange(min(len(rows), PROBES)))
    u = _spacings(_made_up(rows, random), rows, own_copies=0).mean()
    w = np.average(_spacings(probed, rows, own_copies=1), weights=probed.weights)
    return float(u / (u + w)) if u + w else 0.5


def _spacings(probes: Features, rows: Features, own_copies: int) -> Floats:
    """(probes,): u or w. `own_copies` is how many of the `rows` a probe is itself."""
    encoder = rows.encoder
    metric = Metric("gower" if encoder.categories and not encoder.has_baskets else "euclidean")
    neighbours, distances = nearest(metric.space(probes), metric.space(rows), 2)
    coincides = distances[:, 0] == 0
    other_copies = rows.weights[neighbours[:, 0]] - own_copies
    return np.where(coincides, distances[:, -1] / np.maximum(other_copies, 1), distances[:, 0])


def _made_up(rows: Features, random: np.random.Generator) -> Features:
    """`PROBES` rows with independent columns. Levels, items and gaps are as common as in `rows`, and numbers even."""
    shares = rows.weights / rows.weights.sum()

    def drawn() -> Ints:
        return random.choice(len(rows), PROBES, p=shares)

    values = np.empty((PROBES, rows.values.shape[1]))
    for j, column in enumerate(rows.values.T):
        is_present = ~np.isnan(column)
        even = _even_values(column[is_present], rows.weights[is_present].sum(), random)
        values[:, j] = np.where(is_present[drawn()], even, np.nan)
    codes = np.empty((PROBES, rows.codes.shape[1]), np.int32)
    for j, column in enumerate(rows.codes.T):
        codes[:, j] = column[drawn()]
    baskets = _mixed_baskets(rows.take(drawn()), random)
    return Features(rows.encoder, values, codes, np.ones(PROBES), baskets.starts, baskets.ids)


def _even_values(column: Floats, count: float, random: np.random.Generator) -> Floats:
    """(PROBES,): spread evenly over the levels, or else the range, of a column that stands for `count` cells."""
    distinct = np.unique(column)
    if not len(distinct):
        return np.full(PROBES, np.nan)
    if len(distinct) <= max(1, min(MOST_LEVELS, count / 2)):
        return random.choice(distinct, PROBES)
    # Each value stands for half a step on either side, so rounded numbers are met exactly.
    half_step = np.diff(distinct).min() / 2
    places = random.uniform(distinct[0] - half_step, distinct[-1] + half_step, PROBES)
    closest = distinct[np.searchsorted(distinct[:-1] + np.diff(distinct) / 2, places)]
    return np.where(np.abs(places - closest) <= half_step, closest, places)


def _mixed_baskets(rows: Features, random: np.random.Generator) -> Items:
    """The rows' items, dealt out again to baskets of the same sizes."""
    owners = np.repeat(np.arange(len(rows)), np.diff(rows.basket_starts))
    return distinct_items(owners, random.permutation(rows.basket_ids), len(rows), rows.encoder.item_count)


def ivat(distances: Floats) -> tuple[Floats, Ints]:
    """The iVAT matrix of (rows, rows) distances, and the (rows,) order of its lines, in which groups are adjacent.

    Each entry is the longest hop on the easiest path between two rows, which is single linkage's height.
    """
    tree = linkage(squareform(distances, checks=False), "single")
    order = leaves_list(tree)
    hops = squareform(cophenet(tree))
    return hops[np.ix_(order, order)], order
