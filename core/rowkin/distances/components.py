"""Connected components, by union-find."""

import numpy as np

from rowkin.kernels.arrays import LABEL, Ints
from rowkin.kernels.compilation import kernel


def components(count: int, pairs: Ints) -> Ints:
    """Labels for the connected groups of `count` nodes, numbered in order of their first node."""
    labels = _components(count, np.ascontiguousarray(pairs, np.int64))
    return labels.astype(LABEL) if labels.max() <= np.iinfo(LABEL).max else labels


@kernel
def find_root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _components(count: int, pairs: Ints) -> Ints:
    parents, labels, found = np.arange(count), np.empty(count, np.int64), 0
    for pair in range(len(pairs)):
        left, right = find_root(parents, pairs[pair, 0]), find_root(parents, pairs[pair, 1])
        parents[max(left, right)] = min(left, right)
    for node in range(count):
        root = find_root(parents, node)
        labels[node] = found if root == node else labels[root]
        found += root == node
    return labels
