"""KAMILA (Foss et al. 2016): a kernel density of distances for numbers, multinomials for categories.

A row goes to the cluster with the highest log f(its distance to the centroid) + Σ log P(its level in each column). The
centroids, the density f and the probabilities are then estimated again, until no row moves.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import gammaln

from rowkin.algorithms.base import Context, Fit, Fits
from rowkin.algorithms.coreset import affordable_coreset
from rowkin.algorithms.restarts import best_runs
from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.models.costs import CentreRule, costs_of
from rowkin.models.radial import RadialModel
from rowkin.specs.algorithms import Kamila
from rowkin.statistics.tallies import Tally, tally_rows

SAMPLE_ROWS = 20_000
MAX_ROUNDS = 25
CATEGORY_FACTORS = (1, 0.1)
"""On a mixed table, k-means gives one start with the categories at each of these weights."""
TINY_COUNT = 1e-9
"""Added to each level, so that a cluster with only gaps in a column has equal shares there."""
GRID_POINTS = 401
LEAST_RELATIVE_BANDWIDTH = 0.05
"""As a share of the mean distance, for when nearly all the distances are equal."""
INNER_SHARE = 0.05
"""The density is held level over this share of the distances, the shortest."""
TILT = 1e-3
"""The log density falls by this much more across the grid, so that the nearer centroid wins where it is level."""


class _Run(NamedTuple):
    model: RadialModel
    log_likelihood: float


def fit(spec: Kamila, context: Context, ks: list[int]) -> Fits:
    """Starts from k-means under two balances of numbers and categories, and keeps the likelier result."""
    sample = affordable_coreset(context.sample, SAMPLE_ROWS)
    encoder = sample.features.encoder
    factors = CATEGORY_FACTORS if encoder.numbers and encoder.categories else (1,)
    starts: dict[int, list[Ints]] = {k: [] for k in ks}
    for factor in factors:
        kmeans = best_runs(context, sample, ks, CentreRule.of(encoder, factor=factor), spec.starts)
        for k, run in zip(ks, kmeans, strict=True):
            starts[k].append(run.labels)

    def fit_k(k: int) -> Fit:
        runs = [_converge(sample.features, labels, k, spec.smoothing) for labels in starts[k]]
        return Fit(k, max(runs, key=lambda run: run.log_likelihood).model)

    return parallel.each(fit_k, ks)


def _converge(features: Features, labels: Ints, k: int, smoothing: float) -> _Run:
    """Alternate the estimation and partition steps. It stops just before a cluster would lose its last row."""
    run = None
    for _ in range(MAX_ROUNDS):
        model, distances = _estimate(features, labels, k, smoothing)
        scores = model.scores(features, distances)
        new_labels = scores.argmax(axis=0).astype(LABEL)
        if not np.bincount(new_labels, minlength=k).all():
            break
        run = _Run(model, float(scores.max(axis=0) @ features.weights))
        if np.array_equal(new_labels, labels):
            break
        labels = new_labels
    return _Run(model, -np.inf) if run is None else run


def _estimate(features: Features, labels: Ints, k: int, smoothing: float) -> tuple[RadialModel, Floats]:
    """The model of a partition, and the (clusters, rows) distances to its centroids."""
    encoder = features.encoder
    tally = tally_rows(features, labels, k)
    centroids = costs_of(tally, encoder, CentreRule.of(encoder, factor=0))  # Categories add nothing to a distance.
    log_shares = np.log(_smoothed_shares(tally, encoder, smoothing)) * encoder.item_weights
    flat = RadialModel(centroids.means, centroids.items, log_shares, np.array([0.0, 1.0]), np.zeros(2))
    distances = flat.distances(features)
    if not encoder.numbers:
        return flat, distances
    radii, log_densities = _radial_density(distances.min(axis=0), features.weights, len(encoder.numbers))
    return replace(flat, radii=radii, log_densities=log_densities), distances


def _smoothed_shares(tally: Tally, encoder: Encoder, smoothing: float) -> Floats:
    """(clusters, items): the multinomials, after each level gives `smoothing` of its share evenly to the others."""
    counts = tally.counts[:, : encoder.item_count] + TINY_COUNT
    shares = counts / encoder.by_column(counts)[:, encoder.item_columns]
    levels = encoder.level_counts[encoder.item_columns]
    return (1 - smoothing) * shares + smoothing * (1 - shares) / np.maximum(levels - 1, 1)


def _radial_density(distances: Floats, weights: Floats, dimensions: int) -> tuple[Floats, Floats]:
    """A grid of radii r, and on it log f(r) = log f_R(r) − log of the area of a sphere of radius r.

    f_R is the Gaussian kernel density of the (rows,) `distances`, each to the row's nearest centroid.
    """
    bandwidth = _bandwidth(distances, weights)
    extent = (0, distances.max() + 3 * bandwidth)
    histogram, edges = np.histogram(distances, GRID_POINTS, extent, weights=weights, density=True)
    radii = (edges[1:] + edges[:-1]) / 2
    spacing = edges[1]
    kernel_density = gaussian_filter1d(histogram, max(0.5, bandwidth / spacing))
    floor = 1e-12 * kernel_density.max()  # The estimate is 0 in a wide stretch with no rows.
    log_density = np.log(kernel_density + floor) - _log_sphere_area(radii, dimensions)

    # Few rows lie near a centre, so the estimate there is noise: hold it level, and let it only fall from then on.
    inner = np.searchsorted(np.cumsum(histogram), INNER_SHARE * histogram.sum())
    log_density[:inner] = log_density[inner]
    never_rising = np.maximum.accumulate(log_density[::-1])[::-1]
    return radii, never_rising - TILT * radii / radii[-1]


def _bandwidth(distances: Floats, weights: Floats) -> float:
    """Silverman's rule of thumb, 0.9 · sd · n^(−1/5), with a floor."""
    mean = np.average(distances, weights=weights)
    deviation = np.sqrt(np.average((distances - mean) ** 2, weights=weights))
    rule_of_thumb = 0.9 * deviation * weights.sum() ** -0.2
    return float(max(rule_of_thumb, LEAST_RELATIVE_BANDWIDTH * mean))


def _log_sphere_area(radii: Floats, dimensions: int) -> Floats:
    """In p dimensions, the area is 2 · π^(p/2) / Γ(p/2) · r^(p − 1)."""
    of_unit_sphere = np.log(2) + dimensions / 2 * np.log(np.pi) - gammaln(dimensions / 2)
    return of_unit_sphere + (dimensions - 1) * np.log(radii)
