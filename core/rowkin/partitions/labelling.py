"""Labels every row of the table under all of a job's fits, in one pass."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rowkin.algorithms.base import Fit, KnownLabels
from rowkin.features.batch import Features
from rowkin.features.passes import Parts
from rowkin.features.table import Table
from rowkin.kernels import parallel
from rowkin.kernels.arrays import LABEL, Ints
from rowkin.partitions.partition import ClusterSizes, MembershipSums, Partition
from rowkin.results import DROPPED, Skipped

PARALLEL_ROWS = 50_000
"""On a smaller table, numbering a partition takes less time than handing it to a thread."""


def label_table(table: Table, answers: Sequence[Fit | Skipped]) -> tuple[list[Partition], list[Skipped]]:
    """A partition for each variant and k among the fits, and the k that were skipped, by variant and then by k.

    A fit is skipped too if some of its clusters get no row, so that it does not give the k that it was made for.
    """
    fits = [answer for answer in answers if isinstance(answer, Fit)]
    skipped = [answer for answer in answers if isinstance(answer, Skipped)]
    partitions: dict[tuple[str, int], Partition] = {}
    for fit, partition in zip(fits, _partitions(table, fits), strict=True):
        if partition.k and fit.k in (None, partition.k):
            partitions.setdefault((partition.variant, partition.k), partition)
        else:
            reason = f"It could tell only {partition.k} clusters apart."
            skipped.append(Skipped(algorithm=partition.algorithm, variant=fit.variant, k=fit.k, reason=reason))
    variants = list(dict.fromkeys(answer.variant for answer in answers))
    skipped.sort(key=lambda one: (variants.index(one.variant), one.k or 0))
    return list(partitions.values()), skipped


def _partitions(table: Table, fits: list[Fit]) -> list[Partition]:
    if not fits:
        return []
    parts, sizes, memberships = table.total(_BatchLabeller(table, fits))
    labels = parts.joined(LABEL)

    def partition(position: int) -> Partition:
        fit = fits[position]
        variant = f"{fit.variant} {fit.setting}".strip()
        return Partition.numbered(
            table, labels[position], sizes[position], variant=variant, fit=fit, memberships=memberships[position]
        )

    if len(table) > PARALLEL_ROWS:
        return parallel.each(partition, range(len(fits)))
    return [partition(position) for position in range(len(fits))]


class _BatchLabeller:
    def __init__(self, table: Table, fits: list[Fit]) -> None:
        self._table = table
        self._fits = fits
        # An algorithm's fits share one array of known rows, which is sorted once.
        known_rows = {id(fit.known.rows): fit.known.rows for fit in fits if fit.known}
        self._orders = {key: np.argsort(rows) for key, rows in known_rows.items()}

    def __call__(self, batch: Features, span: slice) -> list[Any]:
        """The (fits, rows) labels of one batch, and each fit's sizes and membership sums."""
        labels = np.empty((len(self._fits), len(batch)), LABEL)
        memberships = [self._label(fit, batch, span, own) for fit, own in zip(self._fits, labels, strict=True)]
        if self._table.encoder.drop_gaps:
            labels[:, self._table.dropped[span]] = DROPPED
        sizes = [ClusterSizes.of(own, self._table.weights[span]) for own in labels]
        # Other workers may have to read these, and most fits need only a byte.
        fits_a_byte = labels.max() <= np.iinfo(np.int8).max
        compact = labels.astype(np.int8) if fits_a_byte else labels
        return [Parts([compact]), sizes, memberships]

    def _label(self, fit: Fit, batch: Features, span: slice, labels: Ints) -> MembershipSums | None:
        """Fill in `labels`: those that the fit knows, and the model's for the other rows."""
        known = self._known_in(fit.known, span) if fit.known else None
        memberships = None
        if known is None or len(known.rows) < len(batch):
            placement = fit.model.place(batch)
            labels[:] = placement.labels
            memberships = MembershipSums.of(placement, batch.weights)
        if known is not None:
            labels[known.rows - span.start] = known.labels
        return memberships

    def _known_in(self, known: KnownLabels, span: slice) -> KnownLabels:
        order = self._orders[id(known.rows)]
        first, last = np.searchsorted(known.rows, [span.start, span.stop], sorter=order)
        inside = order[first:last]
        return KnownLabels(known.rows[inside], known.labels[inside])
