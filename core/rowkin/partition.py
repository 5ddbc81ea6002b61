"""A label for every row of the table, numbered from 0, largest cluster first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rowkin import parallel
from rowkin.algorithms import Fit
from rowkin.arrays import LABEL, Floats, Ints
from rowkin.features.batch import Features
from rowkin.features.passes import Parts
from rowkin.features.table import Table
from rowkin.hierarchy import Structure
from rowkin.kernels import kernel
from rowkin.models import Model, Placement
from rowkin.results import DROPPED, OUTLIER, Preview
from rowkin.stored import Stored

_UNPLACED = -3


@dataclass(frozen=True, eq=False)
class Softness(Stored):
    """Weighted sums over the rows' memberships u."""

    squares: Floats
    """Σ u² for each of the model's clusters."""
    entropy: float
    log_likelihood: float | None

    @classmethod
    def of(cls, placement: Placement, weights: Floats) -> "Softness | None":
        if (shares := placement.memberships) is None:
            return None
        weights = weights * (placement.labels >= 0)
        likelihood = None if placement.log_likelihoods is None else float(placement.log_likelihoods @ weights)
        return cls(shares**2 @ weights, -float(((shares * np.log(shares)) @ weights).sum()), likelihood)

    def __add__(self, other: "Softness") -> "Softness":
        likelihood = None if self.log_likelihood is None else self.log_likelihood + (other.log_likelihood or 0)
        return Softness(self.squares + other.squares, self.entropy + other.entropy, likelihood)


@dataclass(frozen=True, eq=False)
class Sizes(Stored):
    """The rows, and their weight, that have each label from `DROPPED` up."""

    totals: Floats

    @classmethod
    def of(cls, labels: Ints, weights: Floats) -> "Sizes":
        return cls(_count(labels, weights, max(0, int(labels.max())) + 1 - DROPPED))

    def __add__(self, other: "Sizes") -> "Sizes":
        shorter, longer = sorted((self.totals, other.totals), key=len)
        return Sizes(np.concatenate([longer[: len(shorter)] + shorter, longer[len(shorter) :]]))


@dataclass(frozen=True, eq=False)
class Partition:
    labels: Ints
    sizes: list[int]
    weights: Floats
    outliers: int
    numbering: Ints
    """From the model's labels to these. It ends with `DROPPED` and `OUTLIER`, which so map to themselves."""
    variant: str = ""
    recipe: dict[str, Any] = field(default_factory=lambda: {"name": "mixture"})
    """The algorithm's spec. A given partition is resampled with a mixture."""
    model: Model | None = None
    softness: Softness | None = None
    hierarchy: Structure | None = None
    details: dict[str, Any] = field(default_factory=dict)
    names: list[str] | None = None
    """For a given partition, the label of each cluster."""

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def algorithm(self) -> str:
        return self.recipe["name"] if self.model else "given"

    @property
    def preview(self) -> Preview:
        return Preview(
            algorithm=self.algorithm, variant=self.variant, k=self.k, sizes=self.sizes, outliers=self.outliers
        )

    @classmethod
    def numbered(cls, table: Table, labels: Ints, sizes: Sizes, **fields: Any) -> "Partition":
        """Takes over `labels`. Clusters of equal size go in the pool's order, which the file's does not affect."""
        counts, weights = np.roll(sizes.totals, DROPPED, axis=0).T
        counts = counts.astype(np.int64)
        pooled, first_seen = labels[table.pool.rows], np.full(len(counts), len(labels))
        first_seen[pooled[::-1]] = np.arange(len(pooled))[::-1]
        order = np.lexsort((first_seen[:-2], -counts[:-2]))
        order = order[weights[order] > 0]
        numbering = np.full(len(counts), OUTLIER, LABEL)
        numbering[order], numbering[DROPPED] = np.arange(len(order)), DROPPED
        _renumber(labels, numbering)
        outliers = int(len(labels) - counts[order].sum() - counts[DROPPED])
        return cls(labels, counts[order].tolist(), weights[order], outliers, numbering, **fields)


def label(table: Table, fits: Sequence[Fit]) -> list[Partition]:
    """Place every row under every fit, in one pass."""
    known = {id(fit.known[0]): np.argsort(fit.known[0]) for fit in fits if fit.known}

    def place(batch: Features, span: slice) -> list[Any]:
        labels, softness = np.full((len(fits), len(batch)), _UNPLACED, LABEL), list[Softness | None]([None] * len(fits))
        for position, fit in enumerate(fits):
            if fit.known:
                (rows, values), order = fit.known, known[id(fit.known[0])]
                here = order[slice(*np.searchsorted(rows, [span.start, span.stop], sorter=order))]
                labels[position, rows[here] - span.start] = values[here]
            if not fit.known or len(here) < len(batch):
                placement = fit.model.place(batch)
                np.copyto(
                    labels[position], placement.labels, where=labels[position] == _UNPLACED if fit.known else True
                )
                softness[position] = Softness.of(placement, batch.weights)
        if table.encoder.drop_gaps:
            labels[:, table.dropped[span]] = DROPPED
        sizes = [Sizes.of(own, table.weights[span]) for own in labels]
        # Other workers may have to read these, and most fits need only a byte.
        is_small = labels.max() <= np.iinfo(np.int8).max
        return [Parts([labels.astype(np.int8) if is_small else labels]), sizes, softness]

    if not fits:
        return []
    parts, sizes, softness = table.total(place)
    labels = parts.joined(LABEL)

    def finish(position: int) -> Partition:
        fit = fits[position]
        return Partition.numbered(
            table,
            labels[position],
            sizes[position],
            model=fit.model,
            softness=softness[position],
            hierarchy=fit.hierarchy,
            details=fit.details,
        )

    return parallel.each(finish, range(len(fits))) if len(table) > 50_000 else list(map(finish, range(len(fits))))


@kernel
def _count(labels: Ints, weights: Floats, slots: int) -> Floats:
    totals = np.zeros((slots, 2))
    for row in range(len(labels)):
        totals[np.uint32(labels[row] - DROPPED), 0] += 1
        totals[np.uint32(labels[row] - DROPPED), 1] += weights[row]
    return totals


@kernel
def _renumber(labels: Ints, numbering: Ints) -> None:
    for row in range(len(labels)):
        labels[row] = numbering[labels[row]]
