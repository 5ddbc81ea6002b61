"""A way out of the local optimum in which one centre lies between two groups while two centres share another."""

import numpy as np

from rowkin.algorithms.agglomeration import join_clusters
from rowkin.algorithms.lloyd import ROUGH_TOLERANCE, Run, run_from_labels
from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL
from rowkin.models.costs import CentreRule
from rowkin.statistics.tallies import Centroids

MOST_ROUNDS = 10


def split_and_merge(features: Features, rule: CentreRule, run: Run, k: int, random: np.random.Generator) -> Run:
    """Halve every cluster of `run`, merge the 2k into k by Ward's rule, and repeat for as long as the cost falls.

    The halves are drawn at random. Lloyd's algorithm then pulls them apart, fastest where they hold two groups.
    """
    for _ in range(MOST_ROUNDS):
        halved = 2 * run.labels + random.integers(2, size=len(features), dtype=LABEL)
        split = run_from_labels(features, rule, halved, 2 * k, ROUGH_TOLERANCE)
        if split.has_empty_cluster:
            break
        halves = Centroids.of(features, split.labels, 2 * k)
        merged_into = join_clusters(halves.separations, halves.sizes, "ward", k)
        merged = run_from_labels(features, rule, merged_into[split.labels], k, ROUGH_TOLERANCE)
        if merged.has_empty_cluster or merged.cost >= run.cost * (1 - ROUGH_TOLERANCE):
            break
        run = merged
    return run
