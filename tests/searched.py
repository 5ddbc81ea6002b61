"""What `judge_structure` is given for a table: its prepared pool, a coreset, and partitions of that."""

from typing import NamedTuple

import numpy as np

from rowkin.algorithms.base import Context
from rowkin.algorithms.coreset import coreset
from rowkin.distances.space import Metric
from rowkin.features.sample import Sample
from rowkin.views.catalogue import views_of
from tests.support import cluster, read

SEARCHED_ROWS = 1000
MOST_NUMBERS = 40
METHODS = ("kmeans", "mixture", "genie", "spectral")


class Searched(NamedTuple):
    unprepared: Sample
    pool: Sample
    searched: Sample

    @classmethod
    def of(cls, frame, **features):
        table = read(frame, **features)
        context = Context(table, Metric("euclidean"), seed=0, memory=2**30)
        pool = views_of(context).in_view("even", len(table)).table.pool
        return cls(table.pool, pool, coreset(pool, SEARCHED_ROWS))

    def labels(self, classes):
        """The searched rows' labels from 0, given a class for each row of the table."""
        return np.unique(np.asarray(classes)[self.searched.first_rows], return_inverse=True)[1]

    def cuts(self, count, random):
        """Partitions by each method in turn, at random k from 2 to 8."""
        features = self.searched.features
        points = np.hstack([features.scaled, features.items.matrix(features.encoder.item_count).toarray()])
        if points.shape[1] > MOST_NUMBERS:
            points = _projected(points)
        distinct_count = len(np.unique(points.round(6), axis=0))
        cuts = []
        for method in np.resize(random.permutation(METHODS), count):
            k = int(min(random.integers(2, 9), distinct_count))
            labels = cluster(points, str(method), k, features={"scale": "none"}, descriptors=0).labels
            cuts.append(np.unique(labels, return_inverse=True)[1])
        return cuts


def _projected(points):
    centred = points - points.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -MOST_NUMBERS:]
