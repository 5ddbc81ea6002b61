"""Indices of the distances between rows, in the job's distance. Past its budget, they are estimated from a sample."""

from rowkin.indices.base import Value, over_spread, require_grouped_rows, require_nontrivial, require_several_clusters
from rowkin.indices.inputs import Statistics


def silhouette(statistics: Statistics) -> Value:
    """The mean over rows of (b − a) / max(a, b), which is 0 for a row that is alone (Rousseeuw 1987).

    a is a row's mean distance to the rest of its cluster, and b is its least mean distance to another cluster.
    """
    require_nontrivial(statistics)
    means = statistics.pair_means
    return Value(
        means.silhouette.value,
        means.silhouette.standard_error,
        means.sample_rows,
        per_cluster={"silhouette": means.cluster_silhouettes},
    )


def dunn(statistics: Statistics) -> Value:
    """The least distance between rows of different clusters / the largest diameter (Dunn 1974)."""
    require_nontrivial(statistics)
    extremes = statistics.extremes
    return Value(over_spread(extremes.separation, extremes.diameter), sample_rows=extremes.sample_rows)


def dunn_centroid(statistics: Statistics) -> Value:
    """The least distance between centroids / the largest diameter, both Euclidean (Luna-Romera et al. 2018)."""
    require_nontrivial(statistics)
    extremes = statistics.euclidean_extremes
    closest = statistics.centroids.separations.min()
    return Value(over_spread(closest, extremes.diameter), sample_rows=extremes.sample_rows)


def max_diameter(statistics: Statistics) -> Value:
    """Δ: the largest distance between rows of the same cluster (Luna-Romera et al. 2018)."""
    extremes = statistics.extremes
    return Value(extremes.diameter, sample_rows=extremes.sample_rows)


def within_distance(statistics: Statistics) -> Value:
    """W: the mean distance over pairs of rows in the same cluster (Luna-Romera et al. 2018)."""
    require_grouped_rows(statistics)
    means = statistics.pair_means
    return Value(means.within.value, means.within.standard_error, means.sample_rows)


def between_distance(statistics: Statistics) -> Value:
    """β: the mean distance over pairs of rows in different clusters (Luna-Romera et al. 2018)."""
    require_several_clusters(statistics)
    means = statistics.pair_means
    return Value(means.between.value, means.between.standard_error, means.sample_rows)


def cdr(statistics: Statistics) -> Value:
    """CDR: Σ nₗ·υₗ / n over the clusters l, where υ = Σ|δ − mean δ| / mean δ (Rojas-Thomas and Santos 2021).

    δ is a row's distance to the nearest row of its cluster that is not identical to it, as in the program of the
    SLEDgeHammer paper, whose equations 13 to 16 these are.
    """
    extremes = statistics.extremes
    unevenness = float(statistics.sizes @ extremes.unevenness)
    return Value(unevenness / statistics.sizes.sum(), sample_rows=extremes.sample_rows)
