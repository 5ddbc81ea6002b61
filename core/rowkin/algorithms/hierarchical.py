"""Agglomerative clustering by the nearest-neighbour chain, with Lance and Williams' updates."""

import math
from typing import Any, NamedTuple

import numpy as np

from rowkin.algorithms.base import Context, Fits, NoFit, by_vote
from rowkin.algorithms.lloyd import representative
from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.errors import TooLarge
from rowkin.features.sample import Sample
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import WIDE, bits, lowest_bit, maximum, minimum, smallest, store, wide
from rowkin.models.exemplars import Exemplars
from rowkin.models.merges import Merges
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
            yield NoFit(k, f"The tree has only {len(sample)} leaves.")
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
    nearest_leaf = Exemplars(leaves.features, metric).voters(sample.features).places[:, 0]
    return [merges.cut(max(0, len(leaves) - k))[nearest_leaf] for k in ks]


def agglomerate(matrix: Floats, weights: Floats, linkage: str) -> tuple[Ints, Floats]:
    """Pairs and heights in merge order. Uses up `matrix`, whose columns are padded to whole tiles."""
    pairs, heights = _chain(matrix, weights, LINKAGES[linkage])
    order = np.argsort(heights, kind="stable")
    return pairs[order], np.sqrt(heights[order]) if linkage == "ward" else heights[order]


@step
def _merged(linkage: int, left: Any, right: Any, sizes: Any, a: float, b: float, between: float) -> Any:
    """The distance from the union of clusters of sizes a and b to the others. Ward's is squared."""
    if linkage == WARD:
        updated = (left * (sizes + a) + right * (sizes + b) - sizes * between) / (sizes + (a + b))
        return minimum(maximum(updated, 0.0), 1e300)
    if linkage == AVERAGE:
        return (left * a + right * b) / (a + b)
    return maximum(left, right) if linkage == COMPLETE else minimum(left, right)


class _History(NamedTuple):
    """Writing a merge's column would miss the cache, so each row replays the merges that it missed when next read."""

    pairs: Ints
    facts: Floats
    """For each merge: the two sizes, and the distance between them."""
    caught_up: Ints
    """The merges that each row has seen; -1 before it is first read."""
    weights: Floats
    """The leaves', padded as a row of the matrix is."""


@kernel
def _chain(matrix: Floats, weights: Floats, linkage: int) -> tuple[Ints, Floats]:
    count, width = matrix.shape
    sizes, gone, floors = np.ones((1, width)), np.full((1, width), np.inf), np.zeros(count)
    pairs, heights = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    history = _History(pairs, np.empty((count - 1, 3)), np.full(count, -1), np.ones((1, width)))
    for row in range(count):
        sizes[0, row], history.weights[0, row], gone[0, row] = weights[row], weights[row], 0
    chain, length, first_alive, merge = np.empty(count, np.int64), 0, 0, np.int64(0)
    while merge < count - 1:
        if not length:
            while gone[0, first_alive]:
                first_alive += 1
            chain[0], length = first_alive, 1
        row = chain[length - 1]
        _catch_up(matrix, row, sizes[0, row], linkage, history, merge)
        least, place = _nearest(matrix, row, gone, first_alive)
        if length == 1 or least < matrix[row, chain[length - 2]]:
            seen = False
            for earlier in range(length - 1):
                seen |= chain[earlier] == place
            if not seen:  # Rounding can bend the chain back on itself.
                chain[length], length = place, length + 1
                continue
        other, length = chain[length - 2], length - 2
        _catch_up(matrix, other, sizes[0, other], linkage, history, merge)
        low, high = min(row, other), max(row, other)
        between, a, b = matrix[row, other], sizes[0, low], sizes[0, high]
        for start in range(first_alive // WIDE * WIDE, width, WIDE):
            left, right = wide(matrix, (low, start)), wide(matrix, (high, start))
            store(matrix, (high, start), _merged(linkage, left, right, wide(sizes, (0, start)), a, b, between))
        pairs[merge, 0], pairs[merge, 1] = low, high
        history.facts[merge, 0], history.facts[merge, 1], history.facts[merge, 2] = a, b, between
        heights[merge] = floors[high] = max(between, floors[low], floors[high])
        merge += 1
        sizes[0, high], gone[0, low], history.caught_up[high] = a + b, np.inf, merge
    return pairs, heights


@step
def _nearest(matrix: Floats, row: int, gone: Floats, first_alive: int) -> tuple[float, int]:
    gone[0, row], least, place = np.inf, np.inf, 0
    for start in range(first_alive // WIDE * WIDE, matrix.shape[1], WIDE):
        lanes = wide(matrix, (row, start)) + wide(gone, (0, start))
        if bits(lanes < least):
            least = smallest(lanes)
            place = start + lowest_bit(bits(lanes == least))
    gone[0, row] = 0
    return least, place


@kernel
def _catch_up(matrix: Floats, row: int, size: float, linkage: int, history: _History, now: int) -> None:
    if history.caught_up[row] < 0 and linkage == WARD:
        for start in range(0, matrix.shape[1], WIDE):
            apart, others = wide(matrix, (row, start)), wide(history.weights, (0, start))
            store(matrix, (row, start), apart * apart * (others * (2 * size) / (others + size)))
    line, pairs, facts = matrix[row], history.pairs, history.facts
    for merge in range(np.uint64(max(0, history.caught_up[row])), np.uint64(now)):
        low, high = np.uint64(pairs[merge, 0]), np.uint64(pairs[merge, 1])
        line[high] = _merged(linkage, line[low], line[high], size, facts[merge, 0], facts[merge, 1], facts[merge, 2])
    history.caught_up[row] = now
