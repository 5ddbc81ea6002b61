"""What every algorithm is given, a `Context`, and what it gives back, a `Fit` or a `NoFit` for each k."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rowkin.distances.space import Metric
from rowkin.features.sample import Sample
from rowkin.features.table import Table
from rowkin.features.view import View
from rowkin.kernels.arrays import Ints
from rowkin.kernels.caches import cached_property
from rowkin.models.base import Model, Viewed
from rowkin.models.exemplars import Exemplars, Vote
from rowkin.models.merges import Merges
from rowkin.models.pretopology.nested import NestedSets

SEARCH_COMPARISONS = 12 * 10**9
"""The most pairs of rows times columns in a search of settings: about 3,500 rows at 1,000 columns."""
FEWEST_SEARCHED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """The labels that a fit gave to the rows that it saw. They hold even where its model would say otherwise."""

    rows: Ints
    """(known,): dataset rows."""
    labels: Ints
    """(known,)."""


@dataclass(frozen=True)
class Fit:
    """One algorithm's answer for one k: a model, with which every row of the table is then labelled."""

    k: int | None
    """The number of clusters that the model must produce, or None where the method decides."""
    model: Model
    details: dict[str, Any] = field(default_factory=dict)
    known: KnownLabels | None = None
    hierarchy: Merges | NestedSets | None = None
    setting: str = ""
    """Tells apart fits of one spec that each have their own curve over k."""
    pinned: dict[str, Any] = field(default_factory=dict)
    """Parameters that must replace the spec's for it to give this fit alone, such as the one θ of a list."""
    asked_k: int | None = None
    """Where `k` is None, the k that was asked for, if the fit depends on it."""
    variant: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)
    """The algorithm's spec. It and `variant` are filled in by `rowkin.partitions.fitting`."""


@dataclass(frozen=True)
class NoFit:
    """Why an algorithm has no answer for a k."""

    k: int | None
    reason: str


Fits = Iterable[Fit | NoFit]


@dataclass(frozen=True, eq=False)
class Context:
    """The table to cluster, and the job's settings that every algorithm shares."""

    table: Table
    metric: Metric
    seed: int
    memory: int
    """Bytes that a fit may use."""
    notes: dict[str, None] = field(default_factory=dict)
    """Sentences for the user, as an ordered set."""
    keeps_scale: bool = False
    """The user chose how numbers are scaled, so no view scales them otherwise."""

    def note(self, sentence: str) -> None:
        """Tell the user, once."""
        self.notes[sentence] = None

    def random(self, *stream: int) -> np.random.Generator:
        """A generator of its own for each k and start, so that a fit does not depend on the fits beside it."""
        return np.random.default_rng([self.seed, *stream])

    @cached_property
    def sample(self) -> Sample:
        """The rows to fit. A nearly empty row is close to everything, so it is left to be placed afterwards."""
        pool = self.table.pool
        if not self.table.rows_with_gaps:
            return pool
        is_filled = ~pool.features.gaps
        for axes in pool.features.encoder.directions.values():  # Each is one cell, however many axes it has.
            is_filled[:, axes.start + 1 : axes.stop] = False
        filled = is_filled.sum(axis=1)
        usually_filled = np.quantile(filled, 0.75)
        informative = np.flatnonzero(filled >= usually_filled / 2)
        return pool.subset(informative) if len(informative) < len(pool) else pool

    def through(self, view: View, fit: Callable[[Context], Fits]) -> list[Fit | NoFit]:
        """Fit on a view of the table, with Euclidean distance. The models still place the table's own rows."""
        viewed = replace(self, table=self.table.through(view), metric=Metric("euclidean"))
        return seen_through(view, fit(viewed))

    def searchable(self, rows: int) -> int:
        """For a search that compares all pairs many times: that many rows, or fewer if they are very wide."""
        affordable = math.isqrt(SEARCH_COMPARISONS // len(self.table.encoder.names))
        return min(rows, max(FEWEST_SEARCHED_ROWS, affordable))

    def note_binning(self, name: str) -> None:
        """Tell the user that the named algorithm binned the numbers, if there are any."""
        if self.table.encoder.numbers:
            self.note(f"{name} counts categories, so numbers were binned at wide gaps, or else at quantiles.")

    def note_sampling(self, name: str, sample: Sample) -> None:
        """Tell the user that the named algorithm saw only `sample`, unless that is the whole table."""
        if not sample.is_whole:
            self.note(f"{name} was fitted on a sample of {len(sample):,} distinct rows and extended to the rest.")


def seen_through(view: View, answers: Fits) -> list[Fit | NoFit]:
    """Answers that were fitted on a view, with models that apply the view first and so take the table's own rows."""
    return [replace(one, model=Viewed(view, one.model)) if isinstance(one, Fit) else one for one in answers]


def by_vote(k: int | None, sample: Sample, exemplars: Exemplars, labels: Ints, **fields: Any) -> Fit:
    """The fit of a method that gives the sample (rows,) `labels`, and has no rule of its own for other rows."""
    known = KnownLabels(sample.rows, labels[sample.merged_into])
    return Fit(k, Vote(exemplars, labels), known=known, **fields)
