"""Climbs the ladder of mixtures on a sample of the prepared table."""

from dataclasses import dataclass, replace

import numpy as np

from rowkin.algorithms.base import Context
from rowkin.algorithms.coreset import coreset
from rowkin.distances.space import Metric
from rowkin.features.sample import Sample
from rowkin.models.preparation import Preparation
from rowkin.selection.ladder import Rung, best_ladder, consolidated
from rowkin.selection.preparation import least_cluster_size, prepare
from rowkin.selection.verdict import Bars, accepted, cliff, elbow
from rowkin.specs.jobs import Sweep

ROWS_PER_UNIT, CELLS_PER_UNIT = 50, 12_000
"""For each unit of a sweep's budget."""
LOW_RUNGS = 16
"""A range of k that starts higher gets no ladder from 1."""


@dataclass(frozen=True, eq=False)
class Climb:
    view: Preparation
    changes: list[str]
    context: Context
    """Of the view."""
    sample: Sample
    copies: float
    """The rows of the table that one unit of the sample's weight stands for."""
    ladder: list[Rung]
    alternatives: list[Rung]

    @classmethod
    def of(cls, spec: Sweep, context: Context, ks: list[int]) -> "Climb":
        least, rescale = least_cluster_size(context.table), "scale" not in spec.features.model_fields_set
        view, changes = prepare(context, least, rescale)
        context = replace(context, table=context.table.through(view), metric=Metric("euclidean"))
        pool, copies = context.table.pool, context.table.pool.independent_row_weight
        counted = replace(pool, features=replace(pool.features, weights=pool.features.weights / copies))
        sample = _affordable(counted if copies > 1 else pool, spec.budget, max(ks))
        highest = min(max(ks) + 1, len(sample))
        lowest = 1 if ks[0] <= LOW_RUNGS else min(ks[0] - 1, highest)
        ladder = best_ladder(context, sample, list(range(lowest, highest + 1)))
        return cls(view, changes, context, sample, copies, ladder, consolidated(ladder))

    def choose(self, ks: list[int], least_size: float, bars: Bars) -> tuple[Rung, list[Rung]]:
        """The chosen rung, and the clearly separated ones within the range."""
        least_size /= self.copies
        chain = [rung for rung in accepted(self.ladder, self.alternatives, max(ks), least_size, bars) if rung.k in ks]
        if not chain and (lowest := self.lowest_if_too_fine(ks)):
            return lowest, chain
        finer = [k for k in ks if k > (chain[-1].k if chain else 1)]
        chosen = cliff(self.ladder, finer, least_size, bars) or (chain[-1] if chain else None)
        return chosen or elbow(self.ladder, finer or ks, least_size), chain

    def lowest_if_too_fine(self, ks: list[int]) -> Rung | None:
        """The range's first rung, if the fit is best below the range."""
        is_too_fine = min(ks) > 2 and min(self.ladder, key=lambda rung: rung.bic).k < min(ks)
        return next(rung for rung in self.ladder if rung.k in ks) if is_too_fine else None


def _affordable(pool: Sample, budget: float, most_k: int) -> Sample:
    rows = budget * min(ROWS_PER_UNIT, CELLS_PER_UNIT / len(pool.features.encoder.names))
    rows /= 1 + np.isnan(pool.features.values).any(axis=1).mean()  # A gap among numbers is dear to fit.
    return coreset(pool, int(max(rows, 500, 20 * most_k)))
