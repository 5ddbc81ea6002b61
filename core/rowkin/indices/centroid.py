"""Indices of the distances to and between centroids, in the Euclidean view. They take linear time."""

import numpy as np

from rowkin.indices.base import Undefined, over_spread, require_rivals
from rowkin.indices.inputs import Statistics
from rowkin.kernels.arrays import Floats


def sse(statistics: Statistics) -> float:
    return statistics.scatter.squares.sum()


def calinski_harabasz(statistics: Statistics) -> float:
    """(between-cluster squares / (k − 1)) / (within-cluster squares / (n − k))."""
    require_rivals(statistics)
    sizes, centroids, k = statistics.sizes, statistics.centroids.coordinates, statistics.k
    between = sizes @ ((centroids - sizes @ centroids / sizes.sum()) ** 2).sum(axis=1)
    return over_spread(between, sse(statistics)) * (sizes.sum() - k) / (k - 1)


def davies_bouldin(statistics: Statistics) -> float:
    """The mean over clusters i of maxⱼ (sᵢ + sⱼ) / d(cᵢ, cⱼ), where s is the mean distance to the centroid."""
    require_rivals(statistics)
    spreads, apart = _mean_radii(statistics), statistics.centroids.separations
    together = spreads[:, None] + spreads
    if (apart <= 1e-9 * together).any():
        raise Undefined("Two clusters have the same centroid.")
    return (together / apart).max(axis=1).mean()


def bd_silhouette(statistics: Statistics) -> float:
    require_rivals(statistics)
    return _contrast(_from_middle(statistics).mean(), _mean_radii(statistics).mean())


def bd_dunn(statistics: Statistics) -> float:
    require_rivals(statistics)
    return over_spread(_from_middle(statistics).min(), statistics.scatter.radii.max())


def bd_silhouette_squared(statistics: Statistics) -> float:
    require_rivals(statistics)
    apart = statistics.centroids.separations
    return _contrast((apart[np.isfinite(apart)] ** 2).mean(), sse(statistics) / statistics.sizes.sum())


def bd_dunn_squared(statistics: Statistics) -> float:
    require_rivals(statistics)
    return over_spread(statistics.centroids.separations.min() ** 2, statistics.scatter.radii.max() ** 2)


def _mean_radii(statistics: Statistics) -> Floats:
    return statistics.scatter.distances / statistics.sizes


def _from_middle(statistics: Statistics) -> Floats:
    """Each centroid's distance to C0, the centroids' unweighted mean."""
    centroids = statistics.centroids.coordinates
    return np.linalg.norm(centroids - centroids.mean(axis=0), axis=1)


def _contrast(inter: float, intra: float) -> float:
    if not inter and not intra:
        raise Undefined("All rows are identical.")
    return (inter - intra) / max(inter, intra)
