"""Indices of each cluster's category counts. Numbers are binned, and a weighted column counts that many times."""

import numpy as np
from scipy.special import entr

from rowkin.features.encoder import Encoder
from rowkin.indices.base import Value, over_spread, require_nontrivial, require_several_clusters
from rowkin.indices.inputs import Statistics
from rowkin.kernels.arrays import Floats
from rowkin.specs.indices import Sledge

# The default weights of S, L, E and D.
SLEDGE_WEIGHTS = [1.0, 1.0, 1.0, 1.0]
SLEDGEH_WEIGHTS = [0.3, 0.1, 0.5, 0.1]


def sledge(statistics: Statistics, options: Sledge | None = None) -> Value:
    """SLEDge: the mean over clusters of median(S, L, E, D), which `sledge_parts` defines (the SLEDgeHammer paper)."""
    return _sledge(statistics, options or Sledge(name="sledge"), SLEDGE_WEIGHTS)


def sledgeh(statistics: Statistics, options: Sledge | None = None) -> Value:
    """SLEDgeH: the mean over clusters of median(0.3·S, 0.1·L, 0.5·E, 0.1·D) (the SLEDgeHammer paper)."""
    return _sledge(statistics, options or Sledge(name="sledgeh"), SLEDGEH_WEIGHTS)


def _sledge(statistics: Statistics, options: Sledge, default_weights: list[float]) -> Value:
    require_several_clusters(statistics)
    categories = statistics.categories
    supports = _thresholded(categories.supports, options.threshold)
    parts = sledge_parts(supports, categories.encoder.item_weights)
    weights = default_weights if options.weights is None else options.weights
    scores = aggregate(parts * weights, options.aggregation)
    named_parts = {f"{options.name}_{letter}": part for letter, part in zip("SLED", parts.T, strict=True)}
    return Value(scores.mean(), per_cluster={options.name: scores, **named_parts})


def _thresholded(supports: Floats, threshold: float) -> Floats:
    """Zero an item's support where it is below min + threshold·(max − min) of its supports in all clusters."""
    if threshold == 0:
        return supports
    low = supports.min(axis=0)
    high = supports.max(axis=0)
    # Rounded as the authors' program rounds it, so at a threshold of 1 the highest support can just miss.
    return np.where(supports < low + threshold * (high - low), 0, supports)


def sledge_parts(supports: Floats, item_weights: Floats) -> Floats:
    """(k, 4) parts from (k, items) supports. A cluster's descriptors are its items with a support above 0.

        S, support      The descriptors' mean support.
        L, length       1 / (1 + |their number − the mean number in the clusters that have any|).
        E, exclusivity  The share of them that describe no other cluster.
        D, difference   The square root of the widest step between the cluster's sorted supports, zeros included.

    All four are 0 for a cluster that has no descriptors.
    """
    is_descriptor = supports > 0
    is_exclusive = is_descriptor & (is_descriptor.sum(axis=0) == 1)
    counts = is_descriptor @ item_weights
    has_any = counts > 0
    mean_count = counts.sum() / max(1, int(has_any.sum()))
    divisors = np.where(has_any, counts, np.inf)
    steps = np.diff(np.sort(supports, axis=1), axis=1)

    support = supports @ item_weights / divisors
    length = np.where(has_any, 1 / (1 + np.abs(counts - mean_count)), 0)
    exclusivity = is_exclusive @ item_weights / divisors
    difference = np.sqrt(steps.max(axis=1, initial=0))
    return np.column_stack([support, length, exclusivity, difference])


def aggregate(parts: Floats, aggregation: str) -> Floats:
    """(...,) scores from (..., 4) parts: their "median", or their "harmonic" or "geometric" mean."""
    if aggregation == "median":
        middle_two = np.sort(parts, axis=-1)[..., 1:3]
        return middle_two.mean(axis=-1)
    with np.errstate(divide="ignore"):  # A part of 0 rightly takes either mean to 0.
        if aggregation == "harmonic":
            return 1 / (1 / parts).mean(axis=-1)
        return np.exp(np.log(parts).mean(axis=-1))


def cubage(statistics: Statistics) -> float:
    """CUBAGE: AGE / E (Gao and Yang 2018), as the SLEDgeHammer paper's tables have it, and not its equation 19.

    With wₗ the share of cluster l, E is Σ wₗ·H(l), and AGE is the mean over clusters of the information gain
    H(all) − wₗ·H(l) − (1 − wₗ)·H(rest).
    """
    require_nontrivial(statistics)
    encoder = statistics.categories.encoder
    counts = statistics.categories.item_counts
    sizes = statistics.sizes
    all_counts = counts.sum(axis=0, keepdims=True)
    n = sizes.sum(keepdims=True)
    shares = sizes / n

    of_all = _entropies(encoder, all_counts, n)
    of_cluster = shares * _entropies(encoder, counts, sizes)
    of_rest = (1 - shares) * _entropies(encoder, all_counts - counts, n - sizes)
    gains = of_all - of_cluster - of_rest
    return over_spread(gains.mean(), of_cluster.sum())


def _entropies(encoder: Encoder, counts: Floats, sizes: Floats) -> Floats:
    """H of each group of rows, from its (groups, items) counts and (groups,) sizes.

    It is summed over the columns, each among the rows that have a value there. A basket's item is a yes-or-no column.
    """
    column_counts = encoder.by_column(counts)[:, encoder.item_columns]
    observed = np.where(encoder.in_basket, sizes[:, None], column_counts)
    shares = np.clip(counts / np.where(observed > 0, observed, 1), 0, 1)
    terms = entr(shares)
    if encoder.has_baskets:
        terms = terms + np.where(encoder.in_basket, entr(1 - shares), 0)
    return terms @ encoder.item_weights
