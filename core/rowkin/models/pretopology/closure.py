"""The pseudoclosure a(A) is A with every row for which the rule holds. Iterating it gives A's closure.

A growing set keeps each row's summed weight to it in every network. A step therefore visits only the edges that lead
to the members who have just joined.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from rowkin.errors import TooLarge
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import NARROW, padded

TOLERANCE = 1e-12
"""A sum of weights meets a threshold that it misses by only this much, since that is rounding."""
MOST_EDGE_VISITS = 2e10
MOST_SET_BYTES = 400 * 2**20
SEEDS_PER_TASK = 64

_OUTSIDE, _CANDIDATE, _MEMBER = range(3)
_GAVE_UP = -1


class Pseudoclosure(NamedTuple):
    """The paper's (G, Θ, DNF) for kernels. The edges of all networks are listed by the row that they lead to."""

    starts: Ints
    """(rows + 1,): the edges to row y are those from `starts[y]` up to `starts[y + 1]`."""
    slots: Ints
    """(edges,): for an edge from row x in network i, x · networks + i, which is the place of the sum it adds to."""
    weights: Floats
    """(edges,)."""
    thresholds: Floats
    """(networks,)."""
    clauses: Ints
    """(clauses,): the rule in disjunctive normal form. Bit i is set in the clauses that need network i to hold."""

    @classmethod
    def of(cls, networks: list[sparse.csr_array], thresholds: list[float], clauses: list[int]) -> Pseudoclosure:
        """From each network's (rows, rows) weights."""
        count = len(networks)
        rows = networks[0].shape[0]
        edges = sparse.vstack(networks, format="csr").tocsc() if count > 1 else networks[0].tocsc()
        slots = (edges.indices % rows * count + edges.indices // rows).astype(np.uint32)
        return cls(edges.indptr.astype(np.int64), slots, edges.data, np.array(thresholds, float), np.array(clauses))

    @property
    def rows(self) -> int:
        return len(self.starts) - 1


class _GrowingSet(NamedTuple):
    """The working arrays of one set. The kernels pass its size alongside, and clear it for the next seed."""

    members: Ints
    """(rows,): the members come first, in the order in which they joined."""
    status: Ints
    """(rows,): each `_OUTSIDE`, `_CANDIDATE` or `_MEMBER`."""
    sums: Floats
    """(rows · networks,): each row's summed weight to the set in each network."""
    candidates: Ints
    """The rows on which the present step will test the rule."""

    @classmethod
    def empty(cls, pseudoclosure: Pseudoclosure) -> _GrowingSet:
        rows = pseudoclosure.rows
        return cls(
            members=np.zeros(rows, np.uint32),
            status=np.full(rows, _OUTSIDE, np.uint8),
            sums=np.zeros(rows * len(pseudoclosure.thresholds)),
            candidates=np.zeros(rows + 1, np.uint32),
        )


def closures(pseudoclosure: Pseudoclosure, seeds: Ints, least_rows: int) -> Ints:
    """(closures, words): the seeds' closures of at least `least_rows` distinct rows, with one bit for each row.

    A seed that lies inside a closure already found is skipped: the pseudoclosure is isotone, so the seed could only
    grow to a part of that closure. Raises `TooLarge` if the work passes `MOST_EDGE_VISITS`.
    """
    found = _empty_bitsets(len(seeds), pseudoclosure.rows)
    count = _close_seeds(pseudoclosure, seeds, least_rows, _GrowingSet.empty(pseudoclosure), found)
    if count == _GAVE_UP:
        raise TooLarge(
            "The networks are too dense to close. Lower the radii or `sample_rows`, or raise the thresholds."
        )
    return found[:count].copy()


def iterates(pseudoclosure: Pseudoclosure, seeds: Ints) -> Ints:
    """(sets, words): every distinct set among A, a(A), a(a(A)), … for all seeds A, with one bit for each row.

    Raises `TooLarge` if the work passes `MOST_EDGE_VISITS`, or the sets `MOST_SET_BYTES`.
    """

    def iterate(span: slice) -> tuple[list[bytes], int]:
        growing = _GrowingSet.empty(pseudoclosure)
        path = _empty_bitsets(pseudoclosure.rows + 1, pseudoclosure.rows)
        sets = []
        visits = 0
        for seed in seeds[span]:
            length, seed_visits = _iterate_seed(pseudoclosure, seed, growing, path)
            sets += [bitset.tobytes() for bitset in path[:length]]
            visits += seed_visits
        return sets, visits

    distinct: dict[bytes, None] = {}
    total_visits = 0
    for sets, visits in parallel.stream(iterate, parallel.slices(len(seeds), SEEDS_PER_TASK)):
        distinct.update(dict.fromkeys(sets))
        total_visits += visits
        if total_visits > MOST_EDGE_VISITS or len(distinct) * len(sets[0]) > MOST_SET_BYTES:
            raise TooLarge("The hierarchy has too many sets to list. Cluster again with a lower `sample_rows`.")
    return np.frombuffer(bytearray().join(distinct), np.int64).reshape(len(distinct), -1)


def _empty_bitsets(count: int, rows: int) -> Ints:
    return np.zeros((count, padded(rows, 64 * NARROW) // 64), np.int64)


@kernel
def _close_seeds(pseudoclosure: Pseudoclosure, seeds: Ints, least_rows: int, growing: _GrowingSet, found: Ints) -> int:
    """Write the closures to `found`. Returns their number, or `_GAVE_UP`."""
    count = 0
    visits = 0
    for seed in seeds:
        if _lies_in_any(seed, found, count):
            continue
        size = _start_from(seed, growing)
        first_new = np.int64(0)  # For a plain 0, numba would compile `_pseudoclose` a second time.
        while first_new < size:
            new_size, step_visits = _pseudoclose(pseudoclosure, growing, first_new, size)
            first_new = size
            size = new_size
            visits += step_visits
        if visits > MOST_EDGE_VISITS:
            return _GAVE_UP
        if size >= least_rows:
            _mark_members(growing, 0, size, found[count])
            count += 1
        _clear(pseudoclosure, growing, size)
    return count


@step
def _lies_in_any(seed: Ints, bitsets: Ints, count: int) -> bool:
    """Whether one of the first `count` sets holds the whole seed."""
    is_inside = False
    for which in range(count - 1, -1, -1):
        is_inside = True
        for place in range(len(seed)):  # `for row in seed` would count a reference to the array each time.
            row = seed[place]
            if row >= 0 and not (bitsets[which, row >> 6] >> (row & 63)) & 1:
                is_inside = False
                break
        if is_inside:
            break
    return is_inside


@kernel
def _iterate_seed(pseudoclosure: Pseudoclosure, seed: Ints, growing: _GrowingSet, path: Ints) -> tuple[int, int]:
    """Write the sets from the seed to its closure to `path`. Returns their number, and the edges visited."""
    length = 0
    visits = 0
    size = _start_from(seed, growing)
    first_new = np.int64(0)
    while first_new < size:
        for word in range(path.shape[1]):
            path[length, word] = path[length - 1, word] if length else 0
        _mark_members(growing, first_new, size, path[length])
        length += 1
        new_size, step_visits = _pseudoclose(pseudoclosure, growing, first_new, size)
        first_new = size
        size = new_size
        visits += step_visits
    _clear(pseudoclosure, growing, size)
    return length, visits


@kernel
def _pseudoclose(pseudoclosure: Pseudoclosure, growing: _GrowingSet, first_new: int, size: int) -> tuple[int, int]:
    """Turn A into a(A). The members from `first_new` on are not yet in the sums.

    Returns the new size, and the edges visited. Indices are unsigned, which spares numba's check for negative ones.
    """
    starts, slots, weights, thresholds, clauses = pseudoclosure
    members, status, sums, candidates = growing
    networks = np.uint32(len(thresholds))
    least_threshold = thresholds.min() - TOLERANCE

    # Add the new members to the sums. The rule can have become true only where a sum has grown to some threshold.
    candidate_count = 0
    visits = 0
    for place in range(first_new, size):
        start = starts[members[place]]
        stop = starts[members[place] + 1]
        visits += stop - start
        for edge in range(np.uint64(start), np.uint64(stop)):
            slot = slots[edge]
            sums[slot] += weights[edge]
            row = slot if networks == 1 else np.uint32(slot // networks)  # Division is slow.
            if (sums[slot] >= least_threshold) & (status[row] == _OUTSIDE):  # `and` would be a second branch.
                status[row] = _CANDIDATE
                candidates[candidate_count] = row
                candidate_count += 1

    # Admit the candidates for which every network of some clause holds.
    for row in candidates[:candidate_count]:
        status[row] = _OUTSIDE
        holding = 0
        for network in range(networks):
            holds = sums[row * networks + network] >= thresholds[network] - TOLERANCE
            holding |= holds << network
        for clause in clauses:
            if (clause & holding) == clause and status[row] == _OUTSIDE:
                status[row] = _MEMBER
                members[size] = row
                size += 1
    return size, visits


@kernel
def _start_from(seed: Ints, growing: _GrowingSet) -> int:
    """Put the seed's rows in the empty set. Returns its size."""
    size = 0
    for row in seed:
        if row >= 0 and growing.status[row] == _OUTSIDE:
            growing.status[row] = _MEMBER
            growing.members[size] = row
            size += 1
    return size


@kernel
def _mark_members(growing: _GrowingSet, start: int, stop: int, bitset: Ints) -> None:
    for row in growing.members[start:stop]:
        bitset[row >> 6] |= 1 << (row & 63)


@kernel
def _clear(pseudoclosure: Pseudoclosure, growing: _GrowingSet, size: int) -> None:
    for member in growing.members[:size]:
        growing.status[member] = _OUTSIDE
    # Most sets stay small. Where the members' edges are under an eighth of the sums, it is faster to follow them.
    if 8 * size * len(pseudoclosure.slots) < len(growing.sums) * len(growing.status):
        for member in growing.members[:size]:
            for slot in pseudoclosure.slots[pseudoclosure.starts[member] : pseudoclosure.starts[member + 1]]:
                growing.sums[slot] = 0
    else:
        for slot in range(len(growing.sums)):
            growing.sums[slot] = 0
