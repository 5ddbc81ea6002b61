"""The model of methods that have no rule for new rows: an exact match among the fitted rows, else their vote."""

from dataclasses import dataclass
from typing import NamedTuple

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
NO_MATCH = -1


class Voters(NamedTuple):
    """Both are (rows, voters), nearest first."""

    places: Ints
    """Among the exemplars."""
    distances: Floats


@dataclass(frozen=True, eq=False)
class Exemplars:
    """The fitted rows. The models of every k share them, so that a batch is searched once."""

    features: Features
    metric: Metric

    @cached_property
    def space(self) -> Space:
        return self.metric.space(self.features)

    def matches(self, features: Features) -> Ints:
        """(rows,): the place of an exemplar that is identical to each row, or `NO_MATCH`."""
        sorted_hashes, order = self._hash_index
        hashes = identities(features)
        ranks = np.minimum(np.searchsorted(sorted_hashes, hashes), len(sorted_hashes) - 1)
        return np.where(sorted_hashes[ranks] == hashes, order[ranks], NO_MATCH)

    def voters(self, features: Features) -> Voters:
        """Each row's `VOTERS` nearest exemplars. An identical exemplar takes all the places."""
        count = min(VOTERS, len(self.features))
        matches = self.matches(features)
        places = np.repeat(matches.astype(np.int32)[:, None], count, axis=1)
        distances = np.zeros((len(features), count))
        unmatched = np.flatnonzero(matches == NO_MATCH)
        if len(unmatched):
            new_rows = features if len(unmatched) == len(features) else features.take(unmatched)
            places[unmatched], distances[unmatched] = self._nearest(new_rows, count)
        return Voters(places, distances)

    def _nearest(self, features: Features, count: int) -> tuple[Ints, Floats]:
        targets = self.metric.space(features)
        if self._single_precision_space is None:
            return nearest(targets, self.space, count)
        return nearest(targets.single(), self._single_precision_space, count)

    @cached_property
    def _single_precision_space(self) -> Space | None:
        return self.space.single() if self.space.suits_single_precision() else None

    @cached_property
    def _hash_index(self) -> tuple[Ints, Ints]:
        """The exemplars' hashes in rising order, and the exemplar of each."""
        hashes = identities(self.features)
        order = np.argsort(hashes)
        return hashes[order], order


@dataclass(frozen=True, eq=False)
class Vote(Model):
    """A row's nearest exemplars vote, each by its inverse squared distance."""

    exemplars: Exemplars
    labels: Ints
    """(exemplars,)."""

    def place(self, features: Features) -> Placement:
        """The distance is to the nearest voter for the winning cluster."""
        voters = _cached_voters(features, self.exemplars)
        labels, distances = _count_votes(self.labels.astype(LABEL)[voters.places], voters.distances)
        return Placement(labels, distances)


@cached_function
def _cached_voters(features: Features, exemplars: Exemplars) -> Voters:
    return exemplars.voters(features)


@kernel
def _count_votes(votes: Ints, voter_distances: Floats) -> tuple[Ints, Floats]:
    labels = np.empty(len(votes), LABEL)
    distances = np.empty(len(votes))
    for row in range(len(votes)):
        most = -1.0
        for voter in range(votes.shape[1]):
            total = 0.0
            for other in range(votes.shape[1]):
                agrees = votes[row, other] == votes[row, voter]  # Used as a number, to spare a branch.
                total += agrees / (voter_distances[row, other] ** 2 + 1e-300)
            if total > most:
                most = total
                labels[row] = votes[row, voter]
                distances[row] = voter_distances[row, voter]
    return labels, distances
