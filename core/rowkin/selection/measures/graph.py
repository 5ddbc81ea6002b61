"""How each partition cuts the graph of nearest neighbours. These see groups of any shape."""

from typing import NamedTuple

import numpy as np

from rowkin.distances.neighbour_graph import USUAL_NEIGHBOURS, neighbour_graph
from rowkin.distances.space import Metric
from rowkin.distances.spanning_tree import spanning_tree
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.selection.measures.stack import Measures, Stack

NEAR = 3
ISOLATED = 0.01
"""The conductance at which a cluster is half way to being isolated."""


class _Borders(NamedTuple):
    """Of the edges that cross each cluster's border. Each is (clusters,), and a row's edges share its weight."""

    cuts: Floats
    """Their weight."""
    near_cuts: Floats
    """That of those to a row's `NEAR` nearest."""
    log_radii: Floats
    """The weighted sum of their ends' mean log radius."""


def graph_cuts(stack: Stack, features: Features) -> Measures:
    """A row's radius is its mean distance to its neighbours, which is larger where rows are sparse."""
    metric = Metric.plain(features.encoder)
    graph = neighbour_graph(features, metric, USUAL_NEIGHBOURS)
    radii = graph.distances.mean(axis=1)
    radii = radii + 0.01 * radii.mean() + 1e-100
    tree = spanning_tree(features, metric)
    gaps = np.log(_shortest_crossings(stack, tree.pairs, tree.lengths / np.sqrt(radii[tree.pairs].prod(axis=1))) + 0.1)
    borders = _Borders(*_cross(stack, graph.neighbours, np.log(radii)))
    stray = 2 / graph.neighbours.size  # So that no cut is infinitely better than that of a stray edge or two.

    chance_cut = 1 - stack.mean(stack.sizes)
    cut = stack.summed(borders.cuts) / 2
    conductance = stack.most(borders.cuts / 2 / np.minimum(stack.sizes, np.maximum(1 - stack.sizes, 1e-12)))
    inner_log_radii = stack.totals(np.log(radii)[:, None])[:, 0] / stack.sizes
    # With no border, a cluster counts as if its rows thinned out by the factor e.
    thinning = (borders.log_radii - borders.cuts * inner_log_radii + stray) / (borders.cuts + stray)
    return {
        "cut": -np.log(cut / chance_cut + stray),
        "near_cut": -np.log(stack.summed(borders.near_cuts) / chance_cut + stray),
        "modularity": chance_cut - cut,
        "worst_conductance": -np.log(conductance + stray),
        "isolated_clusters": np.log(stack.ks) * ISOLATED / (ISOLATED + conductance),
        "thinning": stack.mean(thinning),
        "least_thinning": stack.least(thinning),
        "gap": stack.mean(gaps),
        "least_gap": stack.least(gaps),
    }


@kernel
def _cross(stack: Stack, neighbours: Ints, log_radii: Floats) -> Floats:
    """(3, clusters): the fields of `_Borders`."""
    labels, weights, bounds, sizes = stack
    borders = np.zeros((3, len(sizes)))
    count = neighbours.shape[1]
    for partition in range(len(labels)):
        for row in range(len(weights)):
            own = labels[partition, row]
            for rank in range(count):
                neighbour = np.uint64(neighbours[row, rank])
                other = labels[partition, neighbour]
                if other == own:
                    continue
                weight = weights[row] / count
                for label in (own, other):
                    cluster = np.uint64(bounds[partition] + label)
                    borders[0, cluster] += weight
                    borders[1, cluster] += (rank < NEAR) * weights[row] / NEAR / 2
                    borders[2, cluster] += weight * (log_radii[row] + log_radii[neighbour]) / 2
    return borders


@kernel
def _shortest_crossings(stack: Stack, pairs: Ints, lengths: Floats) -> Floats:
    """(clusters,): the least of the `lengths` of the edges that join each to another."""
    shortest = np.full(len(stack.sizes), np.inf)
    for partition in range(len(stack.labels)):
        labels = stack.labels[partition]
        for edge in range(len(pairs)):
            ends = (labels[pairs[edge, 0]], labels[pairs[edge, 1]])
            if ends[0] != ends[1]:
                for label in ends:
                    cluster = stack.bounds[partition] + label
                    shortest[cluster] = min(shortest[cluster], lengths[edge])
    return shortest
