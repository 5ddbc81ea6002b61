"""Modha and Spangler (2003): (1 − α) · squared distance on numbers + α · cosine distance on categories."""

import numpy as np

from rowkin.algorithms import lloyd
from rowkin.algorithms.base import Context, Fit, Fits
from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Ints
from rowkin.models.centres import Centres
from rowkin.models.costs import COSINE, CentreRule
from rowkin.specs.algorithms import ModhaSpangler
from rowkin.statistics.tallies import Centroids, Scatter

SAMPLE_ROWS = 20_000
ALPHAS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def fit(spec: ModhaSpangler, context: Context, ks: list[int]) -> Fits:
    """Keeps the α with the least product of the two blocks' ratios of within- to between-cluster distortion."""
    sample = lloyd.affordable(context.sample, SAMPLE_ROWS)
    features, encoder = sample.features, sample.features.encoder
    alphas = (spec.alpha,) if spec.alpha else ALPHAS if encoder.numbers and encoder.categories else (0.5,)
    total = _distortions(features, np.zeros(len(features), LABEL), 1)
    best: dict[int, tuple[tuple[bool, float], Fit]] = {}
    for alpha in alphas:
        rule = CentreRule.of(encoder, COSINE, alpha / (1 - alpha) / max(encoder.category_weights.sum(), 1e-300))
        for k, run in zip(ks, lloyd.best_runs(context, sample, ks, rule, spec.starts), strict=True):
            within = _distortions(features, run.labels, k)
            ratio = float(np.prod([w / max(t - w, 1e-12 * t) for w, t in zip(within, total, strict=True) if t > 1e-9]))
            if k not in best or (not run.is_full, ratio) < best[k][0]:
                best[k] = (not run.is_full, ratio), Fit(k, Centres(*run.costs), {"alpha": alpha, "ratio": ratio})
    return [best[k][1] for k in ks]


def _distortions(features: Features, labels: Ints, k: int) -> tuple[float, float]:
    """The summed squared distance of the numbers, and cosine distance of the categories, to the clusters' centres."""
    centroids, weights = Centroids.of(features, labels, k), features.encoder.item_weights
    squares = Scatter.of(features, labels, centroids).column_squares.sum()
    if not len(weights):
        return squares, 0.0
    whole = features.encoder.category_weights.sum()
    return squares, (centroids.item_counts @ weights).sum() / whole - np.sqrt(
        centroids.item_counts**2 @ weights / whole
    ).sum()
