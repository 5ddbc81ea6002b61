"""How far each row is from each cluster, for all partitions in one pass over the pairs, with no n × n matrix.

The sources are sorted so that those which share a cluster in every partition lie together, in a run. A tile's distances
are summed over each run once, and that sum is then added to the run's cluster in each partition. To keep all their sums
in one array, the clusters of all partitions are numbered in one sequence, and such a number is called a slot.
"""

from typing import Any, NamedTuple

import numpy as np

from rowkin.distances.space import Space
from rowkin.distances.tiles import WORK_PER_PIECE, aligned, distances, load_tile, new_tile, spans, work_per_target
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Floats, Ints, Mask
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.labels import sum_by_cluster
from rowkin.kernels.lanes import WIDE, bits, filled, maximum, minimum, smallest, store, where, wide

_LONGEST_RUN = 32
"""This keeps float32 sums short. The runs' sums are added up in float64."""
_FEWEST_TILES_PER_PIECE = 8
"""The first tile of each piece is slow, since it has no earlier extremes by which to skip runs."""
_MOST_TOTAL_PER_SUM = 2.0**24
"""A run's sum keeps 29 of its bits when it is added to a running total that is this many times as large."""
_NO_SLOT = -1
"""For a row that is in no cluster."""


class DistanceSums(NamedTuple):
    """For one partition, (targets,) sums of distances, each weighted by its source."""

    own: Floats
    """To the rows of the target's own cluster, itself included."""
    others: Floats
    """To the rows of all other clusters."""
    next_cluster: Floats
    """The least mean distance to another cluster, or infinity if there is none."""


class DistanceExtremes(NamedTuple):
    """For one partition, (targets,) distances to single rows."""

    farthest_own: Floats
    """To the farthest row of the target's own cluster. Only the largest over all targets is sure to be exact."""
    nearest_own: Floats
    """To the nearest row of its own cluster that is not identical to it, or infinity if there is none."""
    nearest_other: Floats
    """To the nearest row of another cluster. Only the least over all targets is sure to be exact."""


class ClusterDistances(NamedTuple):
    """The fields of `DistanceSums` and `DistanceExtremes` for all partitions, each (partitions, targets)."""

    own: Floats
    others: Floats
    next_cluster: Floats
    farthest_own: Floats
    nearest_own: Floats
    nearest_other: Floats

    def sums(self, partition: int, targets: Ints) -> DistanceSums:
        at = (partition, targets)
        return DistanceSums(self.own[at], self.others[at], self.next_cluster[at])

    def extremes(self, partition: int, targets: Ints) -> DistanceExtremes:
        at = (partition, targets)
        return DistanceExtremes(self.farthest_own[at], self.nearest_own[at], self.nearest_other[at])


class _Runs(NamedTuple):
    bounds: Ints
    """(runs + 1,): run r is the sources from `bounds[r]` up to `bounds[r + 1]`."""
    slots: Ints
    """(runs, partitions): the run's cluster in each partition."""
    first_slots: Ints
    """(partitions + 1,): where each partition's slots start, and after them the number of slots."""
    sizes: Floats
    """(slots,): each cluster's weight."""
    weights: Floats
    """(sources,), in the precision of their space."""
    near_tile: Ints
    """(tiles,): a run that is likely to be near each tile of targets."""
    with_sums: bool


def cluster_distances(
    targets: Space,
    target_labels: Ints,
    sources: Space,
    source_labels: Ints,
    weights: Floats,
    ks: list[int],
    with_sums: bool,
) -> ClusterDistances:
    """Measure each target against the clusters of sources, in each partition.

    Labels are (partitions, rows), `weights` is (sources,), and `ks` has each partition's number of clusters. Without
    sums, only the extremes may be read. It is fastest when both sets of rows are in `run_order`.
    """
    first_slots = np.cumsum([0, *ks])
    bounds = _run_bounds(source_labels)
    sizes = [sum_by_cluster(labels, weights, k) for labels, k in zip(source_labels, ks, strict=True)]
    # Targets and sources are in the same order, so a tile is near the sources that are as far along as it is.
    near_sources = np.arange(0, targets.rows, WIDE) * sources.rows // targets.rows
    runs = _Runs(
        bounds=bounds,
        slots=_slots(source_labels[:, bounds[:-1]], first_slots),
        first_slots=first_slots,
        sizes=np.concatenate(sizes),
        weights=weights.astype(sources.masses.dtype),
        near_tile=np.searchsorted(bounds, near_sources, "right") - 1,
        with_sums=with_sums,
    )
    target_slots = _slots(target_labels, first_slots)
    out = ClusterDistances(*np.zeros((len(ClusterDistances._fields), len(ks), targets.rows)))
    pieces = spans(targets.rows, min(work_per_target(sources), WORK_PER_PIECE / (_FEWEST_TILES_PER_PIECE * WIDE)))
    parallel.each(lambda span: _measure(targets, target_slots, sources, runs, span.start, span.stop, out), pieces)
    return out


def run_order(labels: Ints, then_by: Ints) -> Ints:
    """The order that sorts rows by their (partitions, rows) `labels`, in each partition in turn, and then by a key."""
    return np.lexsort((then_by, *labels[::-1]))


def silhouettes(own: Floats, next_cluster: Floats) -> Floats:
    """Rousseeuw's (b − a) / max(a, b), from (rows,) mean distances a within a row's cluster and b to the next.

    It is 0 where there is no next cluster, and where both distances are 0.
    """
    larger = np.maximum(own, next_cluster)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where((larger > 0) & (larger < np.inf), (next_cluster - own) / larger, 0)


def diameter(space: Space) -> float:
    """The largest distance between two rows."""
    one_cluster = np.zeros((1, space.rows), LABEL)
    measured = cluster_distances(space, one_cluster, space, one_cluster, np.ones(space.rows), ks=[1], with_sums=False)
    return float(measured.farthest_own.max())


def _run_bounds(labels: Ints) -> Ints:
    rows = labels.shape[1]
    changes = np.flatnonzero((labels[:, 1:] != labels[:, :-1]).any(axis=0)) + 1
    regular_cuts = np.append(np.arange(0, rows, _LONGEST_RUN), rows)
    return np.union1d(changes, regular_cuts)


def _slots(labels: Ints, first_slots: Ints) -> Ints:
    """(rows, partitions) slots, from (partitions, rows) labels."""
    slots = np.where(labels < 0, _NO_SLOT, labels + first_slots[:-1, None])
    return np.ascontiguousarray(slots.T, np.int32)


class _Extremes(NamedTuple):
    """One tile's extremes so far, each (partitions, WIDE), and the bounds by which most runs can skip them."""

    own_slots: Floats
    """As floats, which lanes can compare."""
    farthest_own: Floats
    nearest_own: Floats
    nearest_other: Floats
    nearest_own_bound: Floats
    """(1, WIDE): for each lane, the largest of its `nearest_own`. A run that is no nearer improves none of them."""
    is_in_tile: Mask
    """(slots + 1,): whether any row of the tile is in the slot. The last entry is a spare one, for `_NO_SLOT`."""
    diameters: Floats
    """(partitions,): the largest `farthest_own` of the earlier tiles."""
    separations: Floats
    """(partitions,): the least `nearest_other` of the earlier tiles."""


@kernel
def _measure(
    targets: Space, target_slots: Ints, sources: Space, runs: _Runs, start: int, stop: int, out: ClusterDistances
) -> None:
    """Fill in `out` for the targets from `start` up to `stop`.

    Adding each run's sum to every partition would be slow. So there is one running total over the runs, and a cluster
    takes the rise in that total only when the runs leave it. `totals[p]` is the total as it was when they entered their
    present cluster of partition p, and the line after those is the running total itself. After a very far
    source, that total would round away the runs that follow, so then all clusters take their rise and it starts again.
    """
    partitions = len(runs.first_slots) - 1
    run_count = len(runs.slots)
    tile = new_tile(targets)
    sums = aligned(len(runs.sizes), runs.sizes)
    totals = aligned(partitions + 1, runs.sizes)
    extremes = _Extremes(
        own_slots=aligned(partitions, targets.masses),
        farthest_own=aligned(partitions, targets.masses),
        nearest_own=aligned(partitions, targets.masses),
        nearest_other=aligned(partitions, targets.masses),
        nearest_own_bound=aligned(1, targets.masses),
        is_in_tile=np.zeros(len(runs.sizes) + 1, np.bool_),
        diameters=np.zeros(partitions),
        separations=np.full(partitions, np.inf),
    )
    zero = wide(aligned(1, targets.masses), (0, 0))
    infinity = filled(zero, np.inf)
    for first in range(start, stop, WIDE):
        loaded = load_tile(tile, targets, first)
        _begin_tile(extremes, target_slots[first : first + loaded], sums, totals)
        # Going round from near the tile's own rows soon tightens the bounds.
        run = runs.near_tile[first // WIDE]
        for runs_left in range(run_count, 0, -1):
            summed = zero
            most = zero
            least = infinity
            least_positive = infinity
            for row in range(runs.bounds[run], runs.bounds[run + 1]):
                measured = distances(tile, sources, row)
                summed += measured * runs.weights[row]
                most = maximum(most, measured)
                least = minimum(least, measured)
                least_positive = minimum(least_positive, where(measured > 0, measured, np.inf))
            next_run = run + 1 if run + 1 < run_count else 0
            if runs.with_sums:
                running = wide(totals, (partitions, 0))
                if bits(running > summed * _MOST_TOTAL_PER_SUM) & bits(summed > 0):
                    running = _restart(running, runs.slots, run, sums, totals)
                running += summed
                store(totals, (partitions, 0), running)
                for p in range(partitions):
                    slot = runs.slots[run, p]
                    if slot != runs.slots[next_run, p] or runs_left == 1:
                        _take_rise(running, p, slot, sums, totals)
                        store(totals, (p, 0), running)
            _update_extremes(extremes, runs.slots, run, most, least, least_positive)
            run = next_run
        _finish_tile(extremes, target_slots, first, loaded, runs, sums, out)


@step
def _take_rise(running: Any, partition: int, slot: int, sums: Floats, totals: Floats) -> None:
    if slot >= 0:
        rise = running - wide(totals, (partition, 0))
        store(sums, (slot, 0), wide(sums, (slot, 0)) + rise)


@step
def _restart(running: Any, slots: Ints, run: int, sums: Floats, totals: Floats) -> Any:
    """Give the run's cluster in each partition its rise so far. Returns the new running total."""
    zero = filled(running, 0)
    for p in range(slots.shape[1]):
        _take_rise(running, p, slots[run, p], sums, totals)
        store(totals, (p, 0), zero)
    return zero


@kernel
def _begin_tile(extremes: _Extremes, tile_slots: Ints, sums: Floats, totals: Floats) -> None:
    """A lane with no row, or with a row in no cluster, starts at distance 0, so that no run ever seems nearer."""
    for lane in range(WIDE):
        extremes.nearest_own_bound[0, lane] = np.inf if lane < len(tile_slots) else 0
    for slot in range(len(sums)):
        store(sums, (slot, 0), filled(wide(sums, (slot, 0)), 0))
        extremes.is_in_tile[slot] = False
    for line in range(len(totals)):
        store(totals, (line, 0), filled(wide(totals, (line, 0)), 0))
    for p in range(len(extremes.own_slots)):
        for lane in range(WIDE):
            slot = tile_slots[lane, p] if lane < len(tile_slots) else _NO_SLOT
            nearest = np.inf if slot >= 0 else 0
            extremes.own_slots[p, lane] = slot
            extremes.is_in_tile[slot] = True
            extremes.farthest_own[p, lane] = 0
            extremes.nearest_own[p, lane] = nearest
            extremes.nearest_other[p, lane] = nearest


@step
def _update_extremes(extremes: _Extremes, slots: Ints, run: int, most: Any, least: Any, least_positive: Any) -> None:
    """Take in each lane's extreme distances to one run, in those partitions where they could matter."""
    highest = -smallest(0 - most)
    lowest = smallest(least)
    may_be_nearer = bits(least_positive < wide(extremes.nearest_own_bound, (0, 0))) != 0
    for p in range(len(extremes.own_slots)):
        slot = slots[run, p]
        # With `&` and `|`, each test is one branch that is seldom taken, and not several that are hard to predict.
        if (slot >= 0) & extremes.is_in_tile[slot] & (may_be_nearer | (highest > extremes.diameters[p])):
            is_own = wide(extremes.own_slots, (p, 0)) == slot
            farthest = maximum(wide(extremes.farthest_own, (p, 0)), where(is_own, most, 0))
            store(extremes.farthest_own, (p, 0), farthest)
            nearest = minimum(wide(extremes.nearest_own, (p, 0)), where(is_own, least_positive, np.inf))
            store(extremes.nearest_own, (p, 0), nearest)
        if (slot >= 0) & (lowest < extremes.separations[p]):
            is_own = wide(extremes.own_slots, (p, 0)) == slot
            nearest = minimum(wide(extremes.nearest_other, (p, 0)), where(is_own, np.inf, least))
            store(extremes.nearest_other, (p, 0), nearest)
    if may_be_nearer:
        bound = filled(most, 0)
        for p in range(len(extremes.own_slots)):
            bound = maximum(bound, wide(extremes.nearest_own, (p, 0)))
        store(extremes.nearest_own_bound, (0, 0), bound)


@kernel
def _finish_tile(
    extremes: _Extremes, target_slots: Ints, first: int, loaded: int, runs: _Runs, sums: Floats, out: ClusterDistances
) -> None:
    """Write the tile's answers to `out`, and tighten the bounds for the next tile."""
    for p in range(len(extremes.own_slots)):
        for lane in range(loaded):
            row = first + lane
            others = 0.0
            next_cluster = np.inf
            for slot in range(runs.first_slots[p], runs.first_slots[p + 1]):
                if slot == target_slots[row, p]:
                    out.own[p, row] = sums[slot, lane]
                    extremes.separations[p] = min(extremes.separations[p], extremes.nearest_other[p, lane])
                    # A row with no other in its cluster has no diameter, even if it is at a distance from itself.
                    if extremes.nearest_own[p, lane] < np.inf and runs.sizes[slot] > 1:
                        extremes.diameters[p] = max(extremes.diameters[p], extremes.farthest_own[p, lane])
                elif runs.sizes[slot]:
                    others += sums[slot, lane]
                    next_cluster = min(next_cluster, sums[slot, lane] / runs.sizes[slot])
            out.others[p, row] = others
            out.next_cluster[p, row] = next_cluster
            out.farthest_own[p, row] = extremes.farthest_own[p, lane]
            out.nearest_own[p, row] = extremes.nearest_own[p, lane]
            out.nearest_other[p, row] = extremes.nearest_other[p, lane]
