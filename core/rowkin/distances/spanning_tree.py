"""The exact minimum spanning tree of the rows, by Borůvka's algorithm (1926), in memory linear in the rows.

In each round, every fragment of the tree is joined to another by its shortest exit. A row's exit is its nearest row in
another fragment. Most exits can be read from the neighbour graph, and the rest are searched for only if they could be
their fragment's shortest. The largest fragment, whose search would cost most, waits for the others to join it.
"""

from typing import NamedTuple

import numpy as np

from rowkin.distances.components import find_root
from rowkin.distances.neighbour_graph import TIE_TOLERANCE, USUAL_NEIGHBOURS, NeighbourGraph, neighbour_graph, rounded
from rowkin.distances.space import Metric, Space
from rowkin.distances.tiles import aligned, distances, load_tile, new_tile, spans, work_per_target
from rowkin.features.batch import Features
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_function
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import WIDE, bits, lowest_bit, smallest, where, wide

NO_ROW = -1

# The two lines of the search's scratch array.
_FRAGMENT = 0
_EXCLUDED = 1


class SpanningTree(NamedTuple):
    """The edges, from the shortest up."""

    pairs: Ints
    """(rows − 1, 2)."""
    lengths: Floats
    """(rows − 1,), rounded like the neighbour graph's distances."""


class _Exits(NamedTuple):
    """Both are (rows,). Once its end has joined the row's own fragment, an exit's length is only a lower bound."""

    ends: Ints
    lengths: Floats


@cached_function
def spanning_tree(features: Features, metric: Metric) -> SpanningTree:
    """The shortest set of edges that connects all rows. Weights play no part."""
    rows = len(features)
    space = metric.space(features)
    graph = neighbour_graph(features, metric, USUAL_NEIGHBOURS)
    tree = SpanningTree(np.empty((rows - 1, 2), np.int64), np.empty(rows - 1))
    exits = _Exits(np.arange(rows), np.zeros(rows))
    fragments = np.arange(rows)
    edges = 0
    while edges < rows - 1:
        largest = int(np.bincount(fragments).argmax())
        _read_exits(graph, fragments, exits)
        _search_exits(space, fragments, _rows_in_doubt(fragments, largest, exits), exits)
        edges = _join_fragments(fragments, largest, exits, tree, edges)
    order = np.argsort(tree.lengths, kind="stable")
    return SpanningTree(tree.pairs[order], tree.lengths[order])


@kernel
def _read_exits(graph: NeighbourGraph, fragments: Ints, exits: _Exits) -> None:
    """Renew each exit that has closed, from the row's neighbours. If all are in its fragment, the last is a bound."""
    for row in range(len(fragments)):
        for place in range(graph.neighbours.shape[1]):
            if fragments[exits.ends[row]] != fragments[row]:
                break
            exits.ends[row] = graph.neighbours[row, place]
            exits.lengths[row] = max(exits.lengths[row], graph.distances[row, place])


@kernel
def _shortest_exits(fragments: Ints, exits: _Exits) -> Ints:
    """(rows,): at each fragment's number, its row with the shortest exit that is known, or `NO_ROW`."""
    shortest = np.full(len(fragments), NO_ROW)
    for row in range(len(fragments)):
        fragment = fragments[row]
        if fragments[exits.ends[row]] == fragment:
            continue
        if shortest[fragment] == NO_ROW or exits.lengths[row] < exits.lengths[shortest[fragment]]:
            shortest[fragment] = row
    return shortest


def _rows_in_doubt(fragments: Ints, largest: int, exits: _Exits) -> Ints:
    """The rows whose exit is not known, and could be shorter than any that is known in their fragment."""
    shortest = _shortest_exits(fragments, exits)[fragments]
    could_be_shorter = (shortest == NO_ROW) | (exits.lengths < exits.lengths[shortest])
    return np.flatnonzero(could_be_shorter & (fragments != largest))


def _search_exits(space: Space, fragments: Ints, rows: Ints, exits: _Exits) -> None:
    """Find the exits of those `rows` by measuring them against all others."""
    if not len(rows):
        return
    exits.lengths[rows] = np.inf
    pieces = spans(len(rows), work_per_target(space))
    parallel.each(lambda span: _search(space, fragments, rows[span], exits), pieces)
    exits.lengths[rows] = rounded(exits.lengths[rows])


@kernel
def _search(space: Space, fragments: Ints, rows: Ints, exits: _Exits) -> None:
    tile = new_tile(space)
    scratch = aligned(2, space.masses)
    margin = 1 - TIE_TOLERANCE
    for first in range(0, len(fragments), WIDE):
        loaded = load_tile(tile, space, first)
        scratch[_EXCLUDED] = np.inf  # Added to the distances.
        for lane in range(loaded):
            scratch[_FRAGMENT, lane] = fragments[first + lane]
            scratch[_EXCLUDED, lane] = 0
        for row in rows:
            measured = distances(tile, space, row) + wide(scratch, (_EXCLUDED, 0))
            outside = where(wide(scratch, (_FRAGMENT, 0)) == fragments[row], np.inf, measured)
            if bits(outside < exits.lengths[row] * margin):
                exits.lengths[row] = smallest(outside)
                exits.ends[row] = first + lowest_bit(bits(outside * margin <= exits.lengths[row]))


@kernel
def _join_fragments(fragments: Ints, largest: int, exits: _Exits, tree: SpanningTree, edges: int) -> int:
    """Add each fragment's shortest exit to the tree, unless it would close a cycle. Returns the new count of edges."""
    shortest = _shortest_exits(fragments, exits)
    shortest[largest] = NO_ROW
    for row in shortest:
        if row == NO_ROW:
            continue
        own = find_root(fragments, row)
        other = find_root(fragments, exits.ends[row])
        if own != other:
            fragments[own] = other
            tree.pairs[edges, 0] = row
            tree.pairs[edges, 1] = exits.ends[row]
            tree.lengths[edges] = exits.lengths[row]
            edges += 1
    for row in range(len(fragments)):
        fragments[row] = find_root(fragments, row)
    return edges
