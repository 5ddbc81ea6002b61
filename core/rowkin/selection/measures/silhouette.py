"""Rousseeuw's silhouette, of some probe rows against all rows."""

import numpy as np

from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats
from rowkin.kernels.compilation import kernel
from rowkin.selection.measures.stack import Measures, Stack

PROBES = 192


def silhouette(stack: Stack, features: Features) -> Measures:
    """The rows are in an order as good as random, so the first ones serve as probes."""
    probes = min(PROBES, len(features))
    distances = distance_matrix(Metric.plain(features.encoder).space(features))[:, :probes]
    sums, weights = _summed_widths(stack, stack.totals(distances))
    return {
        "silhouette": stack.summed(sums) / stack.summed(weights),
        "least_silhouette": stack.least(np.where(weights > 0, sums / np.maximum(weights, 1e-300), 1)),
    }


@kernel
def _summed_widths(stack: Stack, summed_distances: Floats) -> tuple[Floats, Floats]:
    """For each cluster, its probes' weighted sum of widths, and their weight. The distances are (clusters, probes)."""
    labels, weights, bounds, sizes = stack
    sums = np.zeros(len(sizes))
    probe_weights = np.zeros(len(sizes))
    for partition in range(len(labels)):
        for probe in range(summed_distances.shape[1]):
            own = bounds[partition] + labels[partition, probe]
            between = np.inf
            for cluster in range(bounds[partition], bounds[partition + 1]):
                if cluster != own:
                    between = min(between, summed_distances[cluster, probe] / sizes[cluster])
            mates = sizes[own] - weights[probe]
            probe_weights[own] += weights[probe]
            if mates > 1e-12:
                within = summed_distances[own, probe] / mates
                sums[own] += weights[probe] * (between - within) / max(between, within, 1e-300)
    return sums, probe_weights
