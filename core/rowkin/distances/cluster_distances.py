"""One pass over the pairs for all partitions, with no n × n matrix.

Source rows are sorted so that those which share a cluster in every partition lie together. Distances are summed over
each such run once, and the run is then folded into its cluster in each partition.
"""

from typing import Any, NamedTuple

import numpy as np

from rowkin.distances.space import Space
from rowkin.distances.tiles import aligned, distances, load_tile, new_tile, spans
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints, Mask, sum_by
from rowkin.kernels.compilation import kernel, step
from rowkin.kernels.lanes import WIDE, bits, filled, maximum, minimum, smallest, store, where, wide

LONGEST_RUN = 32  # Keeps float32 sums short; runs are added up in float64.


class ClusterDistances(NamedTuple):
    """(partitions, target rows): how far each row is from the rest."""

    own: Floats
    """Summed weighted distance to its own cluster, itself included."""
    others: Floats
    """The same to all other clusters."""
    next_cluster: Floats
    """The least mean distance to another cluster."""
    farthest_own: Floats
    """Exact for the row where it is most."""
    nearest_own: Floats
    """To a row of its own cluster that is not identical."""
    nearest_other: Floats
    """Exact for the row where it is least."""


class _Runs(NamedTuple):
    bounds: Ints
    slots: Ints
    """(runs, partitions): the run's cluster, numbered through all partitions, or -1."""
    first_slots: Ints
    sizes: Floats
    weights: Floats
    home: Ints
    """For each tile of targets, a run near it."""
    with_sums: bool


def cluster_distances(
    targets: Space, target_labels: Ints, sources: Space, labels: Ints, weights: Floats, ks: list[int], with_sums: bool
) -> ClusterDistances:
    """Labels are (partitions, rows). It is fastest when both sets of rows are in `cell_order`."""
    starts = np.flatnonzero(np.append(True, (labels[:, 1:] != labels[:, :-1]).any(axis=0)))
    bounds = np.union1d(starts, np.append(np.arange(0, sources.rows, LONGEST_RUN), sources.rows))
    first_slots = np.cumsum([0, *ks])

    def slots(of: Ints) -> Ints:
        return np.ascontiguousarray(np.where(of < 0, -1, of + first_slots[:-1, None]).T, np.int32)

    sizes = np.concatenate([cluster_sizes(row, weights, k) for row, k in zip(labels, ks, strict=True)])
    home = np.searchsorted(bounds, np.arange(0, targets.rows, WIDE) * sources.rows // targets.rows, "right") - 1
    run_slots, own_weights = slots(labels[:, bounds[:-1]]), weights.astype(sources.masses.dtype)
    runs = _Runs(bounds, run_slots, first_slots, sizes, own_weights, home, with_sums)
    out, own_slots = ClusterDistances(*np.zeros((6, len(ks), targets.rows))), slots(target_labels)
    # Pieces of several tiles, since the first of each has no bounds to skip with.
    pieces = spans(targets.rows, min(sources.rows * (sources.width + 8), 4e7 / (8 * WIDE)))
    parallel.each(lambda span: _pass(targets, own_slots, sources, runs, span.start, span.stop, out), pieces)
    return out


def silhouettes(own: Floats, next_cluster: Floats, noise: float = 1e-12) -> Floats:
    """(b − a) / max(a, b), from mean distances to a row's own cluster and to the next; 0 where that is undefined."""
    wider = np.maximum(own, next_cluster)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where((wider > noise) & (wider < np.inf), (next_cluster - own) / wider, 0)


def diameter(space: Space) -> float:
    together = np.zeros((1, space.rows), np.int16)
    return float(
        cluster_distances(space, together, space, together, np.ones(space.rows), [1], False).farthest_own.max()
    )


def cluster_sizes(labels: Ints, weights: Floats, k: int) -> Floats:
    return sum_by(labels.astype(np.intp) + 2, weights, k + 2)[2:]


def cell_order(labels: Ints, then_by: Ints) -> Ints:
    """Sort rows by their cluster in each partition in turn."""
    return np.lexsort((then_by, *labels[::-1]))


class _Extremes(NamedTuple):
    """One tile's running extremes, (partitions, lanes), and the bounds that let most runs skip them."""

    own: Floats
    farthest: Floats
    nearest: Floats
    foreign: Floats
    loosest: Floats
    """For each lane, the largest of its `nearest`."""
    present: Mask
    """Whether a slot is some lane's own."""
    widest: Floats
    closest: Floats


@kernel
def _pass(
    targets: Space, own_slots: Ints, sources: Space, runs: _Runs, start: int, stop: int, out: ClusterDistances
) -> None:
    count, like, tile = len(runs.first_slots) - 1, targets.masses, new_tile(targets)
    sums, marks = aligned(len(runs.sizes), runs.sizes), aligned(count + 1, runs.sizes)
    present, bounds = np.zeros(len(runs.sizes) + 1, np.bool_), (np.zeros(count), np.full(count, np.inf))
    extremes = _Extremes(
        aligned(count, like),
        aligned(count, like),
        aligned(count, like),
        aligned(count, like),
        aligned(1, like),
        present,
        *bounds,
    )
    zero = wide(aligned(1, like), (0, 0))
    for first in range(start, stop, WIDE):
        lanes = load_tile(tile, targets, first)
        _begin(extremes, own_slots[first : first + lanes], sums, marks)
        # Begin near the tile's own rows, which soon tightens the bounds.
        run = runs.home[first // WIDE]
        for left in range(len(runs.slots), 0, -1):
            summed = most = zero
            least = least_apart = filled(zero, np.inf)
            for row in range(runs.bounds[run], runs.bounds[run + 1]):
                measured = distances(tile, sources, row)
                summed += measured * runs.weights[row]
                most, least = maximum(most, measured), minimum(least, measured)
                least_apart = minimum(least_apart, where(measured > 0, measured, np.inf))
            following = run + 1 if run + 1 < len(runs.slots) else 0
            if runs.with_sums:
                # A partition's cluster takes the running total's rise only when the next run leaves that cluster.
                running = wide(marks, (count, 0)) + summed
                store(marks, (count, 0), running)
                for p in range(count):
                    slot = runs.slots[run, p]
                    if slot != runs.slots[following, p] or left == 1:
                        if slot >= 0:
                            store(sums, (slot, 0), wide(sums, (slot, 0)) + (running - wide(marks, (p, 0))))
                        store(marks, (p, 0), running)
            _note(extremes, runs.slots, run, most, least, least_apart)
            run = following
        _finish(extremes, own_slots, first, lanes, runs, sums, out)


@kernel
def _begin(extremes: _Extremes, own_slots: Ints, sums: Floats, marks: Floats) -> None:
    for lane in range(WIDE):
        extremes.loosest[0, lane] = np.inf if lane < len(own_slots) else 0
    for slot in range(len(sums)):
        store(sums, (slot, 0), filled(wide(sums, (slot, 0)), 0))
        extremes.present[slot] = False
    for p in range(len(marks)):
        store(marks, (p, 0), filled(wide(marks, (p, 0)), 0))
    for p in range(len(extremes.own)):
        for lane in range(WIDE):
            slot = own_slots[lane, p] if lane < len(own_slots) else -1
            extremes.own[p, lane], extremes.farthest[p, lane], extremes.present[slot] = slot, 0, True
            extremes.nearest[p, lane] = extremes.foreign[p, lane] = np.inf if slot >= 0 else 0


@step
def _note(extremes: _Extremes, slots: Ints, run: int, most: Any, least: Any, least_apart: Any) -> None:
    highest, lowest = -smallest(0 - most), smallest(least)
    may_be_nearer, loosest = bits(least_apart < wide(extremes.loosest, (0, 0))) != 0, filled(most, 0)
    for p in range(len(extremes.own)):
        slot = slots[run, p]
        if (slot >= 0) & extremes.present[slot] & (may_be_nearer | (highest > extremes.widest[p])):
            inside = wide(extremes.own, (p, 0)) == slot
            farthest = maximum(wide(extremes.farthest, (p, 0)), where(inside, most, 0))
            store(extremes.farthest, (p, 0), farthest)
            store(extremes.nearest, (p, 0), minimum(wide(extremes.nearest, (p, 0)), where(inside, least_apart, np.inf)))
        if (slot >= 0) & (lowest < extremes.closest[p]):
            outside = where(wide(extremes.own, (p, 0)) == slot, np.inf, least)
            store(extremes.foreign, (p, 0), minimum(wide(extremes.foreign, (p, 0)), outside))
    if may_be_nearer:
        for p in range(len(extremes.own)):
            loosest = maximum(loosest, wide(extremes.nearest, (p, 0)))
        store(extremes.loosest, (0, 0), loosest)


@kernel
def _finish(
    extremes: _Extremes, own_slots: Ints, first: int, lanes: int, runs: _Runs, sums: Floats, out: ClusterDistances
) -> None:
    for p in range(len(extremes.own)):
        for lane in range(lanes):
            row, others, best = first + lane, 0.0, np.inf
            for slot in range(runs.first_slots[p], runs.first_slots[p + 1]):
                if slot == own_slots[row, p]:
                    out.own[p, row] = sums[slot, lane]
                    extremes.closest[p] = min(extremes.closest[p], extremes.foreign[p, lane])
                    if extremes.nearest[p, lane] < np.inf and runs.sizes[slot] > 1:
                        extremes.widest[p] = max(extremes.widest[p], extremes.farthest[p, lane])
                elif runs.sizes[slot]:
                    others += sums[slot, lane]
                    best = min(best, sums[slot, lane] / runs.sizes[slot])
            out.others[p, row], out.next_cluster[p, row] = others, best
            out.farthest_own[p, row], out.nearest_own[p, row] = extremes.farthest[p, lane], extremes.nearest[p, lane]
            out.nearest_other[p, row] = extremes.foreign[p, lane]
