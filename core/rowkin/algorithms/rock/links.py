"""ROCK's links: two rows have one for each neighbour that they share."""

import numpy as np

from rowkin.distances.graphs import shared_bits
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import lowest_bit

WORDS_PER_INCREMENT = 24
"""Counting links one at a time pays when Σ degree² is this many times less than rows² · words."""
ROWS_PER_TASK = 256
BLOCK_ROWS = 32
"""These stay in the processor's cache while a task's rows are compared with them."""


def count_links(graph: Ints) -> Ints:
    """(rows, rows): the links between each two rows of a neighbour graph. The diagonal means nothing."""
    rows, words = graph.shape
    links = np.zeros((rows, rows), np.uint16)
    degrees = np.bitwise_count(graph.view(np.uint64)).sum(axis=1)
    is_sparse = degrees.astype(float) @ degrees < rows**2 * words / WORDS_PER_INCREMENT
    if is_sparse:
        _count_sparse(graph, links)
    else:
        spans = parallel.slices(rows, ROWS_PER_TASK)
        parallel.each(lambda span: _count_dense(graph, span.start, span.stop, links), spans)
    return links


@kernel
def links_within(graph: Ints, members: Ints) -> Floats:
    """(clusters,): the links between the rows of each cluster, whose `members` are (clusters, words) of bits.

    A row with d neighbours in a cluster links d·(d − 1)/2 of its pairs.
    """
    links = np.zeros(len(members))
    for row in range(len(graph)):
        for cluster in range(len(members)):
            inside = shared_bits(graph, row, members, cluster)
            links[cluster] += inside * (inside - 1) / 2
    return links


@kernel
def _count_dense(graph: Ints, start: int, stop: int, links: Ints) -> None:
    """Intersect the neighbours of each row from `start` to `stop` with those of every later row."""
    for block in range(start, len(graph), BLOCK_ROWS):
        for row in range(start, stop):
            for other in range(max(block, row + 1), min(block + BLOCK_ROWS, len(graph))):
                shared = shared_bits(graph, row, graph, other)
                links[row, other] = shared
                links[other, row] = shared


@kernel
def _count_sparse(graph: Ints, links: Ints) -> None:
    """The paper's way: each row adds a link to every pair of its neighbours."""
    neighbours = np.empty(len(graph), np.uint32)
    for row in range(len(graph)):
        degree = 0
        for word in range(graph.shape[1]):
            remaining = graph[row, word]
            while remaining:
                neighbours[degree] = 64 * word + lowest_bit(remaining)
                remaining &= remaining - 1
                degree += 1
        for left in range(degree):
            for right in range(degree):
                links[neighbours[left], neighbours[right]] += 1
