"""The rows that an algorithm fits: distinct, weighted, and in an order that depends on their values alone."""

from dataclasses import dataclass, replace

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.hashing import hash_rows
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints, sum_by
from rowkin.kernels.caches import cached_property


@dataclass(frozen=True, eq=False)
class Sample:
    features: Features
    """Each row stands for all its duplicates and carries their weight."""
    rows: Ints
    """The dataset rows behind `features`, duplicates side by side."""
    stands_for: Ints
    """For each of `rows`, its place in `features`."""
    is_whole: bool
    """Nothing was left out to save work."""

    def __len__(self) -> int:
        return len(self.features)

    @classmethod
    def of(cls, features: Features, rows: Ints, is_whole: bool, ranks: Ints | None = None) -> "Sample":
        """Merge the duplicates among `features`, which are the dataset's `rows`."""
        hashes = hash_rows(rank_columns(features)[0] if ranks is None else ranks, features)
        order = np.argsort(hashes)
        is_first = np.append(True, np.diff(hashes[order]) != 0)
        stands_for = np.cumsum(is_first) - 1
        if not is_first.all():
            order = order[np.argsort(stands_for * len(order) + order)]
        weights = sum_by(stands_for, features.weights[order])
        return cls(features.take(order[is_first], weights), rows[order], stands_for, is_whole)

    @cached_property
    def binned(self) -> "Sample":
        return self.seen_as(self.features.binned)

    def seen_as(self, view: Features) -> "Sample":
        """The same rows in another view of them, in which more may be duplicates."""
        if view is self.features:
            return self
        merged = Sample.of(view, np.arange(len(self)), self.is_whole)
        places = merged.stands_for[np.argsort(merged.rows)][self.stands_for]
        order = np.argsort(places, kind="stable")
        return replace(merged, rows=self.rows[order], stands_for=places[order])

    @cached_property
    def first_rows(self) -> Ints:
        """One dataset row for each row of `features`."""
        first = np.empty(len(self), self.rows.dtype)
        first[self.stands_for[::-1]] = self.rows[::-1]
        return first

    @cached_property
    def has_mere_copies(self) -> bool:
        """Whether its repeats are more than chance would give, and so are no further evidence.

        That is so when they agree in several finely measured numbers, or when hardly a row stands alone although the
        columns allow far more combinations.
        """
        if len(self) < 30 or self._rows_seen < 1.2 * len(self):
            return False
        distinct = [len(values) for values in rank_columns(self.features)[1]]
        combinations = np.log([*distinct, *np.diff(self.features.encoder.first_items)]).sum()
        repeats = self.features.weights if self.is_whole else np.bincount(self.stands_for)
        is_fine = sum(2 * count > len(self) for count in distinct) > 1
        return is_fine or bool(np.mean(repeats < 1.5) < 0.2 and combinations > np.log(100 * len(self)))

    @property
    def copies(self) -> float:
        """The weight that counts as one row of evidence."""
        return float(self.features.weights.mean()) if self.has_mere_copies else 1.0

    @property
    def independent_rows(self) -> float:
        return len(self) if self.has_mere_copies else self._rows_seen

    @property
    def _rows_seen(self) -> float:
        return float(self.features.weights.sum()) if self.is_whole else len(self.rows)

    def subset(self, kept: Ints, weights: Floats | None = None) -> "Sample":
        places = np.full(len(self), -1)
        places[kept] = np.arange(len(kept))
        stands_for = places[self.stands_for]
        present = stands_for >= 0
        return Sample(self.features.take(kept, weights), self.rows[present], stands_for[present], self.is_whole)

    def thinned(self, limit: int, importance: Floats | None = None) -> "Sample":
        """At most `limit` rows, drawn in proportion to weight or `importance` and reweighted to stay unbiased."""
        if len(self) <= limit:
            return self
        weights = self.features.weights
        chances = weights if importance is None else importance
        kept, drawn = thin(chances, limit)
        return replace(self.subset(kept, drawn * weights[kept] / chances[kept]), is_whole=False)

    def unmerged(self, limit: int) -> tuple["Sample", Ints]:
        """For methods that take no weights: a sample, and its places, each repeated as often as its weight says."""
        weights = self.features.weights
        if weights.sum() <= limit and (weights == np.rint(weights)).all():
            return self, np.repeat(np.arange(len(self)), weights.astype(int))
        count = min(limit, round(weights.sum()))
        kept, drawn = thin(weights, count)
        copies = np.rint(drawn * count / weights.sum()).astype(int)
        return replace(self.subset(kept, drawn), is_whole=False), np.repeat(np.arange(len(kept)), copies)

    def as_evidence(self, limit: int) -> tuple["Sample", Features]:
        """For statistical tests: a sample, and at most `limit` of its rows unweighted, with no mere copies."""
        counted = self.subset(np.arange(len(self)), np.ones(len(self))) if self.has_mere_copies else self
        sample, copies = counted.unmerged(limit)
        return sample, sample.features.take(copies, np.ones(len(copies)))


def thin(weights: Floats, count: int) -> tuple[Ints, Floats]:
    """Systematic sampling: the rows under `count` evenly spaced marks along the summed weights, with new weights."""
    reach = np.cumsum(weights)
    spacing = reach[-1] / count
    kept, hits = np.unique(np.searchsorted(reach, (np.arange(count) + 0.618033989) * spacing), return_counts=True)
    return kept, hits * spacing


def rank_columns(features: Features) -> tuple[Ints, list[Floats]]:
    """Each number's rank among its column's distinct values, and those values, where NaN comes last."""

    def rank(columns: slice) -> list[tuple[Floats, Ints]]:
        return [np.unique(column, return_inverse=True) for column in features.values[:, columns].T]

    groups = parallel.slices(features.values.shape[1], max(1, 200_000 // len(features)))
    ranked = [column for group in parallel.stream(rank, groups) for column in group]
    ranks = np.array([ranks for _, ranks in ranked], np.int64).reshape(len(ranked), len(features))
    return np.ascontiguousarray(ranks.T), [values for values, _ in ranked]
