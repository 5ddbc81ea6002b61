"""Agglomerative clustering by the nearest-neighbour chain, with Lance and Williams' updates."""

import math

import numpy as np

from rowkin.algorithms import Context, Fits, Unreached, by_vote
from rowkin.algorithms.lloyd import representative
from rowkin.arrays import Floats, Ints
from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.errors import TooLarge
from rowkin.features.sample import Sample
from rowkin.hierarchy import Merges
from rowkin.kernels import kernel, step
from rowkin.kernels.lanes import WIDE, bits, filled, lowest_bit, maximum, minimum, smallest, store, wide
from rowkin.models.exemplars import Exemplars
from rowkin.specs.algorithms import Hierarchical

WARD, AVERAGE, COMPLETE, SINGLE = range(4)
LINKAGES = {"ward": WARD, "average": AVERAGE, "complete": COMPLETE, "single": SINGLE}


def fit(spec: Hierarchical, context: Context, ks: list[int]) -> Fits:
    metric = context.metric.euclidean() if spec.linkage == "ward" else context.metric
    sample = representative(context.sample, spec.sample_rows)
    check_tree_fits(len(sample), context.memory)
    context.note_sampling(spec.name, sample)
    merges, exemplars = tree(sample, metric, spec.linkage), Exemplars(sample.features, metric)
    for k in ks:
        if k > len(sample):
            yield Unreached(k, f"The tree has only {len(sample)} leaves.")
        else:
            yield by_vote(k, sample, exemplars, merges.cut(len(sample) - k), hierarchy=merges)


def check_tree_fits(rows: int, memory: int) -> None:
    if rows > (most := math.isqrt(memory // 8)):
        raise TooLarge(f"A tree of {rows:,} rows does not fit in memory. Set `sample_rows` to at most {most}.")


def tree(sample: Sample, metric: Metric, linkage: str) -> Merges:
    pairs, heights = agglomerate(distance_matrix(metric.space(sample.features)), sample.features.weights, linkage)
    return Merges(pairs, heights, sample.first_rows, np.bincount(sample.stands_for), f"{linkage}, {metric.distance}")


def ward_starts(sample: Sample, ks: list[int], rows: int) -> list[Ints]:
    """Labels to start another method from: Ward's tree over some rows, which the others join by their nearest."""
    leaves = representative(sample, max(rows, 4 * max(ks)))
    metric = Metric.plain(sample.features.encoder)
    merges = tree(leaves, metric, "ward")
    nearest_leaf = Exemplars(leaves.features, metric).voters(sample.features)[0][:, 0]
    return [merges.cut(max(0, len(leaves) - k))[nearest_leaf] for k in ks]


def agglomerate(matrix: Floats, weights: Floats, linkage: str) -> tuple[Ints, Floats]:
    """Pairs and heights in merge order. Uses up `matrix`, whose columns are padded to whole tiles."""
    pairs, heights = _chain(matrix, weights, LINKAGES[linkage])
    order = np.argsort(heights, kind="stable")
    return pairs[order], np.sqrt(heights[order]) if linkage == "ward" else heights[order]


@step
def _merged(linkage: int, left: Floats, right: Floats, sizes: Floats, a: float, b: float, between: float) -> Floats:
    """The distance from the union of clusters of sizes a and b to the others. Ward's is squared."""
    if linkage == WARD:
        return (left * (sizes + a) + right * (sizes + b) - sizes * between) / (sizes + (a + b))
    if linkage == AVERAGE:
        return left * (a / (a + b)) + right * (b / (a + b))
    return maximum(left, right) if linkage == COMPLETE else minimum(left, right)


@kernel
def _chain(matrix: Floats, weights: Floats, linkage: int) -> tuple[Ints, Floats]:
    """A merge rewrites one row. Writing its column too would miss the cache, so rows catch up when next read."""
    count, width = matrix.shape
    sizes, gone = np.ones((1, width)), np.full((1, width), np.inf)
    for row in range(count):
        sizes[0, row], gone[0, row] = weights[row], 0
    pairs, heights, floors = np.empty((count - 1, 2), np.int64), np.empty(count - 1), np.zeros(count)
    caught_up, changed_at = np.full(count, -1), np.full(count, -1)
    chain, length, first_alive = np.empty(count, np.int64), 0, 0
    merge = 0
    while merge < count - 1:
        if not length:
            while gone[0, first_alive]:
                first_alive += 1
            chain[0], length = first_alive, 1
        row = chain[length - 1]
        _catch_up(matrix, row, weights, linkage, pairs, merge, caught_up, changed_at)
        gone[0, row] = np.inf
        least, place = np.inf, 0
        for start in range(first_alive // WIDE * WIDE, width, WIDE):
            lanes = wide(matrix, (row, start)) + wide(gone, (0, start))
            if bits(lanes < filled(lanes, least)):
                least = smallest(lanes)
                place = start + lowest_bit(bits(lanes == least))
        gone[0, row] = 0
        if length == 1 or least < matrix[row, chain[length - 2]]:
            seen = False
            for earlier in range(length - 1):
                seen |= chain[earlier] == place
            if not seen:  # Rounding can bend the chain back on itself.
                chain[length], length = place, length + 1
                continue
        other, length = chain[length - 2], length - 2
        _catch_up(matrix, other, weights, linkage, pairs, merge, caught_up, changed_at)
        low, high = min(row, other), max(row, other)
        between, a, b = matrix[row, other], sizes[0, low], sizes[0, high]
        for start in range(first_alive // WIDE * WIDE, width, WIDE):
            rows = wide(matrix, (low, start)), wide(matrix, (high, start))
            updated = _merged(linkage, rows[0], rows[1], wide(sizes, (0, start)), a, b, between)
            store(matrix, (high, start), minimum(maximum(updated, 0), 1e300))
        pairs[merge, 0], pairs[merge, 1] = low, high
        heights[merge] = floors[high] = max(between, floors[low], floors[high])
        sizes[0, high], gone[0, low] = a + b, np.inf
        changed_at[low], changed_at[high], caught_up[high] = -1, merge, merge + 1
        merge += 1
    return pairs, heights


@kernel
def _catch_up(
    matrix: Floats, row: int, weights: Floats, linkage: int, pairs: Ints, now: int, caught_up: Ints, changed_at: Ints
) -> None:
    if caught_up[row] < 0 and linkage == WARD:
        for other in range(len(weights)):
            matrix[row, other] *= (
                matrix[row, other] * 2 * weights[row] * weights[other] / (weights[row] + weights[other])
            )
    for merge in range(max(0, caught_up[row]), now):
        if changed_at[pairs[merge, 1]] == merge:
            matrix[row, pairs[merge, 1]] = matrix[pairs[merge, 1], row]
    caught_up[row] = now
