"""ROCK's merging of one connected component: the pair of clusters with the best goodness goes first.

A cluster is named by its lowest row. It is a singleton until its first merge, and a group from then on.
"""

from typing import NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step

ALL_BITS = 0xFFFFFFFF
SCAN_BLOCK = 64
ROOT = 1


class _Clusters(NamedTuple):
    """The clusters so far. A singleton's links are those of its row, and a group has a slot in two tables of links."""

    sizes: Ints
    """(rows,): 0 once the cluster has been merged into another."""
    singleton_masks: Ints
    """(rows,): ALL_BITS for a singleton and else 0, to pick out links to singletons without a branch."""
    formed_at: Ints
    """(rows,): the number of merges done when the cluster last grew."""
    slots: Ints
    """(rows,): each group's slot."""
    groups: Ints
    """The live groups, in the first `group_count[0]` places."""
    group_count: Ints
    free_slots: Ints
    """The slots that no group has, from place `group_count[0]` on."""
    links_to_rows: Ints
    """(slots, rows)."""
    links_to_groups: Ints
    """(slots, slots), indexed by the newer group and then by the older."""


class _BestMerges(NamedTuple):
    """Each cluster's best merge with an older one, or a singleton's with a later singleton.

    These do the work of the paper's local heaps. A cluster never gains such a partner, and can only lose one, so an
    entry that is out of date is an upper bound. It is therefore renewed only when it comes to the top.
    """

    goodness: Floats
    partners: Ints
    partner_formed_at: Ints
    """Tells whether the partner has grown since."""
    tournament: Ints
    """The paper's global heap. Node i holds the better cluster of nodes 2i and 2i + 1, and the clusters come last."""


@kernel
def merge_component(links: Ints, powers: Floats) -> tuple[Ints, Ints, Floats]:
    """Merge until no link is left. Returns (merges, 2) pairs of clusters, their (merges, 2) sizes and the goodness.

    `links` is (rows, rows). `powers[n]` is nʰ, or `powers` is empty for goodness by raw link count.
    """
    rows = len(links)
    most_groups = rows // 2 + 1
    clusters = _Clusters(
        sizes=np.ones(rows, np.int64),
        singleton_masks=np.full(rows, ALL_BITS, np.uint32),
        formed_at=np.zeros(rows, np.int64),
        slots=np.zeros(rows, np.int64),
        groups=np.zeros(most_groups, np.int64),
        group_count=np.zeros(1, np.int64),
        free_slots=np.zeros(most_groups, np.int64),
        links_to_rows=np.empty((most_groups, rows), np.uint32),
        links_to_groups=np.empty((most_groups, most_groups), np.int64),
    )
    best = _BestMerges(
        goodness=np.zeros(rows),
        partners=np.zeros(rows, np.int64),
        partner_formed_at=np.zeros(rows, np.int64),
        tournament=np.zeros(2 * rows, np.int64),
    )
    for slot in range(most_groups):
        clusters.free_slots[slot] = slot
    for row in range(rows):
        best.tournament[rows + row] = row
    for row in range(rows):
        _renew_best_merge(row, links, powers, clusters, best)

    pairs = np.empty((rows, 2), np.int64)
    sizes = np.empty((rows, 2), np.int64)
    goodness = np.empty(rows)
    merges = np.int64(0)  # With a plain 0, numba would compile `_merge` for that literal as well.
    while best.goodness[best.tournament[ROOT]] > 0:
        cluster = best.tournament[ROOT]
        partner = best.partners[cluster]
        is_out_of_date = not clusters.sizes[partner] or clusters.formed_at[partner] != best.partner_formed_at[cluster]
        if is_out_of_date:
            _renew_best_merge(cluster, links, powers, clusters, best)
            continue
        low = min(cluster, partner)
        high = max(cluster, partner)
        pairs[merges, 0] = low
        pairs[merges, 1] = high
        sizes[merges, 0] = clusters.sizes[low]
        sizes[merges, 1] = clusters.sizes[high]
        goodness[merges] = best.goodness[cluster]
        merges += 1
        _merge(cluster, partner, merges, links, clusters)
        _renew_best_merge(high, links, powers, clusters, best)
        _renew_best_merge(low, links, powers, clusters, best)
    return pairs[:merges], sizes[:merges], goodness[:merges]


@step
def _goodness(links: int, a: int, b: int, powers: Floats) -> float:
    """links / ((a + b)ʰ − aʰ − bʰ): the links found over the links expected, between clusters of sizes a and b."""
    if not len(powers):
        return float(links)
    return links / (powers[a + b] - (powers[a] + powers[b]))


@step
def _is_better(goodness: float, a: int, b: int, other_goodness: float, c: int, d: int) -> bool:
    """Whether merging clusters a and b comes before merging c and d. Ties go to the pair with the lowest rows."""
    if goodness == other_goodness:
        return (min(a, b), max(a, b)) < (min(c, d), max(c, d))
    return goodness > other_goodness


@kernel
def _renew_best_merge(cluster: int, links: Ints, powers: Floats, clusters: _Clusters, best: _BestMerges) -> None:
    """A cluster that has no links left, or has been merged away, gets a goodness of 0."""
    size = clusters.sizes[cluster]
    goodness = 0.0
    partner = cluster
    if size == 1:
        later = cluster + 1
        most, offset = _most_linked_singleton(links[cluster, later:], clusters.singleton_masks[later:])
        if most:
            goodness = _goodness(most, 1, 1, powers)
            partner = later + offset
    elif size:
        slot = clusters.slots[cluster]
        most, singleton = _most_linked_singleton(clusters.links_to_rows[slot], clusters.singleton_masks)
        if most:
            goodness = _goodness(most, size, 1, powers)
            partner = singleton
        for group in clusters.groups[: clusters.group_count[0]]:
            if clusters.formed_at[group] < clusters.formed_at[cluster]:
                shared = clusters.links_to_groups[slot, clusters.slots[group]]
                with_group = _goodness(shared, size, clusters.sizes[group], powers)
                if _is_better(with_group, cluster, group, goodness, cluster, partner):
                    goodness = with_group
                    partner = group
    best.goodness[cluster] = goodness
    best.partners[cluster] = partner
    best.partner_formed_at[cluster] = clusters.formed_at[partner]

    # Replay the tournament from this cluster up to the root.
    node = (len(links) + cluster) // 2
    while node:
        a = best.tournament[2 * node]
        b = best.tournament[2 * node + 1]
        a_wins = _is_better(best.goodness[a], a, best.partners[a], best.goodness[b], b, best.partners[b])
        best.tournament[node] = a if a_wins else b
        node //= 2


@step
def _most_linked_singleton(links: Ints, singleton_masks: Ints) -> tuple[int, int]:
    """The most links to any singleton, and the first place that has them.

    The maximum and then the block that holds it are found by loops with no branch, which the compiler vectorises.
    """
    most = np.uint32(0)
    for row in range(len(links)):
        most = max(most, np.uint32(links[row] & singleton_masks[row]))
    if not most:
        return 0, 0
    for start in range(0, len(links), SCAN_BLOCK):
        block = links[start : start + SCAN_BLOCK]
        masks = singleton_masks[start : start + SCAN_BLOCK]
        holds_it = np.uint32(0)
        for row in range(len(block)):
            holds_it |= np.uint32(np.uint32(block[row] & masks[row]) == most)
        if holds_it:
            for row in range(len(block)):
                if block[row] & masks[row] == most:
                    return int(most), start + row
    return 0, 0


@step
def _merge(newer: int, older: int, merges: int, links: Ints, clusters: _Clusters) -> None:
    """Join two clusters into a group, whose links are the sums of theirs. If `newer` is a singleton, both are."""
    sizes = clusters.sizes
    slots = clusters.slots
    slot = slots[newer] if sizes[newer] > 1 else clusters.free_slots[clusters.group_count[0]]

    # Sum the links to each other group, and drop these two from the list of groups.
    others = 0
    for position in range(clusters.group_count[0]):
        group = clusters.groups[position]
        if group != newer and group != older:
            shared = _links_to_group(newer, group, clusters) + _links_to_group(older, group, clusters)
            clusters.links_to_groups[slot, slots[group]] = shared
            clusters.groups[others] = group
            others += 1

    if sizes[newer] == 1:
        clusters.links_to_rows[slot] = 0
        _add(clusters.links_to_rows[slot], links[newer])
    if sizes[older] == 1:
        _add(clusters.links_to_rows[slot], links[older])
    else:
        _add(clusters.links_to_rows[slot], clusters.links_to_rows[slots[older]])
        clusters.free_slots[others + 1] = slots[older]

    low = min(newer, older)
    high = max(newer, older)
    clusters.groups[others] = low
    clusters.group_count[0] = others + 1
    sizes[low] += sizes[high]
    sizes[high] = 0
    slots[low] = slot
    clusters.formed_at[low] = merges
    clusters.singleton_masks[low] = 0
    clusters.singleton_masks[high] = 0


@step
def _links_to_group(cluster: int, group: int, clusters: _Clusters) -> int:
    if clusters.sizes[cluster] == 1:
        return clusters.links_to_rows[clusters.slots[group], cluster]
    is_newer = clusters.formed_at[cluster] > clusters.formed_at[group]
    newer = cluster if is_newer else group
    older = group if is_newer else cluster
    return clusters.links_to_groups[clusters.slots[newer], clusters.slots[older]]


@step
def _add(total: Ints, links: Ints) -> None:
    for row in range(len(total)):
        total[row] += links[row]
