"""The pseudoclosure a(A): A with every row for which the rule holds. Iterating it gives A's closure."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from rowkin.errors import TooLarge
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.kernels.lanes import NARROW, padded

TOLERANCE = 1e-12
MOST_PUSHES = 2e10
MOST_SET_BYTES = 400 * 2**20


class Graph(NamedTuple):
    """Row y pushes `weights[p]` to each slot `slots[p]`, which is a pulled row · networks + the network."""

    starts: Ints
    slots: Ints
    weights: Floats
    thresholds: Floats
    clauses: Ints
    """Each as a mask of its networks."""

    @classmethod
    def of(cls, networks: list[sparse.csr_array], thresholds: list[float], clauses: list[int]) -> "Graph":
        count, rows = len(networks), networks[0].shape[0]
        stacked = sparse.vstack(networks, format="csr").tocsc() if count > 1 else networks[0].tocsc()
        slots = (stacked.indices % rows * count + stacked.indices // rows).astype(np.uint32)
        return cls(stacked.indptr.astype(np.int64), slots, stacked.data, np.array(thresholds, float), np.array(clauses))


class _Growth(NamedTuple):
    members: Ints
    """In the order that they joined."""
    state: Ints
    """For each row: 0, 1 for a row to examine, or 2 for a member."""
    pulls: Floats
    candidates: Ints


def _growth(graph: Graph) -> _Growth:
    rows = len(graph.starts) - 1
    return _Growth(
        np.zeros(rows, np.uint32),
        np.zeros(rows, np.uint8),
        np.zeros(rows * len(graph.thresholds)),
        np.zeros(rows + 1, np.uint32),
    )


def _bitsets(graph: Graph, count: int) -> Ints:
    return np.zeros((count, padded(len(graph.starts) - 1, 64 * NARROW) // 64), np.int64)


def closures(graph: Graph, seeds: Ints, least_rows: int) -> Ints:
    """The closures of at least that many rows, as rows of bits, but for those that lie inside another.

    The pseudoclosure is isotone, so a seed that lies inside a known closure cannot lead out of it.
    """
    found = _bitsets(graph, len(seeds))
    count = _closures(graph, seeds, least_rows, _growth(graph), found)
    if count < 0:
        raise TooLarge(
            "The networks are too dense to close. Lower the radii or `sample_rows`, or raise the thresholds."
        )
    return found[:count].copy()


def iterates(graph: Graph, seeds: Ints) -> Ints:
    """Every distinct set that the seeds pass through, seeds included, as rows of bits."""
    seen: dict[bytes, None] = {}

    def grow(some: Ints) -> tuple[list[bytes], int]:
        growth, path, sets, pushes = _growth(graph), _bitsets(graph, len(graph.starts)), [], 0
        for seed in some:
            steps, work = _path(graph, seed, growth, path)
            sets += [one.tobytes() for one in path[:steps]]
            pushes += work
        return sets, pushes

    pushes = 0
    for sets, work in parallel.stream(grow, (seeds[span] for span in parallel.slices(len(seeds), 64))):
        seen.update(dict.fromkeys(sets))
        pushes += work
        if pushes > MOST_PUSHES or len(seen) * len(sets[0]) > MOST_SET_BYTES:
            raise TooLarge("The hierarchy has too many sets to list. Cluster again with a lower `sample_rows`.")
    return np.frombuffer(bytearray().join(seen), np.int64).reshape(len(seen), -1)


@kernel
def _plant(seed: Ints, growth: _Growth) -> int:
    size = 0
    for row in seed:
        if row >= 0 and not growth.state[row]:
            growth.members[size], growth.state[row], size = row, 2, size + 1
    return size


@kernel
def _pseudoclose(graph: Graph, growth: _Growth, pushed: int, size: int) -> tuple[int, int]:
    """One step. Only the members from `pushed` on have weight still to push. Returns the new size and the work."""
    count, examined, work = np.uint32(len(graph.thresholds)), 0, 0
    lowest, (members, state, pulls, candidates) = graph.thresholds.min() - TOLERANCE, growth
    for member in range(pushed, size):
        start, stop = graph.starts[members[member]], graph.starts[members[member] + 1]
        work += stop - start
        for place in range(np.uint64(start), np.uint64(stop)):
            slot = graph.slots[place]
            pulls[slot] += graph.weights[place]
            row = slot if count == 1 else np.uint32(slot // count)
            if (pulls[slot] >= lowest) & (state[row] == 0):
                state[row], candidates[examined], examined = 1, row, examined + 1
    for row in candidates[:examined]:
        holding, state[row] = 0, 0
        for network in range(count):
            holding |= (pulls[row * count + network] >= graph.thresholds[network] - TOLERANCE) << network
        for clause in graph.clauses:
            if clause & holding == clause and not state[row]:
                members[size], state[row], size = row, 2, size + 1
    return size, work


@kernel
def _record(growth: _Growth, start: int, stop: int, bitset: Ints) -> None:
    for row in growth.members[start:stop]:
        bitset[row >> 6] |= 1 << (row & 63)


@kernel
def _clear(graph: Graph, growth: _Growth, size: int) -> None:
    """Most sets stay small, and are sooner undone than wiped."""
    for member in growth.members[:size]:
        growth.state[member] = 0
    if 8 * size * len(graph.slots) < len(growth.pulls) * len(growth.state):
        for member in growth.members[:size]:
            for slot in graph.slots[graph.starts[member] : graph.starts[member + 1]]:
                growth.pulls[slot] = 0
    else:
        for slot in range(len(growth.pulls)):
            growth.pulls[slot] = 0


@kernel
def _closures(graph: Graph, seeds: Ints, least_rows: int, growth: _Growth, found: Ints) -> int:
    count = pushes = 0
    for seed in seeds:
        is_known = False
        for known in range(count - 1, -1, -1):
            is_known = True
            for row in seed:
                if row >= 0 and not found[known, row >> 6] >> (row & 63) & 1:
                    is_known = False
                    break
            if is_known:
                break
        if is_known:
            continue
        pushed, size = np.int64(0), _plant(seed, growth)
        while pushed < size:
            pushed, (size, work) = size, _pseudoclose(graph, growth, pushed, size)
            pushes += work
        if pushes > MOST_PUSHES:
            return -1
        if size >= least_rows:
            _record(growth, 0, size, found[count])
            count += 1
        _clear(graph, growth, size)
    return count


@kernel
def _path(graph: Graph, seed: Ints, growth: _Growth, path: Ints) -> tuple[int, int]:
    pushed, size, steps, pushes = np.int64(0), _plant(seed, growth), 0, 0
    while pushed < size:
        for word in range(path.shape[1]):
            path[steps, word] = path[steps - 1, word] if steps else 0
        _record(growth, pushed, size, path[steps])
        pushed, (size, work) = size, _pseudoclose(graph, growth, pushed, size)
        steps, pushes = steps + 1, pushes + work
    _clear(graph, growth, size)
    return steps, pushes
