"""The connected components of a neighbour graph.

A graph is (rows, words) of 64 bits. Row j is a neighbour of row i when bit `j & 63` of `graph[i, j >> 6]` is set, and
`word &= word - 1` clears a word's lowest bit.
"""

import numpy as np

from rowkin.kernels.arrays import Ints
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import NARROW, lowest_bit, padded


@kernel
def connected_components(graph: Ints) -> Ints:
    """(rows,): each row's component, numbered in order of first row. It is a depth-first search."""
    labels = np.full(len(graph), -1)
    stack = np.empty(len(graph), np.int64)
    seen = np.zeros(graph.shape[1], np.int64)
    component = 0
    for first in range(len(graph)):
        if labels[first] >= 0:
            continue
        labels[first] = component
        seen[first >> 6] |= 1 << (first & 63)
        stack[0] = first
        depth = 1
        while depth:
            depth -= 1
            row = stack[depth]
            for word in range(len(seen)):
                unseen = graph[row, word] & ~seen[word]
                seen[word] |= unseen
                while unseen:
                    neighbour = 64 * word + lowest_bit(unseen)
                    unseen &= unseen - 1
                    labels[neighbour] = component
                    stack[depth] = neighbour
                    depth += 1
        component += 1
    return labels


def subgraph(graph: Ints, rows: Ints, positions: Ints) -> Ints:
    """The graph of the component with those `rows`. `positions` numbers each row of `graph` within its component."""
    if len(rows) == len(graph):
        return graph
    words = padded(len(rows), 64 * NARROW) // 64
    renumbered = np.zeros((len(rows), words), np.int64)
    _renumber(graph, rows, positions, renumbered)
    return renumbered


@kernel
def _renumber(graph: Ints, rows: Ints, positions: Ints, renumbered: Ints) -> None:
    for row in range(len(rows)):
        for word in range(graph.shape[1]):
            remaining = graph[rows[row], word]
            while remaining:
                neighbour = positions[64 * word + lowest_bit(remaining)]
                remaining &= remaining - 1
                renumbered[row, neighbour >> 6] |= 1 << (neighbour & 63)
