"""All of ROCK's merges, in order. No link joins two connected components, so each component is merged on its own."""

from dataclasses import dataclass

import numpy as np

from rowkin.algorithms.rock.graph import subgraph
from rowkin.algorithms.rock.links import count_links
from rowkin.algorithms.rock.merging import merge_component
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints

BYTES_PER_PAIR = 6
"""At worst: links between rows, between clusters and rows, and between clusters."""
SMALL_COMPONENT_ROWS = 3000
"""Components up to this size run side by side. A larger one spreads its own work over the threads."""


@dataclass(frozen=True)
class MergeList:
    pairs: Ints
    """(merges, 2): the lowest row of each of the two clusters."""
    sizes: Ints
    """(merges, 2): the sizes of the two clusters."""
    goodness: Floats
    """(merges,)."""


def merge_lists(graph: Ints, component_of: Ints, exponents: list[float | None]) -> list[MergeList]:
    """All merges until no link is left, for each exponent h. None stands for goodness by raw link count.

    `component_of` is (rows,), and numbers the connected components of the neighbour `graph`.
    """
    components = _components_of_several_rows(component_of)
    positions = np.zeros(len(graph), np.int64)
    for rows in components:
        positions[rows] = np.arange(len(rows))

    def merge(rows: Ints) -> list[MergeList]:
        links = count_links(subgraph(graph, rows, positions))
        merged = parallel.each(lambda h: merge_component(links, _powers(len(rows), h)), exponents)
        return [MergeList(rows[pairs], sizes, goodness) for pairs, sizes, goodness in merged]

    small = [rows for rows in components if len(rows) <= SMALL_COMPONENT_ROWS]
    large = [rows for rows in components if len(rows) > SMALL_COMPONENT_ROWS]
    by_component = parallel.each(merge, sorted(small, key=len, reverse=True))
    by_component += [merge(rows) for rows in large]
    return [_interleaved([lists[which] for lists in by_component]) for which in range(len(exponents))]


def _components_of_several_rows(component_of: Ints) -> list[Ints]:
    order = np.argsort(component_of, kind="stable")
    boundaries = np.flatnonzero(np.diff(component_of[order])) + 1
    return [rows for rows in np.split(order, boundaries) if len(rows) > 1]


def _powers(rows: int, h: float | None) -> Floats:
    if h is None:
        return np.empty(0)
    return np.arange(rows + 1.0) ** h


def _interleaved(parts: list[MergeList]) -> MergeList:
    """The components' lists as one, in which each merge is the best of the components' next ones."""
    if not parts:
        return MergeList(np.empty((0, 2), np.int64), np.empty((0, 2), np.int64), np.empty(0))
    pairs = np.concatenate([part.pairs for part in parts])
    sizes = np.concatenate([part.sizes for part in parts])
    goodness = np.concatenate([part.goodness for part in parts])
    best_first = np.lexsort((pairs[:, 0], -goodness))
    ranks = np.argsort(best_first)

    # Goodness can rise, but a merge must wait for those before it in its component. So it takes their worst rank.
    ends = np.cumsum([len(part.pairs) for part in parts])
    turns = np.concatenate([np.maximum.accumulate(of_part) for of_part in np.split(ranks, ends[:-1])])
    order = np.argsort(turns, kind="stable")
    return MergeList(pairs[order], sizes[order], goodness[order])
