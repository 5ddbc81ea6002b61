"""ROCK's links, which are shared neighbours, and from them one list of merges for all the connected components."""

from dataclasses import dataclass

import numpy as np

from rowkin.algorithms.rock.merges import merge_all
from rowkin.distances.graphs import shared_bits
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import lowest_bit, padded

BYTES_PER_PAIR = 6
"""At worst: links between rows, between clusters and rows, and between clusters."""


@dataclass(frozen=True)
class MergeList:
    pairs: Ints
    """The lowest row of each of the two clusters."""
    sizes: Ints
    goodness: Floats


def merge_lists(graph: Ints, component_of: Ints, exponents: list[float | None]) -> list[MergeList]:
    """All merges until no link is left, for each exponent h. None stands for goodness by raw link count."""
    order = np.argsort(component_of, kind="stable")
    groups = [rows for rows in np.split(order, np.flatnonzero(np.diff(component_of[order])) + 1) if len(rows) > 1]
    places = np.zeros(len(graph), np.int64)
    for rows in groups:
        places[rows] = np.arange(len(rows))

    def merge(rows: Ints) -> list[MergeList]:
        links = _links(graph if len(rows) == len(graph) else _within(graph, rows, places))
        powers = [np.arange(len(rows) + 1.0) ** h if h else np.empty(0) for h in exponents]
        merged = parallel.each(lambda table: merge_all(links, table), powers)
        return [MergeList(rows[pairs], *rest) for pairs, *rest in merged]

    # Small components run side by side; a large one spreads its own work.
    small = [rows for rows in sorted(groups, key=len, reverse=True) if len(rows) <= 3000]
    parts = parallel.each(merge, small) + [merge(rows) for rows in groups if len(rows) > 3000]
    return [_interleaved([part[place] for part in parts]) for place in range(len(exponents))]


def _interleaved(parts: list[MergeList]) -> MergeList:
    """Components do not interact, so the best merge overall is always the best of their next ones."""
    if not parts:
        return MergeList(np.empty((0, 2), np.int64), np.empty((0, 2), np.int64), np.empty(0))
    pairs, sizes, goodness = (np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0]))
    ranks = np.argsort(np.lexsort((pairs[:, 0], -goodness)))
    each = np.split(ranks, np.cumsum([len(part.pairs) for part in parts])[:-1])
    order = np.argsort(np.concatenate([np.maximum.accumulate(ranks) for ranks in each]), kind="stable")
    return MergeList(pairs[order], sizes[order], goodness[order])


def _links(graph: Ints) -> Ints:
    links = np.zeros((len(graph), len(graph)), np.uint16)
    degrees = np.bitwise_count(graph.view(np.uint64)).sum(axis=1)
    is_sparse = degrees.astype(float) @ degrees < len(graph) ** 2 * graph.shape[1] / 24
    if is_sparse:
        _count_sparse(graph, links)
    else:
        parallel.each(lambda span: _count_dense(graph, span.start, span.stop, links), parallel.slices(len(graph), 256))
    return links


@kernel
def connected(graph: Ints) -> Ints:
    """Each row's connected component, numbered in order of first row."""
    labels, stack, seen = np.full(len(graph), -1), np.empty(len(graph), np.int64), np.zeros(graph.shape[1], np.int64)
    found = 0
    for first in range(len(graph)):
        if labels[first] >= 0:
            continue
        labels[first], stack[0], depth = found, first, 1
        seen[first >> 6] |= 1 << (first & 63)
        while depth:
            depth -= 1
            row = stack[depth]
            for word in range(len(seen)):
                fresh = graph[row, word] & ~seen[word]
                seen[word] |= fresh
                while fresh:
                    stack[depth] = 64 * word + lowest_bit(fresh)
                    labels[stack[depth]], depth, fresh = found, depth + 1, fresh & (fresh - 1)
        found += 1
    return labels


def _within(graph: Ints, rows: Ints, places: Ints) -> Ints:
    """The graph of one component, with its rows numbered from 0."""
    inner = np.zeros((len(rows), padded(len(rows), 512) // 64), np.int64)
    _renumber(graph, rows, places, inner)
    return inner


@kernel
def _renumber(graph: Ints, rows: Ints, places: Ints, inner: Ints) -> None:
    for row in range(len(rows)):
        for word in range(graph.shape[1]):
            remaining = graph[rows[row], word]
            while remaining:
                other, remaining = places[64 * word + lowest_bit(remaining)], remaining & (remaining - 1)
                inner[row, other >> 6] |= 1 << (other & 63)


@kernel
def _count_dense(graph: Ints, start: int, stop: int, links: Ints) -> None:
    for first in range(start, len(graph), 32):
        for row in range(start, stop):
            for other in range(max(first, row + 1), min(first + 32, len(graph))):
                links[row, other] = links[other, row] = shared_bits(graph, row, graph, other)


@kernel
def _count_sparse(graph: Ints, links: Ints) -> None:
    neighbours = np.empty(len(graph), np.uint32)
    for row in range(len(graph)):
        count = 0
        for word in range(graph.shape[1]):
            remaining = graph[row, word]
            while remaining:
                neighbours[count] = 64 * word + lowest_bit(remaining)
                count, remaining = count + 1, remaining & (remaining - 1)
        for left in range(count):
            for right in range(count):
                links[neighbours[left], neighbours[right]] += 1
