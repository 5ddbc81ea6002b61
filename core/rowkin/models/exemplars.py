"""The model of methods that have no rule for new rows: an exact match among the fitted rows, else their vote."""

from dataclasses import dataclass

import numpy as np

from rowkin.distances.neighbours import nearest
from rowkin.distances.space import Metric, Space
from rowkin.features.batch import Features
from rowkin.features.hashing import identities
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.caches import cached_function, cached_property
from rowkin.kernels.compilation import kernel
from rowkin.models.base import Model, Placement

VOTERS = 5


@dataclass(frozen=True, eq=False)
class Exemplars:
    """The fitted rows, shared by every k so that a batch is searched once."""

    features: Features
    metric: Metric

    @cached_property
    def space(self) -> Space:
        return self.metric.space(self.features)

    @cached_property
    def _single(self) -> Space | None:
        return self.space.single() if self.space.suits_single_precision() else None

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        hashes = identities(self.features)
        order = np.argsort(hashes)
        return hashes[order], order

    def matches(self, features: Features) -> Ints:
        """Each row's identical exemplar, or -1."""
        known, order = self._index
        hashes = identities(features)
        places = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
        return np.where(known[places] == hashes, order[places], -1)

    def voters(self, features: Features) -> tuple[Ints, Floats]:
        """Each row's nearest exemplars and their distances. An identical exemplar is the only voter."""
        count = min(VOTERS, len(self.features))
        matches = self.matches(features)
        found, apart = np.repeat(matches.astype(np.int32)[:, None], count, axis=1), np.zeros((len(features), count))
        if len(new := np.flatnonzero(matches < 0)):
            targets = self.metric.space(features if len(new) == len(features) else features.take(new))
            spaces = (targets.single(), self._single) if self._single else (targets, self.space)
            found[new], apart[new] = nearest(*spaces, count)
        return found, apart


@dataclass(frozen=True, eq=False)
class Vote(Model):
    exemplars: Exemplars
    labels: Ints

    def place(self, features: Features) -> Placement:
        found, apart = _voters(features, self.exemplars)
        labels, distances = _vote(self.labels.astype(LABEL)[found], apart)
        return Placement(labels, distances)


@cached_function
def _voters(features: Features, exemplars: Exemplars) -> tuple[Ints, Floats]:
    return exemplars.voters(features)


@kernel
def _vote(votes: Ints, apart: Floats) -> tuple[Ints, Floats]:
    """Votes count by inverse squared distance. Returns the winner and the distance to its nearest voter."""
    labels, distances = np.empty(len(votes), LABEL), np.empty(len(votes))
    for row in range(len(votes)):
        best = -1.0
        for voter in range(votes.shape[1]):
            support = 0.0
            for other in range(votes.shape[1]):
                support += (votes[row, other] == votes[row, voter]) / (apart[row, other] ** 2 + 1e-300)
            if support > best:
                best, labels[row], distances[row] = support, votes[row, voter], apart[row, voter]
    return labels, distances
