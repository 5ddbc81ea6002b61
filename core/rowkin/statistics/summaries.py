"""From each measured row's distances to the means and extremes that pairwise indices read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rowkin.distances.cluster_distances import DistanceExtremes, DistanceSums, silhouettes
from rowkin.kernels.arrays import Floats, Ints, Sparse
from rowkin.kernels.labels import of_own_cluster, sum_by_cluster

_WEIGHT_NOISE = 1e-9
"""A difference of weights that is smaller than this is rounding error."""
_TINY_WEIGHT = 1e-300
"""Stands in for a divisor of 0, for a cluster that has no target."""


class Estimate(NamedTuple):
    value: float
    standard_error: float | None = None
    """None if the value is exact."""


@dataclass(frozen=True)
class PairMeans:
    """One partition's means over pairs of rows."""

    silhouette: Estimate
    within: Estimate
    """The mean distance between two rows of the same cluster."""
    between: Estimate
    """The mean distance between two rows of different clusters."""
    cluster_silhouettes: Floats
    """(k,)."""
    row_silhouettes: Floats
    """For each of `rows`, and NaN for one that is in no cluster."""
    rows: Ints | slice
    """The table's rows that were measured."""
    sample_rows: int | None
    """How many those are if they are a sample, and otherwise None."""

    def silhouette_column(self, rows: int) -> Floats | Sparse:
        """A silhouette for each of the table's `rows`, which is NaN where none was measured."""
        if isinstance(self.rows, slice):
            return self.row_silhouettes
        return Sparse(rows, self.rows, self.row_silhouettes)


@dataclass(frozen=True)
class PairExtremes:
    """What one partition's nearest and farthest pairs of rows give."""

    diameter: float
    """The largest distance between two rows of the same cluster."""
    separation: float
    """The least distance between two rows of different clusters."""
    unevenness: Floats
    """(k,): CDR's υ = Σ|δ − mean δ| / mean δ, where δ is a row's distance to the nearest unlike row of its cluster."""
    sample_rows: int | None
    """How many rows were measured if they are a sample, and otherwise None."""


class Targets(NamedTuple):
    """The table's rows whose distances were measured. Each array is (targets,)."""

    rows: Ints | slice
    weights: Floats
    """The weight in the table that each stands for."""
    self_weights: Floats
    """How much of its cluster's weight is the row itself, which its mean distance to that cluster leaves out."""
    self_distances: Floats
    """Its distance from itself, which is not 0 for a row that has no values."""
    sample_rows: int | None
    """How many there are if they are a sample, and otherwise None."""


def means_of(targets: Targets, labels: Ints, sizes: Floats, sums: DistanceSums) -> PairMeans:
    """`labels` are the targets'. `sizes` is (k,), and has the weights of the clusters that `sums` are over."""
    k = len(sizes)
    in_cluster = labels >= 0
    weights = np.where(in_cluster, targets.weights, 0)
    own_sizes = of_own_cluster(sizes, labels)
    # A row's peers are the other rows of its cluster.
    peers = own_sizes - targets.self_weights
    to_peers = sums.own - targets.self_weights * targets.self_distances
    with np.errstate(invalid="ignore", divide="ignore"):
        widths = np.where(peers > _WEIGHT_NOISE, silhouettes(to_peers / peers, sums.next_cluster), 0)
        return PairMeans(
            silhouette=_ratio(weights * widths, weights, targets),
            within=_ratio(weights * to_peers, weights * peers, targets),
            between=_ratio(weights * sums.others, weights * (sizes.sum() - own_sizes), targets),
            cluster_silhouettes=sum_by_cluster(labels, weights * widths, k) / sum_by_cluster(labels, weights, k),
            row_silhouettes=np.where(in_cluster, widths, np.nan).astype(np.float32),
            rows=targets.rows,
            sample_rows=targets.sample_rows,
        )


def _ratio(numerators: Floats, denominators: Floats, targets: Targets) -> Estimate:
    """The ratio of two sums over the targets, with the ratio estimator's standard error if those are a sample."""
    ratio = numerators.sum() / denominators.sum()
    if targets.sample_rows is None:
        return Estimate(ratio)
    residuals = numerators - ratio * denominators
    return Estimate(ratio, float(np.linalg.norm(residuals) / denominators.sum()))


def extremes_of(targets: Targets, labels: Ints, sizes: Floats, distances: DistanceExtremes) -> PairExtremes:
    """`labels` are the targets'. `sizes` is (k,), and has the weights of the clusters that `distances` are to."""
    in_cluster = labels >= 0
    has_peers = in_cluster & (of_own_cluster(sizes, labels) > targets.self_weights + _WEIGHT_NOISE)
    return PairExtremes(
        diameter=float(distances.farthest_own[has_peers].max(initial=0)),
        separation=float(distances.nearest_other[in_cluster].min(initial=np.inf)),
        unevenness=_unevenness(distances.nearest_own, labels, targets.weights, sizes),
        sample_rows=targets.sample_rows,
    )


def _unevenness(nearest_own: Floats, labels: Ints, weights: Floats, sizes: Floats) -> Floats:
    """CDR's υ (Rojas-Thomas and Santos 2021). It is 0 for a cluster of identical rows."""
    k = len(sizes)
    spacings = np.where(np.isfinite(nearest_own), nearest_own, 0)
    measured_sizes = np.maximum(sum_by_cluster(labels, weights, k), _TINY_WEIGHT)
    means = sum_by_cluster(labels, weights * spacings, k) / measured_sizes
    deviations = np.abs(spacings - of_own_cluster(means, labels))
    # The sum over a sample of targets is scaled up to the whole cluster.
    summed_deviations = sum_by_cluster(labels, weights * deviations, k) * sizes / measured_sizes
    return summed_deviations / np.where(means > 0, means, np.inf)
