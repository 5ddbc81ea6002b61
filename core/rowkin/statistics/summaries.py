"""From each measured row's distances to the means and extremes that pairwise indices read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rowkin.distances.cluster_distances import cluster_sizes, silhouettes
from rowkin.kernels.arrays import Floats, Ints, Sparse


class Estimate(NamedTuple):
    value: float
    standard_error: float | None = None


@dataclass(frozen=True)
class Means:
    silhouette: Estimate
    within: Estimate
    between: Estimate
    cluster_silhouettes: Floats
    row_silhouettes: Floats
    """For each of `rows`; NaN outside the clusters."""
    rows: Ints | slice
    sample_rows: int | None

    def for_all(self, rows: int) -> Floats | Sparse:
        """A silhouette for each row of the table; NaN where none was measured."""
        if isinstance(self.rows, slice):
            return self.row_silhouettes
        return Sparse(rows, self.rows, self.row_silhouettes)


@dataclass(frozen=True)
class Extremes:
    diameter: float
    separation: float
    """The closest pair in different clusters."""
    unevenness: Floats
    """CDR's υ for each cluster."""
    sample_rows: int | None


class Targets(NamedTuple):
    """The dataset rows whose distances were measured."""

    rows: Ints | slice
    weights: Floats
    """What each stands for in the table."""
    selves: Floats
    """The weight of the row itself, which its own cluster's mean leaves out."""
    self_distances: Floats
    draws: int | None
    """How many were drawn, if they are a sample."""


def means_of(targets: Targets, labels: Ints, sizes: Floats, own: Floats, others: Floats, next_mean: Floats) -> Means:
    inside = labels >= 0
    weights, own_sizes = targets.weights * inside, np.append(sizes, [0, 0])[labels]
    mates = own_sizes - targets.selves
    own = own - targets.selves * targets.self_distances
    with np.errstate(invalid="ignore", divide="ignore"):
        noise, k = 1e-12 * others.max(initial=0) / sizes.sum(), len(sizes)
        widths = np.where(mates > 1e-9, silhouettes(own / mates, next_mean, noise), 0)
        per_cluster = cluster_sizes(labels, weights * widths, k) / cluster_sizes(labels, weights, k)
        return Means(
            silhouette=_ratio(weights * widths, weights, targets.draws),
            within=_ratio(weights * own, weights * mates, targets.draws),
            between=_ratio(weights * others, weights * (sizes.sum() - own_sizes), targets.draws),
            cluster_silhouettes=per_cluster,
            row_silhouettes=np.where(inside, widths, np.nan).astype(np.float32),
            rows=targets.rows,
            sample_rows=targets.draws,
        )


def _ratio(above: Floats, below: Floats, draws: int | None) -> Estimate:
    """Σ above / Σ below, with the ratio estimator's standard error if the terms are a sample."""
    value = above.sum() / below.sum()
    return Estimate(value, float(np.linalg.norm(above - value * below) / below.sum()) if draws else None)


def extremes_of(targets: Targets, labels: Ints, sizes: Floats, far: Floats, near: Floats, other: Floats) -> Extremes:
    k, inside = len(sizes), labels >= 0
    weights, spacing = targets.weights * inside, np.where(np.isfinite(near), near, 0)
    seen = np.maximum(cluster_sizes(labels, weights, k), 1e-300)
    means = np.append(cluster_sizes(labels, weights * spacing, k) / seen, [0, 0])
    deviations = cluster_sizes(labels, weights * np.abs(spacing - means[labels]), k) * sizes / seen
    has_mates = inside & (np.append(sizes, [0, 0])[labels] > targets.selves + 1e-9)
    return Extremes(
        diameter=float(far[has_mates].max(initial=0)),
        separation=float(other[inside].min(initial=np.inf)),
        unevenness=deviations / np.where(means[:k] > 0, means[:k], np.inf),
        sample_rows=targets.draws,
    )
