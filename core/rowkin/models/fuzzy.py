"""The model of Bezdek's fuzzy c-means: centres, and every row's membership of each."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.base import Placement
from rowkin.models.centres import Centres
from rowkin.models.cost_matrix import cost_matrix
from rowkin.models.memberships import one_run, softmax


@dataclass(frozen=True, eq=False)
class FuzzyCentres(Centres):
    """A row's label and distance are those of its nearest centre, where its membership is highest."""

    fuzzifier: float = 2.0
    """Bezdek's m, above 1. The nearer to 1, the harder the memberships."""

    def place(self, features: Features) -> Placement:
        k = int(np.isfinite(self.offsets).sum())
        fuzzy = fuzzy_memberships(cost_matrix(features, self.costs, k), one_run(k), self.fuzzifier)
        return replace(super().place(features), memberships=fuzzy.memberships)


class FuzzyMemberships(NamedTuple):
    memberships: Floats
    """(clusters, rows): u, which sums to 1 over the clusters of a run."""
    losses: Floats
    """(runs, rows): Σ uᵐ·d², the row's term of the objective."""
    row_counts: Floats
    """(clusters,): the rows that are nearest to each."""


def fuzzy_memberships(squared_distances: Floats, bounds: Ints, m: float) -> FuzzyMemberships:
    """u ∝ d^(−2/(m − 1)), from the (clusters, rows) d² of the runs that `bounds` delimit."""
    memberships = np.log(squared_distances)
    memberships *= -1 / (m - 1)
    log_sums, row_counts = softmax(memberships, bounds)
    # At these memberships, Σ uᵐ·d² = (Σ d^(−2/(m − 1)))^(1 − m).
    return FuzzyMemberships(memberships, np.exp((1 - m) * log_sums), row_counts)
