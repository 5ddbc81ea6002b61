"""Looks for empty space along the border of two clusters, which may have any shape.

Two rows face each other if each is the other's nearest row in another cluster. The border's width there is counted in
rows: how many of its own cluster each has that are nearer, or the smaller of the two counts. That needs no unit and no
density. Within one cloud, each further row of width is about half as likely, so a width is evidence in bits. The
nearest-neighbour graphs of Brito, Chávez, Quiroz and Yukich (1997) rest on the same fact.
"""

from dataclasses import dataclass

import numpy as np

from rowkin.distances.neighbour_graph import neighbour_graph
from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats, Ints

NEIGHBOURS = 40
"""So many that a border which only the last of them cross is wide enough to count by that one crossing."""
CHANCE_WIDTH = 3
"""What a cut through one cloud can reach by following the chance holes in it."""


@dataclass(frozen=True)
class Borders:
    """The borders of any partition of some rows, as their nearest neighbours show them."""

    neighbours: Ints
    """(rows, up to NEIGHBOURS), nearest first."""

    @classmethod
    def of(cls, points: Floats) -> Borders:
        """Of two or more distinct (rows, columns) points."""
        features = Features.of_numbers(points, np.ones(len(points)))
        return cls(neighbour_graph(features, Metric("euclidean"), NEIGHBOURS).neighbours)

    def has_island(self, labels: Ints) -> bool:
        """Whether some cluster's border is so wide that no link crosses it, in either direction."""
        rows, ranks = np.nonzero(labels[self.neighbours] != labels[:, None])
        linked = np.union1d(labels[rows], labels[self.neighbours[rows, ranks]])
        return bool(len(linked) <= labels.max())

    def emptiness(self, labels: Ints) -> Floats:
        """(k, k): the summed widths of each border, beyond chance. It is NaN for two clusters that do not meet."""
        rows = np.arange(len(labels))
        is_foreign = labels[self.neighbours] != labels[:, None]
        sees_border = is_foreign.any(axis=1)
        first_foreign = is_foreign.argmax(axis=1)
        across = self.neighbours[rows, first_foreign]
        nearer = np.where(sees_border, first_foreign, NEIGHBOURS)

        is_mutual = sees_border[across] & (across[across] == rows) & (rows < across)
        # A row of a dense cluster may have none of a sparse one among its neighbours. It faces one that sees it.
        is_facing = sees_border & (is_mutual | ~sees_border[across])
        facing = rows[is_facing][np.argsort(nearer[is_facing], kind="stable")]
        facing = facing[np.unique(across[facing], return_index=True)[1]]
        widths = np.minimum(nearer[facing], nearer[across[facing]])

        k = labels.max() + 1
        borders = labels[facing] * k + labels[across[facing]]
        totals = np.bincount(borders, widths - CHANCE_WIDTH, k * k).reshape(k, k)
        counts = np.bincount(borders, minlength=k * k).reshape(k, k)
        return np.where(counts + counts.T > 0, totals + totals.T, np.nan)
