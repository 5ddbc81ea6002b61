"""From clusters, which may overlap and leave rows out, to one label for each row.

A cluster's pull on a row is the row's summed weight to the cluster's members. Over several networks, each network's
pull is divided by its threshold, and the results are added.
"""

import numpy as np

from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints, Mask
from rowkin.kernels.compilation import kernel
from rowkin.models.pretopology.sets import Sets
from rowkin.models.pretopology.space import Pretopology
from rowkin.results import OUTLIER

PULLS_AT_ONCE = 1_000_000
"""Bounds the (rows, clusters) array of pulls."""


def label_members(space: Pretopology, clusters: Sets) -> Ints:
    """(rows,): each row's cluster, or `OUTLIER` for a leftover, which is in none.

    A row in several clusters goes to the one that pulls it hardest, counting only members that are in no other.
    """
    members = clusters.members()
    cluster_counts = members.sum(axis=0)
    labels = np.where(cluster_counts == 1, members.argmax(axis=0), OUTLIER).astype(LABEL)
    shared = np.flatnonzero(cluster_counts > 1)
    if len(shared):
        strongest, _ = _strongest_pulls(space, labels, len(members), shared, allowed=members)
        labels[shared] = strongest
    return labels


def place_leftovers(space: Pretopology, labels: Ints, k: int) -> Ints:
    """(rows,): a copy of `labels` in which each leftover has joined the cluster that pulls it hardest, if any does.

    A placed row pulls in its turn. So each round places only the rows with at least half the strongest pull, and the
    less certain ones wait for them.
    """
    labels = labels.copy()
    while len(leftovers := np.flatnonzero(labels == OUTLIER)):
        strongest, pulls = _strongest_pulls(space, labels, k, leftovers)
        if not pulls.any():
            break
        is_placed = pulls >= pulls.max() / 2
        labels[leftovers[is_placed]] = strongest[is_placed]
    return labels


def _strongest_pulls(
    space: Pretopology, labels: Ints, k: int, rows: Ints, allowed: Mask | None = None
) -> tuple[Ints, Floats]:
    """For each of `rows`, the cluster that pulls it hardest, and that pull. `allowed` is (clusters, all rows)."""
    strongest = np.empty(len(rows), LABEL)
    strongest_pulls = np.empty(len(rows))
    for span in parallel.slices(len(rows), max(1, PULLS_AT_ONCE // k)):
        some = rows[span]
        pulls = np.zeros((len(some), k))
        for graph, network in zip(space.weights, space.networks, strict=True):
            _add_pulls(graph.indptr, graph.indices, graph.data, float(network.threshold), labels, some, pulls)
        if allowed is not None:
            pulls[~allowed[:, some].T] = -1  # Below any real pull.
        strongest[span] = pulls.argmax(axis=1)
        strongest_pulls[span] = pulls.max(axis=1)
    return strongest, strongest_pulls


@kernel
def _add_pulls(
    starts: Ints, neighbours: Ints, weights: Floats, threshold: float, labels: Ints, rows: Ints, pulls: Floats
) -> None:
    for place, row in enumerate(rows):
        for edge in range(starts[row], starts[row + 1]):
            cluster = labels[neighbours[edge]]
            if cluster >= 0:
                pulls[place, cluster] += weights[edge] / threshold
