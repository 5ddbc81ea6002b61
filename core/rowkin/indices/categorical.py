"""Indices of each cluster's category counts. Numbers are binned, and a weighted column counts that many times."""

import numpy as np
from scipy.special import entr

from rowkin.indices.base import Value, over_spread, require_rivals, require_several
from rowkin.indices.inputs import Statistics
from rowkin.kernels.arrays import Floats
from rowkin.specs.indices import Sledge

SLEDGEH_WEIGHTS = [0.3, 0.1, 0.5, 0.1]


def sledge(statistics: Statistics, options: Sledge | None = None) -> Value:
    return _sledge(statistics, options or Sledge(name="sledge"), [1, 1, 1, 1])


def sledgeh(statistics: Statistics, options: Sledge | None = None) -> Value:
    return _sledge(statistics, options or Sledge(name="sledgeh"), SLEDGEH_WEIGHTS)


def _sledge(statistics: Statistics, options: Sledge, weights: list[float]) -> Value:
    require_several(statistics)
    counts = statistics.categories
    parts = sledge_parts(counts.supports, counts.encoder.item_weights, options.threshold)
    scores = aggregate(parts * (options.weights or weights), options.aggregation)
    named = {f"{options.name}_{letter}": part for letter, part in zip("SLED", parts.T, strict=True)}
    return Value(scores.mean(), per_cluster={options.name: scores, **named})


def sledge_parts(supports: Floats, item_weights: Floats, threshold: float) -> Floats:
    """(clusters, 4): the Support, Length, Exclusivity and Difference of each cluster's descriptors."""
    if threshold:
        low, high = supports.min(axis=0), supports.max(axis=0)
        # Rounded as the authors' program rounds it, so at a threshold of 1 the highest support can just miss.
        supports = np.where(supports < low + threshold * (high - low), 0, supports)
    describes = supports > 0
    lengths = describes @ item_weights
    described = lengths > 0
    divisors = np.where(described, lengths, np.inf)
    support = supports @ item_weights / divisors
    length = described / (1 + np.abs(lengths - lengths.sum() / max(1, described.sum())))
    exclusivity = (describes & (describes.sum(axis=0) == 1)) @ item_weights / divisors
    difference = np.sqrt(np.diff(np.sort(supports, axis=1), axis=1).max(axis=1, initial=0))
    return np.column_stack([support, length, exclusivity, difference])


def aggregate(parts: Floats, aggregation: str) -> Floats:
    """One score from the last axis."""
    if aggregation == "median":
        return np.sort(parts, axis=-1)[..., 1:3].mean(axis=-1)
    with np.errstate(divide="ignore"):
        return 1 / (1 / parts).mean(axis=-1) if aggregation == "harmonic" else np.exp(np.log(parts).mean(axis=-1))


def cubage(statistics: Statistics) -> float:
    """AGE / E, where E = Σ wₗ·H(l), and AGE is the mean over clusters of H − wₗ·H(l) − (1 − wₗ)·H(rest)."""
    require_rivals(statistics)
    encoder, counts, sizes = statistics.categories.encoder, statistics.categories.item_counts, statistics.sizes

    def entropy(counts: Floats, sizes: Floats) -> Floats:
        """Summed over columns, among the rows that have the column. A basket's item is a yes-or-no column."""
        observed = np.where(encoder.in_basket, sizes[:, None], encoder.by_column(counts)[:, encoder.item_columns])
        shares = np.clip(counts / np.where(observed > 0, observed, 1), 0, 1)
        return (
            entr(shares) + (encoder.in_basket * entr(1 - shares) if encoder.has_baskets else 0)
        ) @ encoder.item_weights

    everyone, rows = counts.sum(axis=0, keepdims=True), sizes.sum(keepdims=True)
    inside = sizes / rows * entropy(counts, sizes)
    gains = entropy(everyone, rows) - inside - (1 - sizes / rows) * entropy(everyone - counts, rows - sizes)
    return over_spread(gains.mean(), inside.sum())
