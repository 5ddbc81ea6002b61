"""Indices of the distances to and between centroids, in Euclidean coordinates. They take linear time."""

import numpy as np

from rowkin.indices.base import Undefined, over_spread, require_nontrivial
from rowkin.indices.inputs import Statistics
from rowkin.kernels.arrays import Floats

_SAME_CENTROID = 1e-9
"""Two centroids coincide, but for rounding, if they are nearer than this share of their clusters' spread."""


def sse(statistics: Statistics) -> float:
    """The within-cluster sum of squares: Σ ‖x − c‖² over the rows x, with c their centroid (Thorndike 1953)."""
    return statistics.scatter.squares.sum()


def calinski_harabasz(statistics: Statistics) -> float:
    """(between-cluster squares / (k − 1)) / (within-cluster squares / (n − k)) (Caliński and Harabasz 1974)."""
    require_nontrivial(statistics)
    sizes = statistics.sizes
    centroids = statistics.centroids.coordinates
    n = sizes.sum()
    k = statistics.k
    grand_mean = sizes @ centroids / n
    between = sizes @ ((centroids - grand_mean) ** 2).sum(axis=1)
    return over_spread(float(between), sse(statistics)) * (n - k) / (k - 1)


def davies_bouldin(statistics: Statistics) -> float:
    """The mean over clusters i of maxⱼ (sᵢ + sⱼ) / d(cᵢ, cⱼ) (Davies and Bouldin 1979).

    s is a cluster's mean distance to its centroid c.
    """
    require_nontrivial(statistics)
    spreads = _mean_radii(statistics)
    apart = statistics.centroids.separations
    together = spreads[:, None] + spreads
    if (apart <= _SAME_CENTROID * together).any():
        raise Undefined("Two clusters have the same centroid.")
    return (together / apart).max(axis=1).mean()


def bd_silhouette(statistics: Statistics) -> float:
    """BD-Silhouette: (inter − intra) / max(inter, intra) (Luna-Romera et al. 2018).

    inter is the centroids' mean distance to C0, and intra is the mean over clusters of their mean radius.
    """
    require_nontrivial(statistics)
    inter = _distances_to_c0(statistics).mean()
    intra = _mean_radii(statistics).mean()
    return _relative_difference(inter, intra)


def bd_dunn(statistics: Statistics) -> float:
    """BD-Dunn: a centroid's least distance to C0 / a row's largest to its centroid (Luna-Romera et al. 2018)."""
    require_nontrivial(statistics)
    return over_spread(_distances_to_c0(statistics).min(), statistics.scatter.radii.max())


def bd_silhouette_squared(statistics: Statistics) -> float:
    """BD-Silhouette as its authors' program computes it.

    inter is the mean squared distance between two centroids, and intra is SSE / n.
    """
    require_nontrivial(statistics)
    apart = statistics.centroids.separations
    inter = (apart[np.isfinite(apart)] ** 2).mean()
    intra = sse(statistics) / statistics.sizes.sum()
    return _relative_difference(inter, intra)


def bd_dunn_squared(statistics: Statistics) -> float:
    """BD-Dunn as its authors' program computes it: (the least distance between centroids / the largest radius)²."""
    require_nontrivial(statistics)
    return over_spread(statistics.centroids.separations.min() ** 2, statistics.scatter.radii.max() ** 2)


def _mean_radii(statistics: Statistics) -> Floats:
    """(k,): the mean distance of each cluster's rows to its centroid."""
    return statistics.scatter.distances / statistics.sizes


def _distances_to_c0(statistics: Statistics) -> Floats:
    """(k,): each centroid's distance to C0, the centroids' unweighted mean."""
    centroids = statistics.centroids.coordinates
    return np.linalg.norm(centroids - centroids.mean(axis=0), axis=1)


def _relative_difference(inter: float, intra: float) -> float:
    if inter == 0 and intra == 0:
        raise Undefined("All rows are identical.")
    return (inter - intra) / max(inter, intra)
