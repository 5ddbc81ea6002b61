"""The rows that ROCK and QROCK cluster, and which of them are neighbours."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rowkin.algorithms.base import Context, Fit, KnownLabels
from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_property
from rowkin.models.exemplars import Exemplars
from rowkin.models.neighbourhood import Neighbourhood, neighbours
from rowkin.specs.rock import MOST_ROWS, Neighbours

MOST_SEARCHED_ROWS = 10_000
SAMPLE_ROWS = 8000
QUANTILE_ROWS = 1000
"""The quantiles of similarity are estimated from the pairs among at most this many rows."""
ROUNDING = 1e-9
"""Similarities that are closer than this count as equal."""
FALLBACK_THETA = 0.5
"""For rows that are all either identical or disjoint, which every θ treats alike."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Binned rows. Duplicates are neighbours that count one by one, so here they are repeated, not merged."""

    sample: Sample
    copies: Ints
    """(rows,): each row's place in the sample, in rising order."""
    exemplars: Exemplars
    is_theta_swept: bool
    """The spec lists values of θ, so each fit must say which it is for."""

    def __len__(self) -> int:
        return len(self.copies)

    @classmethod
    def of(cls, context: Context, spec: Neighbours, limit: int | None = None) -> Rows:
        """At most `limit` rows. By default as many as the spec says, or all where that is affordable."""
        pool = context.table.pool.binned
        if limit is None:
            limit = _row_limit(context, spec, pool)
        sample, copies = pool.unmerged(limit)
        features = sample.features.take(copies, np.ones(len(copies)))
        metric = Metric("jaccard", gaps_match=spec.missing == "category")
        return cls(sample, copies, Exemplars(features, metric), is_theta_swept=isinstance(spec.theta, list))

    @cached_property
    def view(self) -> Features:
        """The rows with the items that the similarity counts, among which a gap may be one."""
        return self.exemplars.metric.view(self.exemplars.features)

    @property
    def dataset_rows(self) -> Ints:
        """(rows,): the dataset row that each one is, or else one that it is a copy of."""
        if self._is_one_to_one:
            return self.sample.rows
        return self.sample.first_rows[self.copies]

    def neighbour_graph(self, theta: float, self_neighbour: bool = True) -> Ints:
        """(rows, words) of bits: bit j of row i says that the Jaccard similarity of rows i and j is at least θ."""
        graph = neighbours(self.exemplars.space, self.exemplars.space, theta)
        if not self_neighbour:
            rows = np.arange(len(self))
            graph[rows, rows >> 6] &= ~(1 << (rows & 63))
        return graph

    def thetas_for(self, densities: tuple[float, ...]) -> list[float]:
        """The similarities that make those shares of pairs neighbours, among those strictly between 0 and 1."""
        stride = math.ceil(len(self) / QUANTILE_ROWS)
        some = self.exemplars.features.take(np.arange(0, len(self), stride))
        similarities = 1 - distance_matrix(self.exemplars.metric.space(some))[:, : len(some)]
        similarities = similarities[(similarities > ROUNDING) & (similarities < 1 - ROUNDING)]
        if not len(similarities):
            return [FALLBACK_THETA]
        return as_thetas(np.quantile(similarities, 1 - np.array(densities), method="lower"))

    def as_fit(self, k: int | None, labels: Ints, theta: float, f: float, leftovers: str, **fields: Any) -> Fit:
        """The fit that gives these rows their (rows,) `labels`, and places others by their neighbours among them."""
        model = Neighbourhood(self.exemplars, labels, theta, f, places_isolated_rows=leftovers == "assign")
        if self._is_one_to_one:
            known = labels
        else:
            first_copies = np.searchsorted(self.copies, self.sample.merged_into)
            known = labels[first_copies]
        if self.is_theta_swept:
            fields |= {"setting": f"at theta={theta:g}", "pinned": {"theta": theta}}
        return Fit(k, model, known=KnownLabels(self.sample.rows, known), **fields)

    @property
    def _is_one_to_one(self) -> bool:
        """Whether each row is one dataset row, which row weights or sampling can prevent."""
        return np.array_equal(self.copies, self.sample.merged_into)


def as_thetas(similarities: Floats) -> list[float]:
    """The distinct values to six decimals, rounded down so that pairs at those similarities stay neighbours."""
    millionths = np.floor(similarities * 1e6 + 1e-3)  # A value that is a rounding error short of a step takes it.
    return np.unique(millionths / 1e6).tolist()


def _row_limit(context: Context, spec: Neighbours, pool: Sample) -> int:
    if spec.sample_rows is not None:
        return spec.sample_rows
    most_whole = MOST_ROWS
    sampled = SAMPLE_ROWS
    if spec.theta == "auto":  # The search may cluster the rows once for each k.
        most_whole = context.searchable(MOST_SEARCHED_ROWS)
        sampled = context.searchable(SAMPLE_ROWS)
    return most_whole if pool.features.weights.sum() <= most_whole else sampled
