"""Searches a sample of the table for its best partitions, and says how far each is believed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rowkin.kernels.arrays import Floats, Ints, Mask, sum_by
from rowkin.kernels.caches import cached_property
from rowkin.selection.chooser import Chooser, beliefs_from, inputs_of, signs_of_success
from rowkin.selection.elbow import most_k_worth_trying
from rowkin.selection.measures import Measured, measure
from rowkin.selection.pool import PartitionPool, fit_pool
from rowkin.specs.algorithm import PILOT_ROWS
from rowkin.specs.jobs import DEFAULT_BUDGET, DEFAULT_MAX_K
from rowkin.views.catalogue import Views

FEWEST_ROWS = 300
MOST_ROWS = 5000
ROWS_PER_CLUSTER = 25
GRID_RATIO = 1.3
"""Past the default range, each k that is tried at first is about this many times the one before."""
ZOOM_KS = 8
SUPPORT_WEIGHT = 0.6
"""What the support for a partition's k adds to its expected agreement, which hardly notices one more small cluster."""


@dataclass(frozen=True, eq=False)
class Search:
    rows: int
    """The partitions are of `Views.sample(rows)`."""
    most_k: int
    """The top of the job's range of k. The pool may go further."""
    pool: PartitionPool
    rand: Floats
    """(partitions, partitions): the ARI of each two."""
    is_allowed: Mask
    """(partitions,): those that the job could take as its answer."""
    beliefs: Floats
    """(partitions,): how likely each one in the job's range is to be the right answer."""
    free_beliefs: Floats
    """(partitions,): the same, if any k were allowed."""
    expected_ari: float
    """Against an expert's classes, of the partition that would be chosen if any were allowed."""

    @classmethod
    def of(
        cls, rows: int, ks: list[int], pool: PartitionPool, measured: Measured, chooser: Chooser, is_large_enough: Mask
    ) -> Search:
        """The mask is (partitions,). Some partition has one of the job's rising `ks`."""
        scores = chooser.scores(inputs_of(pool, measured))
        free_beliefs = beliefs_from(scores, measured.rand)
        is_in_range = np.isin(pool.ks, ks)
        is_allowed = _narrowed(is_in_range, is_large_enough)
        in_range = beliefs_from(np.where(is_in_range, scores, -np.inf), measured.rand)
        beliefs = passed_on(in_range, is_allowed, measured.rand)
        expected_ari = chooser.expected_ari(signs_of_success(measured, free_beliefs))
        found = cls(rows, ks[-1], pool, measured.rand, is_allowed, beliefs, free_beliefs, expected_ari)
        if found.favoured_k < pool.ks[is_in_range].min():
            # Every k in the range splits real groups, and the least does so least.
            return replace(found, is_allowed=is_allowed & (pool.ks == pool.ks[is_allowed].min()))
        return found

    @cached_property
    def support(self) -> Floats:
        """(most k + 1,): the summed belief in each k."""
        return sum_by(self.pool.ks, self.beliefs)

    @cached_property
    def agreements(self) -> Floats:
        """(partitions,): each one's expected ARI with the right answer, if that is among the pool's."""
        return self.rand @ self.beliefs

    @cached_property
    def merits(self) -> Floats:
        """(partitions,). The best allowed partition has the highest, and the others −∞."""
        return np.where(self.is_allowed, self.merit(self.agreements, self.pool.ks), -np.inf)

    def merit(self, agreements: Floats, ks: Ints) -> Floats:
        """Of any partitions, from their expected agreements and their k."""
        support = np.append(self.support, 0)
        return agreements + SUPPORT_WEIGHT * support[np.minimum(ks, len(self.support))]

    @cached_property
    def free_agreements(self) -> Floats:
        """(partitions,): as `agreements`, if any partition were allowed."""
        return self.rand @ self.free_beliefs

    @property
    def favoured_k(self) -> int:
        """The k that would be chosen if any were allowed."""
        return int(self.pool.ks[self.free_agreements.argmax()])


class SearchPlan(NamedTuple):
    rows: int
    """The size of the sample."""
    ks: list[int]
    """Those that the answer may have, rising."""
    first_ks: list[int]
    """Those that are tried at first, rising."""

    @classmethod
    def of(cls, views: Views, ks: list[int], budget: float, highest_k: int) -> SearchPlan:
        """A table that seems to have many groups is searched for them whatever the `ks`: they decide its structure.

        The answer can then have that many too, up to `highest_k`.
        """
        furthest_k = most_k_worth_trying(views, searched_rows(budget, ks[-1]))
        if ks[-1] > max(DEFAULT_MAX_K, furthest_k / 2):
            furthest_k = ks[-1]  # The job's own range comes near enough to the elbow to show the groups.
        if furthest_k > DEFAULT_MAX_K:
            ks = list(range(ks[0], min(furthest_k, highest_k) + 1))
        rows = searched_rows(budget, max(ks[-1], furthest_k))
        distinct_rows = len(views.sample(rows))
        tried = first_ks(ks, distinct_rows)
        if furthest_k > max(ks[-1], DEFAULT_MAX_K):
            tried = sorted({*tried, *first_ks([tried[-1], furthest_k], distinct_rows)})
        return cls(rows, ks, tried)


def search(views: Views, plan: SearchPlan, least_size: float, chooser: Chooser) -> Search | None:
    """For an answer whose clusters have at least that weight, if any has.

    None if the table has no partition with one of the plan's k above 1.
    """
    rows, ks, tried = plan
    weights = views.sample(rows).features.weights
    pool = fit_pool(views, tried, rows)
    while np.isin(pool.ks, ks).any():
        is_large_enough = pool.smallest_clusters(weights) >= least_size
        found = Search.of(rows, ks, pool, measure(pool, views, rows), chooser, is_large_enough)
        untried = ks_around(int(pool.ks[found.merits.argmax()]), tried, ks)
        if not untried:
            return found
        pool += fit_pool(views, untried, rows)
        tried = sorted(tried + untried)
    return None


def searched_rows(budget: float, most_k: int) -> int:
    """The size of the sample."""
    rows = max(PILOT_ROWS * budget / DEFAULT_BUDGET, FEWEST_ROWS, ROWS_PER_CLUSTER * most_k)
    return int(min(rows, MOST_ROWS))


def first_ks(ks: list[int], rows: int) -> list[int]:
    """The whole default range, which the measures compare with, and a grid over the rest of the rising `ks`."""
    tried = set(range(2, DEFAULT_MAX_K + 1))
    low = max(ks[0], DEFAULT_MAX_K)
    high = min(ks[-1], rows)
    if high >= low:
        steps = int(np.ceil(np.log(high / low) / np.log(GRID_RATIO)))
        tried.update(np.geomspace(low, high, steps + 1).round().astype(int).tolist())
    return sorted(k for k in tried if k <= rows)


def ks_around(best_k: int, tried: list[int], ks: list[int]) -> list[int]:
    """Some of the `ks` that lie between the best k and the tried ones on either side of it."""
    place = tried.index(best_k)
    below = tried[max(place - 1, 0)]
    above = tried[min(place + 1, len(tried) - 1)]
    between = np.linspace(below, above, ZOOM_KS + 2).round().astype(int).tolist()
    return sorted({best_k - 1, best_k + 1, *between}.intersection(ks, range(below, above)).difference(tried))


def passed_on(beliefs: Floats, is_allowed: Mask, rand: Floats) -> Floats:
    """The beliefs, with that in each partition that is not allowed moved to the allowed one that is most like it."""
    heirs = np.where(is_allowed, np.arange(len(beliefs)), np.where(is_allowed, rand, -np.inf).argmax(axis=1))
    return sum_by(heirs, beliefs, len(beliefs))


def _narrowed(is_allowed: Mask, is_preferred: Mask) -> Mask:
    """The allowed partitions that are preferred, or all of them if none is."""
    both = is_allowed & is_preferred
    return both if both.any() else is_allowed
