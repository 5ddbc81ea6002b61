"""Genie (Gagolewski, Bartoszuk and Cena 2016): one order of merges along the spanning tree, cut for every k.

Like single linkage, it merges along the shortest edge that is left. But while the Gini index of the clusters' sizes is
above a threshold, it takes the shortest edge that leaves a smallest cluster. A cluster's size is its rows' weight.
"""

import heapq

import numpy as np

from rowkin.algorithms.base import Context, Fits
from rowkin.algorithms.coreset import shared_coreset
from rowkin.algorithms.hierarchical import cuts, merges_of
from rowkin.distances.components import find_root
from rowkin.distances.spanning_tree import spanning_tree
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import WIDE, absolute, filled, total, wide
from rowkin.specs.algorithms import Genie

EMPTY = -1


def fit(spec: Genie, context: Context, ks: list[int]) -> Fits:
    sample = shared_coreset(context.sample, spec.sample_rows)
    context.note_sampling(spec.name, sample)
    tree = spanning_tree(sample.features, context.metric)
    order = merge_order(tree.pairs, sample.features.weights, spec.gini_threshold)
    merges = merges_of(sample, tree.pairs[order], tree.lengths[order], f"genie, {context.metric.distance}")
    return cuts(merges, sample, context.metric, ks)


@kernel
def merge_order(pairs: Ints, weights: Floats, gini_threshold: float) -> Ints:
    """(rows − 1,): the order in which to merge along a tree's (rows − 1, 2) `pairs`, given from the shortest up.

    The Gini index of m sizes is Σ |sizeᵢ − sizeⱼ| over their pairs, divided by (m − 1) · Σ size.
    """
    rows = len(weights)
    order = np.empty(rows - 1, np.int64)
    is_used = np.zeros(rows - 1, np.bool_)
    parents = np.arange(rows)
    sizes = np.zeros((1, (rows // WIDE + 1) * WIDE))  # A cluster's is at its root, and the other places hold 0.
    sizes[0, :rows] = weights
    total_size = weights.sum()
    differences = _summed_differences(weights)

    # Each cluster has a heap of the ends of its edges, in which edge e has the ends 2e and 2e + 1.
    children = np.full((2 * len(pairs), 2), EMPTY)
    tops = np.full(rows, EMPTY)
    for end in range(len(children) - 1, -1, -1):
        row = pairs[end // 2, end % 2]
        tops[row] = _meld(children, end, tops[row])
    by_size = [(weights[row], tops[row] // 2, row) for row in range(rows)]
    heapq.heapify(by_size)

    shortest = 0
    for merge in range(rows - 1):
        clusters = rows - merge
        if differences / ((clusters - 1) * total_size) > gini_threshold:
            edge = _edge_of_smallest(by_size, sizes, is_used)
        else:
            while is_used[shortest]:
                shortest += 1
            edge = shortest
        order[merge] = edge
        is_used[edge] = True

        kept = find_root(parents, pairs[edge, 0])
        joined = find_root(parents, pairs[edge, 1])
        parents[joined] = kept
        differences += _merge_sizes(sizes, kept, joined)
        top = _meld(children, tops[kept], tops[joined])
        while top != EMPTY and is_used[top // 2]:
            top = _meld(children, children[top, 0], children[top, 1])
        tops[kept] = top
        heapq.heappush(by_size, (sizes[0, kept], top // 2, kept))
    return order


@step
def _summed_differences(sizes: Floats) -> float:
    """Σ |sizeᵢ − sizeⱼ| over all pairs. In rising order, each size counts for those before and against those after."""
    summed = 0.0
    for rank, size in enumerate(sizes[np.argsort(sizes)]):
        summed += size * (2 * rank + 1 - len(sizes))
    return summed


@step
def _merge_sizes(sizes: Floats, kept: int, joined: int) -> float:
    """Move one cluster's size to another, and return the change in the summed differences."""
    a = sizes[0, kept]
    b = sizes[0, joined]
    sizes[0, kept] = 0
    sizes[0, joined] = 0
    changes = filled(wide(sizes, (0, 0)), 0)
    for start in range(0, sizes.shape[1], WIDE):
        others = wide(sizes, (0, start))
        # |other − (a + b)| − |other − a| − |other − b|, which is 0 for the places that hold no cluster.
        changes += absolute(others - a - b) - absolute(others - a) - absolute(others - b)
    sizes[0, kept] = a + b
    return total(changes) - abs(a - b)


@step
def _edge_of_smallest(by_size: list[tuple[float, int, int]], sizes: Floats, is_used: Mask) -> int:
    """The shortest edge that leaves a smallest cluster. Entries for clusters that have merged since are passed over."""
    while True:
        size, edge, root = heapq.heappop(by_size)
        if sizes[0, root] == size and not is_used[edge]:
            return edge


@kernel
def _meld(children: Ints, first: int, second: int) -> int:
    """Join two skew heaps (Sleator and Tarjan 1986), given by their tops, and return the new top: the lowest node."""
    if first == EMPTY or second == EMPTY:
        return max(first, second)
    top = min(first, second)
    node = top
    rest = max(first, second)
    while True:
        right = children[node, 1]
        children[node, 1] = children[node, 0]
        if right == EMPTY:
            children[node, 0] = rest
            break
        children[node, 0] = min(right, rest)
        rest = max(right, rest)
        node = children[node, 0]
    return top
