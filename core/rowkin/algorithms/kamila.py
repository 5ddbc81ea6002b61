"""KAMILA (Foss et al. 2016): a kernel density of distances for numbers, multinomials for categories."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import gammaln

from rowkin.algorithms import lloyd
from rowkin.algorithms.base import Context, Fit, Fits
from rowkin.features.batch import Features
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.models.costs import CentreRule, costs_of
from rowkin.models.radial import RadialModel
from rowkin.specs.algorithms import Kamila
from rowkin.statistics.tallies import tally_rows

SAMPLE_ROWS = 20_000
GRID = 401
MAX_ROUNDS = 25


def fit(spec: Kamila, context: Context, ks: list[int]) -> Fits:
    """Starts from k-means under two balances of numbers and categories, and keeps the likelier."""
    sample = lloyd.affordable(context.sample, SAMPLE_ROWS)
    features, encoder = sample.features, sample.features.encoder
    factors = (1, 0.1) if encoder.numbers and encoder.categories else (1,)
    starts = [
        lloyd.best_runs(context, sample, ks, CentreRule.of(encoder, factor=factor), spec.starts) for factor in factors
    ]

    def at(place: int) -> Fit:
        runs = [_converge(features, runs[place].labels, ks[place], spec.smoothing) for runs in starts]
        return Fit(ks[place], max(runs, key=lambda run: run[1])[0])

    return parallel.each(at, range(len(ks)))


def _converge(features: Features, labels: Ints, k: int, smoothing: float) -> tuple[RadialModel, float]:
    best = None
    for _ in range(MAX_ROUNDS):
        model, distances = _estimate(features, labels, k, smoothing)
        scores = model.scores(features, distances)
        placed = scores.argmax(axis=0).astype(LABEL)
        is_full = np.bincount(placed, minlength=k).all()
        if is_full or best is None:
            best = model, float(scores.max(axis=0) @ features.weights) if is_full else -np.inf
        if not is_full or np.array_equal(placed, labels):
            break
        labels = placed
    assert best is not None
    return best


def _estimate(features: Features, labels: Ints, k: int, smoothing: float) -> tuple[RadialModel, Floats]:
    encoder, tally = features.encoder, tally_rows(features, labels, k)
    costs = costs_of(tally, encoder, CentreRule.of(encoder, factor=0))
    counts, levels = tally.counts[:, : encoder.item_count] + 1e-9, np.diff(encoder.first_items)[encoder.item_columns]
    shares = counts / encoder.by_column(counts)[:, encoder.item_columns]
    smoothed = (1 - smoothing) * shares + smoothing * (1 - shares) / np.maximum(levels - 1, 1)
    flat = RadialModel(
        costs.means, costs.items, np.log(smoothed) * encoder.item_weights, np.array([0.0, 1.0]), np.zeros(2)
    )
    distances = flat.distances(features)
    if not encoder.numbers:
        return flat, distances
    density = _radial_density(distances.min(axis=0), features.weights, len(encoder.numbers))
    return RadialModel(flat.means, flat.gap_costs, flat.log_shares, *density), distances


def _radial_density(nearest: Floats, weights: Floats, dimensions: int) -> tuple[Floats, Floats]:
    """log f(d) = log f_R(d) − log of the area of a sphere of radius d, where f_R is the distances' kernel density."""
    mean = np.average(nearest, weights=weights)
    bandwidth = max(
        0.9 * np.sqrt(np.average((nearest - mean) ** 2, weights=weights)) * weights.sum() ** -0.2, 0.05 * mean, 1e-9
    )
    counts, edges = np.histogram(nearest, GRID, (0, nearest.max() + 3 * bandwidth), weights=weights, density=True)
    radii = (edges[1:] + edges[:-1]) / 2
    smooth = gaussian_filter1d(counts, max(0.5, bandwidth / edges[1]))
    areas = np.log(2) + dimensions / 2 * np.log(np.pi) - gammaln(dimensions / 2) + (dimensions - 1) * np.log(radii)
    log_density = np.log(smooth + 1e-12 * smooth.max()) - areas
    # Few rows lie near a centre, so the estimate there is noise: hold it level, and let it only fall from then on.
    first = np.searchsorted(np.cumsum(counts), 0.05 * counts.sum())
    log_density[:first] = log_density[first]
    return radii, np.maximum.accumulate(log_density[::-1])[::-1] - 1e-3 * radii / radii[-1]
