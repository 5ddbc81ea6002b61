"""Connected components, by union-find."""

import numpy as np

from rowkin.kernels.arrays import LABEL, Ints
from rowkin.kernels.compilation import kernel


def components(count: int, pairs: Ints, fewest: int = 1) -> Ints:
    """(count,) labels for the groups of nodes that the (edges, 2) `pairs` connect, numbered by their first node.

    The pairs are joined in order, until only `fewest` groups are left.
    The labels are of the type `LABEL`, unless there are too many groups for it.
    """
    labels = _components(count, np.ascontiguousarray(pairs, np.int64), fewest)
    if labels.max() > np.iinfo(LABEL).max:
        return labels
    return labels.astype(LABEL)


@kernel
def find_root(parents: Ints, node: int) -> int:
    """The root of the node's tree, which is its own parent. The path to it is halved on the way, in `parents`."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _components(count: int, pairs: Ints, fewest: int) -> Ints:
    parents = np.arange(count)
    groups_left = count
    for pair in range(len(pairs)):
        if groups_left <= fewest:
            break
        left = find_root(parents, pairs[pair, 0])
        right = find_root(parents, pairs[pair, 1])
        parents[max(left, right)] = min(left, right)
        groups_left -= left != right
    # A root is the first node of its group, so it is labelled before the others.
    labels = np.empty(count, np.int64)
    groups = 0
    for node in range(count):
        root = find_root(parents, node)
        if root == node:
            labels[node] = groups
            groups += 1
        else:
            labels[node] = labels[root]
    return labels
