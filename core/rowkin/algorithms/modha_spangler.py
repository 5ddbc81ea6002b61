"""Modha and Spangler (2003): k-means on (1 − α) · squared distance of numbers + α · cosine distance of categories."""

from typing import NamedTuple

import numpy as np

from rowkin.algorithms.base import Context, Fit, Fits
from rowkin.algorithms.coreset import affordable_coreset
from rowkin.algorithms.lloyd import Run
from rowkin.algorithms.restarts import best_runs
from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.kernels.arrays import LABEL, Ints
from rowkin.models.centres import Centres
from rowkin.models.costs import COSINE, CentreRule
from rowkin.specs.algorithms import ModhaSpangler
from rowkin.statistics.tallies import Centroids, Scatter, add_rows, empty_tally

SAMPLE_ROWS = 20_000
ALPHAS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
NO_DISTORTION = 1e-9
"""Categories with no more than this for each row are constant, but for rounding."""


class _Distortions(NamedTuple):
    """The summed distances of the rows to their clusters' centres, in each block of columns."""

    numbers: float
    categories: float


class _Trial(NamedTuple):
    alpha: float
    run: Run
    ratio: float

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better."""
        return self.run.has_empty_cluster, self.ratio


def fit(spec: ModhaSpangler, context: Context, ks: list[int]) -> Fits:
    """Keeps the α with the least product of the two blocks' ratios of within- to between-cluster distortion."""
    sample = affordable_coreset(context.sample, SAMPLE_ROWS)
    features = sample.features
    total = _distortions(features, np.zeros(len(features), LABEL), 1)
    best: dict[int, _Trial] = {}
    for alpha in _alphas(spec, features.encoder):
        runs = best_runs(context, sample, ks, _centre_rule(alpha, features.encoder), spec.starts)
        for k, run in zip(ks, runs, strict=True):
            trial = _Trial(alpha, run, _distortion_ratio(_distortions(features, run.labels, k), total))
            if k not in best or trial.rank < best[k].rank:
                best[k] = trial
    return [Fit(k, Centres(*one.run.costs), {"alpha": one.alpha, "ratio": one.ratio}) for k, one in best.items()]


def _alphas(spec: ModhaSpangler, encoder: Encoder) -> tuple[float, ...]:
    if spec.alpha is not None:
        return (spec.alpha,)
    if encoder.numbers and encoder.categories:
        return ALPHAS
    return (0.5,)  # With one block there is nothing to balance.


def _centre_rule(alpha: float, encoder: Encoder) -> CentreRule:
    """The cost divided by 1 − α, as numbers always count once. The columns share one cosine distance between them."""
    columns = max(encoder.category_weights.sum(), 1e-300)
    return CentreRule.of(encoder, COSINE, alpha / (1 - alpha) / columns)


def _distortion_ratio(within: _Distortions, total: _Distortions) -> float:
    """The product over the blocks of within / between, where between = total − within, if the block varies."""
    ratio = 1.0
    for block_within, block_total in zip(within, total, strict=True):
        if block_total > 0:
            between = max(block_total - block_within, 1e-12 * block_total)
            ratio *= block_within / between
    return float(ratio)


def _distortions(features: Features, labels: Ints, k: int) -> _Distortions:
    centroids = Centroids.of(features, labels, k)
    squares = Scatter.of(features, labels, centroids).column_squares.sum()
    return _Distortions(numbers=squares, categories=_cosine_distortion(features, labels, k))


def _cosine_distortion(features: Features, labels: Ints, k: int) -> float:
    """Σ (1 − cosine) over the rows that have a category: as unit vectors, their count less their sum's length."""
    encoder = features.encoder
    if not encoder.categories:
        return 0.0
    lengths = np.sqrt(features.items.matrix(encoder.item_count) @ encoder.item_weights)
    has_direction = lengths > 0
    weights = features.weights * has_direction
    sums = empty_tally(encoder, k)
    add_rows(sums, features.points, labels, weights / np.where(has_direction, lengths, 1))
    lengths_of_sums = np.sqrt(sums.counts[:, : encoder.item_count] ** 2 @ encoder.item_weights)
    distortion = weights.sum() - lengths_of_sums.sum()
    return distortion if distortion > NO_DISTORTION * weights.sum() else 0.0
