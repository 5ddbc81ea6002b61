"""Coresets: weighted subsets, drawn by sensitivity sampling, in which small or remote groups are well represented."""

import numpy as np

from rowkin.algorithms.lloyd import run_from_seeds
from rowkin.algorithms.seeding import CANDIDATES
from rowkin.features.sample import Sample
from rowkin.kernels.arrays import Floats, sum_by
from rowkin.kernels.caches import cached_function
from rowkin.models.centres import Centres
from rowkin.models.costs import CentreRule

AFFORDABLE_CELLS = 5_000_000
ALWAYS_AFFORDABLE_ROWS = 4096
ROUGH_CLUSTERS = 24
ROUGH_ROWS = 1024
"""Sensitivities are judged from a rough k-means, of that many clusters on this many rows."""


def coreset(sample: Sample, limit: int) -> Sample:
    """At most `limit` rows, reweighted to stand for all of `sample`. A sample within the limit is returned as it is."""
    if len(sample) <= limit:
        return sample
    return sample.thinned(limit, sensitivities(sample))


def shared_coreset(sample: Sample, limit: int) -> Sample:
    """`coreset`, as the same object for every caller, so that they also share what is cached on it."""
    if len(sample) <= limit:
        return sample
    return _kept_coreset(sample, limit)


_kept_coreset = cached_function(coreset)


def affordable_coreset(sample: Sample, limit: int, cells_per_row: int | None = None) -> Sample:
    """A coreset of at most `limit` rows, or fewer if they are very wide. By default a row has a cell per column."""
    if cells_per_row is None:
        cells_per_row = len(sample.features.encoder.names)
    return coreset(sample, min(limit, affordable_rows(cells_per_row)))


def affordable_rows(cells_per_row: int) -> int:
    """How many rows of that width an iterative method can fit quickly."""
    return max(AFFORDABLE_CELLS // cells_per_row, ALWAYS_AFFORDABLE_ROWS)


@cached_function
def sensitivities(sample: Sample) -> Floats:
    """(rows,): how much each row can matter to a clustering's cost: more if its group is small or it lies far out."""
    features = sample.features
    weights = features.weights
    draws = np.random.default_rng(0).random((ROUGH_CLUSTERS, CANDIDATES))
    rough = run_from_seeds(sample.thinned(ROUGH_ROWS).features, CentreRule.of(features.encoder), draws)
    labels, row_costs = Centres(*rough.costs).cheapest(features)
    share_of_cluster = weights / sum_by(labels, weights)[labels]
    share_of_cost = weights * row_costs / np.maximum(weights @ row_costs, 1e-300)
    share_of_weight = weights / weights.sum()
    return share_of_cluster / ROUGH_CLUSTERS / 2 + share_of_cost + share_of_weight
