"""ROCK's merging of one connected component: the pair of clusters with the best goodness goes first."""

from typing import NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel, step


class _Clusters(NamedTuple):
    """A cluster is named by its lowest row. One of several rows also has a slot in the tables of merged clusters."""

    sizes: Ints
    """0 once it has been merged into another."""
    is_single: Ints
    """All ones or all zeros, to mask links with."""
    born: Ints
    slots: Ints
    merged: Ints
    """The live clusters of several rows, in the first `live[0]` places."""
    live: Ints
    to_rows: Ints
    to_clusters: Ints


class _Offers(NamedTuple):
    """Each cluster's best merge with an older one. Such offers can only lapse, so a stale one is an upper bound."""

    goodness: Floats
    partners: Ints
    partner_born: Ints
    winners: Ints
    """A tournament tree over the offers."""


@step
def _goodness(links: int, a: int, b: int, powers: Floats) -> float:
    """links / ((a + b)ʰ − aʰ − bʰ): the links found over the links expected."""
    return links / (powers[a + b] - (powers[a] + powers[b])) if len(powers) else float(links)


@step
def _beats(goodness: float, a: int, b: int, other: float, c: int, d: int) -> bool:
    """Ties go to the pair with the lowest rows."""
    return goodness > other or (goodness == other and (min(a, b), max(a, b)) < (min(c, d), max(c, d)))


@step
def _most_linked(links: Ints, is_single: Ints) -> tuple[int, int]:
    most = np.uint32(0)
    for row in range(len(links)):
        most = max(most, np.uint32(links[row] & is_single[row]))
    for block in range(0, len(links) if most else 0, 64):
        some, masks, hits = links[block : block + 64], is_single[block : block + 64], np.uint32(0)
        for row in range(len(some)):
            hits |= np.uint32(np.uint32(some[row] & masks[row]) == most)
        for row in range(len(some) if hits else 0):
            if some[row] & masks[row] == most:
                return int(most), block + row
    return 0, 0


@kernel
def _offer(row: int, links: Ints, powers: Floats, clusters: _Clusters, offers: _Offers) -> None:
    best, partner, size = 0.0, row, clusters.sizes[row]
    if size == 1:
        most, place = _most_linked(links[row, row + 1 :], clusters.is_single[row + 1 :])
        best, partner = (_goodness(most, 1, 1, powers), row + 1 + place) if most else (0.0, row)
    elif size:
        most, place = _most_linked(clusters.to_rows[clusters.slots[row]], clusters.is_single)
        best, partner = (_goodness(most, size, 1, powers), place) if most else (0.0, row)
        for other in clusters.merged[: clusters.live[0]]:
            if clusters.born[other] < clusters.born[row]:
                shared = clusters.to_clusters[clusters.slots[row], clusters.slots[other]]
                goodness = _goodness(shared, size, clusters.sizes[other], powers)
                if _beats(goodness, row, other, best, row, partner):
                    best, partner = goodness, other
    offers.goodness[row], offers.partners[row], offers.partner_born[row] = best, partner, clusters.born[partner]
    node = (len(links) + row) // 2
    while node:
        a, b = offers.winners[2 * node], offers.winners[2 * node + 1]
        wins = _beats(offers.goodness[a], a, offers.partners[a], offers.goodness[b], b, offers.partners[b])
        offers.winners[node], node = a if wins else b, node // 2


@step
def _between(row: int, other: int, clusters: _Clusters) -> int:
    """The links from any cluster to one of several rows."""
    if clusters.sizes[row] == 1:
        return clusters.to_rows[clusters.slots[other], row]
    newer, older = (row, other) if clusters.born[row] > clusters.born[other] else (other, row)
    return clusters.to_clusters[clusters.slots[newer], clusters.slots[older]]


@step
def _add(total: Ints, links: Ints) -> None:
    for row in range(len(total)):
        total[row] += links[row]


@kernel
def merge_all(links: Ints, powers: Floats) -> tuple[Ints, Ints, Floats]:
    """Each merge's pair, sizes and goodness. `powers[n]` is nʰ, or is empty for goodness by raw link count."""
    count, most_slots = len(links), len(links) // 2 + 1
    clusters = _Clusters(
        np.ones(count, np.int64),
        np.full(count, 0xFFFFFFFF, np.uint32),
        np.zeros(count, np.int64),
        np.zeros(count, np.int64),
        np.zeros(most_slots, np.int64),
        np.zeros(1, np.int64),
        np.empty((most_slots, count), np.uint32),
        np.empty((most_slots, most_slots), np.int64),
    )
    offers = _Offers(
        np.zeros(count), np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(2 * count, np.int64)
    )
    free, sizes, slots = np.zeros(most_slots, np.int64), clusters.sizes, clusters.slots
    for row in range(count):
        offers.winners[count + row], free[row // 2] = row, row // 2
    for row in range(count):
        _offer(row, links, powers, clusters, offers)
    pairs, merged_sizes, goodness = np.empty((count, 2), np.int64), np.empty((count, 2), np.int64), np.empty(count)
    done = 0
    while offers.goodness[offers.winners[1]] > 0:
        row = offers.winners[1]
        partner = offers.partners[row]
        if not sizes[partner] or clusters.born[partner] != offers.partner_born[row]:
            _offer(row, links, powers, clusters, offers)
            continue
        low, high = min(row, partner), max(row, partner)
        pairs[done, 0], pairs[done, 1], goodness[done] = low, high, offers.goodness[row]
        merged_sizes[done, 0], merged_sizes[done, 1], done = sizes[low], sizes[high], done + 1

        # The offering cluster is the newer one: if it is a single row, both are.
        slot, kept = slots[row] if sizes[row] > 1 else free[clusters.live[0]], 0
        for place in range(clusters.live[0]):
            other = clusters.merged[place]
            if other != row and other != partner:
                shared = _between(row, other, clusters) + _between(partner, other, clusters)
                clusters.to_clusters[slot, slots[other]] = shared
                clusters.merged[kept], kept = other, kept + 1
        if sizes[row] == 1:
            clusters.to_rows[slot] = 0
            _add(clusters.to_rows[slot], links[row])
        if sizes[partner] == 1:
            _add(clusters.to_rows[slot], links[partner])
        else:
            _add(clusters.to_rows[slot], clusters.to_rows[slots[partner]])
            free[kept + 1] = slots[partner]
        clusters.merged[kept], clusters.live[0] = low, kept + 1
        sizes[low], sizes[high], slots[low], clusters.born[low] = sizes[low] + sizes[high], 0, slot, done
        clusters.is_single[low] = clusters.is_single[high] = 0
        _offer(high, links, powers, clusters, offers)
        _offer(low, links, powers, clusters, offers)
    return pairs[:done], merged_sizes[:done], goodness[:done]
