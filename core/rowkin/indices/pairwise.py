"""Indices of the distances between rows, in the job's distance."""

from rowkin.indices.base import Undefined, Value, over_spread, require_rivals, require_several
from rowkin.indices.inputs import Statistics


def silhouette(statistics: Statistics) -> Value:
    """The mean of (b − a) / max(a, b): a is a row's mean distance within its cluster, b to the next; 0 if alone."""
    require_rivals(statistics)
    means = statistics.pair_means
    return Value(*means.silhouette, means.sample_rows, {"silhouette": means.cluster_silhouettes})


def dunn(statistics: Statistics) -> Value:
    require_rivals(statistics)
    extremes = statistics.extremes
    return Value(over_spread(extremes.separation, extremes.diameter), sample_rows=extremes.sample_rows)


def dunn_centroid(statistics: Statistics) -> Value:
    require_rivals(statistics)
    extremes = statistics.euclidean_extremes
    closest = statistics.centroids.separations.min()
    return Value(over_spread(closest, extremes.diameter), sample_rows=extremes.sample_rows)


def max_diameter(statistics: Statistics) -> Value:
    return Value(statistics.extremes.diameter, sample_rows=statistics.extremes.sample_rows)


def within_distance(statistics: Statistics) -> Value:
    if statistics.all_alone:
        raise Undefined("Every cluster is a single row.")
    return Value(*statistics.pair_means.within, statistics.pair_means.sample_rows)


def between_distance(statistics: Statistics) -> Value:
    require_several(statistics)
    return Value(*statistics.pair_means.between, statistics.pair_means.sample_rows)


def cdr(statistics: Statistics) -> Value:
    """The size-weighted mean of υ = Σ|δ − mean δ| / mean δ, where δ is a row's distance to its nearest mate."""
    extremes = statistics.extremes
    return Value(statistics.sizes @ extremes.unevenness / statistics.sizes.sum(), sample_rows=extremes.sample_rows)
