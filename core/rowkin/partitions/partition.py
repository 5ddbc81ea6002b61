"""A label for every row of the table, with clusters numbered from 0, largest first."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.algorithms.base import Fit
from rowkin.features.table import Table
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.kernels.compilation import kernel
from rowkin.models.base import Placement
from rowkin.models.numbering import renumber
from rowkin.results import OUTLIER, Preview

GIVEN = "given"
"""Stands for the algorithm of a partition that was read from a column."""


@dataclass(frozen=True, eq=False)
class MembershipSums:
    """Weighted sums over the rows' memberships u, for the indices of soft models. They add across batches."""

    squares: Floats
    """(the model's clusters,): Σ u²."""
    entropy: float
    """−Σ u·log u."""
    log_likelihood: float | None

    @classmethod
    def of(cls, placement: Placement, weights: Floats) -> MembershipSums | None:
        """Over the rows that are not outliers. None if the model gives no memberships."""
        memberships = placement.memberships
        if memberships is None:
            return None
        counted = weights * (placement.labels >= 0)
        entropy = -float(((memberships * np.log(memberships)) @ counted).sum())
        log_likelihood = None
        if placement.log_likelihoods is not None:
            log_likelihood = float(placement.log_likelihoods @ counted)
        return cls(memberships**2 @ counted, entropy, log_likelihood)

    def __add__(self, other: MembershipSums) -> MembershipSums:
        log_likelihood = None
        if self.log_likelihood is not None and other.log_likelihood is not None:
            log_likelihood = self.log_likelihood + other.log_likelihood
        return MembershipSums(self.squares + other.squares, self.entropy + other.entropy, log_likelihood)


@dataclass(frozen=True, eq=False)
class ClusterSizes:
    """Each cluster's rows and their weight, up to the highest label seen. They add across batches."""

    rows: Ints
    weights: Floats

    @classmethod
    def of(cls, labels: Ints, weights: Floats) -> ClusterSizes:
        k = max(0, int(labels.max())) + 1
        sizes = cls(np.zeros(k, np.int64), np.zeros(k))
        _count(labels, weights, sizes.rows, sizes.weights)
        return sizes

    def __add__(self, other: ClusterSizes) -> ClusterSizes:
        if len(self.rows) < len(other.rows):
            return other + self
        total = ClusterSizes(self.rows.copy(), self.weights.copy())
        total.rows[: len(other.rows)] += other.rows
        total.weights[: len(other.rows)] += other.weights
        return total


@dataclass(frozen=True, eq=False)
class Partition:
    labels: Ints
    """(rows,): each a cluster, `OUTLIER` or `DROPPED`."""
    sizes: list[int]
    """Each cluster's rows."""
    weights: Floats
    """(k,): each cluster's summed row weights."""
    outliers: int
    numbering: Ints
    """From the labels that it was made of to these; see `rowkin.models.numbering`."""
    variant: str
    """The algorithm with its parameters, or the column."""
    fit: Fit | None = None
    """None for a partition that was read from a column."""
    memberships: MembershipSums | None = None
    names: list[str] | None = None
    """For a partition that was read from a column, each cluster's value there."""

    @classmethod
    def numbered(cls, table: Table, labels: Ints, sizes: ClusterSizes, **fields: Any) -> Partition:
        """Renumber `labels` in place, largest cluster first. The rows of a cluster with no weight become outliers."""
        order = _largest_first(table, labels, sizes)
        numbering = np.full(len(sizes.rows), OUTLIER, LABEL)
        numbering[order] = np.arange(len(order))
        renumber(labels, numbering)
        rows = sizes.rows[order]
        outliers = int(np.count_nonzero(labels == OUTLIER))
        return cls(labels, rows.tolist(), sizes.weights[order], outliers, numbering, **fields)

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def algorithm(self) -> str:
        return self.fit.recipe["name"] if self.fit else GIVEN

    @property
    def preview(self) -> Preview:
        return Preview(
            algorithm=self.algorithm, variant=self.variant, k=self.k, sizes=self.sizes, outliers=self.outliers
        )


def _largest_first(table: Table, labels: Ints, sizes: ClusterSizes) -> Ints:
    """The clusters that have weight. Equal ones go in the pool's order, which the file's order does not affect."""
    pooled = labels[table.pool.rows]
    places = np.flatnonzero(pooled >= 0)
    first_seen = np.full(len(sizes.rows), len(labels))
    np.minimum.at(first_seen, pooled[places], places)
    order = np.lexsort((first_seen, -sizes.rows))
    return order[sizes.weights[order] > 0]


@kernel
def _count(labels: Ints, weights: Floats, cluster_rows: Ints, cluster_weights: Floats) -> None:
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0:
            cluster_rows[label] += 1
            cluster_weights[label] += weights[row]
