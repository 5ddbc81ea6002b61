"""From a few large clusters and many tiny ones to exactly k. The rows of the tiny ones are the leftovers."""

import math
from typing import NamedTuple

import numpy as np

from rowkin.algorithms.agglomeration import join_clusters
from rowkin.algorithms.rock.rows import ROUNDING, Rows
from rowkin.distances.cluster_distances import silhouettes
from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL, Ints
from rowkin.models.neighbourhood import item_overlaps, similarities
from rowkin.results import OUTLIER
from rowkin.statistics.tallies import Centroids

MINIMUM_SHARES = (0.02, 0.1)
"""The minimum sizes to try, as shares of rows / k."""


class Reduction(NamedTuple):
    """A partition reduced to k clusters."""

    with_outliers: Ints
    """(rows,): labels in which the leftovers are outliers."""
    assigned: Ints
    """(rows,): labels in which each leftover is in its most similar cluster."""
    minimum_size: int
    silhouette: float
    """Of `assigned`."""


def minimum_sizes(rows: int, k: int) -> list[int]:
    """The sizes to try, in rising order, below which a cluster's rows are leftovers."""
    return sorted({math.ceil(share * rows / k) for share in MINIMUM_SHARES})


def reduce_to_k(rows: Rows, labels: Ints, k: int, minimum_size: int) -> Reduction | None:
    """Keep the clusters of at least that size, join them into k by average linkage, and assign the other rows.

    `labels` is (rows,). It returns None if they have too few such clusters.
    """
    is_kept = np.bincount(labels) >= minimum_size
    kept = int(is_kept.sum())
    if kept < k:
        return None
    numbering = np.where(is_kept, np.cumsum(is_kept) - 1, OUTLIER).astype(LABEL)
    if kept > k:
        numbering[is_kept] = _join_by_average_linkage(Centroids.of(rows.view, numbering[labels], kept), k)
    with_outliers = numbering[labels]
    assigned = _assign_leftovers(rows.view, with_outliers, k)

    # Merging can part identical rows. They all follow the first of them, which may leave a cluster empty.
    first_copies = np.searchsorted(rows.copies, rows.copies)
    with_outliers = with_outliers[first_copies]
    assigned = assigned[first_copies]
    if not np.bincount(assigned, minlength=k).all():
        return None
    return Reduction(with_outliers, assigned, minimum_size, _mismatch_silhouette(rows.view, assigned, k))


def _join_by_average_linkage(centroids: Centroids, k: int) -> Ints:
    """(clusters,): which of k groups each cluster is in, by the Jaccard distance of the clusters' mean counts."""
    weights = centroids.encoder.item_weights
    supports = centroids.supports
    mean_items = supports @ weights
    distances = 1 - similarities((supports * weights) @ supports.T, mean_items, mean_items)
    return join_clusters(distances, centroids.sizes, "average", k)


def _assign_leftovers(features: Features, labels: Ints, k: int) -> Ints:
    is_leftover = labels == OUTLIER
    if not is_leftover.any():
        return labels
    most_similar = similarities(*item_overlaps(features, Centroids.of(features, labels, k))).argmax(axis=1)
    return np.where(is_leftover, most_similar.astype(LABEL), labels)


def _mismatch_silhouette(features: Features, labels: Ints, k: int) -> float:
    """The silhouette on mismatches, or for baskets on the Jaccard distance of mean counts. Neither needs pairs."""
    centroids = Centroids.of(features, labels, k)
    shared, row_items, cluster_items = item_overlaps(features, centroids)
    own_cluster = (np.arange(len(labels)), labels)
    own_size = centroids.sizes[labels]
    # Leave the row itself out of the mean number of items that it shares with its own cluster.
    shared[own_cluster] = (shared[own_cluster] * own_size - row_items) / np.maximum(own_size - 1, 1)
    if features.encoder.has_baskets:
        distances = 1 - similarities(shared, row_items, cluster_items)
    else:
        distances = row_items[:, None] + cluster_items - 2 * shared
    distances[distances < ROUNDING] = 0
    to_own = distances[own_cluster]
    distances[own_cluster] = np.inf
    to_nearest_other = distances.min(axis=1)
    return float(np.mean(np.where(own_size > 1, silhouettes(to_own, to_nearest_other), 0.0)))
