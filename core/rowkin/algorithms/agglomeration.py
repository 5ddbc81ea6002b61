"""Agglomeration by the nearest-neighbour chain, with the distance updates of Lance and Williams (1967).

The chain goes from a cluster to its nearest neighbour, and on from there, until two clusters are each other's nearest.
Those two merge. A cluster's distances are kept in the row and column of its highest leaf.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rowkin.distances.components import components
from rowkin.errors import TooLarge
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import WIDE, bits, lowest_bit, maximum, minimum, padded, smallest, store, wide

WARD, AVERAGE, COMPLETE, SINGLE = range(4)
LINKAGES = {"ward": WARD, "average": AVERAGE, "complete": COMPLETE, "single": SINGLE}
BYTES_PER_DISTANCE = 8
LARGEST_DISTANCE = 1e300
NEVER_READ = -1
LOW_SIZE, HIGH_SIZE, BETWEEN = range(3)


class _History(NamedTuple):
    """The merges so far. Writing a merge's column would miss the cache, so each row replays them when next read."""

    pairs: Ints
    """(merges, 2): the low and the high row."""
    terms: Floats
    """(merges, 3): the LOW_SIZE and HIGH_SIZE of the two clusters, and the distance BETWEEN them."""
    replayed: Ints
    """(leaves,): how many merges each row has seen, or NEVER_READ."""
    leaf_sizes: Floats
    """(1, padded leaves)."""


def check_tree_fits(rows: int, memory: int) -> None:
    """Raise `TooLarge` if the distances between that many rows would take more than `memory` bytes."""
    most = math.isqrt(memory // BYTES_PER_DISTANCE)
    if rows > most:
        raise TooLarge(f"A tree of {rows:,} rows does not fit in memory. Set `sample_rows` to at most {most}.")


def agglomerate(matrix: Floats, weights: Floats, linkage: str) -> tuple[Ints, Floats]:
    """Each merge, from the lowest up: (leaves − 1, 2) pairs with a leaf of each cluster, and (leaves − 1,) heights.

    `matrix` is (leaves, leaves padded to a multiple of WIDE) distances, and is overwritten. `weights` is (leaves,).
    """
    pairs, heights = _nearest_neighbour_chain(matrix, weights, LINKAGES[linkage])
    order = np.argsort(heights, kind="stable")
    if linkage == "ward":
        heights = np.sqrt(heights)
    return pairs[order], heights[order]


def join_clusters(distances: Floats, sizes: Floats, linkage: str, k: int) -> Ints:
    """(clusters,): which of k groups each joins, from (clusters, clusters) `distances` whose diagonal is not read."""
    count = len(sizes)
    matrix: Floats = np.zeros((count, padded(count, WIDE)))
    matrix[:, :count] = distances
    np.fill_diagonal(matrix, 0)
    pairs, _ = agglomerate(matrix, sizes, linkage)
    return components(count, pairs[: count - k])


@step
def _lance_williams(linkage: int, to_a: Any, to_b: Any, sizes: Any, a: float, b: float, between: float) -> Any:
    """The distance from the union of two clusters, of sizes a and b, to others of those `sizes`. Ward's is squared."""
    if linkage == WARD:
        updated = (to_a * (sizes + a) + to_b * (sizes + b) - sizes * between) / (sizes + (a + b))
        # The stale entries of clusters that have been merged away must stay finite, to be excluded by adding infinity.
        return minimum(maximum(updated, 0.0), LARGEST_DISTANCE)
    if linkage == AVERAGE:
        return (to_a * a + to_b * b) / (a + b)
    if linkage == COMPLETE:
        return maximum(to_a, to_b)
    return minimum(to_a, to_b)


@kernel
def _nearest_neighbour_chain(matrix: Floats, weights: Floats, linkage: int) -> tuple[Ints, Floats]:
    """The pairs and heights, in the order in which the chain finds them."""
    leaves, width = matrix.shape
    pairs = np.empty((leaves - 1, 2), np.int64)
    heights = np.empty(leaves - 1)
    history = _History(pairs, np.empty((leaves - 1, 3)), np.full(leaves, NEVER_READ), np.ones((1, width)))
    sizes = np.ones((1, width))
    cluster_heights = np.zeros(leaves)
    excluded = np.full((1, width), np.inf)  # Added to a row's distances: 0 for a live cluster, and else infinity.
    for row in range(leaves):
        sizes[0, row] = weights[row]
        history.leaf_sizes[0, row] = weights[row]
        excluded[0, row] = 0

    chain = np.empty(leaves, np.int64)
    length = 0
    first_live = 0
    merge = np.int64(0)  # With a plain 0, numba would compile `_replay_merges` for that literal as well.
    while merge < leaves - 1:
        if not length:
            while excluded[0, first_live]:
                first_live += 1
            chain[0] = first_live
            length = 1

        # Extend the chain, unless its last two clusters are each other's nearest.
        last = chain[length - 1]
        _replay_merges(matrix, last, sizes[0, last], linkage, history, merge)
        distance, nearest = _nearest_cluster(matrix, last, excluded, first_live)
        if length == 1 or distance < matrix[last, chain[length - 2]]:
            is_on_chain = False  # Rounding can bend the chain back on itself.
            for earlier in range(length - 1):
                is_on_chain |= chain[earlier] == nearest
            if not is_on_chain:
                chain[length] = nearest
                length += 1
                continue

        # Merge those two into the higher of their rows.
        previous = chain[length - 2]
        length -= 2
        _replay_merges(matrix, previous, sizes[0, previous], linkage, history, merge)
        low = min(last, previous)
        high = max(last, previous)
        between = matrix[last, previous]
        low_size = sizes[0, low]
        high_size = sizes[0, high]
        for start in range(first_live // WIDE * WIDE, width, WIDE):
            to_low = wide(matrix, (low, start))
            to_high = wide(matrix, (high, start))
            to_union = _lance_williams(linkage, to_low, to_high, wide(sizes, (0, start)), low_size, high_size, between)
            store(matrix, (high, start), to_union)
        sizes[0, high] = low_size + high_size
        excluded[0, low] = np.inf

        # Record it. Even after rounding, it must not sort below the merges that made its two clusters.
        heights[merge] = max(between, cluster_heights[low], cluster_heights[high])
        cluster_heights[high] = heights[merge]
        pairs[merge, 0] = low
        pairs[merge, 1] = high
        history.terms[merge, LOW_SIZE] = low_size
        history.terms[merge, HIGH_SIZE] = high_size
        history.terms[merge, BETWEEN] = between
        merge += 1
        history.replayed[high] = merge
    return pairs, heights


@step
def _nearest_cluster(matrix: Floats, row: int, excluded: Floats, first_live: int) -> tuple[float, int]:
    """The distance to the nearest other live cluster, and its row."""
    least = np.inf
    nearest = 0
    excluded[0, row] = np.inf
    for start in range(first_live // WIDE * WIDE, matrix.shape[1], WIDE):
        distances = wide(matrix, (row, start)) + wide(excluded, (0, start))
        if bits(distances < least):
            least = smallest(distances)
            nearest = start + lowest_bit(bits(distances == least))
    excluded[0, row] = 0
    return least, nearest


@kernel
def _replay_merges(matrix: Floats, row: int, size: float, linkage: int, history: _History, merges: int) -> None:
    """Bring one row of the matrix, whose cluster has that size, up to date with the first `merges` merges."""
    if history.replayed[row] == NEVER_READ and linkage == WARD:
        # Between leaves of sizes a and b at distance d, Ward's squared distance is d² · 2ab / (a + b).
        for start in range(0, matrix.shape[1], WIDE):
            plain = wide(matrix, (row, start))
            sizes = wide(history.leaf_sizes, (0, start))
            store(matrix, (row, start), plain * plain * (sizes * (2 * size) / (sizes + size)))
    distances = matrix[row]
    pairs = history.pairs
    terms = history.terms
    # Unsigned indices spare numba its check for negative ones.
    for merge in range(np.uint64(max(0, history.replayed[row])), np.uint64(merges)):
        low = np.uint64(pairs[merge, 0])
        high = np.uint64(pairs[merge, 1])
        low_size = terms[merge, LOW_SIZE]
        high_size = terms[merge, HIGH_SIZE]
        between = terms[merge, BETWEEN]
        distances[high] = _lance_williams(linkage, distances[low], distances[high], size, low_size, high_size, between)
    history.replayed[row] = merges
