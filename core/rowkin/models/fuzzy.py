"""The model of fuzzy c-means: centres, and every row's membership of each."""

from dataclasses import dataclass, replace

import numpy as np

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models import soft
from rowkin.models.base import Placement
from rowkin.models.centres import Centres
from rowkin.models.expanded import all_costs


@dataclass(frozen=True, eq=False)
class FuzzyCentres(Centres):
    m: float = 2.0

    def place(self, features: Features) -> Placement:
        k = int(np.isfinite(self.offsets).sum())
        memberships = fuzzy_memberships(all_costs(features, self.costs, k), np.array([0, k]), self.m)[0]
        return replace(super().place(features), memberships=memberships)


def fuzzy_memberships(squares: Floats, bounds: Ints, m: float) -> tuple[Floats, Floats, Floats]:
    """The memberships, each row's Σ uᵐ·d² in each run, and the rows that each cluster wins."""
    scores = np.log(squares)
    scores *= -1 / (m - 1)
    log_sums, wins = soft.softmax(scores, bounds)
    return scores, np.exp((1 - m) * log_sums), wins
